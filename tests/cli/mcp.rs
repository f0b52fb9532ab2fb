//! The MCP server, spoken to as a client does.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::hub::rig::capped;
use crate::support::{Place, Ran, assert_has};

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    /// What each request carries in the stateless protocol.
    meta: Value,
}

impl Client {
    fn spawn(place: &Place, meta: Value) -> Self {
        let mut server = capped(place, "mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { replies: BufReader::new(server.stdout.take().unwrap()), server, meta }
    }

    fn initialized(place: &Place) -> Self {
        let mut client = Self::spawn(place, json!({}));
        let info = json!({ "name": "some-client", "version": "1" });
        let opened = client.ask(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info }),
        );
        assert_eq!(opened["result"]["protocolVersion"], "2025-06-18");
        assert_has(opened["result"]["instructions"].as_str().unwrap(), "closeout");
        client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, mut params: Value) -> Value {
        params["_meta"] = self.meta.clone();
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn result(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({ "name": tool, "arguments": arguments }))["result"].take()
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result(tool, arguments);
        assert_eq!(result["isError"], false, "{result:#}");
        result["structuredContent"]["data"].take()
    }

    #[track_caller]
    fn refusal(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result(tool, arguments);
        assert_eq!(result["isError"], true, "{result:#}");
        result["structuredContent"]["error"].take()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success() || std::thread::panicking());
    }
}

/// A hook event from a session whose process is this test, which is also the server's parent.
fn hook(place: &Place, session: &str, event: &str, mut payload: Value) {
    (payload["session_id"], payload["hook_event_name"]) = (session.into(), event.into());
    payload["cwd"] = place.dir.to_str().into();
    let command = place.with_env("CLAUDE_PID", std::process::id()).leftoff("hook claude");
    assert_eq!(Ran::of(command, Some(payload.to_string().as_bytes())).stderr, "");
}

#[test]
fn the_tools_are_few_small_and_marked() {
    let place = Place::repo();
    let listed = Client::initialized(&place).ask("tools/list", json!({}));
    assert!(listed.to_string().len() < 10_000, "{} bytes", listed.to_string().len());
    let tools = listed["result"]["tools"].as_array().unwrap();
    assert!(tools.len() <= 12);
    let read_only = tools.iter().filter(|tool| tool["annotations"]["readOnlyHint"] == true);
    assert_eq!(
        read_only.map(|tool| &tool["name"]).collect::<Vec<_>>(),
        ["resume", "query", "show", "trace", "search", "activity"]
    );
    for tool in tools {
        let properties = tool["inputSchema"]["properties"].as_object().unwrap();
        assert_eq!(properties.contains_key("request_id"), tool["annotations"]["readOnlyHint"] == false);
        assert!(properties.values().all(|property| property["type"].is_string()), "{tool:#}");
        assert!(!tool["inputSchema"].to_string().contains("approve"));
    }
}

#[test]
fn a_stateless_client_needs_no_handshake() {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "new-client", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let place = Place::repo();
    let mut client = Client::spawn(&place, meta);
    assert_has(
        &client.ask("server/discover", json!({}))["result"]["supportedVersions"].to_string(),
        "2026-07-28",
    );
    assert_eq!(client.call("record", json!({ "kind": "goal", "title": "Ship" }))["actor"], "new-client");
}

