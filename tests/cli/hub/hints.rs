//! Each refusal of a hub, followed by what its hint says to do.

use std::time::Duration;

use serde_json::{Value, json};

use super::rig::{Api, Engine, Hub, Node, Reply, column, text};
use crate::support::{Place, assert_has};

/// The commands that the hint of an answer gives, in backticks or after a colon.
fn commands(answer: &Value) -> Vec<&str> {
    let hint = text(&answer["error"]["hint"]);
    hint.split("leftoff ").skip(1).filter_map(|rest| rest.split(['`', '\n']).next()).collect()
}

fn goal(request_id: &str) -> Value {
    json!({ "kind": "goal", "title": request_id, "request_id": request_id })
}

#[test]
fn a_missing_token_role_or_project() {
    let hub = Hub::new(Engine::Sqlite);
    let (owner, ann, place) = (hub.home("own", "owner"), hub.token(json!({ "user": "ann" })), Place::repo());
    let clone = format!("clone {}", hub.url());
    let login = commands(&place.envelope(&clone).1)[0].to_owned();
    place.sh(&format!("echo {} | leftoff {login}", ann.token));
    owner.ok(commands(&place.envelope(&clone).1)[0]);
    place.ok(&clone);
    owner.ok(commands(&ann.post("add", goal("r")).refused(403, "forbidden"))[0]);
    ann.post("add", goal("r")).data();

    let no_account = owner.envelope("hub grant bob reader").1;
    hub.place.ok(commands(&no_account)[0]);
    owner.ok("hub grant bob reader");
    for line in ["hub token revoke zzzzzzzz", "hub request show none"] {
        owner.ok(commands(&owner.envelope(line).1)[0]);
    }
    let absent = hub.admin.get("/projects/shop/list").refused(404, "not_found");
    let publish = commands(&absent)[0].replace("URL", &format!("{}/shop", hub.node.url));
    Place::repo().with_env("LEFTOFF_TOKEN", &hub.admin.token).ok(&publish);
    hub.admin.get("/projects/shop/list").data();
}

#[test]
fn a_pause_of_the_project_or_of_the_hub() {
    let hub = Hub::new(Engine::Sqlite);
    let (home, ann) = (hub.home("ann", "owner"), hub.token(json!({ "user": "ann" })));
    for (pause, ends_it, id) in [("hub pause -p app", &home, "it's one"), ("hub pause", &hub.place, "two")] {
        hub.place.ok(pause);
        let paused = ann.post("add", goal(id)).refused(409, "hub_paused");
        let [resume, retry] = commands(&paused)[..] else { panic!("{paused}") };
        ends_it.ok(resume);
        home.ok(retry);
    }
    assert_eq!(ann.titles(), ["it's one", "two"]);
}

#[test]
fn a_request_that_is_retained_barred_or_accepted() {
    let hub = Hub::new(Engine::Sqlite);
    let api = &hub.admin;
    let id = api.add("goal", "First");
    let edit = |request_id: &str, earlier: Option<&str>, version: Option<&str>| {
        let fields = json!({ "id": id, "title": request_id, "if_version": version, "request_id": request_id,
            "replaces_request_id": earlier });
        api.post("edit", fields)
    };
    let hint = |answer: Value| text(&answer["error"]["hint"]).to_owned();
    let stale = hint(edit("a", None, Some("zzzzzzzz")).refused(409, "version_changed"));
    assert_has(&stale, "a fresh `request_id`, and this one as `replaces_request_id`");
    let version = api.get(&format!("show?id={id}")).data()["version"].take();
    edit("b", Some("a"), version.as_str()).data();
    assert_has(&hint(edit("a", None, None).refused(409, "request_barred")), "fresh id");
    assert_has(
        &hint(edit("c", Some("b"), None).refused(409, "already_accepted")),
        "no `replaces_request_id`",
    );
    assert_eq!(edit("c", None, None).data()["title"], "c");
    assert!(api.items("request/list").is_empty());
}

#[test]
fn too_many_retained_requests() {
    let hub = Hub::new(Engine::Sqlite);
    let (home, ann) = (hub.home("ann", "writer"), hub.token(json!({ "user": "ann" })));
    hub.place.ok("hub pause");
    // A pause retains a request unread, so nine of them are past 32 MiB.
    let large =
        |id: usize| json!({ "kind": "goal", "title": "é".repeat(2_000_000), "request_id": id.to_string() });
    (0..8).for_each(|id| drop(ann.post("add", large(id)).refused(409, "hub_paused")));
    let full = ann.post("add", large(8)).refused(409, "retained_full");
    let listed = column(&home.items(commands(&full)[0]), "request_id");
    home.ok(&format!("hub request discard {} --yes", listed[0]));
    let mut again = full["data"]["fields"].clone();
    again["request_id"] = full["data"]["request_id"].clone();
    assert_eq!(ann.post("add", again).refused(409, "hub_paused")["data"]["retained"], "8");
}

#[test]
fn a_rate_a_lost_cursor_and_a_database_that_fails() {
    let hub = Hub::new(Engine::Sqlite);
    let slow = Node::start(&hub.place, "--rate 1");
    let hasty = Api::new(&slow.url, &hub.admin.token);
    let limited = (0..1000).map(|_| hasty.get("list")).find(|reply| reply.status != 200).unwrap();
    assert_has(text(&limited.refused(429, "rate_limited")["error"]["hint"]), "Wait a second");
    std::thread::sleep(Duration::from_secs(1));
    hasty.get("list").data();

    let lost = hub.admin.get("ops?after=7-0123456789abcdef").refused(409, "cursor_lost");
    assert_has(text(&lost["error"]["hint"]), "from 0");
    assert_eq!(hub.admin.open("ops?after=0", None, &[]).unwrap().status(), 200);

    hub.sql("ALTER TABLE projects RENAME TO aside");
    assert_has(text(&hub.admin.get("list").refused(503, "hub_database")["error"]["hint"]), "Try again");
    hub.sql("ALTER TABLE aside RENAME TO projects");
    hub.admin.get("list").data();
}

#[test]
fn a_request_that_mcps_transport_refuses() {
    let hub = Hub::new(Engine::Sqlite);
    let ping = json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" }).to_string();
    let send = |headers: &[(&str, &str)]| {
        Reply::of(hub.admin.open("mcp", Some(ping.as_bytes()), headers).unwrap()).unwrap()
    };
    let header = |answer: Value| {
        let (name, value) =
            text(&answer["error"]["hint"]).split('`').nth(1).unwrap().split_once(": ").unwrap();
        (name.to_lowercase(), value.to_owned())
    };
    let accept = header(send(&[]).refused(406, "bad_input"));
    let accept = (&*accept.0, &*accept.1);
    let media = header(send(&[accept, ("content-type", "text/plain")]).refused(415, "bad_input"));
    assert_eq!(send(&[accept, (&media.0, &media.1)]).body["result"], json!({}));

    let proxied = [accept, ("host", "hub.example")];
    assert_has(text(&send(&proxied).refused(403, "forbidden")["error"]["hint"]), "--public-url");
    send(&[accept, ("origin", "https://other.example")]).refused(403, "forbidden");
    let named = Node::start(&hub.place, "--public-url https://hub.example");
    let answer = Api::new(&named.url, &hub.admin.token).open("mcp", Some(ping.as_bytes()), &proxied);
    assert_eq!(answer.unwrap().status(), 200);
    assert_has(text(&hub.admin.get("mcp").refused(405, "bad_input")["error"]["hint"]), "MCP, is a POST");
}
