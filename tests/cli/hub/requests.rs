//! Request ids, successors, and the requests that a hub retains.

use serde_json::{Value, json};

use super::rig::{Api, Engine, Hub, column, text};
use crate::support::assert_has;

on_each_database!(
    a_request_id_counts_once_for_each_account,
    a_successor_bars_the_request_that_it_replaces,
    a_write_that_is_not_saved_comes_back_whole,
    a_pause_retains_hosted_writes_and_lets_sync_through,
    a_conflict_is_retained_until_it_is_discarded,
    retained_requests_have_a_cap,
);

fn goal(title: &str, request_id: &str) -> Value {
    json!({ "kind": "goal", "title": title, "request_id": request_id })
}

fn successor(title: &str, request_id: &str, earlier: &str) -> Value {
    json!({ "kind": "goal", "title": title, "request_id": request_id, "replaces_request_id": earlier })
}

fn retained(api: &Api) -> Vec<String> {
    column(&api.items("request/list"), "request_id")
}

fn a_request_id_counts_once_for_each_account(engine: Engine) {
    let mut hub = Hub::new(engine);
    let (ann, bob) = (hub.member("ann", "writer"), hub.member("bob", "writer"));
    ann.post("add", json!({ "kind": "goal", "title": "No id" })).refused(400, "bad_input");
    ann.write("add", json!({ "kind": "goal", "title": "Typo", "bdoy": "lost" })).refused(400, "bad_input");
    let first = ann.post("add", goal("Ship", "r")).data();
    ann.post("add", goal("Other", "r")).refused(409, "request_reused");
    assert_ne!(bob.post("add", goal("Ship", "r")).data()["id"], first["id"]);
    ann.write("edit", json!({ "id": first["id"], "title": "Shipped" })).data();

    hub.restart_on(hub.back_up());
    let again = hub.token(json!({ "user": "ann" })).post("add", goal("Ship", "r"));
    assert_eq!((&again.body["outcome"], &again.body["data"]), (&json!("already_applied"), &first));
    assert_eq!(hub.admin.titles(), ["Ship", "Shipped"]);
}

fn a_successor_bars_the_request_that_it_replaces(engine: Engine) {
    let hub = Hub::new(engine);
    let ann = hub.member("ann", "writer");
    ann.post("add", successor("Edited", "b", "a")).data();
    ann.post("add", goal("Late", "a")).refused(409, "request_barred");
    assert_eq!(ann.post("add", successor("Edited", "b", "a")).body["outcome"], "already_applied");

    for (line, id) in [("hub resume", "c"), ("hub pause", "d")] {
        hub.place.ok(line);
        ann.post("add", successor("Twice", id, "b")).refused(409, "already_accepted");
        ann.post("add", successor("Itself", "e", "e")).refused(400, "bad_input");
        assert_eq!(ann.post("add", successor("Edited", "b", "a")).body["outcome"], "already_applied");
    }
    ann.post("add", goal("Draft", "f")).refused(409, "hub_paused");
    ann.post("add", goal("Final", "f")).refused(409, "request_reused");
    ann.post("add", successor("Final", "g", "f")).refused(409, "hub_paused");
    assert_eq!(retained(&ann), ["c", "d", "g"]);
    hub.place.ok("hub resume");
    ann.post("request/retry", json!({ "request_id": "g" })).data();
    ann.post("add", goal("Draft", "f")).refused(409, "request_barred");
    assert_eq!(ann.titles(), ["Edited", "Final"]);
}

fn a_write_that_is_not_saved_comes_back_whole(engine: Engine) {
    let hub = Hub::new(engine);
    let [fail, mend] = match engine {
        Engine::Sqlite => [
            "CREATE TRIGGER jam BEFORE INSERT ON log BEGIN SELECT RAISE(FAIL, 'full'); END",
            "DROP TRIGGER jam",
        ],
        #[cfg(feature = "clients")]
        Engine::Postgres => [
            "ALTER TABLE log ADD CONSTRAINT jam CHECK (false) NOT VALID",
            "ALTER TABLE log DROP CONSTRAINT jam",
        ],
    };
    hub.admin.add("goal", "Before");
    hub.sql(fail);
    let answer = hub.admin.post("add", goal("Ship", "r")).refused(503, "not_saved");
    assert_eq!(answer["data"]["fields"], json!({ "kind": "goal", "title": "Ship" }));
    assert_eq!((&answer["outcome"], &answer["data"]["request_id"]), (&json!("not_saved"), &json!("r")));
    assert_eq!(hub.admin.tool("record", goal("Tool", "t"))["data"]["fields"]["title"], "Tool");
    assert_eq!(hub.admin.titles(), ["Before"]);
    hub.sql(mend);
    assert_eq!(hub.admin.post("add", goal("Ship", "r")).body["outcome"], "ok");
    assert_eq!(hub.admin.titles(), ["Before", "Ship"]);
}

