use serde_json::Value;

use super::{field, state, text};
use crate::support::{Agent, Place, assert_has};

/// Runs a write, and returns the command that undoes it.
#[track_caller]
fn write(place: &Place, line: &str) -> String {
    place.ok(line);
    let ops = place.items("log --limit 3");
    let op = ops.iter().find(|op| op["scope"] == "shared").unwrap_or(&ops[0]);
    format!("undo {}", text(&op["id"]))
}

fn standing(place: &Place) -> Vec<String> {
    let is_kept = |line: &String| serde_json::from_str::<Value>(line).unwrap()["removed"] != true;
    state(place).into_iter().filter(is_kept).collect()
}

#[test]
fn each_kind_of_write_is_undone_and_the_undoing_too() {
    let place = Place::repo();
    let goal = place.id("add goal Goal --label old");
    let [open, held, done] =
        ["Open", "Held", "Done"].map(|title| place.id(&format!("task add {title} --parent {goal}")));
    let decision = Agent::start(&place, "one").place.id("decide Theirs --chose x");
    place.ok(&format!("task claim {held}"));
    place.ok(&format!("task done {done}"));
    place.ok("lane create side");
    let before = standing(&place);
    for line in [
        format!("add observation New --parent {goal} --label new --took-from {decision}"),
        format!("decide New --chose a --rejected b --supersedes {decision}"),
        format!("task add New --after {open}"),
        format!("edit {goal} --title Other --body words --status completed --label new --unlabel old"),
        format!("edit {open} --parent {held} --priority 0"),
        format!("confirm {decision}"),
        format!("remove {open}"),
        format!("note {goal} remark"),
        format!("attach {goal} a.txt"),
        format!("link {open} {held} --as blocks"),
        format!("link {goal} {open} --why reason"),
        format!("unlink {goal} {open}"),
        format!("task claim {open}"),
        format!("task skip {open}"),
        format!("task done {held}"),
        format!("task release {held}"),
        format!("task reopen {done} --why again"),
        "lane create new".to_owned(),
        "lane rename side other".to_owned(),
        "lane close side".to_owned(),
    ] {
        let undo = write(&place, &line);
        let after = standing(&place);
        assert_ne!(after, before, "{line}");
        let redo = write(&place, &undo);
        assert_eq!(standing(&place), before, "{line}");
        let undo_again = write(&place, &redo);
        assert_eq!(standing(&place), after, "{line}");
        place.ok(&undo_again);
    }
}

#[track_caller]
fn assert_refused(place: &Place, undo: &str, why: &str) {
    let before = state(place);
    let ran = place.run(undo);
    assert_ne!(ran.code, 0);
    assert_has(&ran.stderr, why);
    assert_eq!(state(place), before);
}

#[test]
fn it_refuses_what_later_work_depends_on() {
    let place = Place::repo();
    let undo_add = write(&place, "task add A");
    let a = text(&place.items("list")[0]["id"]).to_owned();
    let b = place.id(&format!("task add B --after {a}"));
    assert_refused(&place, &undo_add, "a later link depends on it");

    let undo_edit = write(&place, &format!("edit {a} --title Second"));
    let undo_later = write(&place, &format!("edit {a} --title Third"));
    assert_refused(&place, &undo_edit, "undo it first");
    place.ok(&undo_later);
    place.ok(&undo_edit);
    assert_eq!(field(&place, &a, "title"), "A");
    assert_refused(&place, &undo_edit, "may be undone already");

    let undo_done = write(&place, &format!("task done {a}"));
    let agent = Agent::start(&place, "one");
    let undo_claim = write(&agent.place, &format!("task claim {b}"));
    assert_refused(&place, &undo_done, "has since begun");
    assert_refused(&place, &undo_claim, "holds that task");
    agent.place.ok(&undo_claim);

    let undo_unlink = write(&place, &format!("unlink {a} {b}"));
    place.ok(&format!("link {b} {a} --as blocks"));
    assert_refused(&place, &undo_unlink, "cycle");

    place.ok(&format!("unlink {b} {a}"));
    place.ok(&format!("edit {a} --parent {b}"));
    let undo_move = write(&place, &format!("edit {a} --parent ''"));
    place.ok(&format!("edit {b} --parent {a}"));
    assert_refused(&place, &undo_move, "is part of");

    place.ok("lane create side");
    let undo_rename = write(&place, "lane rename side other");
    place.ok("lane create side");
    assert_refused(&place, &undo_rename, "taken the name side");
}

#[test]
fn checkpoints_and_imports_stand() {
    let place = Place::repo();
    let undo = write(&place, "closeout --outcome done --summary all --next rest");
    assert_refused(&place, &undo, "checkpoint records are never taken back");
    let undo = write(place.write("one.jsonl", r#"{"id":"t-1","title":"One"}"#), "import one.jsonl");
    assert_refused(&place, &undo, "it is an import");
}
