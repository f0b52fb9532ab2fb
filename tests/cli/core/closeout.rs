use serde_json::json;

use super::{close, column, killed};
use crate::support::{Place, assert_has, assert_lacks};

#[test]
fn missing_answers_are_refused_unless_degraded() {
    let place = Place::repo();
    let refused = place.run("closeout --summary 'Tried a queue' --next ' '");
    assert_eq!(refused.code, 2);
    insta::assert_snapshot!(refused.stderr, @r"
    Error: the closeout lacks: outcome, next
    Hint: Add --outcome, --next, or add --degraded to record what is known and list the rest as missing.
    ");
    let degraded = place.json("closeout --summary 'Tried a queue' --degraded");
    assert_eq!(
        (&degraded["quality"], &degraded["missing"]),
        (&json!("degraded"), &json!(["outcome", "next"]))
    );
    assert_has(&place.ok("resume"), "DEGRADED (missing: outcome, next)");
}

#[test]
fn a_flag_is_not_taken_for_a_forgotten_text() {
    let place = Place::repo();
    assert_has(&place.run("closeout --outcome done --summary s --next --degraded").stderr, "is missing");
    assert_eq!(place.json("closeout --degraded --summary '--force is gone'")["summary"], "--force is gone");
    assert_eq!(
        place.fails(2, &format!("closeout --degraded --next {}", "x".repeat(65_537)))["code"],
        "too_large"
    );
}

#[test]
fn history_is_in_the_order_of_the_work_and_an_older_account_keeps_the_newer_next_step() {
    let place = Place::repo();
    close(&place, "partial", "today");
    for (at, next) in [("2020-01-05", "oldest"), ("3 days ago", "older")] {
        place.ok(&format!("closeout --retroactive --at '{at}' --outcome done --summary s --next {next}"));
    }
    assert_eq!(column(&place, "history", "next"), ["today", "older", "oldest"]);
    let oldest = &place.items("history")[2];
    assert!(
        oldest["at"].as_str().unwrap().starts_with("2020-01-05") && oldest["recorded_at"] != oldest["at"]
    );
    assert_eq!(place.json("resume")["next"]["text"], "today");
}

#[test]
fn an_account_with_no_time_is_not_given_one() {
    let place = Place::repo();
    place.ok("closeout --retroactive --outcome done --summary s --next n");
    assert_has(&place.ok("resume"), "about earlier work of no stated time");
}

#[test]
fn a_retroactive_account_stands_beside_the_recovered_one_and_answers_its_unknown_call() {
    let place = Place::repo();
    killed(&place, "dead");
    place.ok("closeout --retroactive --at yesterday --session dead --outcome partial --summary Migrated --next Deploy");
    assert_eq!(column(&place, "history", "origin"), ["recovered", "retroactive"]);
    let packet = place.ok("resume");
    for wanted in ["RETROACTIVE: tester", "As recorded at the time: INTERRUPTED", "> Deploy"] {
        assert_has(&packet, wanted);
    }
    assert_lacks(&packet, "Outcome unknown");
}

#[test]
fn a_file_is_read_as_people_save_it() {
    let place = Place::repo();
    place.write("../c.json", "\u{feff}{\r\n\"outcome\": \"Done\",\r\n\"summary\": \"a\\r\\nb\", \"next\": \"n\", \"blockers\": null}\r\n\r\n");
    let closed = place.json("closeout --from ../c.json --next override");
    assert_eq!(
        json!([closed["outcome"], closed["summary"], closed["next"]]),
        json!(["done", "a\nb", "override"])
    );
    place.write("../c.json", r#"{"blocker": "b"}"#);
    assert_has(place.fails(2, "closeout --from ../c.json")["hint"].as_str().unwrap(), "blockers");
}

#[test]
fn a_handoff_replaces_only_its_own_unedited_file() {
    let place = Place::repo();
    let checkpoint = close(place.write("a.txt", "changed"), "partial", "Add backoff");
    place.ok("handoff --write H.md");
    place.write("H.md", place.read("H.md").replace('\n', "\r\n")).ok("handoff --write H.md");
    let written = place.read("H.md");
    for wanted in [&checkpoint[..8], place.sh("git rev-parse HEAD").trim(), "- M a.txt", "> Add backoff"] {
        assert_has(&written, wanted);
    }
    assert_lacks(&written, "H.md");

    let edited = format!("My note\n{written}");
    place.write("H.md", &edited).sh("mkfifo pipe");
    for name in ["H.md", "a.txt", "src", "pipe"] {
        place.fails(4, &format!("handoff --write {name}"));
    }
    assert_eq!(place.read("H.md"), edited);
    assert_has(&place.ok("handoff --write -"), "> Add backoff");
}