#[test]
fn an_agent_can_do_a_whole_session() {
    let place = Place::repo();
    let mut client = Client::initialized(&place);
    assert_eq!(client.call("query", json!({}))["items"], json!([]));
    assert!(!place.store().exists(), "a read created the project");

    let goal =
        client.call("record", json!({ "kind": "goal", "title": "Refunds retry", "body": null }))["id"].take();
    let decision =
        json!({ "title": "Where", "chose": "the worker", "rejected": ["the client"], "parent": goal });
    let decision = client.call("record", decision);
    assert_eq!(decision["confirmed"], false);
    client.call("record", json!({ "id": decision["id"], "note": "checked on staging" }));
    let task = client.call("task", json!({ "action": "add", "title": "Add backoff" }))["id"].take();
    client.call("link", json!({ "from": decision["id"], "to": task, "why": "it follows" }));
    let claimed = client.call("task", json!({ "action": "claim" }));
    assert_eq!(
        client.call("task", json!({ "action": "done", "id": task, "fence": claimed["fence"] }))["status"],
        "done"
    );
    client.call("closeout", json!({ "outcome": "partial", "summary": "Retries work", "next": "Migrate" }));

    assert_eq!(client.call("trace", json!({ "id": task, "direction": "up" }))["items"][2]["id"], goal);
    assert_eq!(client.call("search", json!({ "text": "staging" }))["items"][0]["id"], decision["id"]);
    assert_eq!(client.call("show", json!({ "id": goal }))["title"], "Refunds retry");
    assert_eq!(client.call("activity", json!({}))["items"][0]["verb"], "closeout");
    assert_eq!(client.call("lane", json!({ "action": "list" }))["items"][0]["name"], "main");
    let packet = client.result("resume", json!({}))["content"][0]["text"].take();
    ["> Migrate", "Refunds retry", "an agent's"]
        .iter()
        .for_each(|part| assert_has(packet.as_str().unwrap(), part));
}

#[test]
fn a_retry_is_safe_and_a_refusal_says_what_to_do() {
    let place = Place::repo();
    let mut client = Client::initialized(&place);
    let add = json!({ "kind": "goal", "title": "Ship", "request_id": "r1" });
    let first = client.call("record", add.clone());
    let again = client.result("record", add)["structuredContent"].take();
    assert_eq!((&again["outcome"], &again["data"]), (&json!("already_applied"), &first));
    let reused = client.refusal("record", json!({ "kind": "goal", "title": "Other", "request_id": "r1" }));
    assert_has(reused["hint"].as_str().unwrap(), "fresh one");
    assert_eq!(client.refusal("closeout", json!({ "summary": "x" }))["code"], "missing_answers");
    for (tool, arguments, named) in [
        ("closeout", json!({ "summary": "x" }), "`degraded`"),
        ("record", json!({ "id": first["id"], "kind": "task" }), "`note`"),
        ("record", json!({ "id": first["id"], "note": "n", "if_version": "zz" }), "without `if_version`"),
    ] {
        assert_has(client.refusal(tool, arguments)["hint"].as_str().unwrap(), named);
    }
    assert_has(
        client.refusal("record", json!({ "kind": "idea", "title": "x" }))["message"].as_str().unwrap(),
        "`observation`",
    );
    assert_has(
        client.refusal("record", json!({ "id": first["id"], "note": "n", "title": "t" }))["message"]
            .as_str()
            .unwrap(),
        "`title`",
    );
    assert_eq!(client.ask("tools/call", json!({ "name": "approve" }))["error"]["code"], -32602);
    assert_eq!(place.items("list").len(), 1);
}

#[test]
fn an_agent_begins_and_settles_an_effect_of_its_own() {
    let place = Place::repo();
    let mut client = Client::initialized(&place);
    let begin = json!({ "action": "begin", "key": "mail-1", "command": "Send the mail" });
    assert_eq!(client.call("effect", begin.clone())["status"], "unknown");
    client.refusal("effect", begin.clone());
    assert_has(&place.ok("resume"), "mail-1");
    client.call(
        "effect",
        json!({ "action": "settle", "key": "mail-1", "status": "succeeded", "evidence": "It is in Sent" }),
    );
    assert_eq!(client.result("effect", begin)["structuredContent"]["outcome"], "already_applied");
}