fn a_pause_retains_hosted_writes_and_lets_sync_through(engine: Engine) {
    let hub = Hub::new(engine);
    let (home, ann) = (hub.home("ann", "owner"), hub.token(json!({ "user": "ann" })));
    let task = ann.add("task", "Migrate");
    assert_has(&home.ok("hub pause"), "app are now retained");
    let secret = format!("ghp_{}", "a1B2c3D4e".repeat(4));
    let held = goal(&format!("Rotate {secret}"), "held");
    let closeout =
        |id: &str| json!({ "outcome": "partial", "summary": id, "next": "More", "request_id": id });
    assert_eq!(ann.post("add", held.clone()).refused(409, "hub_paused")["data"]["retained"], "held");
    ann.post("closeout", closeout("covered-words")).refused(409, "hub_paused");
    ann.post("closeout", closeout("downloaded")).refused(409, "hub_paused");
    ann.write("task/claim", json!({ "id": task })).refused(409, "hub_paused");
    assert_eq!(
        column(&home.items("hub request list"), "request_id"),
        ["covered-words", "downloaded", "held"]
    );
    assert!(retained(&hub.admin).is_empty() && !hub.holds(&secret));
    hub.admin.get("request/show?request_id=held").refused(404, "not_found");
    assert_eq!(home.fails(7, "hub request retry held")["code"], "hub_paused");

    let checkpoint = home.id("closeout --outcome partial --summary Queued --next More");
    assert_eq!(column(&ann.items("history"), "summary"), ["Queued"]);
    home.fails(2, &format!("hub request cover covered-words {task}"));
    assert!(hub.holds("covered-words"));
    home.ok(&format!("hub request cover covered-words {checkpoint}"));
    assert!(!hub.holds("covered-words"));
    home.sh(
        "leftoff hub request show downloaded > ../request.json && leftoff closeout --from ../request.json",
    );

    home.ok("hub resume");
    assert_eq!(ann.titles(), ["Migrate"]);
    home.ok("hub request retry held");
    assert_eq!(ann.post("add", held).body["outcome"], "already_applied");
    ann.post("closeout", closeout("covered-words")).refused(409, "request_barred");
    home.ok("hub request retry downloaded");
    assert_eq!(column(&ann.items("history"), "summary"), ["Queued", "downloaded"]);
    assert_eq!((ann.titles().len(), retained(&ann).len()), (2, 0));
}

fn a_conflict_is_retained_until_it_is_discarded(engine: Engine) {
    let hub = Hub::new(engine);
    let (home, ann) = (hub.home("ann", "writer"), hub.token(json!({ "user": "ann" })));
    let node = ann.write("add", json!({ "kind": "goal", "title": "First" })).data();
    hub.admin.write("edit", json!({ "id": node["id"], "title": "Second" })).data();
    let stale =
        json!({ "id": node["id"], "title": "Regretted", "if_version": node["version"], "request_id": "r" });
    assert_eq!(ann.post("edit", stale.clone()).body["outcome"], "conflict");
    assert_eq!(home.json("hub request show r")["fields"]["title"], "Regretted");
    assert!(ann.items("search?text=Regretted").is_empty());
    home.fails(4, "hub request retry r");

    hub.place.ok("hub grant ann reader -p app");
    home.fails(7, "hub request retry r");
    assert_eq!(home.fails(2, "hub request discard r")["code"], "not_confirmed");
    assert!(hub.holds("Regretted"));
    home.ok("hub request discard r --yes");
    assert!(!hub.holds("Regretted") && retained(&ann).is_empty());
    assert_eq!(home.envelope("hub request discard r --yes").1["outcome"], "already_applied");
    hub.place.ok("hub grant ann writer -p app");
    ann.post("edit", stale).refused(409, "request_barred");
}

fn retained_requests_have_a_cap(engine: Engine) {
    let hub = Hub::new(engine);
    let (ann, bob) = (hub.member("ann", "writer"), hub.member("bob", "writer"));
    hub.place.ok("hub pause -p app");
    for number in 0..100 {
        ann.post("add", goal("Held", &number.to_string())).refused(409, "hub_paused");
    }
    ann.post("add", goal("Held", "0")).refused(409, "hub_paused");
    let full = ann.post("add", goal("More", "more")).refused(409, "retained_full");
    assert_has(text(&full["error"]["message"]), "100 retained requests, or 32 MiB");
    assert_eq!(full["data"]["fields"]["title"], "More");
    ann.post("request/discard", json!({ "request_id": "7" })).data();
    ann.post("add", goal("More", "more")).refused(409, "hub_paused");

    bob.post("add", goal("Small", "small")).refused(409, "hub_paused");
    let filler = if engine == Engine::Sqlite { "zeroblob(33554400)" } else { "repeat('x', 33554400)::bytea" };
    hub.sql(&format!("UPDATE requests SET content = {filler} WHERE account = 'bob'"));
    bob.post("add", goal("Over", "over")).refused(409, "retained_full");
}
