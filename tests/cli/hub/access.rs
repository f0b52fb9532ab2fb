//! Tokens and roles.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::rig::{Api, Engine, Hub, column, text};
use crate::support::{Place, assert_has, assert_lacks};

on_each_database!(
    every_route_answers_each_caller_by_its_role,
    a_stream_ends_with_its_token_or_its_role,
    a_token_leads_to_no_more_than_it_has,
    mcp_tools_obey_the_roles,
);

const MEMBERS: &str = "reader agent writer approver owner admin";
const PEOPLE: &str = "stranger reader writer approver owner admin";
const ALL: &str = "stranger reader agent writer approver owner admin";

/// Each route that is in no project, with its fields and who may call it. What destroys comes last.
fn hub_routes() -> Vec<(&'static str, Option<Value>, &'static str)> {
    vec![
        ("//metrics", None, ALL),
        ("/openapi.json", None, ALL),
        ("/hub/whoami", None, ALL),
        ("/hub/token/list", None, ALL),
        ("/hub/project/list", None, ALL),
        ("/hub/account/list", None, "admin"),
        ("/hub/member/list?project=app", None, MEMBERS),
        ("/hub/token/create", Some(json!({})), PEOPLE),
        ("/hub/token/create", Some(json!({ "user": "spare" })), "admin"),
        ("/hub/token/create", Some(json!({ "admin": true })), "admin"),
        ("/hub/token/revoke", Some(json!({ "id": "00000000" })), PEOPLE),
        ("/hub/project/create", Some(json!({ "project": "app" })), "writer approver owner admin"),
        (
            "/hub/member/set",
            Some(json!({ "project": "app", "user": "spare", "role": "owner" })),
            "owner admin",
        ),
        ("/hub/pause", Some(json!({ "project": "app", "paused": false })), "owner admin"),
        ("/hub/pause", Some(json!({ "paused": false })), "admin"),
        ("/hub/account/delete", Some(json!({ "user": "spare" })), "admin"),
        ("/hub/project/delete", Some(json!({ "project": "app" })), "owner admin"),
    ]
}

fn every_route_answers_each_caller_by_its_role(engine: Engine) {
    let hub = Hub::new(engine);
    let [reader, writer, approver, owner] =
        ["reader", "writer", "approver", "owner"].map(|role| hub.member(role, role));
    let (stranger, revoked) = (hub.token(json!({ "user": "stranger" })), hub.member("revoked", "owner"));
    stranger.post("/hub/project/create", json!({ "project": "other" })).data();
    revoked.post("/hub/token/revoke", json!({ "id": revoked.items("/hub/token/list")[0]["id"] })).data();
    let unknown = [("nobody", Api::new(&hub.node.url, "")), ("guess", Api::new(&hub.node.url, "lohub_0"))];
    let callers = [
        ("stranger", stranger),
        ("reader", reader),
        ("agent", hub.token(json!({ "user": "root", "agent": true }))),
        ("writer", writer),
        ("approver", approver),
        ("owner", owner),
        ("admin", hub.admin.clone()),
    ];
    let check = |path: &str, fields: Option<&Value>, allowed: &str| {
        let body = fields.map(Value::to_string);
        let status =
            |api: &Api| api.open(path, body.as_deref().map(str::as_bytes), &[]).unwrap().status().as_u16();
        for (name, api) in [("revoked", revoked.clone())].iter().chain(&unknown) {
            assert_eq!(status(api), 401, "{name} at {path}");
        }
        for (name, api) in &callers {
            let wanted: &[u16] = if allowed.contains(name) { &[200, 400, 404, 406] } else { &[403] };
            let status = status(api);
            assert!(wanted.contains(&status), "{name} got {status} at {path}");
        }
    };

    let (mut outside, mut above_writer) = (BTreeSet::new(), Vec::new());
    for (path, operations) in hub.admin.get("/openapi.json").body["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let Some(name) = path.strip_prefix("/api/v1/projects/{project}/") else {
                outside.insert(path.strip_prefix("/api/v1").map_or(format!("/{path}"), str::to_owned));
                continue;
            };
            let role = text(&operation["x-role"]);
            // MCP checks each tool, and a retry its action.
            let only_reads = method == "get" || name == "mcp" || name.starts_with("request/");
            assert!(only_reads || role != "reader", "{path}");
            above_writer.extend(["approver", "owner"].contains(&role).then(|| format!("{name} {role}")));
            let allowed = &MEMBERS[MEMBERS.find(if role == "writer" { "agent" } else { role }).unwrap()..];
            check(name, (method == "post").then_some(&json!({})), allowed);
        }
    }
    above_writer.sort();
    assert_eq!(above_writer, ["backup owner", "confirm approver", "task/approve approver"]);
    check("/no/such/route", None, ALL);
    let mut checked = BTreeSet::new();
    for probe in ["//livez", "//readyz"] {
        assert_eq!(unknown[0].1.get(probe).status, 200);
        checked.insert(probe.to_owned());
    }
    for (path, fields, allowed) in hub_routes() {
        check(path, fields.as_ref(), allowed);
        checked.insert(path.split('?').next().unwrap().to_owned());
    }
    assert_eq!(outside, checked);
}

