//! Running a large crew, on a tmux server of its own.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::Bench;
use crate::report::{READ, Target, sized, table};
use crate::stage::{Stage, output};
use crate::timing::{Case, measure};

const AGENTS: usize = 50;
const LIST: &str = "agent list";
const TMUX: &str = "tmux list-panes";
const OTHERS: [&str; 3] = ["agent spawn", "agent read", "agent close"];

pub fn run(bench: &Bench) -> Result<()> {
    let (stage, scratch) = (Stage::new(bench, "ops", 100, 10)?, tempfile::tempdir()?);
    let socket = scratch.path().join("tmux");
    let program = output(stage.command("sh").args(["-c", "command -v tmux"]))?;
    let tmux = |arguments: &[&str]| {
        let mut command = stage.command(program.trim());
        command.arg("-S").arg(&socket).args(arguments);
        command
    };
    let leftoff = |line: &str| -> Command {
        let mut command = stage.leftoff(line);
        command.env("LEFTOFF_TMUX_SOCKET", &socket).env("TMPDIR", scratch.path());
        command
    };
    let timed = || {
        for number in 0..AGENTS {
            let task = stage.json(&format!("task add 'Task {number}'"))?["id"].take();
            output(&mut leftoff(&format!("agent spawn a{number} --task {task} --worktree --command cat")))?;
        }
        ensure!(output(&mut leftoff(LIST))?.matches("working").count() == AGENTS, "agents are missing");
        let panes = ["list-panes", "-a", "-F", "#{pane_id} #{pane_current_command} #{pane_current_path}"];
        let cases = vec![
            bench.floors.read(),
            bench.floors.write(),
            Case::process(sized(LIST, AGENTS), |_| Ok(leftoff(LIST))),
            Case::process(sized(TMUX, AGENTS), |_| Ok(tmux(&panes))),
        ];
        let listed = measure(cases, bench.runs)?;
        let cases = vec![
            Case::process(OTHERS[0], |run| Ok(leftoff(&format!("agent spawn b{run} --command cat")))),
            Case::process(OTHERS[1], |_| Ok(leftoff("agent read a0"))),
            Case::process(OTHERS[2], |run| {
                output(&mut leftoff(&format!("agent spawn c{run} --command cat")))?;
                Ok(leftoff(&format!("agent close c{run} --yes")))
            }),
        ];
        Ok((listed, measure(cases, bench.runs / 10)?))
    };
    let timings = timed();
    tmux(&["kill-server"]).output()?;
    let (listed, others) = timings?;
    table(&listed, "agents", &[AGENTS], &[(LIST, Target::times(10.0, READ).beyond(TMUX))]);
    let others = OTHERS.map(|name| format!("`{name}` {:.0} ms", others[name].ms));
    println!("\nBeside those agents, with no target: {}.", others.join(", "));
    Ok(())
}
