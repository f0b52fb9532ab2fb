//! What is past a stated limit, or is not what a hub sends, is refused within a cap on memory and CPU time.

use std::io::Write;

use serde_json::{Value, json};

use super::rig::{Api, Canned, Engine, Hub, Mock, Node, Reply, capped, send_unended, text};
use crate::support::{Place, Ran, assert_has, assert_lacks};

/// Zeros, in a zstd frame of a few kilobytes.
fn inflating(mebibytes: u64, states_size: bool) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.set_pledged_src_size(states_size.then_some(mebibytes << 20)).unwrap();
    let mebibyte = vec![0; 1 << 20];
    (0..mebibytes).for_each(|_| encoder.write_all(&mebibyte).unwrap());
    encoder.finish().unwrap()
}

fn capped_hub() -> (Hub, Node, Api) {
    let hub = Hub::new(Engine::Sqlite);
    let node = Node::capped(&hub.place);
    let api = Api::new(&node.url, &hub.admin.token);
    (hub, node, api)
}

#[track_caller]
fn posted(api: &Api, path: &str, body: &[u8]) -> Reply {
    api.open(path, Some(body), &[]).and_then(Reply::of).expect("an answer")
}

#[test]
fn a_body_with_no_stated_length_is_refused_at_its_limit() {
    let (_hub, node, api) = capped_hub();
    let headers = [("authorization", &*format!("Bearer {}", api.token)), ("origin", &node.url)];
    for (path, bytes, limit) in [
        ("api/v1/projects/app/add", 4 << 20, "4 MiB"),
        ("api/v1/projects/app/mcp", 4 << 20, "4 MiB"),
        ("api/v1/projects/app/ops", 64 << 20, "64 MiB"),
        ("-/sign-in", 16 << 10, "16 KiB"),
    ] {
        let answer = send_unended(&format!("{}/{path}", node.url), &headers, bytes + 1);
        assert!(answer.starts_with("HTTP/1.1 413"), "{answer}");
        assert_has(&answer, limit);
    }
    assert!(api.items("log").is_empty());
}

#[test]
fn json_that_is_deep_or_dense_is_refused() {
    let (_hub, _node, api) = capped_hub();
    let deep = format!(r#"{{"request_id": "r", "title": {}"#, "[".repeat(1 << 20));
    let dense = format!(r#"{{"request_id": "r", "kind": "goal", "title": [{}0]}}"#, "0,".repeat(2_000_000));
    let long = json!({ "request_id": "r", "kind": "goal", "title": "x".repeat(4_000_000) }).to_string();
    for body in [deep, dense, long] {
        let reply = posted(&api, "add", body.as_bytes());
        assert!([400, 413].contains(&reply.status) && reply.body.to_string().len() < 1000, "{reply:?}");
    }
    assert!(api.items("log").is_empty());
}

#[test]
fn pushes_that_inflate_are_refused_however_many_come_at_once() {
    let (_hub, _node, api) = capped_hub();
    let stated = posted(&api, "ops", &inflating(65, true)).refused(413, "too_large");
    assert_has(text(&stated["error"]["message"]), "64 MiB");
    let (unstated, within) = (inflating(400, false), inflating(64, true));
    std::thread::scope(|scope| {
        for packed in [&unstated, &within].repeat(8) {
            scope.spawn(|| posted(&api, "ops", packed).refused(400, "bad_bundle"));
        }
    });
    api.add("goal", "It still serves");
}

#[test]
fn an_answer_holds_at_most_1000_items() {
    let (hub, _node, api) = capped_hub();
    let ann = hub.home("ann", "writer");
    for number in 0..11 {
        let rejected = Vec::from_iter((0..99).map(|option| format!("Option {option}")));
        let decision = json!({ "title": format!("Choice {number}"), "chose": "This", "rejected": rejected });
        api.write("decide", decision).data();
    }
    for limit in [0, 5000] {
        let page = api.get(&format!("list?limit={limit}")).data();
        assert!(page["items"].as_array().unwrap().len() == 1000 && page["next"].is_string());
    }
    for key in ["one", "two"] {
        ann.run(&format!("effect run --key {key} -- sh -c 'kill -9 $$'"));
    }
    ann.ok("sync");
    let first = api.get("review?limit=1").data();
    let rest = api.items(&format!("review?cursor={}", text(&first["next"])));
    assert_eq!([first["items"].as_array().unwrap().clone(), rest].concat(), api.items("review"));
}

#[test]
fn a_client_refuses_what_no_hub_sends() {
    let (mock, place) = (Mock::start(), Place::repo().with_env("LEFTOFF_TOKEN", "lohub_0"));
    let refusal = |code: &str, message: &str| {
        json!({ "outcome": "error", "error": { "code": code, "message": message, "hint": message } })
            .to_string()
    };
    let events = |text: &str| Canned::new(200, "content-type: text/event-stream\r\n", text);
    let (clone, watch, members) = ("clone", "watch", "hub members --hub");
    for (line, canned, words) in [
        (clone, Canned::ops(1, 1, "").endless(), "over 65 MiB"),
        (clone, Canned::ops(1, 1, inflating(65, true)), "over 64 MiB"),
        (clone, Canned::ops(1, 1, inflating(400, false)), "at most 64 MiB"),
        (clone, Canned::ops(1, i64::MIN, inflating(1, true)), "no place in a log"),
        (clone, Canned::new(200, "", "<html>"), "no place in a log"),
        (members, Canned::new(200, "", "{").endless(), "over 65 MiB"),
        (members, Canned::new(200, "", format!(r#"{{"data": {}"#, "[".repeat(1 << 20))), "recursion"),
        (members, Canned::new(200, "", r#"{"outcome": "conflict", "data": {}}"#), "no result"),
        (members, Canned::new(502, "", "<html>"), "502"),
        (members, Canned::new(400, "", "{").endless(), "over 5 MiB"),
        (members, Canned::new(400, "", refusal("store_damaged", "Salvage it")), "Salvage it"),
        (members, Canned::new(400, "", refusal("new_code", &"long ".repeat(200_000))), "long long"),
        (watch, events("event: op\ndata: ").endless(), "over 65 MiB"),
        (watch, events("event: op\nid: 0\ndata: {}\n\n"), "missing field"),
        (watch, Canned::new(200, "content-type: text/html\r\n", "<html>"), "no stream of events"),
    ] {
        mock.answer(canned);
        let ran = Ran::of(capped(&place, &format!("--json {line} {}", mock.url)), None);
        assert!(ran.code == 1 && ran.stdout.len() < 10_000, "{line}, {words}: {ran:#?}");
        let error = serde_json::from_str::<Value>(&ran.stdout).unwrap()["error"].take();
        assert_eq!(error["code"], "remote_unreachable", "{line}: {error}");
        assert_has(text(&error["message"]), words);
    }
    mock.answer(Canned::new(403, "", refusal("forbidden", "\u{1b}[2Jwiped")));
    assert_lacks(&place.run(&format!("{members} {}", mock.url)).stderr, "\u{1b}");
    assert!(place.items("project list").is_empty());
}
