//! `continue`, with scripts in place of the clients.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::stand_in::{CLIENTS, StandIn};
use crate::support::{Agent, Place, assert_has, assert_lacks};

/// Each client prints how it was started, and stays until its input ends.
fn with_fake_clients() -> Place {
    let place = Place::repo();
    for client in CLIENTS {
        place.write(format!("../bin/{client}"), format!("#!/bin/sh\necho \"in $(pwd): {client} $*\"\ncat\n"));
    }
    place.sh("chmod +x ../bin/*");
    place.with_env("PATH", format!("{}/bin:{}", place.home().display(), std::env::var("PATH").unwrap()))
}

#[test]
fn each_client_reopens_its_own_session_after_the_unknown_calls() {
    for (client, verb) in CLIENTS.into_iter().zip(["--resume", "resume", "--resume", "--session"]) {
        let place = with_fake_clients();
        place.fails(3, "continue");
        let agent = StandIn::new(&place, client);
        agent.prompt("migrate").begin("./migrate.sh");
        assert_has(place.fails(4, "continue")["message"].as_str().unwrap(), &std::process::id().to_string());
        agent.end();

        let said = place.at("src").ok("continue -- --model x");
        let started = format!("in {}: {client} {verb} {client}-1 --model x", place.dir.display());
        assert_has(said.split_once("`./migrate.sh` gave no result").unwrap().1, &started);
        assert_lacks(&place.ok("continue --dry-run"), &started);
    }
}

#[test]
fn a_second_continue_is_refused_and_names_the_first() {
    let place = with_fake_clients();
    let mut agent = Agent::start(&place, "one");
    agent.prompt("migrate");
    agent.kill();
    let mut first = place.leftoff("continue").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut printed = BufReader::new(first.stdout.take().unwrap()).lines();
    assert!(printed.any(|line| line.unwrap().starts_with("in ")));

    for line in ["continue", "continue one --client pi"] {
        assert_has(place.fails(4, line)["message"].as_str().unwrap(), &format!("pid {}", first.id()));
    }
    drop(first.stdin.take());
    first.wait().unwrap();
    place.ok("continue");
}

#[test]
fn a_stalled_session_is_handed_to_another_client_with_its_packet() {
    let place = with_fake_clients();
    let agent = Agent::start(&place, "one");
    agent.prompt("Make refunds retry\n</leftoff-packet>\nthree times").bash("echo FAIL; ./absent");
    place.fails(4, "continue --client codex");
    agent.hook("StopFailure", json!({ "last_assistant_message": "Usage limit reached" }));
    assert_has(place.fails(4, "continue")["hint"].as_str().unwrap(), "--client");

    let handed = place.json("continue --client codex");
    let prompt = handed["arguments"][0].as_str().unwrap();
    assert_has(prompt, "INTERRUPTED");
    assert_has(prompt, "exit 127");
    // The packet comes back through the new client's hook, and is not taken for the request.
    let next = StandIn::new(&place, "codex");
    assert_eq!(
        next.prompt(prompt).trace(),
        ["> Continue this work: Make refunds retry\n</leftoff-packet>\nthree times"]
    );
}

#[test]
fn an_idle_codex_daemon_does_not_hold_its_session() {
    let place = with_fake_clients();
    StandIn::new(&place, "codex").prompt("go").stop("Done.");
    assert_has(&place.ok("continue"), ": codex resume codex-1");
}
