use serde_json::json;

use super::{field, follow_hint, links, text, titles};
use crate::support::{Agent, Place, assert_has, assert_lacks};

#[test]
fn a_decision_is_one_write_with_its_options_and_its_setting() {
    let place = Place::repo();
    let goal = place.id("add goal Refunds");
    place.write("a.txt", "changed\n");
    let id = place.id(&format!("decide Retry --chose worker --rejected client --why twice --parent {goal}"));
    let shown = place.json(&format!("show {id}"));
    assert_eq!(
        json!([shown["body"], shown["actor"], shown["branch"], shown["files"], shown["confirmed"]]),
        json!(["twice", "tester", "main", ["a.txt"], true])
    );
    assert_eq!(shown["commit"], place.sh("git rev-parse HEAD").trim());
    assert_eq!(links(&place, &id), ["chosen -> worker", "leads_to <- Refunds", "rejected -> client"]);
    assert_eq!(titles(&place, "activity"), ["Retry", "Refunds"]);
}

#[test]
fn a_decision_is_an_agents_until_a_person_confirms_what_it_now_says() {
    let place = Place::repo();
    let agent = Agent::start(&place, "one");
    let id = agent.place.id("decide Retry --chose worker --rejected client");
    let (option, spare) =
        (place.items("list option --status completed").remove(0), place.id("add option queue"));
    let option = text(&option["id"]);
    agent.place.fails(7, &format!("confirm {id}"));
    for change in [
        format!("edit {id} --title Retries"),
        format!("edit {option} --title browser"),
        format!("link {id} {spare} --as chosen"),
        format!("unlink {id} {spare}"),
        format!("remove {option}"),
    ] {
        assert_has(&place.ok("resume"), "[an agent's, unconfirmed]");
        place.ok(&format!("confirm {id}"));
        agent.place.ok(&format!("note {id} 'a note changes nothing'"));
        assert_has(&place.ok("resume"), "[a person's]");
        agent.place.ok(&change);
        assert_eq!(field(&place, &id, "confirmed"), false, "{change}");
    }
}

#[test]
fn a_superseded_decision_leaves_the_packet_and_flags_what_was_taken_from_it() {
    let place = Place::repo();
    let old = place.id("decide Polling --chose cron");
    place.ok(&format!("add observation Borrowed --took-from {old}"));
    assert_lacks(&place.ok("resume"), "CHECK IT");
    let new = place.id(&format!("decide Pushing --chose hooks --supersedes {old}"));
    let packet = place.ok("resume");
    assert_lacks(&packet, "Polling");
    assert_has(&packet, &format!("from {}, which is now superseded: CHECK IT", &old[..8]));
    place.fails(2, &format!("link {old} {new} --as supersedes"));
    follow_hint(&place, &place.fails(4, &format!("edit {old} --status active")));
    assert_has(&place.ok("resume"), "Polling");
}

#[test]
fn decisions_on_the_held_task_and_the_changed_files_come_first() {
    let place = Place::repo();
    let task = place.id("task add Migrate");
    place.ok(&format!("decide OnTask --chose x --parent {task}"));
    place.ok("decide OnFile --chose x --file a.txt");
    place.ok("decide Newest --chose x");
    let agent = Agent::start(&place, "one");
    agent.place.ok("task claim --next");
    agent.edit("a.txt", "changed\n");
    let packet = agent.place.ok("resume");
    assert!(["OnTask", "OnFile", "Newest"].map(|title| packet.find(title).unwrap()).is_sorted(), "{packet}");
}

#[test]
fn an_outcome_knows_its_code_and_the_handoff_names_it() {
    let place = Place::repo();
    let ids = ["goal", "outcome", "action"].map(|kind| place.id(&format!("add {kind} Some")));
    assert_eq!(field(&place, &ids[1], "code_since")["freshness"], "fresh");
    place.write("a.txt", "changed\n");
    assert_has(&place.ok(&format!("show {}", ids[1])), "stale (a.txt changed since)");
    let handoff = place.ok("handoff");
    for (label, id) in ["Goal", "Latest outcome", "Current action"].iter().zip(&ids) {
        assert_has(&handoff, &format!("- {label}: `{}`", &id[..8]));
    }
}

#[test]
fn edits_keep_earlier_values_and_refuse_an_old_version() {
    let place = Place::repo();
    let added = place.json("add goal First --body words");
    let (id, version) = (text(&added["id"]), text(&added["version"]));
    place.ok(&format!("edit {id} --title Second --if-version {version}"));
    place.fails(4, &format!("edit {id} --title Third --if-version {version}"));
    place.ok(&format!("note {id} remark"));
    let file = place.id(&format!("attach {id} a.txt"));
    assert_eq!(place.ok(&format!("show {file} --raw")), "a\n");
    let shown = place.ok(&format!("show {id}"));
    ["title was: First", "remark", "a.txt", "words"].iter().for_each(|part| assert_has(&shown, part));
    assert_eq!(
        place.fails(2, &format!("edit {id} --priority 1"))["message"],
        "a goal cannot have priority 1"
    );
    assert_has(text(&place.fails(2, "add outcome x --priority 1")["message"]), "an outcome");
    place.fails(2, &format!("edit {id} --status done"));
}

#[test]
fn each_filter_narrows_the_list() {
    let place = Place::repo();
    place.ok("add goal Old --file a.txt --label ui");
    place.sh("git checkout -qb topic");
    place.with_env("LEFTOFF_ACTOR", "robot").ok("add action New --status active");
    for filter in ["goal", "--status pending", "--lane main", "--branch main", "--file a.txt", "--label ui"] {
        assert_eq!(titles(&place, &format!("list {filter}")), ["Old"], "{filter}");
    }
    assert_eq!(titles(&place.at("src"), "list --file ../a.txt"), ["Old"]);
    assert_eq!(titles(&place, "list action --actor robot --since yesterday"), ["New"]);
    assert!(titles(&place, "list --until yesterday").is_empty());
    let next = place.json("list --limit 1")["next"].take();
    assert_eq!(titles(&place, &format!("list --cursor {}", text(&next))), ["Old"]);
    assert_has(text(&place.fails(2, "list decision --status open")["hint"]), "pending, active");
}

#[test]
fn a_trace_is_bounded_and_safe_on_cycles() {
    let place = Place::repo();
    let a = place.id("add goal 'A \"x\"'");
    let b = place.id(&format!("add action B --parent {a}"));
    let c = place.id(&format!("add action C --parent {b}"));
    place.ok(&format!("link {c} {a} --why 'round again'"));
    assert_eq!(titles(&place, &format!("trace {b} --down")), ["B", "C", "A \"x\""]);
    assert_eq!(titles(&place, &format!("trace {b} --up")), ["B", "A \"x\"", "C"]);
    assert_has(&place.ok(&format!("trace {b} --down")), "round again");
    for bound in ["--depth 1", "--limit 2"] {
        let walk = place.json(&format!("trace {b} --down {bound}"));
        assert_eq!((walk["items"].as_array().unwrap().len(), &walk["truncated"]), (2, &json!(true)));
    }
    assert_has(&place.ok("graph --format dot"), r#"A \"x\""#);
    assert_has(&place.ok("graph --format mermaid"), "A #34;x#34;");
    assert_eq!(place.fails(2, &format!("link {a} {a}"))["hint"], "Give two different nodes.");
}
