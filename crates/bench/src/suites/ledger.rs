//! Everyday commands and hooks, on stores of recorded sessions, in a repository of 1,000 files.

use anyhow::Result;
use serde_json::json;

use crate::Bench;
use crate::report::{READ, Target, WRITE, sized, table};
use crate::stage::{Stage, call, output, source_path};
use crate::timing::{Case, measure};

const GIT_STATUS: &str = "git status";
const READS: &[(&str, &str)] = &[
    ("`history`", "history"),
    ("`log`", "log"),
    ("`session list`", "session list"),
    ("`snapshot list`", "snapshot list"),
];

/// A session that edits, runs commands and is killed in another, so that the packet has all of that to tell.
pub(super) fn interrupt(stage: &Stage) -> Result<()> {
    let mut agent = std::process::Command::new("sleep").arg("600").spawn()?;
    let send = |event: &str, mut payload: serde_json::Value| {
        payload["session_id"] = format!("killed-{}", agent.id()).into();
        output(stage.hook(event, payload)?.env("CLAUDE_PID", agent.id().to_string())).map(drop)
    };
    send("SessionStart", json!({}))?;
    send(
        "UserPromptSubmit",
        json!({ "prompt": "Make refunds retry three times, then run the tests and the migration." }),
    )?;
    for number in 0..5 {
        let edit = call(&format!("edit-{number}"), "Edit", json!({ "file_path": source_path(number) }));
        send("PreToolUse", edit.clone())?;
        stage.write(&source_path(number), &format!("// edited by {}\n", agent.id()))?;
        send("PostToolUse", edit)?;
        let test =
            call(&format!("test-{number}"), "Bash", json!({ "command": format!("cargo test part{number}") }));
        ["PreToolUse", "PostToolUse"].iter().try_for_each(|event| send(event, test.clone()))?;
    }
    send("PreToolUse", call("last", "Bash", json!({ "command": "./migrate.sh" })))?;
    agent.kill()?;
    Ok(agent.wait().map(drop)?)
}

pub fn run(bench: &Bench) -> Result<()> {
    let sizes = bench.sizes(&[100, 10_000]);
    let stages =
        sizes.iter().map(|size| Stage::new(bench, "ops", *size, 1000)).collect::<Result<Vec<_>>>()?;
    let floors = || vec![bench.floors.read(), bench.floors.write()];

    let mut cases = floors();
    for (stage, &size) in stages.iter().zip(&sizes) {
        interrupt(stage)?;
        cases.extend(
            READS
                .iter()
                .chain(&[("`resume`", "resume")])
                .map(|(name, line)| stage.case(sized(name, size), *line)),
        );
        cases.push(stage.git_status(sized(GIT_STATUS, size))?);
    }
    let mut rows: Vec<_> = READS.iter().map(|(name, _)| (*name, Target::times(1.5, READ))).collect();
    rows.push(("`resume`", Target::times(3.0, READ).beyond(GIT_STATUS)));
    table(&measure(cases, bench.runs)?, "ops", &sizes, &rows);

    let mut cases = floors();
    for (stage, &size) in stages.iter().zip(&sizes) {
        stage.send("UserPromptSubmit", json!({ "prompt": "Read the code." }))?;
        let read = |id: String| call(&id, "Read", json!({ "file_path": stage.repo.join(source_path(7)) }));
        let listing = |run: usize| {
            call(&format!("list-{run}"), "Bash", json!({ "command": "git log --oneline | head" }))
        };
        cases.extend([
            Case::process(sized("hook before a read", size), move |run| {
                stage.hook("PreToolUse", read(format!("read-{run}")))
            }),
            Case::process(sized("hook after a read-only command", size), move |run| {
                stage.send("PreToolUse", listing(run))?;
                stage.hook("PostToolUse", listing(run))
            }),
            stage.case(sized("`lane create`", size), "lane create lane-{run}"),
            stage.case(
                sized("`closeout`", size),
                "closeout --outcome partial --summary 'Refunds retry' --next 'Add backoff'",
            ),
            stage.git_status(sized(GIT_STATUS, size))?,
        ]);
    }
    let mut rows = ["hook before a read", "hook after a read-only command", "`lane create`"]
        .map(|name| (name, Target::times(2.0, WRITE)))
        .to_vec();
    rows.push(("`closeout`", Target::times(3.0, WRITE).beyond(GIT_STATUS)));
    table(&measure(cases, bench.runs)?, "ops", &sizes, &rows);
    Ok(())
}
