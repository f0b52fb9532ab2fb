//! Runs each block of the manual that is marked `sh tested`, in order, in one scratch repository a page.
//!
//! The other blocks need a client, a network or a person. `src/reference/manual.rs` parses their commands.

use std::path::Path;

use crate::support::Place;

/// What the examples' project has. Its programs only succeed.
fn project() -> Place {
    let place = Place::repo();
    for program in ["../bin/cargo", "../bin/make", "deploy.sh", "deployed.sh"] {
        place.write(program, "#!/bin/sh\n").sh(&format!("chmod +x {program}"));
    }
    place.write("src/refund.py", "retries = 1\n").write("services/api/Makefile", "test:\n");
    place
        .write(".beads/issues.jsonl", r#"{"id":"bd-1","title":"Retry"}"#)
        .sh("git add . && git commit -qm more");
    place.write("src/refund.py", "retries = 3\n");
    place
}

/// A placeholder on a page, and the command that makes what it stands for.
const PLACEHOLDERS: &[(&str, &str, &str)] = &[
    ("snapshots.md", "k7m2qd4x", "snapshot save"),
    ("recovery.md", "k7m2qd4x", "snapshot save"),
    ("graph.md", "GOAL", "add goal Goal"),
];

#[test]
fn the_marked_blocks_of_the_manual_run() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.is_file());
    let mut blocks_run = 0;
    for path in pages.chain([root.join("README.md")]) {
        let page = std::fs::read_to_string(&path).unwrap();
        let blocks: Vec<&str> =
            page.split("```").filter_map(|part| part.strip_prefix("sh tested\n")).collect();
        if blocks.is_empty() {
            continue;
        }
        let (place, mut script) = (project(), blocks.concat());
        for (_, word, command) in PLACEHOLDERS.iter().filter(|(page, ..)| path.ends_with(page)) {
            script = script.replace(word, &place.id(command));
        }
        let ran = place.try_sh(&format!("PATH=$HOME/bin:$PATH; set -ex\n{script}"));
        assert_eq!(ran.code, 0, "{}:\n{}", path.display(), ran.stderr);
        blocks_run += blocks.len();
    }
    assert!(blocks_run >= 15, "only {blocks_run} blocks are marked");
}