fn a_stream_ends_with_its_token_or_its_role(engine: Engine) {
    let hub = Hub::new(engine);
    let (ann, bob) = (hub.member("ann", "reader"), hub.member("bob", "reader"));
    let id = text(&ann.items("/hub/token/list")[0]["id"]).to_owned();
    for (api, line) in
        [(&ann, format!("hub token revoke {}", &id[..8])), (&bob, "hub revoke bob -p app".into())]
    {
        let stream = api.events(None).unwrap();
        hub.place.ok(&line);
        hub.admin.add("goal", "Not for them");
        assert_eq!(stream.ops().count(), 0, "{line}");
    }
    ann.get("list").refused(401, "unauthorized");
    bob.get("list").refused(403, "forbidden");

    // On a busy machine a short life can be over before the stream opens.
    let briefly = |seconds| {
        let api = hub.token(json!({ "lifetime_seconds": seconds }));
        api.events(None).map(|stream| (api, stream))
    };
    let (expiring, stream) = [1, 4, 16].into_iter().find_map(briefly).unwrap();
    assert_eq!(stream.ops().count(), 0);
    assert_has(text(&expiring.get("list").refused(401, "unauthorized")["error"]["message"]), "expired");
}

fn a_token_leads_to_no_more_than_it_has(engine: Engine) {
    let hub = Hub::new(engine);
    let ann = hub.token(json!({ "user": "Ann", "lifetime_seconds": 3600 }));
    let own = ann.items("/hub/token/list");
    assert_eq!(column(&own, "user"), ["ann"]);
    assert_eq!(ann.post("/hub/token/create", json!({})).data()["expires_at"], own[0]["expires_at"]);
    let roots = hub.admin.items("/hub/token/list").into_iter().find(|token| token["user"] == "root").unwrap();
    ann.post("/hub/token/revoke", json!({ "id": roots["id"] })).refused(404, "not_found");
    assert!(ann.items("/hub/project/list").is_empty());
    let told = |project| ann.get(&format!("/projects/{project}/list")).body.to_string().replace(project, "");
    assert_eq!(told("app"), told("absent"));

    assert!(hub.holds(text(&own[0]["id"])) && !hub.holds(&ann.token["lohub_".len()..]));
    assert_lacks(&hub.place.ok("--json hub token list"), "lohub_");
    hub.place.ok(&format!("hub token revoke {}", ann.token));
    ann.get("/hub/whoami").refused(401, "unauthorized");
}

fn mcp_tools_obey_the_roles(engine: Engine) {
    let hub = Hub::new(engine);
    let (reader, writer) = (hub.member("ann", "reader"), hub.member("bob", "writer"));
    let mut goal = json!({ "kind": "goal", "title": "Ship" });
    assert_eq!(writer.tool("record", goal.clone())["error"]["code"], "bad_input");
    goal["request_id"] = "one".into();
    assert_eq!(reader.tool("record", goal.clone())["error"]["code"], "forbidden");
    assert_eq!(writer.tool("record", goal.clone())["outcome"], "ok");
    assert_eq!(writer.tool("record", goal)["outcome"], "already_applied");
    assert_has(text(&reader.tool("resume", json!({}))["data"]["text"]), "Ship");
    assert_eq!(reader.tool("task", json!({ "action": "ready" }))["outcome"], "ok");

    // A call that only reads gets past the role, so no tool may take such an action for a write.
    let before = reader.items("log").len();
    for (tool, mut fields) in [
        ("record", json!({ "kind": "goal", "title": "Sneaked" })),
        ("closeout", json!({ "outcome": "done", "summary": "Sneaked", "next": "Nothing" })),
    ] {
        (fields["action"], fields["request_id"]) = ("list".into(), "two".into());
        assert_ne!(reader.tool(tool, fields)["outcome"], "ok");
    }
    assert_eq!(reader.items("log").len(), before);
}

#[test]
fn a_login_is_private_and_no_token_travels_in_clear_text() {
    let (hub, place) = (Hub::new(Engine::Sqlite), Place::repo());
    let (url, token) = (hub.url(), &hub.admin.token);
    assert_has(text(&place.fails(7, &format!("publish {url}"))["hint"]), "leftoff remote login");
    assert_eq!(place.try_sh(&format!("echo lohub_wrong | leftoff remote login {url}")).code, 7);
    let said = place
        .write("../token", format!("\u{feff}{token}\r\n"))
        .sh(&format!("leftoff remote login {url} < ../token"));
    assert_has(&said, "as root");
    place.ok(&format!("publish {url}"));
    let kept = place.sh(&format!("grep -rl {token} \"$LEFTOFF_HOME\" | xargs ls -l"));
    assert!(kept.starts_with("-rw-------") && kept.lines().count() == 1, "{kept}");
    assert_lacks(&place.ok("store backup --all -"), token);
    place.ok("remote logout");
    assert_eq!(place.fails(7, "sync")["code"], "unauthorized");

    // The name is reserved, so it could lead nowhere even if the refusal were missing.
    let (far, place) = ("http://hub.invalid/app", Place::repo().with_env("LEFTOFF_TOKEN", token));
    for line in ["publish", "clone", "remote add hub", "remote login", "watch", "hub members --hub"] {
        assert_has(text(&place.fails(2, &format!("{line} {far}"))["message"]), "clear text");
    }
}
