//! Importing Claude Code transcripts of two sizes, to show the rate and that memory stays flat.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::Bench;
use crate::fill::sentence;
use crate::report::{header, row, thousands, verdict};
use crate::stage::{Stage, source_path};
use crate::timing::time_process;

/// Rounds of a file read, an edit and a command, each with the payload that such a call has. Returns the calls.
fn write_transcript(stage: &Stage, path: &Path, bytes: usize) -> Result<usize> {
    let mut output = BufWriter::new(std::fs::File::create(path)?);
    let mut random = fastrand::Rng::with_seed(1);
    let file: String = (0..150).map(|_| sentence(&mut random, 6) + "\n").collect();
    let (mut written, mut calls) = (0, 0);
    while written < bytes {
        let mut rows = Vec::new();
        let mut add = |kind: &str, content: Value, result: Value| {
            let at = leftoff_ledger::Time::from_micros(
                1_767_225_600_000_000 + (calls * 4 + rows.len()) as i64 * 1_000_000,
            );
            let message = json!({ "role": kind, "content": content });
            rows.push(json!({ "type": kind, "parentUuid": null, "sessionId": "past", "cwd": stage.repo, "gitBranch": "main", "timestamp": at, "message": message, "toolUseResult": result }));
        };
        if calls % 30 == 0 {
            add("user", sentence(&mut random, 40).into(), Value::Null);
        }
        let (path, printed) =
            (stage.repo.join(source_path(random.usize(..1000))), sentence(&mut random, 150));
        let (tool, input, told, result) = match calls % 3 {
            0 => {
                ("Read", json!({ "file_path": path }), file.as_str(), json!({ "file": { "content": file } }))
            }
            1 => (
                "Edit",
                json!({ "file_path": path, "old_string": "a", "new_string": "b" }),
                "Updated",
                json!({ "originalFile": file }),
            ),
            _ => (
                "Bash",
                json!({ "command": format!("make part{}", calls % 50) }),
                printed.as_str(),
                json!({ "stdout": printed, "stderr": "" }),
            ),
        };
        let id = format!("toolu_{calls}");
        add(
            "assistant",
            json!([{ "type": "tool_use", "id": id, "name": tool, "input": input }]),
            Value::Null,
        );
        add("user", json!([{ "type": "tool_result", "tool_use_id": id, "content": told }]), result);
        for row in rows {
            let line = format!("{row}\n");
            output.write_all(line.as_bytes())?;
            written += line.len();
        }
        calls += 1;
    }
    output.flush()?;
    Ok(calls)
}

pub fn run(bench: &Bench) -> Result<()> {
    println!();
    header(&["Transcript", "Calls", "Rate (one run)", "Memory", "Target", ""]);
    for megabytes in [30, 300] {
        let stage = Stage::new(bench, "ops", 0, 10)?;
        let path = stage.home.join("past.jsonl");
        let calls = write_transcript(&stage, &path, megabytes * 1_000_000)?;
        ensure!(
            stage.json("import ../past.jsonl --dry-run")?["calls"] == calls,
            "the transcript's calls are not all understood"
        );
        let sample = time_process(&mut stage.leftoff("import ../past.jsonl"))?;
        let rate = megabytes as f64 * 1000.0 / sample.ms;
        let figures = [
            format!("{megabytes} MB"),
            thousands(calls),
            format!("{rate:.0} MB/s"),
            format!("{:.0} MB", sample.megabytes),
        ];
        row(figures.into_iter().chain(["100 MB/s", verdict(rate >= 100.0)].map(String::from)));
    }
    Ok(())
}
