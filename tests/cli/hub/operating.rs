//! Running a hub: starting, observing, limiting and stopping it.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::rig::{Api, Engine, Hub, Node, Running, text, wait_for};
use crate::support::{Place, assert_has, assert_lacks};

on_each_database!(
    logs_and_metrics_count_requests_and_hold_no_secret,
    limits_are_stated_when_they_are_met,
    a_shutdown_answers_what_is_under_way,
);

#[test]
fn a_hub_starts_with_no_set_up() {
    let place = Place::plain();
    assert_has(&place.ok("hub serve --help"), "127.0.0.1:7420]");
    let node = Node::start(&place, "");
    assert_has(&node.process.stderr(), "leftoff hub token create");
    let admin = Api::new(&node.url, place.ok("hub token create --user ann --admin").trim());
    assert_eq!(admin.get("/hub/whoami").data()["user"], "ann");
    assert_eq!(place.sh("find \"$LEFTOFF_HOME/hub\" -maxdepth 1 -perm -004"), "");
    let taken = format!("hub serve --listen {}", node.url.trim_start_matches("http://"));
    assert_eq!(place.fails(1, &taken)["code"], "cannot_listen");
    place.fails(2, &format!("hub serve --hub {}", node.url));
}

#[test]
fn a_command_that_finds_no_hub_does_not_make_one() {
    let place = Place::plain();
    for line in ["hub token list", "hub token create", "hub pause", "hub backup copy --database typo.db"] {
        assert_ne!(place.run(line).code, 0, "{line}");
    }
    assert_has(text(&place.fails(3, "hub members -p app")["hint"]), "--hub");
    assert_eq!(place.sh("find \"$HOME\" -name '*.db' -o -name copy"), "");
    let unreachable =
        format!("hub serve --database 'postgres://u:hunter2@/hub?host={}'", place.dir.display());
    let ran = place.run(&unreachable);
    assert_ne!(ran.code, 0);
    assert_lacks(&ran.stderr, "hunter2");
}

fn logs_and_metrics_count_requests_and_hold_no_secret(engine: Engine) {
    let hub = Hub::new(engine);
    let ann = hub.member("ann", "writer");
    ann.add("goal", "Confidential");
    ann.get("search?text=Confidential").data();
    ann.write("add", json!({ "kind": "Confidential" })).refused(400, "bad_input");
    ann.get(&format!("/{}", ann.token)).refused(404, "not_found");
    ann.get(&format!("/projects/{}/list", ann.token)).refused(403, "forbidden");
    hub.admin.get(&format!("/projects/{}/list", ann.token)).refused(404, "not_found");
    Api::new(&hub.node.url, "lohub_mistyped").get("list").refused(401, "unauthorized");
    let _stream = ann.events(None).unwrap();

    let (metrics, log) = (ann.get("//metrics").body, hub.node.process.stderr());
    for wanted in [
        r#"leftoff_requests_total{route="/api/v1/projects/{project}/add",status="200"} 1"#,
        "leftoff_ops_total 1",
        "leftoff_streams 1",
    ] {
        assert_has(text(&metrics), wanted);
    }
    for secret in ["lohub_", "Confidential"] {
        assert_lacks(&format!("{log}{metrics}"), secret);
    }
    let lines = || {
        let log = hub.node.process.stderr();
        let lines = log.lines().filter(|line| !line.contains("Nobody can use it yet"));
        lines.map(|line| serde_json::from_str(line).expect(line)).collect::<Vec<Value>>()
    };
    wait_for(|| lines().iter().any(|line| line["account"] == "ann" && line["code"] == "bad_input"));
}

/// A POST of which only the head is sent so far.
fn announce(hub: &Hub, path: &str, length: usize) -> TcpStream {
    let mut stream = TcpStream::connect(hub.node.url.trim_start_matches("http://")).unwrap();
    let head = format!(
        "POST /api/v1/projects/app/{path} HTTP/1.1\r\nhost: hub\r\nauthorization: Bearer {}\r\n\
         connection: close\r\nexpect: 100-continue\r\ncontent-length: {length}\r\n\r\n",
        hub.admin.token
    );
    stream.write_all(head.as_bytes()).unwrap();
    stream
}

fn limits_are_stated_when_they_are_met(engine: Engine) {
    let hub = Hub::with(engine, "--streams 2");
    for (path, mebibytes) in [("add", 4), ("mcp", 4), ("ops", 64)] {
        let answer = std::io::read_to_string(announce(&hub, path, (mebibytes << 20) + 1)).unwrap();
        assert!(answer.starts_with("HTTP/1.1 413"), "{answer}");
        assert_has(&answer, &format!("{mebibytes} MiB"));
    }
    let ann = hub.member("ann", "reader");
    let open = [ann.events(None).unwrap(), ann.events(None).unwrap()];
    assert_has(text(&ann.get("events").refused(429, "rate_limited")["error"]["message"]), "2 streams");
    assert!(hub.admin.events(None).is_some());
    drop(open);
    wait_for(|| ann.events(None).is_some());

    let slow = Node::start(&hub.place, "--rate 1");
    let hasty = Api::new(&slow.url, &ann.token);
    wait_for(|| hasty.open("list", None, &[]).unwrap().headers().contains_key("retry-after"));
    Api::new(&slow.url, &hub.admin.token).get("list").data();
    wait_for(|| hasty.get("list").status == 200);
    // A command needs several requests, and waits for its turn.
    let home = Place::repo().with_env("LEFTOFF_TOKEN", &ann.token);
    home.ok(&format!("clone {}/app", slow.url));
}

fn a_shutdown_answers_what_is_under_way(engine: Engine) {
    let mut hub = Hub::new(engine);
    let body = json!({ "kind": "goal", "title": "Last", "request_id": "r" }).to_string();
    let (stream, mut write) = (hub.admin.events(None).unwrap(), announce(&hub, "add", body.len()));
    write.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    let process: &mut Running = &mut hub.node.process;
    process.terminate();
    assert_eq!(stream.ops().count(), 0);
    write.write_all(body.as_bytes()).unwrap();
    assert_has(&std::io::read_to_string(write).unwrap(), "200 OK");
    assert_eq!(process.exit_code(), Some(0));
    assert_has(&process.stderr(), r#""drained":true"#);
    hub.restart_on(hub.back_up());
    assert_eq!(hub.admin.titles(), ["Last"]);
}
