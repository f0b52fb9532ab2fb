//! Hooks that scan, and the room that snapshots take.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::report::{Target, WRITE, sized, table, verdict};
use crate::stage::{Stage, bytes_under, call, source_path};
use crate::timing::{Case, measure};
use crate::{Bench, fill};

const GIT_STATUS: &str = "git status";
const SIZES: [usize; 2] = [1000, 50_000];
const EDITS: usize = 1000;

pub fn run(bench: &Bench) -> Result<()> {
    let stages =
        SIZES.iter().map(|files| Stage::new(bench, "ops", 100, *files)).collect::<Result<Vec<_>>>()?;
    for dirty in [0, 500] {
        let names = ["before a command", "after a command that changed a file", "after an edit"]
            .map(|name| format!("hook {name}, {dirty} other files dirty"));
        let mut cases = vec![bench.floors.read(), bench.floors.write()];
        for (stage, size) in stages.iter().zip(SIZES) {
            (10..10 + dirty)
                .try_for_each(|number| stage.write(&source_path(number), &format!("// dirty {number}\n")))?;
            std::thread::sleep(std::time::Duration::from_millis(50));
            stage
                .send("UserPromptSubmit", json!({ "prompt": format!("Work beside {dirty} dirty files.") }))?;
            let command = move |role: &str, run: usize| {
                call(&format!("{role}-{dirty}-{run}"), "Bash", json!({ "command": "make" }))
            };
            let after = move |call: serde_json::Value, file: usize, run: usize| {
                stage.send("PreToolUse", call.clone())?;
                stage.write(&source_path(file), &format!("// {file}, {dirty}, run {run}\n"))?;
                stage.hook("PostToolUse", call)
            };
            let edit = move |run: usize| {
                call(&format!("edit-{dirty}-{run}"), "Edit", json!({ "file_path": source_path(2) }))
            };
            cases.extend([
                Case::process(sized(&names[0], size), move |run| {
                    stage.send("PostToolUse", command("before", run.wrapping_sub(1)))?;
                    stage.hook("PreToolUse", command("before", run))
                }),
                Case::process(sized(&names[1], size), move |run| after(command("after", run), 1, run)),
                Case::process(sized(&names[2], size), move |run| after(edit(run), 2, run)),
                stage.git_status(sized(GIT_STATUS, size))?,
            ]);
        }
        let rows: Vec<_> =
            names.iter().map(|name| (name.as_str(), Target::times(3.0, WRITE).beyond(GIT_STATUS))).collect();
        table(&measure(cases, bench.runs / 2)?, "files", &SIZES, &rows);
    }
    room(bench)
}

fn room(bench: &Bench) -> Result<()> {
    let stage = Stage::new(bench, "ops", 0, 1)?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut lines: Vec<String> = (0..800).map(|_| fill::sentence(&mut random, 6)).collect();
    for _ in 0..EDITS {
        let line = random.usize(..lines.len());
        lines[line] = fill::sentence(&mut random, 6);
        stage.write("notes.txt", &lines.join("\n"))?;
        stage.json("snapshot save")?;
    }
    ensure!(
        stage.json("snapshot list --limit 0")?["items"].as_array().is_some_and(|items| items.len() == EDITS),
        "snapshots are missing"
    );
    let (megabytes, kilobytes) = (bytes_under(&stage.store()?)? as f64 / 1e6, lines.join("\n").len() / 1000);
    println!(
        "\n1,000 snapshots of one-line edits to a {kilobytes} KB file take {megabytes:.1} MB, mirror included (target: under 20 MB, {}).",
        verdict(megabytes < 20.0)
    );
    Ok(())
}
