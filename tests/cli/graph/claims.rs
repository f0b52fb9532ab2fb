use std::collections::HashSet;
use std::process::{Child, Stdio};

use serde_json::Value;

use super::{field, follow_hint, text, titles};
use crate::support::{Agent, Place, assert_has};

fn spawn(place: &Place, line: &str) -> Child {
    place.leftoff(&format!("--json {line}")).stdout(Stdio::piped()).spawn().unwrap()
}

fn finish(child: Child) -> (Option<i32>, Value) {
    let output = child.wait_with_output().unwrap();
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap())
}

fn import_tasks(place: &Place, count: usize) {
    let issue = |number| format!("{{\"id\":\"t-{number}\",\"title\":\"Task {number}\"}}\n");
    place.write("../tasks.jsonl", (0..count).map(issue).collect::<String>()).ok("import ../tasks.jsonl");
}

#[test]
fn sixteen_racing_claims_get_sixteen_tasks() {
    let place = Place::repo();
    import_tasks(&place, 16);
    let racers: Vec<Child> = (0..16).map(|_| spawn(&place, "task claim --next")).collect();
    let mut claimed = HashSet::new();
    for (code, answer) in racers.into_iter().map(finish) {
        assert_eq!(code, Some(0), "{answer}");
        claimed.insert(text(&answer["data"]["id"]).to_owned());
    }
    assert_eq!(claimed.len(), 16);
    place.fails(3, "task claim --next");
}

#[test]
fn a_dead_holders_task_is_ready_again_with_its_attempt_and_a_new_fence() {
    let place = Place::repo();
    let task = place.id("task add Migrate");
    let mut first = Agent::start(&place, "one");
    first.prompt("Migrate the orders");
    let fence = first.place.json("task claim --next")["fence"].take();
    first.edit("half.sql", "alter table\n");
    first.begin("Bash", serde_json::json!({ "command": "./migrate.sh" }));
    assert_has(
        text(&place.fails(4, &format!("task claim {task} --take-over why"))["message"]),
        "claude-code",
    );
    place.fails(4, &format!("task done {task}"));
    assert!(titles(&place, "task ready").is_empty());

    first.kill();
    assert_eq!(titles(&place, "task ready"), ["Migrate"]);
    assert_has(&place.ok("resume"), "ready again, its holder is gone");
    let second = Agent::start(&place, "two");
    let claim = second.place.json("task claim --next");
    let attempt = &claim["previous_attempt"];
    assert_eq!([&attempt["request"], &attempt["files"][0]], ["Migrate the orders", "half.sql"]);
    assert_has(text(&attempt["unknown"][0]), "./migrate.sh");
    place.sh("rm half.sql");
    place.ok(&format!("snapshot restore {}", text(&attempt["snapshot"])));
    assert_eq!(place.read("half.sql"), "alter table\n");

    place.fails(4, &format!("task done {task} --fence {}", text(&fence)));
    place.ok(&format!("task done {task} --fence {}", text(&claim["fence"])));
    assert_eq!(field(&place, &task, "status"), "done");
}

#[test]
fn a_claim_outside_a_session_lasts_until_it_is_taken_over_or_released() {
    let place = Place::repo();
    let (task, other) = (place.id("task add Migrate"), place.with_env("LEFTOFF_ACTOR", "other"));
    let fence = place.json("task claim --next")["fence"].take();
    follow_hint(&other, &other.fails(4, &format!("task claim {task}")));
    place.fails(4, &format!("task done {task} --fence {}", text(&fence)));
    other.ok(&format!("task release {task}"));
    assert_eq!(titles(&place, "task ready"), ["Migrate"]);
}

#[test]
fn a_wait_ends_with_a_finish_a_death_or_the_timeout() {
    let place = Place::repo();
    let [finished, orphaned] = ["One", "Two"].map(|title| place.id(&format!("task add {title}")));
    let mut agent = Agent::start(&place, "one");
    agent.place.ok("task claim --next");
    agent.place.ok("task claim --next");
    let [for_finish, for_death] =
        [&finished, &orphaned].map(|id| spawn(&place, &format!("task wait {id} --timeout 60")));
    place.fails(124, &format!("task wait {finished} --timeout 0.2"));
    agent.place.ok(&format!("task done {finished}"));
    let (code, answer) = finish(for_finish);
    assert_eq!((code, text(&answer["data"]["items"][0]["status"])), (Some(0), "done"));
    agent.kill();
    let (code, answer) = finish(for_death);
    assert_eq!((code, text(&answer["outcome"])), (Some(6), "owner_died"));
    follow_hint(&place, &answer["error"]);
}

#[test]
fn the_packet_shows_the_readers_task_among_many_newer_held_ones() {
    let place = Place::repo();
    place.ok("task add Mine");
    let agent = Agent::start(&place, "one");
    agent.place.ok("task claim --next");
    let issue =
        |number| format!("{{\"id\":\"t-{number}\",\"title\":\"Theirs\",\"status\":\"in_progress\"}}\n");
    place.write("../tasks.jsonl", (0..40).map(issue).collect::<String>()).ok("import ../tasks.jsonl");
    assert_has(&agent.place.ok("resume"), "`Mine` P2: held by you");
}

#[test]
fn a_task_that_someone_else_holds_is_not_removed() {
    let place = Place::repo();
    let task = place.id("task add Held");
    place.ok(&format!("task claim {task}"));
    assert_eq!(
        place.with_env("LEFTOFF_ACTOR", "mate").fails(4, &format!("remove {task}"))["code"],
        "task_held"
    );
    place.ok(&format!("remove {task}"));
}
