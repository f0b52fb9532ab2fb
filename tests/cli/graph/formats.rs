use serde_json::{Value, json};

use super::{field, links, state, text, titles};
use crate::support::{Place, assert_has};

const AT: &str = "2026-01-02T03:04:05Z";

fn beads() -> Vec<Value> {
    let after = |id: &str, kind: &str| json!({ "depends_on_id": id, "type": kind });
    vec![
        json!({ "id": "bd-1", "title": "Epic", "issue_type": "epic", "created_at": AT, "description": "a\n<<<<<<< b" }),
        json!({ "id": "bd-2", "title": "Closed", "status": "closed", "close_reason": "shipped", "created_at": AT }),
        json!({ "id": "bd-3", "title": "Part", "priority": 0.0, "labels": ["ui"], "created_at": AT,
            "comments": [{ "id": "c1", "author": "ann", "text": "Remark", "created_at": AT }],
            "dependencies": [after("bd-1", "parent-child"), after("bd-2", "blocks"), after("bd-9", "related")] }),
        json!({ "id": "bd-4", "title": "Gone", "status": "tombstone" }),
    ]
}

fn deciduous_export() -> Value {
    let node = |id: u8, kind: &str, title: &str| {
        json!({ "id": id, "change_id": format!("change-{id}"), "node_type": kind, "title": title, "status": "pending",
            "created_at": AT, "metadata_json": r#"{"branch":"topic","confidence":90,"files":["a.txt"]}"# })
    };
    let edge = |from: u8, kind: &str, to: u8| json!({ "id": to, "from_node_id": from, "to_node_id": to, "edge_type": kind, "rationale": "why" });
    json!({
        "nodes": [node(1, "goal", "Goal"), node(2, "decision", "Source"), node(3, "observation", "Borrower")],
        "edges": [edge(1, "requires", 2), edge(2, "took_from", 3)],
        "themes": [{ "id": 7, "change_id": "theme", "name": "speed" }], "node_themes": [{ "node_id": 1, "theme_id": 7 }],
    })
}

fn deciduous_store() -> Value {
    let node = |id: u8, kind: &str, title: &str| {
        json!({ "change_id": format!("change-{id}"), "node_type": kind, "title": title, "status": "pending",
            "created_at": AT, "metadata": { "branch": "topic", "confidence": 90, "files": ["a.txt"] } })
    };
    let edge = |from: &str, kind: &str, to: &str| json!({ "from_change_id": from, "to_change_id": to, "edge_type": kind, "rationale": "why" });
    let (mut gone, mut cut) = (node(4, "goal", "Gone"), edge("change-1", "leads_to", "change-3"));
    (gone["deleted_at"], cut["deleted_at"]) = (AT.into(), AT.into());
    json!({
        "version": 1,
        "nodes": { "change-1": node(1, "goal", "Goal"), "change-2": node(2, "decision", "Source"),
            "change-3": node(3, "observation", "Borrower"), "change-4": gone },
        "edges": { "a": edge("change-1", "requires", "change-2"), "b": edge("change-2", "took_from", "change-3"), "c": cut },
        "themes": { "theme": { "change_id": "theme", "name": "speed" } },
        "tags": { "t": { "node_change_id": "change-1", "theme_change_id": "theme" } },
    })
}

fn apex() -> Value {
    json!({
        "project": "shop", "updated": AT, "region": "north",
        "steps": { "1": { "name": "Needs", "status": "complete", "artifacts": ["needs.md"] }, "2": { "status": "complete" },
            "3": { "status": "pending" }, "3.5": { "status": "pending" }, "4": { "status": "pending" } },
        "decisions": { "tool": "Bicep" },
        "decision_log": [{ "id": "D1", "title": "Cache", "choice": "Redis", "alternatives": ["None"] }],
        "open_findings": ["No backup", { "id": "F1", "description": "No alarm" }],
    })
}

fn import(documents: &[Value]) -> (Place, Value) {
    let place = Place::repo();
    let file: String = documents.iter().map(|document| format!("{document}\n")).collect();
    let report = place.write("../file", file).json("import ../file");
    (place, report)
}

#[test]
fn beads_keeps_ids_times_links_comments_and_other_fields() {
    let (place, report) = import(&beads());
    assert_eq!([&report["nodes"], &report["links"], &report["notes"]], [3, 3, 1]);
    assert_has(text(&report["warnings"][0]), "bd-9 is not in the file");
    assert_eq!(titles(&place, "task ready"), ["Part", "Epic"]);
    assert_eq!(links(&place, "bd-3"), ["blocks <- Closed", "enables <- ?", "leads_to <- Epic"]);
    let part = place.json("show bd-3");
    assert_eq!([&part["at"], &part["labels"][0], &part["notes"][0]["actor"]], [AT, "ui", "ann"]);
    assert_eq!(field(&place, "bd-1", "extra"), json!({ "issue_type": "epic" }));
    assert_eq!(field(&place, "bd-2", "result"), "shipped");
    assert_eq!(titles(&place, "activity"), ["3 nodes from beads"]);
}

#[test]
fn both_deciduous_shapes_give_one_graph() {
    for document in [deciduous_export(), deciduous_store()] {
        let (place, report) = import(&[document]);
        assert_eq!(json!([report["nodes"], report["links"], report["warnings"]]), json!([3, 2, []]));
        assert_eq!(links(&place, "change-2"), ["requires <- Goal", "took_from <- Borrower"]);
        assert_has(&place.ok("resume"), "`Borrower`, from");
        let goal = place.json("show change-1");
        assert_eq!(
            json!([goal["branch"], goal["files"], goal["labels"], goal["extra"]]),
            json!(["topic", ["a.txt"], ["speed"], { "metadata": { "confidence": 90 } }])
        );
    }
}

#[test]
fn apex_steps_become_ordered_tasks() {
    let (place, _) = import(&[apex()]);
    let mut ready = titles(&place, "task ready");
    ready.sort();
    assert_eq!(ready, ["Step 3", "Step 3.5"]);
    assert_eq!(links(&place, "shop/4"), ["blocks <- Step 3.5", "leads_to <- shop"]);
    assert_eq!(links(&place, "D1"), ["chosen -> Redis", "leads_to <- shop", "rejected -> None"]);
    assert_eq!(field(&place, "shop", "extra"), json!({ "region": "north" }));
    assert_eq!(place.items("list observation").len(), 2);
}

#[test]
fn a_repeat_adds_nothing_however_the_file_was_saved() {
    for documents in [beads(), vec![deciduous_export()], vec![deciduous_store()], vec![apex()]] {
        let (place, _) = import(&documents);
        let (before, ops) = (state(&place), place.items("log --limit 0").len());
        let indented: String = documents.iter().map(|document| format!("\n{document:#}\n\n")).collect();
        place.write("../file", format!("\u{feff}{}", indented.replace('\n', "\r\n"))).ok("import ../file");
        assert_eq!((state(&place), place.items("log --limit 0").len()), (before, ops));
    }
}

#[test]
fn what_is_odd_is_reported_even_among_many_repeats() {
    let issue = |id: &str, after: &str| json!({ "id": id, "title": id, "dependencies": [{ "depends_on_id": after }] });
    let mut issues = vec![issue("a", "b"); 80];
    issues.extend([issue("b", "a"), json!({ "_type": "memory", "key": "Fact", "value": "true" })]);
    issues.insert(0, json!({ "id": "c", "title": "C", "steps": 3 }));
    let (place, report) = import(&issues);
    ["cycle", "stand twice", "is a memory"]
        .iter()
        .for_each(|word| assert_has(&report["warnings"].to_string(), word));
    assert_eq!(report["more_warnings"], 0);
    place.ok("unlink a b");
    assert_eq!(place.items("task ready").len(), 2);
}
