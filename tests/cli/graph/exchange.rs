use serde_json::{Value, json};

use super::{field, links, state, text, titles};
use crate::support::{Agent, Place, assert_has, assert_lacks};

fn import(place: &Place, documents: &[Value]) -> Value {
    let file: String = documents.iter().map(|document| format!("{document}\n")).collect();
    place.write("../file", file).json("import ../file")
}

#[test]
fn a_bad_file_or_a_dry_run_writes_nothing() {
    let place = Place::repo();
    let good = r#"{"id":"t-1","title":"One"}"#;
    for (rest, why) in
        [("<<<<<<< HEAD", "line 3 is a merge marker"), ("{\"id\":", "line 3"), ("{}", "line 3 has no id")]
    {
        place.write("../file", format!("{good}\r\n\r\n{rest}"));
        assert_has(text(&place.fails(2, "import ../file")["message"]), why);
    }
    assert_eq!(place.write("../file", good).json("import ../file --dry-run")["records"]["node"]["added"], 1);
    assert!(place.items("project list").is_empty());
}

#[test]
fn a_newer_file_updates_around_local_edits_and_an_older_one_takes_nothing_back() {
    let issue = |id: &str, day: u8, status: &str, after: &[&str]| {
        let after: Vec<_> = after.iter().map(|id| json!({ "depends_on_id": id })).collect();
        json!({ "id": id, "title": format!("{id} {day}"), "status": status, "labels": [format!("day-{day}")],
            "updated_at": format!("2026-01-0{day}"), "dependencies": after })
    };
    let old = [issue("t-a", 1, "open", &[]), issue("t-b", 1, "open", &["t-a"]), issue("t-c", 1, "open", &[])];
    let new =
        [issue("t-a", 2, "closed", &[]), issue("t-b", 2, "open", &[]), issue("t-c", 2, "tombstone", &[])];
    let place = Place::repo();
    import(&place, &old);
    place.ok("edit t-a --title Mine --label mine");
    place.ok("task claim t-c");
    place.ok("task add Local --after t-b");
    import(&place, &new);
    let a = place.json("show t-a");
    assert_eq!(json!([a["title"], a["status"], a["labels"]]), json!(["Mine", "done", ["day-2", "mine"]]));
    assert_eq!(links(&place, "t-b"), ["blocks -> Local"]);
    assert_eq!(field(&place, "t-c", "status"), "in_progress");
    let before = state(&place);
    import(&place, &old);
    assert_eq!(state(&place), before);

    // Nor does it bring back what the newer one deleted, or add a link that the newer one lacks.
    for first in [&old, &new] {
        let place = Place::repo();
        for file in [first, &new, &old] {
            import(&place, file);
        }
        assert!(links(&place, "t-b").is_empty());
        assert!(first == &new || titles(&place, "task ready") == ["t-b 2"]);
    }
}

#[test]
fn an_older_graph_keeps_the_links_of_a_newer_one() {
    let node = |id: u8| json!({ "id": id, "change_id": format!("c-{id}"), "title": "N", "updated_at": "2026-01-01" });
    let graph = |edges: Value| [json!({ "nodes": [node(1), node(2)], "edges": edges })];
    let place = Place::repo();
    import(&place, &graph(json!([{ "from_node_id": 1, "to_node_id": 2, "created_at": "2026-01-02" }])));
    assert_has(text(&import(&place, &graph(json!([])))["warnings"][0]), "a newer version");
    assert_eq!(links(&place, "c-1"), ["leads_to -> N"]);
}

#[test]
fn an_export_imports_to_the_same_state() {
    let place = Place::repo();
    let agent = Agent::start(&place, "one");
    agent.prompt("a private prompt");
    let goal = agent.place.id("add goal Goal --label ui");
    let old = agent.place.id(&format!("decide Old --chose a --rejected b --parent {goal}"));
    let first = place.id("task add First");
    let second = place.id(&format!("task add Second --after {first}"));
    for line in [
        format!("decide New --chose c --supersedes {old}"),
        format!("note {goal} remark"),
        format!("attach {goal} a.txt"),
        format!("task done {first}"),
        format!("task done {second}"),
        format!("task reopen {first} --why again"),
        format!("remove {}", place.id("add action Gone")),
        "closeout --outcome partial --summary some --next more".to_owned(),
        "export -o ../export.jsonl".to_owned(),
    ] {
        place.ok(&line);
    }
    let file = place.read("../export.jsonl");
    assert_lacks(&file, "a private prompt");
    place.fails(4, "export -o a.txt");

    let other = Place::repo();
    other.write("../file", format!("\u{feff}{}", file.replace('\n', "\r\n\r\n"))).ok("import ../file");
    assert_eq!(state(&other), state(&place));
    assert_eq!(field(&other, &second, "status"), "stale");
    assert_eq!(field(&other, &old, "status"), "superseded");

    place.ok(&format!("edit {goal} --title Newer --body theirs"));
    other.ok(&format!("edit {goal} --body mine"));
    other.write("../newer", place.ok("export")).ok("import ../newer");
    other.ok("import ../file");
    assert_eq!([field(&other, &goal, "title"), field(&other, &goal, "body")], ["Newer", "mine"]);

    other.write("../cut", file.trim_end().rsplit_once('\n').unwrap().0);
    assert_has(text(&other.fails(2, "import ../cut")["hint"]), "cut short");
}

#[test]
fn an_export_replaces_no_pipe_or_link() {
    let place = crate::support::Place::repo();
    place.sh("leftoff add goal Ship && mkfifo ../pipe && leftoff export -o ../real && ln -s real ../link");
    assert_eq!(place.fails(4, "export -o ../pipe")["code"], "in_the_way");
    place.sh("leftoff add goal Later && leftoff export -o ../link && test -L ../link && grep Later ../real");
    place.sh("leftoff export -o - | grep Later && test ! -e ./-");
}

#[test]
fn an_export_of_one_lane_is_refused_rather_than_given_whole() {
    let place = Place::repo();
    place.ok("lane create other");
    assert_has(text(&place.fails(2, "export --lane other")["message"]), "every lane");
}
