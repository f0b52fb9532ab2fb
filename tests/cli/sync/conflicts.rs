use leftoff_host::sync::Medium;
use serde_json::Value;

use super::Pair;
use crate::support::{Place, assert_has, assert_lacks};

/// Runs one command on each machine, on tasks `{a}` and `{b}`, and returns the one conflict that makes.
fn clash(on_laptop: &str, on_server: &str, kind: &str) -> (Pair, Value) {
    let pair = Pair::joined(Medium::Folder);
    let (a, b) = (pair.laptop.id("task add First"), pair.laptop.id("task add Second"));
    pair.sync();
    pair.laptop.ok(&on_laptop.replace("{a}", &a).replace("{b}", &b));
    pair.server.ok(&on_server.replace("{a}", &a).replace("{b}", &b));
    pair.sync();
    let conflict = only(&pair.laptop, kind);
    assert_eq!(only(&pair.server, kind), conflict);
    assert_eq!([&conflict["sides"][0]["actor"], &conflict["sides"][1]["actor"]], ["tester", "server"]);
    let short = &id(&conflict)[..8];
    assert_has(&pair.laptop.ok("review"), &format!("leftoff reconcile {short}"));
    assert_has(&pair.server.ok("resume"), short);
    (pair, conflict)
}

fn only(place: &Place, kind: &str) -> Value {
    let mut items = place.items("reconcile");
    assert_eq!((items.len(), &items[0]["kind"]), (1, &kind.into()), "{items:#?}");
    items.remove(0)
}

fn id(conflict: &Value) -> &str {
    conflict["id"].as_str().unwrap()
}

fn take(conflict: &Value, side: usize) -> String {
    format!("reconcile {} --take {}", id(conflict), conflict["sides"][side]["op"].as_str().unwrap())
}

fn settle(pair: &Pair, line: &str) {
    pair.laptop.ok(line);
    pair.sync();
    assert_eq!(pair.server.items("reconcile"), Vec::<Value>::new());
    assert_lacks(&pair.server.ok("resume"), "Conflicts");
}

#[test]
fn two_edits_then_two_resolutions_then_a_new_value() {
    let (pair, conflict) = clash("edit {a} --title Mine", "edit {a} --title Theirs", "edited_twice");
    let show = format!("show {}", id(&conflict));
    ["Mine", "Theirs"].iter().for_each(|title| assert_has(&pair.laptop.ok(&show), title));
    pair.laptop.fails(2, &format!("reconcile {} --take zzzz", id(&conflict)));
    pair.laptop.ok(&take(&conflict, 0));
    pair.server.ok(&take(&conflict, 1));
    pair.sync();
    only(&pair.laptop, "resolved_twice");
    settle(&pair, &format!("reconcile {} --value Ours", id(&conflict)));
    assert_eq!(pair.server.json(&show)["title"], "Ours");
    pair.laptop.fails(3, &take(&conflict, 0));
}

#[test]
fn an_edit_against_a_removal_can_go_either_way() {
    for (side, tasks) in [(0, 2), (1, 1)] {
        let (pair, conflict) = clash("edit {a} --title Mine", "remove {a}", "edit_against_removal");
        settle(&pair, &take(&conflict, side));
        assert_eq!(pair.server.items("list task").len(), tasks);
    }
}

#[test]
fn a_claim_against_a_claim_or_a_finish() {
    for (other, kind, status) in
        [("claim", "double_claim", "in_progress"), ("done", "claim_against_finish", "done")]
    {
        let (pair, conflict) = clash("task claim {a}", &format!("task {other} {{a}}"), kind);
        for place in [&pair.laptop, &pair.server] {
            for verb in ["done", "release", "skip", "claim --take-over gone", "reopen --why again"] {
                let refusal = place.fails(4, &format!("task {verb} {}", id(&conflict)));
                assert_eq!(refusal["code"], "task_disputed");
            }
        }
        settle(&pair, &take(&conflict, 1));
        assert_eq!(pair.laptop.json(&format!("show {}", id(&conflict)))["status"], status);
    }
}

#[test]
fn cancelling_a_flow_decides_no_conflict() {
    let pair @ Pair { laptop, server, .. } = &Pair::joined(Medium::Folder);
    laptop.write("../two.toml", "name = 'two'\n[[step]]\nname = 'a'\n[[step]]\nname = 'b'\n");
    let step = laptop.json("flow start ../two.toml")["steps"][0]["id"].as_str().unwrap().to_owned();
    pair.sync();
    server.ok(&format!("task done {step}"));
    // A later clock makes the claim the side that is shown.
    laptop.ok("add goal Later");
    laptop.ok(&format!("task claim {step}"));
    pair.sync();
    assert_eq!(laptop.fails(4, "flow cancel two --why no --yes")["code"], "task_disputed");
    only(laptop, "claim_against_finish");
}

