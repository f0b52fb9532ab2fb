//! `publish`, `clone` and `sync` against a hub.

use serde_json::json;

use super::rig::{Api, Engine, Hub, Node, column, text};
use crate::support::{Agent, assert_has, assert_lacks};

on_each_database!(
    a_project_goes_from_one_home_to_another_in_several_chunks,
    a_restored_hub_is_sent_what_it_lost,
    a_lost_answer_or_a_lost_store_loses_nothing,
    a_cycle_that_a_merge_made_is_in_every_nodes_packet_and_review,
);

fn a_project_goes_from_one_home_to_another_in_several_chunks(engine: Engine) {
    let hub = Hub::new(engine);
    let (ann, bob) = (hub.newcomer("ann", "reader"), hub.newcomer("bob", "reader"));
    let url = format!("{}/shop", hub.front.url);
    Agent::start(&ann, "first").prompt("A-private-prompt").edit("a.txt", "A-private-file");
    let node = ann.id("add goal 'Retry refunds'");
    let mut large = vec![0; 8_500_000];
    fastrand::Rng::with_seed(1).fill(&mut large);
    ann.write("../large.bin", &large).write("../small.txt", "A-small-attachment");
    let files = ["large.bin", "small.txt"].map(|name| (name, ann.id(&format!("attach {node} ../{name}"))));
    ann.ok(&format!("publish {url}"));
    assert!(hub.holds("Retry refunds") && !hub.holds("A-private"));
    let pushes =
        hub.node.process.stderr().matches(r#""POST","route":"/api/v1/projects/{project}/ops""#).count();
    assert_eq!(pushes, 2);
    assert_eq!(ann.json(&format!("publish {url}"))["sent"], 0);

    assert_eq!(bob.fails(7, &format!("clone {url}"))["code"], "forbidden");
    assert_has(text(&bob.fails(7, &format!("publish {url}"))["message"]), "is taken");
    assert!(bob.items("project list").is_empty());
    ann.ok("hub grant bob writer");
    bob.ok(&format!("clone {url}"));
    for (name, id) in files {
        bob.sh(&format!("leftoff show {id} --raw | cmp - {}", ann.home().join(name).display()));
    }
    bob.ok("closeout --outcome partial --summary Half --next 'Add backoff'");
    assert_has(&Agent::start(&ann, "second").told, "Add backoff");
    assert_has(text(&hub.admin.get("/projects/shop/resume").data()["text"]), "Add backoff");
    for home in [&ann, &bob] {
        home.ok("sync");
        assert_eq!(home.items("remote status")[0]["in_sync"], true);
    }
}

fn a_restored_hub_is_sent_what_it_lost(engine: Engine) {
    let mut hub = Hub::new(engine);
    let (ann, bob) = (hub.home("ann", "writer"), hub.home("bob", "writer"));
    ann.sh("leftoff add goal Old && leftoff sync");
    let backup = hub.back_up();
    ann.sh("leftoff add goal Lost && leftoff sync");
    hub.admin.add("goal", "Hosted");
    bob.ok("sync");
    let seen = hub.admin.events(None).unwrap().next().unwrap().id;

    hub.restart_on(backup);
    assert_eq!(hub.admin.titles(), ["Old"]);
    // The log grows past its old length, so a number alone would not show the loss.
    ["A", "B", "C"].iter().for_each(|title| drop(hub.admin.add("goal", title)));
    let mut stream = hub.admin.events(Some(&seen)).unwrap();
    assert_eq!(
        (stream.next().unwrap().name.as_str(), &stream.next().unwrap().data["seq"]),
        ("reset", &json!(1))
    );
    assert_has(&ann.run("sync").stderr, "had lost ops");
    assert_eq!(hub.admin.titles(), ["A", "B", "C", "Lost", "Old"]);
    assert_eq!(bob.items("sync")[0]["sent"], 1);
    ann.ok("sync");
    for home in [&ann, &bob] {
        assert_eq!(column(&home.items("list"), "title"), ["A", "B", "C", "Hosted", "Lost", "Old"]);
        assert_eq!(home.items("remote status")[0]["in_sync"], true);
    }
}

fn a_lost_answer_or_a_lost_store_loses_nothing(engine: Engine) {
    let hub = Hub::new(engine);
    let ann = hub.home("ann", "writer");
    ann.ok("add goal Once");
    hub.front.lose_answers(|request| request.starts_with("POST"));
    assert_eq!(ann.fails(1, "sync")["code"], "remote_unreachable");
    hub.front.lose_answers(|_| false);
    ann.ok("sync");
    assert_eq!(hub.admin.titles(), ["Once"]);

    ann.sh("cd \"$LEFTOFF_HOME\"/projects/* && rm -r current/ledger.db* && find . -name 'mirror*' -prune -exec rm -r {} +");
    ann.ok("store salvage --reason test --remote origin");
    ann.sh("leftoff add goal After && leftoff sync && leftoff doctor --deep");
    assert_eq!(column(&ann.items("list"), "title"), ["After", "Once"]);
    assert_eq!(hub.admin.titles(), ["After", "Once"]);
}

fn a_cycle_that_a_merge_made_is_in_every_nodes_packet_and_review(engine: Engine) {
    let hub = Hub::new(engine);
    let [one, two] = ["One", "Two"].map(|title| hub.admin.add("task", title));
    let ann = hub.home("ann", "writer");
    hub.admin.write("link", json!({ "from": one, "to": two, "as": "blocks" })).data();
    ann.sh(&format!("leftoff link {two} {one} --as blocks && leftoff sync"));
    let second = Node::start(&hub.place, "");
    let nodes = [hub.admin.clone(), Api::new(&second.url, &hub.admin.token)];
    let cycle = text(&hub.admin.items("conflicts")[0]["id"]).to_owned();
    for api in &nodes {
        assert_eq!(column(&api.items("review"), "id"), [&*cycle]);
        assert_has(text(&api.get("resume").data()["text"]), &cycle[..8]);
    }
    hub.admin.write("unlink", json!({ "from": one, "to": two })).data();
    for api in &nodes {
        assert!(api.items("review").is_empty());
        assert_lacks(text(&api.get("resume").data()["text"]), &cycle[..8]);
    }
}
