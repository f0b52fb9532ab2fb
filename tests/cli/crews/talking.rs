use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;

use serde_json::json;

use super::Crew;
use crate::support::{Agent, assert_lacks};

#[test]
fn text_stays_text_and_is_sent_once() {
    let crew = Crew::new();
    crew.ok("agent spawn one --command 'cat > heard'");
    let send = "--request-id first agent send one 'C-c Enter #{pane_id} ;'";
    crew.fails(8, send);
    crew.fails(8, send);
    crew.fails(2, "agent send one '\u{1b}[201~'");
    crew.fails(8, "agent send one end");
    crew.until("it has heard all", || crew.written("heard").ends_with("end\n"));
    assert_eq!(crew.read("heard"), "C-c Enter #{pane_id} ;\nend\n");
    crew.ok("agent abort one");
    crew.until_state("one", "dead");
}

#[test]
fn a_reused_pane_id_receives_nothing() {
    let crew = Crew::new();
    let dead = crew.json("agent spawn dead --command cat");
    // This one outlives its server, so only the pane's own identity stands in the way.
    let deaf = crew.json("agent spawn deaf --command 'trap \"\" HUP; echo up; exec sleep 200'");
    crew.until_shown("deaf", "up");
    crew.sh(&format!("kill -9 {}", crew.tmux("display-message -p '#{pid}'")));
    crew.until_state("dead", "dead");
    for (name, agent) in [("dead", &dead), ("deaf", &deaf)] {
        let pane = crew.tmux(&format!("new-session -d -P -F '#{{pane_id}}' 'cat > {name}.heard'"));
        assert_eq!(agent["pane"], pane.trim());
        for verb in [format!("send {name} hello"), format!("abort {name}"), format!("read {name}")] {
            assert_eq!(crew.fails(4, &format!("agent {verb}"))["code"], "agent_gone");
        }
    }
    crew.sh(&format!("kill {}", deaf["pid"]));
    crew.until_state("deaf", "dead");
    for (name, agent) in [("dead", &dead), ("deaf", &deaf)] {
        crew.ok(&format!("agent close {name}"));
        crew.tmux(&format!("send-keys -t {} theirs Enter", agent["pane"]));
        crew.until("the stranger is heard", || crew.written(&format!("{name}.heard")) == "theirs\n");
    }
    assert_eq!(crew.tmux("list-buffers"), "");
}

#[test]
fn nothing_is_pasted_at_a_prompt_and_the_claim_follows_the_session() {
    let crew = Crew::new();
    let task = crew.id("task add Refunds");
    let place = crew.with_program("claude", "printf %s \"$1\" > ../first; echo up; exec cat");
    place.ok(&format!("agent spawn one --client claude --task {task}"));
    crew.until_shown("one", "up");
    crew.fails(7, "agent send one hello");
    crew.until_state("one", "needs_input");
    assert_eq!(crew.agent("one")["hint"], "leftoff agent attach one");

    let session = Agent::start(&crew, "first");
    session.prompt(&crew.read("../first"));
    assert_eq!(crew.agent("one")["state"], "working");
    session.hook("PermissionRequest", session.begin("Bash", json!({ "command": "make deploy" })));
    assert_eq!(crew.agent("one")["state"], "needs_input");
    crew.fails(7, "agent send one hello");
    assert_lacks(&crew.ok("agent read one"), "hello");
    session.stop("Asked.");
    assert_eq!(crew.agent("one")["state"], "idle");
    crew.fails(2, "agent send one '!make'");
    crew.fails(8, "agent send one hello --timeout 0");

    session.hook("SessionEnd", json!({ "reason": "clear" }));
    let cleared = session.place.with_env("CLAUDE_CODE_SESSION_ID", "second");
    let start = json!({ "hook_event_name": "SessionStart", "source": "clear", "session_id": "second", "cwd": crew.dir });
    crate::support::Ran::of(cleared.leftoff("hook claude"), Some(start.to_string().as_bytes()));
    crew.fails(4, &format!("task done {task}"));
    cleared.ok(&format!("task done {task}"));
}

#[test]
fn pi_is_never_pasted_to() {
    let crew = Crew::new();
    let place = crew.with_program("pi", "printf %s \"$LEFTOFF_CTL_SOCKET\" > ../socket; echo up; exec cat");
    place.ok("agent spawn one --client pi");
    crew.until_shown("one", "up");
    let send = || crew.fails(7, "agent send one hello")["code"].take();
    assert_eq!(send(), "ctl_missing");
    let listener = UnixListener::bind(crew.read("../socket")).unwrap();
    let older = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).read_line(&mut String::new()).unwrap();
        stream.write_all(b"{\"version\":0,\"ops\":[\"hello\"]}\n").unwrap();
    });
    assert_eq!(send(), "ctl_outdated");
    older.join().unwrap();
    assert_eq!(send(), "ctl_refused");
    assert_lacks(&crew.ok("agent read one"), "hello");
}