#[test]
fn an_agent_records_a_review() {
    let place = Place::repo();
    let (mut client, id) = (Client::initialized(&place), place.id("task add Plan"));
    client.call("task", json!({ "action": "start_review", "id": id, "inputs": ["a.txt"] }));
    let finished = client.call(
        "task",
        json!({ "action": "finish_review", "id": id, "outcome": "fail", "must_fix": ["No rollback"] }),
    );
    assert_has(&finished.to_string(), "No rollback");
}

#[test]
fn replies_are_bounded_and_say_so() {
    let place = Place::repo();
    let id = place.id(&format!("add observation Long --body {}", "x".repeat(60_000)));
    let shown = Client::initialized(&place).call("show", json!({ "id": id }));
    assert!(shown.to_string().len() < 25_000);
    assert_has(shown["cut"].as_str().unwrap(), "cut at");
}

#[test]
fn calls_follow_the_session_that_the_hooks_know() {
    let place = Place::repo();
    hook(&place, "first", "SessionStart", json!({ "source": "startup" }));
    let mut client = Client::initialized(&place.with_env("CLAUDE_CODE_SESSION_ID", "first"));
    client.call("record", json!({ "kind": "goal", "title": "One" }));

    // After /clear the same process has a new session, and here it has also moved to another worktree.
    hook(&place, "first", "SessionEnd", json!({ "reason": "clear" }));
    place.sh("git worktree add -q -b side ../side");
    hook(&place.at("../side"), "second", "UserPromptSubmit", json!({ "prompt": "Earlier words" }));
    let added = client.call("record", json!({ "kind": "goal", "title": "Two" }));
    assert_eq!((&added["lane"], &added["actor"]), (&json!("side"), &json!("claude-code")));
    assert_eq!(client.call("show", json!({ "id": added["id"] }))["session"], place.id("session show second"));
    assert_eq!(client.call("show", json!({}))["items"][0]["prompt"], "Earlier words");
}

#[test]
fn the_lane_is_found_anew_for_each_call() {
    let place = Place::repo();
    let mut client = Client::initialized(&place);
    assert_eq!(client.call("record", json!({ "kind": "goal", "title": "One" }))["lane"], "main");
    place.sh("git switch -qc other");
    assert_eq!(client.call("record", json!({ "kind": "goal", "title": "Two" }))["lane"], "other");
}

#[test]
fn a_message_past_its_limit_is_refused_and_the_session_goes_on() {
    let place = Place::repo();
    let mut client = Client::initialized(&place);
    let (input, words) = (client.server.stdin.as_mut().unwrap(), vec![b'x'; 1 << 20]);
    write!(input, r#"{{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {{"name": ""#).unwrap();
    (0..17).for_each(|_| input.write_all(&words).unwrap());
    writeln!(input, r#""}}}}"#).unwrap();
    let refused: Value =
        serde_json::from_str(&client.replies.by_ref().lines().next().unwrap().unwrap()).unwrap();
    assert_eq!((&refused["id"], &refused["error"]["code"]), (&json!(7), &json!(-32600)));
    let long = client.refusal("record", json!({ "kind": "x".repeat(1 << 20), "title": "Ship" }));
    assert!(long["code"] == "bad_input" && long.to_string().len() < 2000, "{long}");
    assert_eq!(client.call("record", json!({ "kind": "goal", "title": "Ship" }))["title"], "Ship");
}

#[test]
fn a_filter_that_cannot_be_applied_is_refused() {
    let place = Place::repo();
    let mut client = Client::initialized(&place);
    client.call("task", json!({ "action": "add", "title": "Only the first label", "labels": ["ui"] }));
    for (tool, arguments) in [
        ("task", json!({ "action": "claim", "labels": ["ui", "urgent"] })),
        ("task", json!({ "action": "ready", "labels": ["ui", "urgent"] })),
        ("query", json!({ "ready": true, "file": "a.txt" })),
    ] {
        assert_eq!(client.refusal(tool, arguments)["code"], "bad_input");
    }
    client.call("task", json!({ "action": "claim", "labels": ["ui"] }));
}
