//! What each client's hooks leave unsaid, say late or say twice.

use serde_json::json;

use super::stand_in::{CLIENTS, StandIn, all_bytes, gemini_response};
use crate::support::{Place, Ran, assert_has, assert_lacks};

#[test]
fn hooks_registered_twice_record_once_and_real_repeats_twice() {
    for client in CLIENTS {
        let mut agent = StandIn::new(&Place::repo(), client);
        agent.copies = 2;
        agent.prompt("go").fail("./test.sh", 3, "FAIL one").fail("./test.sh", 3, "FAIL two").stop("Red.");
        agent.prompt("go").stop("Red.").end();
        assert_eq!(agent.trace(), ["> go", "./test.sh: exit 3", "./test.sh: exit 3", "> go"], "{client}");
        assert_eq!(agent.shown()["items"][1]["calls"][1]["tail"], "FAIL two", "{client}");
        assert_eq!(agent.shown()["status"], "ended_without_closeout", "{client}");
    }
}

#[test]
fn a_session_that_ends_in_a_command_is_interrupted() {
    for client in CLIENTS {
        let agent = StandIn::new(&Place::repo(), client);
        agent.prompt("migrate").begin("./migrate.sh");
        agent.end();
        let packet = agent.place.ok("resume");
        assert_has(&packet, "INTERRUPTED");
        assert_has(&packet, "`./migrate.sh` began and gave no result");
    }
}

#[test]
fn garbage_is_a_gap_and_exit_0() {
    for line in ["hook claude", "hook codex", "hook gemini", "hook pi", "hook", "hook other --what"] {
        let place = Place::repo();
        for payload in [&b""[..], b"\xff{", b"[]", br#"{"hook_event_name": 3}"#] {
            let ran = Ran::of(place.leftoff(line), Some(payload));
            assert_eq!((ran.code, ran.stdout.as_str()), (0, ""), "{line}");
        }
        assert_has(&place.ok("resume"), "Hooks missed 4 events");
    }
}

#[test]
fn claude_denied_background_escaped_and_cut_off_calls() {
    let agent = StandIn::new(&Place::repo(), "claude");
    let mut denied = agent.prompt("go").begin("./deploy.sh");
    agent.send("PermissionRequest", json!({ "tool_name": "Bash", "tool_input": denied["tool_input"] }));
    denied["tool_response"] = "Not now.".into();
    agent.send("PostToolBatch", json!({ "tool_calls": [denied] }));
    agent.respond(agent.begin("./slow.sh"), json!({ "stdout": "", "backgroundTaskId": "b1" }));
    agent.respond(agent.begin("./serve.sh"), json!({ "stdout": "", "backgroundTaskId": "b2" }));
    agent.respond(agent.begin("grep x a.txt"), json!({ "returnCodeInterpretation": "No matches found" }));
    agent.prompt(
        "<task-notification>\n<tool-use-id>call-2</tool-use-id>\n<status>failed</status>\n\
         <summary>Background command \"slow\" failed with exit code 4</summary>\n</task-notification>",
    );
    agent.begin("./escaped.sh");
    agent.prompt("stop that").fail("./long.sh", 137, "half\n\nThis command was cut off: it was killed");
    assert_eq!(
        agent.trace(),
        [
            "> go",
            "./deploy.sh: denied",
            "./slow.sh: exit 4",
            "./serve.sh: background",
            "grep x a.txt: finished",
            "./escaped.sh: unknown",
            "> stop that",
            "./long.sh: unknown",
        ]
    );
}

#[test]
fn codex_exit_codes_come_from_the_transcript_or_stay_unsaid() {
    let agent = StandIn::new(&Place::repo(), "codex");
    let unpolled = agent.prompt("go").begin("./slow.sh");
    agent.respond(agent.begin("./no-row.sh"), json!("Exit code: 0"));
    let (late, far, killed) = (agent.begin("./late.sh"), agent.begin("./far.sh"), agent.begin("./killed.sh"));
    agent.respond(late.clone(), json!("late"));
    agent.write_exit_row(&far, 2);
    agent.write_row(json!({ "filler": "x".repeat(100_000) }));
    agent.respond(far, json!("far"));
    for (call, code) in [(&unpolled, 5), (&late, 6), (&killed, -1)] {
        agent.write_exit_row(call, code);
    }
    let patch =
        "*** Begin Patch\n*** Update File: a.txt\n*** Move to: c.txt\n@@\n+*** Add File: no\n*** End Patch";
    agent.send(
        "PreToolUse",
        json!({ "tool_name": "apply_patch", "tool_input": { "command": patch }, "tool_use_id": "patch" }),
    );
    agent.send("UserPromptSubmit", json!({ "prompt": "a subagent's brief", "agent_id": "sub" }));
    agent.stop("Done.");
    assert_eq!(
        agent.trace(),
        [
            "> go",
            "./slow.sh: exit 5",
            "./no-row.sh: finished",
            "./late.sh: exit 6",
            "./far.sh: exit 2",
            "./killed.sh: unknown",
            "apply_patch a.txt, c.txt: unknown",
        ]
    );
}

