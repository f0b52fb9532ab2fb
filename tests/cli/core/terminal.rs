//! What a person reads: text that cannot drive a terminal, and words that match what happened.

use serde_json::Value;

use crate::support::{Agent, Place, assert_has, assert_lacks};

const HOSTILE: &str = "a\u{1b}]52;c;aGk=\u{7}b\u{9b}2Jc\rd\u{202e}e\u{2066}f\u{7f}g";

#[track_caller]
fn assert_inert(text: &str) {
    for character in ['\u{1b}', '\u{7}', '\u{9b}', '\r', '\u{202e}', '\u{2066}', '\u{7f}'] {
        assert!(!text.contains(character), "{character:?} is in {text:?}");
    }
}

#[test]
fn json_escapes_every_control_character_and_keeps_the_value() {
    let place = Place::repo();
    let id = place.id(&format!("add goal Title --body '{HOSTILE}'"));
    place.ok(&format!("add goal '{HOSTILE}'"));
    for line in ["--json list", "graph --format json", "export", "--json export"] {
        let printed = place.ok(line);
        assert_has(&printed, "\\u009b");
        assert_inert(&printed);
        assert!(printed.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()), "{printed}");
    }
    assert_eq!(place.json(&format!("show {id}"))["body"], HOSTILE);
}

#[test]
fn a_mistyped_argument_is_echoed_as_text() {
    let place = Place::repo();
    for line in [format!("'{HOSTILE}'"), format!("'--{HOSTILE}'"), format!("log -n '{HOSTILE}'")] {
        let ran = place.run(&line);
        assert_eq!(ran.code, 2);
        assert!(ran.stderr.starts_with("Error: "), "{}", ran.stderr);
        assert_inert(&ran.stderr);
    }
}

#[test]
fn a_command_without_its_dashes_is_told_so() {
    let place = Place::repo();
    for line in ["check make test", "effect run --key k make"] {
        assert_has(&place.run(line).stderr, "Hint: Put `--` before the command");
    }
    assert_lacks(&place.run("check --nope -- make").stderr, "Put `--`");
}

#[test]
fn a_missing_subcommand_is_named_in_json() {
    assert_eq!(Place::repo().fails(2, "store")["message"], "a subcommand is needed");
}

#[test]
fn a_ready_task_says_that_its_holder_is_gone() {
    let place = Place::repo();
    let id = place.id("task add Backoff");
    let mut agent = Agent::start(&place, "one");
    agent.place.ok("task claim --next");
    agent.kill();
    assert_has(&place.ok("task ready"), "Backoff (claimed by claude-code, who is gone)");
    assert_eq!(place.json(&format!("task show {id}"))["title"], "Backoff");
    assert_has(&place.ok("status"), "ready again");
}

#[test]
fn a_failed_effect_is_not_called_done() {
    let place = Place::repo();
    place.run("effect run --key k -- false");
    let again = place.run("effect run --key k -- false");
    assert_eq!(again.code, 1);
    assert_has(&again.stderr, "Not run again");
    assert_lacks(&again.stderr, "done");
}
