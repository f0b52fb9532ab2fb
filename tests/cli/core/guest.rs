use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{close, column, files, killed, project_dir};
use crate::support::{Agent, Place, Ran, assert_has, assert_lacks};

#[test]
fn a_hook_exits_0_on_garbage_and_the_packet_shows_the_gap() {
    let place = Place::repo();
    let payloads: [&[u8]; 5] =
        [b"", b"garbage", b"\xff\xfe\0", b"[1]", br#"{"hook_event_name": "Stop", "session_id": 7}"#];
    for payload in payloads {
        let ran = Ran::of(place.leftoff("hook claude"), Some(payload));
        assert_eq!((ran.code, ran.stdout.as_str()), (0, ""));
    }
    assert_has(&Agent::start(&place, "next").told, "Hooks missed 5 events");
    place.ok(&format!("review dismiss {}", column(&place, "review", "id")[0]));
    assert_lacks(&place.ok("resume"), "Gaps");
}

#[test]
fn bad_arguments_exit_0_for_a_hook_and_for_nothing_else() {
    let place = Place::repo();
    for line in [
        "hook",
        "hook nobody",
        "hook claude --what",
        "--what hook",
        "--json --what hook claude",
        "-C /none hook claude",
    ] {
        let ran = Ran::of(place.leftoff(line), Some(b"{}"));
        assert_eq!((ran.code, ran.stdout.as_str()), (0, ""), "{line}");
    }
    assert_eq!(place.run("closeout --what --summary hook --next claude").code, 2);
}

#[test]
fn a_50_mb_payload_is_recorded_without_the_file_that_it_holds() {
    let place = Place::repo();
    let mut agent = Agent::start(&place, "reader");
    let mut call = agent.prompt("Read it").begin("Read", json!({ "file_path": "big.txt" }));
    call["tool_response"] = "<big>".into();
    (call["hook_event_name"], call["session_id"]) = ("PostToolUse".into(), "reader".into());
    call["cwd"] = place.dir.to_str().into();
    let payload = call.to_string().replace("<big>", &"0123456789".repeat(5_000_000));
    let ran = Ran::of(agent.place.leftoff("hook claude"), Some(payload.as_bytes()));
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    agent.kill();
    assert_has(&place.ok("session show reader"), "finished  Read big.txt");
    assert!(files(&place.store()).values().map(Vec::len).sum::<usize>() < 1 << 20);
}

#[test]
fn recording_leaves_the_repository_as_it_was_and_the_store_private() {
    let place = Place::repo();
    place.write("src/b.txt", "dead");
    let before = files(&place.dir);
    killed(&place, "dead");
    close(&place, "done", "nothing");
    let mut after = files(&place.dir);
    after.remove(&place.dir.join(".git/leftoff-project"));
    assert!(after == before);
    assert_eq!(place.store().metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_secret_reaches_no_byte_of_the_store() {
    let place = Place::repo();
    let canary = "c4Nary".repeat(6);
    let secret = format!("ghp_{canary}");
    let agent = Agent::start(&place, "leaky");
    let leak = || {
        agent.prompt(&format!("Use \"{secret}\"\nplease"));
        agent.bash(&format!("TOKEN={secret} sh -c 'echo $TOKEN; exit 1'"));
        agent.stop(&format!("I used {secret}"));
    };
    let assert_clean = || {
        for (path, bytes) in files(&place.store()) {
            assert!(!String::from_utf8_lossy(&bytes).contains(&canary), "{path:?}");
        }
    };
    leak();
    let escaped = json!({ "hook_event_name": "UserPromptSubmit", "session_id": "leaky", "prompt": secret });
    Ran::of(
        agent.place.leftoff("hook claude"),
        Some(escaped.to_string().replace("ghp_", "\\u0067hp\\u005f").as_bytes()),
    );
    place.ok(&format!("lane create {secret}"));
    place.with_env("LEFTOFF_ACTOR", &secret).ok(&format!(
        "closeout --outcome done --summary {secret} --next {secret} --blocker {secret} --needs-check {secret} --request-id {secret}"
    ));
    assert_clean();

    let lock = std::fs::File::open(project_dir(&place).join("lock")).unwrap();
    lock.lock().unwrap();
    leak();
    assert_eq!(files(&project_dir(&place).join("spool")).len(), 4);
    assert_clean();
}

#[test]
fn a_closed_pipe_is_silent() {
    let place = Place::repo();
    close(&place, "done", "nothing");
    for line in ["resume", "--json history", "log", "--help"] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = place.leftoff(line).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{line}");
    }
}
