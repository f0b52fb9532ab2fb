//! What a hub decides: claims, their leases, and effects' keys.

use serde_json::{Value, json};

use super::rig::{Engine, Hub, column, text, wait_for};
use crate::support::{Agent, Place, assert_has};

on_each_database!(
    racing_homes_get_one_claim_and_one_run,
    a_rival_who_comes_after_the_sync_still_wins,
    without_the_hub_a_turn_is_refused_or_marked,
    a_lost_answer_to_a_claim_is_asked_for_again,
    a_lease_lapses_and_activity_renews_it,
);

/// The exit codes, sorted.
fn race(homes: &[Place], line: &str) -> Vec<i32> {
    let mut codes: Vec<i32> = std::thread::scope(|scope| {
        let racers: Vec<_> = homes.iter().map(|home| scope.spawn(|| home.run(line).code)).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    codes.sort();
    codes
}

fn racing_homes_get_one_claim_and_one_run(engine: Engine) {
    let hub = Hub::new(engine);
    let homes = ["ann", "bob", "cat", "dan"].map(|user| hub.home(user, "writer"));
    let task = hub.admin.add("task", "Contested");
    homes.iter().for_each(|home| drop(home.ok("sync")));
    assert_eq!(race(&homes, &format!("task claim {task}")), [0, 4, 4, 4]);
    assert_eq!(hub.admin.write("task/claim", json!({ "id": task })).status, 409);

    // No home has heard of these yet.
    (0..3).for_each(|number| drop(hub.admin.add("task", &format!("Task {number}"))));
    assert_eq!(race(&homes, "task claim --next"), [0, 0, 0, 3]);
    assert_eq!(hub.admin.items("list?status=in_progress").len(), 4);

    let line = format!("effect run --key deploy -- sh -c 'echo ran >> {}/runs'", hub.place.dir.display());
    let codes = race(&homes, &line);
    assert!(codes[0] == 0 && codes.iter().all(|code| [0, 4, 8].contains(code)), "{codes:?}");
    assert_eq!(race(&homes, &line), [0; 4]);
    assert_eq!(hub.place.read("runs"), "ran\n");
    assert_eq!(hub.admin.get("effect/show?key=deploy").data()["status"], "succeeded");
    assert!(hub.admin.items("conflicts").is_empty());

    hub.admin.write("effect/begin", json!({ "key": "mail", "command": "true" })).data();
    assert_ne!(homes[0].run("effect run --key mail -- touch mailed").code, 0);
    assert!(!homes[0].dir.join("mailed").exists());
}

fn a_rival_who_comes_after_the_sync_still_wins(engine: Engine) {
    let hub = Hub::new(engine);
    ["One", "Two"].iter().for_each(|title| drop(hub.admin.add("task", title)));
    let ann = hub.home("ann", "writer");
    let cut_in = |path: &'static str, fields: Value| {
        let (rival, mut fields) = (hub.admin.clone(), Some(fields));
        hub.front.lose_answers(move |request| {
            if let Some(fields) = fields.take_if(|_| request.contains("exclusive=true")) {
                rival.write(path, fields).data();
            }
            false
        });
    };
    cut_in("task/claim", json!({}));
    ann.ok("task claim --next");
    assert_eq!(hub.admin.items("list?status=in_progress").len(), 2);
    cut_in("effect/begin", json!({ "key": "k", "command": "touch ran" }));
    ann.fails(8, "effect run --key k -- touch ran");
    assert!(!ann.dir.join("ran").exists());
    assert_eq!((&ann.items("sync")[0]["conflicts"], hub.admin.items("conflicts").len()), (&json!(0), 0));
}

fn without_the_hub_a_turn_is_refused_or_marked(engine: Engine) {
    let hub = Hub::new(engine);
    let task = hub.admin.add("task", "Migrate");
    let ann = hub.home("ann", "writer");
    hub.front.lead_to(None);
    ann.ok("add goal 'Other writes go on'");
    for line in [
        &format!("task claim {task}"),
        "task claim --next --label unheard",
        "effect run --key k -- touch ran",
    ] {
        assert_has(text(&ann.fails(7, line)["hint"]), "--offline");
    }
    assert!(!ann.dir.join("ran").exists());
    ann.ok(&format!("task claim {task} --offline"));
    ann.ok("effect run --key k --offline -- touch ran");
    assert_has(&ann.ok(&format!("show {task}")), "offline");
    hub.admin.write("task/claim", json!({ "id": task })).data();

    hub.front.lead_to(Some(&hub.node.url));
    assert_eq!(ann.items("sync")[0]["conflicts"], 1);
    assert_eq!(hub.admin.items("conflicts").len(), 1);
    assert_eq!(hub.admin.get("effect/show?key=k").data()["offline"], true);
    ann.ok("effect run --key reached --offline -- true");
    assert_ne!(hub.admin.get("effect/show?key=reached").data()["offline"], true);
}

fn a_lost_answer_to_a_claim_is_asked_for_again(engine: Engine) {
    let hub = Hub::new(engine);
    let task = hub.admin.add("task", "Migrate");
    let (ann, mut losses) = (hub.home("ann", "writer"), 0..1);
    hub.front.lose_answers(move |request| request.contains("exclusive=true") && losses.next().is_some());
    ann.ok(&format!("task claim {task}"));
    hub.front.lose_answers(|request| request.contains("exclusive=true"));
    assert_eq!(ann.fails(8, "effect run --key k -- touch ran")["code"], "hub_unknown");
    assert!(!ann.dir.join("ran").exists());
    hub.front.lose_answers(|_| false);
    ann.ok("sync");
    ann.ok("effect settle k --as not-run --evidence 'it never started'");
    ann.ok("effect run --key k --retry -- touch ran");
    assert!(ann.dir.join("ran").exists() && hub.admin.items("conflicts").is_empty());
}

fn a_lease_lapses_and_activity_renews_it(engine: Engine) {
    let hub = Hub::with(engine, "--lease 1");
    let [by_hook, by_api, by_hand] = ["Hook", "Api", "Hand"].map(|title| hub.admin.add("task", title));
    let (ann, bob) = (hub.home("ann", "writer"), hub.home("bob", "writer"));
    let (agent, hosted) = (Agent::start(&ann, "one"), hub.token(json!({ "user": "bob", "agent": true })));
    bob.ok(&format!("task claim {by_hand}"));
    agent.prompt("Work").place.ok(&format!("task claim {by_hook}"));
    let fence = hosted.write("task/claim", json!({ "id": by_api })).data()["fence"].take();
    let ready = || column(&hub.admin.items("task/ready"), "title");
    wait_for(|| ready() == ["Api", "Hook"]);

    // The log keeps a renewal, however soon the lease lapses again.
    let renewals = || hub.admin.items("log?limit=0").iter().filter(|op| op["verb"] == "lease renew").count();
    wait_for(|| {
        agent.bash("cat a.txt");
        renewals() > 0
    });
    wait_for(|| ready() == ["Api", "Hook"]);
    let by_hooks = renewals();
    wait_for(|| hosted.get("resume").status == 200 && renewals() > by_hooks);
    wait_for(|| ready() == ["Api", "Hook"]);

    bob.ok(&format!("task claim {by_api}"));
    assert_eq!(hosted.write("task/done", json!({ "id": by_api, "fence": fence })).status, 409);
    bob.ok(&format!("task claim {by_hook}"));
    agent.place.fails(4, &format!("task done {by_hook}"));
    assert!(hub.admin.items("conflicts").is_empty());
}
