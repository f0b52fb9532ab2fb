//! Effects: once under a key, and unknown until someone knows.

use std::process::Stdio;

use serde_json::json;

use super::wait_for;
use crate::support::{Agent, Place, assert_has, assert_lacks};

const COUNTED: &str = "sh -c 'echo $LEFTOFF_EFFECT_KEY >> ../runs; echo shipped'";

#[test]
fn a_key_runs_once_and_then_gives_its_receipt() {
    let place = Place::repo();
    let line = format!("effect run --key deploy -- {COUNTED}");
    assert_eq!((place.ok(&line).as_str(), place.ok(&line).as_str()), ("shipped\n", "shipped\n"));
    let (code, replay) = place.envelope(&line);
    assert_eq!(
        (code, &replay["outcome"], &replay["data"]["exit_code"]),
        (0, &json!("already_applied"), &json!(0))
    );
    assert_eq!(replay["data"]["digest"], place.sh("echo shipped | sha256sum")[..64]);
    assert_eq!(place.fails(4, "effect run --key deploy -- true")["code"], "effect_conflict");
    assert_eq!(place.read("../runs"), "deploy\n");
    assert_lacks(&place.ok("export").replace("echo shipped", ""), "shipped");
}

#[test]
fn sixteen_racing_runs_execute_once() {
    let place = Place::repo();
    let line = format!("effect run --key race -- {COUNTED}");
    let start = |_| place.leftoff(&line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let racers: Vec<_> = (0..16).map(start).collect();
    let codes: Vec<_> = racers.into_iter().map(|mut racer| racer.wait().unwrap().code().unwrap()).collect();
    assert!(codes.contains(&0) && codes.iter().all(|code| [0, 4].contains(code)), "{codes:?}");
    assert_eq!(place.read("../runs"), "race\n");
}

#[test]
fn a_failure_runs_again_only_with_retry() {
    let place = Place::repo();
    let run = |flags: &str| {
        place.run(&format!("effect run --key k {flags} -- sh -c 'echo x >> ../runs; exit 42'")).code
    };
    assert_eq!([run(""), run(""), run("--retry --request-id r"), run("--retry --request-id r")], [42; 4]);
    assert_eq!([run("--retry --probe 'exit 2'"), run("--retry --probe true")], [8, 0]);
    assert_eq!(place.read("../runs"), "x\nx\n");
    assert_eq!(place.json("effect show k")["other_runs"].as_array().unwrap().len(), 2);
}

#[test]
fn a_signal_or_a_timeout_is_unknown_until_it_is_settled() {
    let place = Place::repo();
    for (key, rest) in
        [("a", "-- sh -c 'kill -9 $$'"), ("b", "--timeout 0.05 -- sleep 30"), ("c", "-- sh -c 'exit 137'")]
    {
        place.fails(8, &format!("effect run --key {key} {rest}"));
        place.fails(8, &format!("effect run --key {key} --retry {rest}"));
        assert_eq!(place.json(&format!("effect show {key}"))["other_runs"], json!([]));
    }
    place.ok("closeout --outcome done --summary s --next n");
    assert!(place.ok("resume").split("\n## ").nth(1).unwrap().starts_with("Effects with no result"));
    assert_eq!(place.items("review")[0]["kind"], "unknown_effect");
    assert_has(&Agent::start(&place, "next").told, "leftoff effect settle c");

    place.fails(2, "effect settle a --as succeeded --evidence ' '");
    place.fails(3, "effect settle z --as succeeded --evidence seen");
    assert_eq!(place.envelope("effect settle a --as succeeded --evidence seen").1["outcome"], "ok");
    assert_eq!(
        place.envelope("effect settle a --as succeeded --evidence again").1["outcome"],
        "already_applied"
    );
    place.fails(4, "effect settle a --as not-run --evidence seen");
    let settled = place.items("log").into_iter().find(|op| op["verb"] == "effect settle").unwrap();
    place.fails(4, &format!("undo {}", settled["id"].as_str().unwrap()));
    place.ok("effect run --key a -- sh -c 'kill -9 $$'");
    place.ok("effect settle b --as failed --evidence seen");
    place.ok("effect settle c --as not-run --evidence seen");
    assert_lacks(&place.ok("resume"), "Effects with no result");
}

#[test]
fn a_probe_is_not_believed_while_any_process_of_the_first_run_lives() {
    let place = Place::repo();
    place.write("../work.sh", "echo x >> ../runs; test -e ../go && exit\n(until test -e ../go; do sleep 0.02; done) &\necho $$ > ../pid; mv ../pid ../began; wait");
    let line = |probe: &str| format!("effect run --key k --probe '{probe}' -- sh ../work.sh");
    let mut first = place.leftoff(&line("false")).stdout(Stdio::null()).spawn().unwrap();
    wait_for(|| place.dir.join("../began").exists());
    assert_eq!(place.fails(4, &line("false"))["code"], "effect_running");
    first.kill().unwrap();
    first.wait().unwrap();
    let pid = place.read("../began");
    assert_has(place.fails(8, &line("false"))["message"].as_str().unwrap(), &format!("(pid {})", pid.trim()));
    place.sh(&format!("kill -9 {pid}"));
    place.fails(8, &line("false"));
    place.fails(4, "effect settle k --as not-run --evidence guess");

    place.write("../go", "");
    wait_for(|| place.json("effect show k")["pids"] == json!([]));
    place.fails(8, &line("exit 2"));
    assert_eq!(place.read("../runs"), "x\n");
    place.ok(&line("false"));
    assert_eq!(place.read("../runs"), "x\nx\n");
}

#[test]
fn a_command_that_cannot_start_leaves_its_key_free() {
    let place = Place::repo();
    place.fails(2, "effect run --key k -- no-such-program");
    place.write("run.sh", "#!/no/such/shell\n").sh("chmod +x run.sh");
    place.fails(2, "effect run --key k -- ./run.sh");
    place.write("run.sh", "#!/bin/sh\necho ran\n");
    assert_eq!(place.ok("effect run --key k -- ./run.sh"), "ran\n");
}

#[test]
fn a_call_that_a_hook_saw_begin_is_settled_the_same_way() {
    let place = Place::repo();
    let mut agent = Agent::start(&place, "one");
    agent.prompt("Migrate").begin("Bash", json!({ "command": "./migrate.sh --private" }));
    agent.kill();
    let id = place.json("resume")["unknown"][0]["id"].as_str().unwrap().to_owned();
    place.ok(&format!("effect settle {id} --as succeeded --evidence 'the column is there'"));
    place.ok(&format!("effect settle {id} --as succeeded --evidence again"));
    place.fails(4, &format!("effect settle {id} --as failed --evidence no"));
    assert_eq!(place.json("resume")["unknown"], json!([]));
    assert_lacks(&place.ok("export"), "--private");
}
