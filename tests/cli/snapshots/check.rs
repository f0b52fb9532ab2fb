//! Running a check: its output, its exit code, and every way that it can end.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};

use super::{offered, repo};
use crate::support::{Ran, assert_has, assert_lacks};

#[test]
fn input_output_and_exit_code_are_passed_on_and_recorded() {
    let place = repo();
    let ran = Ran::of(place.leftoff("check -- sh -c 'cat; echo err >&2; exit 3'"), Some(b"out\n"));
    assert_eq!((ran.code, ran.stdout.as_str()), (3, "out\n"));
    assert_has(&ran.stderr, "err\nleftoff: exit 3");
    let run = &place.items("check list")[0];
    assert_eq!((&run["exit_code"], run["duration_ms"].is_u64()), (&3.into(), true));
    assert_has(run["tail"].as_str().unwrap(), "out");
}

#[test]
fn under_json_the_output_goes_to_standard_error() {
    let ran = repo().run("--json check -- sh -c 'echo out; exit 4'");
    let answer: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((ran.code, ran.stderr.as_str()), (4, "out\n"));
    assert_eq!((&answer["outcome"], &answer["data"]["exit_code"]), (&"ok".into(), &4.into()));
}

#[test]
fn a_replay_gives_the_recorded_code_and_runs_nothing() {
    let place = repo();
    let check = "--request-id once check -- sh -c 'echo ran >> ../runs; exit 5'";
    assert_eq!(place.run(check).code, 5);
    let (code, answer) = place.envelope(check);
    assert_eq!(
        (code, &answer["outcome"], place.read("../runs")),
        (5, &"already_applied".into(), "ran\n".into())
    );
    place.fails(4, "--request-id once check -- true");
}

#[test]
fn a_command_that_a_signal_ends_has_no_exit_code() {
    let place = repo();
    let check = "--request-id once check -- sh -c 'kill -TERM $$'";
    assert_eq!(place.run(check).code, 143);
    let run = &place.items("check list")[0];
    assert_eq!((run["exit_code"].is_null(), &run["freshness"]), (true, &"unknown".into()));
    place.fails(8, check);
}

#[test]
fn output_is_live_and_an_interrupted_check_is_never_a_pass() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let place = repo();
        let check = "--request-id once check -- sh -c 'echo begun; exec sleep 60'";
        let mut running = place.leftoff(check).process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(running.stdout.take().unwrap()).lines();
        assert_eq!(output.next().unwrap().unwrap(), "begun");
        kill_process_group(Pid::from_child(&running), signal).unwrap();
        assert!(!running.wait().unwrap().success());
        let packet = place.ok("resume");
        assert_has(&packet, "exec sleep 60");
        assert_lacks(&packet, "exit 0");
        assert_has(&place.ok("check list"), "outcome unknown");
        place.fails(8, check);
    }
}

#[test]
fn a_command_that_was_started_ignoring_interrupts_goes_on_ignoring_them() {
    let said = repo().sh("trap '' INT; leftoff check -- sh -c 'kill -INT $$; echo survived'");
    assert_has(&said, "survived");
}

#[test]
fn a_background_child_that_holds_the_pipe_does_not_hold_the_check() {
    for child in ["sleep 600", "yes"] {
        let place = repo();
        let mut command = place.leftoff(&format!("check -- sh -c '{child} & exit 7'"));
        let mut running =
            command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let code = running.wait().unwrap().code();
        let _ = kill_process_group(Pid::from_child(&running), Signal::KILL);
        assert_eq!(code, Some(7));
    }
}

#[test]
fn a_slow_reader_gets_all_the_output_and_a_closed_one_stops_nothing() {
    let place = repo();
    let mut running = place
        .leftoff("check -- head -c 120000 /dev/zero")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    std::thread::sleep(std::time::Duration::from_millis(700));
    assert_eq!(running.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap(), 120_000);
    running.wait().unwrap();
    place.sh("leftoff check -- seq 100000 | head -1");
    assert!(place.items("check list")[0]["tail"].as_str().unwrap().ends_with("100000"));
}

#[test]
fn a_command_that_cannot_run_records_nothing() {
    let place = repo();
    assert_has(place.fails(2, "check -- 'make test'")["hint"].as_str().unwrap(), "sh -c");
    assert_eq!(place.items("check list").len(), 0);
}

#[test]
fn a_check_that_destroys_work_says_so() {
    let place = repo();
    let ran = place.write("a.txt", "mine\n").run("check -- git reset -q --hard");
    place.sh(offered(&ran.stderr));
    assert_eq!(place.read("a.txt"), "mine\n");
}

#[test]
fn ctrl_c_is_told_and_listed_as_unknown_even_if_the_command_then_exits_0() {
    let place = repo();
    place.ok("check -- true");
    let mut command =
        place.leftoff(r#"check -- sh -c 'trap "exit 0" INT; echo begun; while :; do sleep 1; done'"#);
    let mut running = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(running.stdout.take().unwrap()).lines().next();
    kill_process_group(Pid::from_child(&running), Signal::INT).unwrap();
    let ended = running.wait_with_output().unwrap();
    assert_eq!(ended.status.signal(), Some(Signal::INT.as_raw()));
    assert_has(&String::from_utf8_lossy(&ended.stderr), "interrupted, so the outcome is unknown");
    let first = place.json("check list -n 1");
    let run = &first["items"][0];
    assert_eq!(
        (&run["outcome_unknown"], run["exit_code"].is_null(), &run["tail"]),
        (&true.into(), true, &"begun".into())
    );
    assert_eq!(place.items(&format!("check list --cursor {}", first["next"]))[0]["command"], "true");
}

#[test]
fn a_script_whose_first_line_cannot_work_is_refused_with_the_cause() {
    let place = repo();
    for (line, cause) in
        [("/bin/sh\r", "CRLF"), ("/usr/bin/env sh\r", "CRLF"), ("/no/such -x", "interpreter")]
    {
        place.write("run.sh", format!("#!{line}\ntrue\n")).sh("chmod +x run.sh");
        for verb in ["check", "effect run --key once"] {
            let error = place.fails(2, &format!("{verb} -- ./run.sh")).to_string();
            assert!(error.contains(cause) && !error.contains("separate words"), "{error}");
        }
    }
    assert!(place.items("check list").is_empty() && place.items("effect list").is_empty());
}