#[test]
fn a_codex_command_in_another_folder_stays_with_its_session() {
    let agent = StandIn::new(&Place::repo(), "codex");
    agent.write_row(json!({ "type": "session_meta", "payload": { "cwd": agent.place.dir } }));
    let input = json!({ "command": "./install.sh" });
    let call =
        json!({ "tool_name": "Bash", "tool_input": input, "tool_use_id": "1", "cwd": agent.place.home() });
    agent.prompt("go").send("PreToolUse", call);
    assert_eq!(agent.trace(), ["> go", "./install.sh: none"]);
}

#[test]
fn gemini_injection_lookalike_output_and_cancelled_calls() {
    let agent = StandIn::new(&Place::repo(), "gemini");
    agent.prompt("<hook_context>the packet</hook_context>\n\nFix it");
    let (first, second) = (agent.begin("./echo.sh"), agent.begin("./crash.sh"));
    agent.respond(second, gemini_response("Output: (empty)\nSignal: 9\nProcess Group PGID: 7", ""));
    agent
        .respond(first, gemini_response("Output: a\nExit Code: 9\nProcess Group PGID: 7", "a\nExit Code: 9"));
    agent
        .respond(agent.begin("./serve.sh"), gemini_response("Command is running in background. PID: 7.", ""));
    let edit = |content| json!({ "tool_name": "write_file", "tool_input": { "file_path": "a.txt", "content": content } });
    agent.send("BeforeTool", edit("as proposed"));
    agent.respond(edit("as the user changed it"), json!({ "llmContent": "Written." }));
    let cancelled = agent.begin("./migrate.sh");
    agent.end();
    agent.respond(cancelled, gemini_response("Command was cancelled by user before it could complete.", ""));
    assert_eq!(
        agent.trace(),
        [
            "> Fix it",
            "./echo.sh: exit 0",
            "./crash.sh: unknown",
            "./serve.sh: background",
            "write_file a.txt: finished",
            "./migrate.sh: unknown",
        ]
    );
    assert_eq!(agent.shown()["status"], "interrupted");
}

#[test]
fn pi_aborted_and_blocked_calls() {
    let agent = StandIn::new(&Place::repo(), "pi");
    let blocked = agent.prompt("go").begin("./deploy.sh");
    agent.send("tool_blocked", json!({ "tool_use_id": blocked["tool_use_id"] }));
    agent.respond(
        agent.begin("./migrate.sh"),
        json!({ "output": "half\n\nCommand aborted", "is_error": true }),
    );
    agent.send("agent_settled", json!({ "is_interrupt": true }));
    agent.end();
    assert_eq!(agent.trace(), ["> go", "./deploy.sh: denied", "./migrate.sh: unknown"]);
    assert_eq!(agent.shown()["status"], "interrupted");
}

#[test]
fn a_call_in_or_naming_an_excluded_folder_records_nothing() {
    for client in CLIENTS {
        let place = Place::repo();
        place.write("my vault/k", "CLASSIFIED").write("../vault/k", "").sh("ln -s ../vault door");
        place.ok("setup claude --exclude 'my vault' --exclude ../vault");
        let agent = StandIn::new(&place, client);
        agent.prompt("go").fail("./test.sh vaulted", 1, "kept");
        for command in ["./x 'my vault/k'", "./x <~/vault/k", "./x --in=door/k", "cd src && ./x ../../vault"]
        {
            agent.fail(command, 1, "CLASSIFIED");
        }
        StandIn::new(&place.at("my vault"), client).prompt("CLASSIFIED").fail("./x", 1, "CLASSIFIED");
        assert_eq!(agent.trace(), ["> go", "./test.sh vaulted: exit 1"], "{client}");
        assert!(!all_bytes(&place.store()).contains("CLASSIFIED"), "{client}");
    }
}

#[test]
fn recording_can_be_limited_to_a_folder_or_turned_off() {
    let place = Place::repo();
    place.sh("git init -q ../other");
    place.ok("setup claude --only ../other");
    let agent = StandIn::new(&place, "claude");
    agent.prompt("outside");
    assert_eq!(place.items("project list").len(), 0);

    place.ok("setup --remove --only ../other");
    agent.prompt("inside");
    place.sh("git config leftoff.enabled false");
    agent.prompt("turned off");
    assert_eq!(agent.send("SessionStart", json!({})), "");
    assert_eq!(agent.trace(), ["> inside"]);
    assert_lacks(&place.ok("resume"), "Hooks missed");
}

#[test]
fn snapshots_leave_out_an_excluded_folder_and_name_it() {
    let place = Place::repo();
    place.write("vault/k", "CLASSIFIED").write("a.txt", "changed\n").ok("setup claude --exclude vault");
    let shown = place.json(&format!("snapshot show {}", place.id("snapshot save")));
    assert_eq!(
        shown["files"].as_array().unwrap().iter().map(|file| &file["path"]).collect::<Vec<_>>(),
        ["a.txt"]
    );
    assert!(place.ok("resume").contains("vault/ (excluded from recording)"));
}
