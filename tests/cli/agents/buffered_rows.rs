//! Claude Code writes `call-started` at once and its messages later, so a transcript's rows can be out of order.

use serde_json::{Value, json};

use super::stand_in::trace;
use crate::support::Place;

fn row(kind: &str, second: usize, mut row: Value) -> Value {
    (row["type"], row["sessionId"], row["parentUuid"]) = (kind.into(), "s".into(), Value::Null);
    row["timestamp"] = format!("2026-03-01T10:00:{second:02}Z").into();
    row
}

/// A turn that runs `./NAME` once: its four messages, and the call's start.
fn turn(name: &str, second: usize) -> ([Value; 4], Value) {
    let input = json!({ "command": format!("./{name}") });
    let call = json!([{ "type": "tool_use", "id": name, "name": "Bash", "input": input }]);
    let result =
        json!([{ "type": "tool_result", "tool_use_id": name, "is_error": true, "content": "Exit code 3" }]);
    let messages = [
        row("user", second, json!({ "uuid": name, "message": { "content": format!("Run {name}") } })),
        row("assistant", second + 1, json!({ "message": { "content": call } })),
        row("user", second + 3, json!({ "message": { "content": result } })),
        row(
            "assistant",
            second + 4,
            json!({ "message": { "content": [{ "type": "text", "text": "Red." }] } }),
        ),
    ];
    let start = json!({ "toolUseId": name, "name": "Bash", "input": input, "promptUuid": name });
    (messages, row("call-started", second + 2, start))
}

fn imported(rows: &[Value]) -> (Vec<String>, Value) {
    let place = Place::repo();
    place.write("../rows.jsonl", rows.iter().map(|row| format!("{row}\n")).collect::<String>());
    place.ok("import ../rows.jsonl");
    let shown = place.json("session show s");
    (trace(&shown), shown["status"].clone())
}

#[test]
fn a_call_stays_in_its_turn_however_early_its_start_was_written() {
    let ((one, start_one), (two, start_two)) = (turn("one", 0), turn("two", 10));
    for (first, second) in [(2, 6), (1, 5), (0, 4), (2, 3), (0, 0)] {
        let mut rows = [one.clone(), two.clone()].concat();
        rows.insert(second, start_two.clone());
        rows.insert(first, start_one.clone());
        let (lines, status) = imported(&rows);
        assert_eq!(lines, ["> Run one", "./one: exit 3", "> Run two", "./two: exit 3"], "{first} {second}");
        assert_eq!(status, "ended_without_closeout");
    }
}

#[test]
fn a_call_whose_messages_were_lost_in_a_kill_is_still_told() {
    let ((one, _), (two, start), (three, _)) = (turn("one", 0), turn("two", 10), turn("three", 20));
    let start = [start];
    let killed = |parts: &[&[Value]], wanted: &[&str]| {
        let (lines, status) = imported(&parts.concat());
        assert_eq!(lines, wanted);
        status
    };
    assert_eq!(killed(&[&start], &["> none", "./two: unknown"]), "interrupted");
    assert_eq!(killed(&[&start, &two[..1]], &["> Run two", "./two: unknown"]), "interrupted");
    let earlier = ["> Run one", "./one: exit 3", "> none", "./two: unknown"];
    assert_eq!(killed(&[&one, &start], &earlier), "interrupted");
    let resumed = [&earlier[..], &["> Run three", "./three: exit 3"]].concat();
    assert_eq!(killed(&[&one, &start, &three], &resumed), "ended_without_closeout");
}
