//! Server-sent events, and `watch`.

use serde_json::json;

use super::rig::{Api, Engine, Hub, Node, Running, text, wait_for};
use crate::support::{Place, assert_has};

on_each_database!(
    a_reconnect_to_any_node_misses_nothing,
    a_backlog_of_several_pages_has_no_gap,
    watch_outlasts_its_node
);

fn a_reconnect_to_any_node_misses_nothing(engine: Engine) {
    let hub = Hub::new(engine);
    let second = Node::start(&hub.place, "");
    let nodes = [hub.admin.clone(), Api::new(&second.url, &hub.admin.token)];
    let (mut last, mut seq) = (nodes[0].events(None).unwrap().next().unwrap().id, 0);
    for round in 0..4 {
        let (writer, watcher) = (&nodes[round / 2], &nodes[round % 2]);
        writer.add("goal", "While it was away");
        let mut stream = watcher.events(Some(&last)).unwrap().ops();
        writer.add("goal", "While it listens");
        for event in stream.by_ref().take(2) {
            seq += 1;
            assert_eq!((&event.data["seq"], &event.data["sender"]), (&json!(seq), &json!("root")));
            last = event.id;
        }
    }
    assert_eq!((seq, hub.admin.items("log").len()), (8, 8));
    assert_eq!(hub.admin.open("events", None, &[("last-event-id", "nonsense")]).unwrap().status(), 400);
}

fn a_backlog_of_several_pages_has_no_gap(engine: Engine) {
    const WRITERS: usize = 21;
    const EACH: usize = 50;
    let hub = Hub::with(engine, "--rate 100000");
    let write = || (0..EACH).for_each(|_| drop(hub.admin.add("observation", "Seen")));
    std::thread::scope(|scope| (0..WRITERS).for_each(|_| drop(scope.spawn(write))));
    let stream = hub.admin.events(Some("0")).unwrap().ops();
    hub.admin.add("goal", "Live");
    let all = 1..=WRITERS * EACH + 1;
    assert_eq!(
        Vec::from_iter(all.clone().zip(stream).map(|(_, event)| event.data["seq"].clone())),
        Vec::from_iter(all)
    );
}

/// Watches from the start, and reads the `ops` that are there already.
fn watching(place: &Place, ops: usize) -> Running {
    let mut watch = Running::start(place.leftoff("watch --json --cursor 0"));
    (1..=ops).for_each(|seq| assert_eq!(watch.data()["seq"], seq));
    watch
}

fn watch_outlasts_its_node(engine: Engine) {
    let mut hub = Hub::new(engine);
    hub.admin.add("goal", "Before");
    let ann = hub.home("ann", "reader");
    let mut watch = watching(&ann, 1);
    hub.admin.add("goal", "Live");
    let live = watch.data();
    assert_eq!((&live["seq"], &live["verb"]), (&json!(2), &json!("add")));
    hub.restart_on(hub.back_up());
    hub.admin.add("goal", "After");
    assert_eq!(watch.data()["seq"], 3);
    assert_eq!(ann.json(&format!("watch -n 1 --cursor {}", text(&live["cursor"])))["seq"], 3);
    assert_has(&ann.ok("watch -n 1 --cursor 0"), "root");
    hub.place.ok("hub revoke ann -p app");
    assert_eq!(watch.exit_code(), Some(7));
}

#[test]
fn watch_follows_this_machines_store() {
    let place = Place::repo();
    place.ok("add goal Before");
    let (mut watch, mut from_now) =
        (watching(&place, place.items("log").len()), Running::start(place.leftoff("watch -n 1")));
    wait_for(|| from_now.stderr().contains("Watching"));
    place.ok("decide Storage --chose Files");
    let first = watch.data();
    place.ok("store rebuild --swap");
    place.ok("task add Next");
    let second = watch.data();
    assert_eq!(
        (&first["verb"], second["seq"].as_i64()),
        (&json!("decide"), first["seq"].as_i64().map(|seq| seq + 1))
    );
    assert_has(&from_now.line(), "decide");
    assert_eq!(from_now.exit_code(), Some(0));
    assert_eq!(place.json(&format!("watch -n 1 --cursor {}", text(&first["cursor"]))), second);
    assert_eq!(place.fails(2, "watch --cursor 7")["code"], "bad_cursor");
}