#[test]
fn a_cycle_that_neither_machine_made() {
    let (pair, conflict) = clash("link {a} {b} --as blocks", "link {b} {a} --as blocks", "cycle");
    assert!(pair.server.items("task ready").is_empty());
    let show = format!("show {}", conflict["sides"][0]["value"][0].as_str().unwrap());
    assert_has(&pair.laptop.ok(&show), &id(&conflict)[..8]);
    settle(&pair, &take(&conflict, 0));
    assert_eq!(pair.server.items("task ready")[0]["title"], "First");
    assert_lacks(&pair.laptop.ok(&show), "Conflicts");
}

#[test]
fn a_cycle_that_two_machines_break_in_two_ways_loses_no_link() {
    for (on_server, left) in [(0, vec![]), (1, vec!["resolved_twice", "resolved_twice", "cycle"])] {
        let (pair, conflict) = clash("link {a} {b} --as blocks", "link {b} {a} --as blocks", "cycle");
        pair.laptop.ok(&take(&conflict, 0));
        pair.server.ok(&take(&conflict, on_server));
        pair.sync();
        let mut conflicts = pair.laptop.items("reconcile");
        conflicts.sort_by_key(|conflict| conflict["kind"] == "cycle");
        assert_eq!(Vec::from_iter(conflicts.iter().map(|conflict| &conflict["kind"])), Vec::from_iter(&left));
        if let Some(cycle) = conflicts.last() {
            assert_has(&pair.server.ok("resume"), &id(cycle)[..8]);
            settle(&pair, &take(cycle, 0));
        }
        assert_eq!(pair.server.items("task ready").len(), 1);
    }
}

#[test]
fn a_cycle_that_closes_through_a_dependency_and_a_parent() {
    let pair @ Pair { laptop, server, .. } = &Pair::joined(Medium::Folder);
    let [first, whole, part, own] =
        ["First", "Whole", "Part", "Own"].map(|title| laptop.id(&format!("task add {title}")));
    laptop.ok(&format!("link {first} {whole} --as blocks"));
    // A whole may wait for a part of its own.
    laptop.ok(&format!("edit {own} --parent {whole}"));
    laptop.ok(&format!("link {own} {whole} --as blocks"));
    pair.sync();
    assert!(server.items("reconcile").is_empty());
    laptop.ok(&format!("link {part} {first} --as blocks"));
    server.ok(&format!("edit {part} --parent {whole}"));
    pair.sync();
    let conflict = only(laptop, "cycle");
    assert_eq!(only(server, "cycle"), conflict);
    assert_has(
        conflict["subject"].as_str().unwrap(),
        &format!("{} has the part {}", &whole[..8], &part[..8]),
    );
    for place in [laptop, server] {
        assert_has(&place.ok("resume"), &id(&conflict)[..8]);
        assert_eq!(place.json(&format!("show {part}"))["cycles"][0]["id"], conflict["id"]);
    }
    settle(pair, &take(&conflict, 0));
    assert_eq!(server.items("task ready")[0]["title"], "Part");
}

#[test]
fn one_effect_run_twice() {
    let run = "effect run --key ship -- true";
    let (pair, conflict) = clash(run, run, "effect_run_twice");
    pair.server.fails(4, run);
    settle(&pair, &take(&conflict, 0));
    pair.server.ok(run);
}

#[test]
fn one_request_from_two_machines_counts_once() {
    let pair = Pair::joined(Medium::Folder);
    for place in [&pair.laptop, &pair.server.with_env("LEFTOFF_ACTOR", "tester")] {
        place.ok("add goal Once --request-id same");
    }
    pair.sync();
    assert_eq!((pair.server.items("list goal").len(), pair.server.items("reconcile").len()), (1, 0));
}

#[test]
fn either_side_of_a_reused_request_id_can_be_taken() {
    for (side, title) in ["Here", "There"].into_iter().enumerate() {
        let pair = Pair::joined(Medium::Folder);
        pair.laptop.ok("add goal Here --request-id same");
        pair.server.with_env("LEFTOFF_ACTOR", "tester").ok("add goal There --request-id same");
        pair.sync();
        assert_lacks(&pair.laptop.ok("reconcile"), "{");
        settle(&pair, &take(&pair.laptop.items("reconcile")[0], side));
        assert_eq!(pair.server.items("list goal")[0]["title"], title);
    }
}

#[test]
fn two_closeouts_both_stand_until_a_third_joins_them() {
    let pair = Pair::joined(Medium::Folder);
    let close = |place: &Place, next: &str| {
        place.ok(&format!("closeout --outcome partial --summary Half --next {next}"))
    };
    close(&pair.laptop, "Left");
    close(&pair.server, "Right");
    pair.sync();
    let packet = pair.laptop.ok("resume");
    ["This lane forked", "Left", "Right"].iter().for_each(|wanted| assert_has(&packet, wanted));
    close(&pair.laptop, "Both");
    assert_lacks(&pair.laptop.ok("resume"), "forked");
}
