//! Purges, deletions, and a project's backup.

use serde_json::json;

use super::rig::Api;
use super::rig::{Engine, Hub, Node, column, text, wait_for};
use crate::support::{Place, assert_has};

on_each_database!(
    an_owners_purge_reaches_every_node_and_home,
    a_purge_reaches_retained_requests,
    an_owner_backs_a_project_up_and_deletes_it,
    a_deleted_account_leaves_only_its_ops,
);

const SECRET: &str = "swordfish42";

fn an_owners_purge_reaches_every_node_and_home(engine: Engine) {
    let hub = Hub::new(engine);
    let second = Node::start(&hub.place, "");
    let there = Api::new(&second.url, &hub.admin.token);
    let (ann, node) = (hub.home("ann", "owner"), hub.admin.add("goal", &format!("Change {SECRET} today")));
    ann.write("../secret", SECRET)
        .sh(&format!("leftoff sync && leftoff attach {node} ../secret && leftoff sync"));
    let (bob, eve) = (hub.home("bob", "writer"), hub.home("eve", "writer"));
    eve.write("../secret", SECRET).ok("store purge --from ../secret --yes");
    assert_has(&eve.run("sync").stderr, "needs the role owner");
    assert!(there.titles()[0].contains(SECRET) && hub.holds(SECRET));

    ann.ok("store purge --from ../secret --yes");
    ann.ok("sync");
    wait_for(|| !hub.holds(SECRET));
    bob.ok("sync");
    assert_eq!(bob.try_sh(&format!("grep -rl {SECRET} \"$LEFTOFF_HOME\"")).stdout, "");
    let blanked = ["Change *********** today"];
    assert_eq!([hub.admin.titles(), there.titles()], [blanked; 2]);
    assert_eq!(column(&hub.home("new", "reader").items("list"), "title"), blanked);
    assert!(!hub.holds(SECRET));
}

fn a_purge_reaches_retained_requests(engine: Engine) {
    let hub = Hub::new(engine);
    let (ann, bob) = (hub.home("ann", "owner"), hub.member("bob", "writer"));
    let secret = format!("say \"{SECRET}\"");
    bob.add("goal", &format!("They {secret} there"));
    hub.place.ok("hub pause");
    let body = json!({ "quoted": secret }).to_string();
    let held = json!({ "kind": "goal", "title": format!("Never {secret}"), "body": body, "request_id": "r" });
    bob.post("add", held).refused(409, "hub_paused");

    ann.write("../secret", &secret)
        .sh("leftoff sync && leftoff store purge --from ../secret --yes && leftoff sync");
    wait_for(|| !hub.holds(SECRET));
    hub.place.ok("hub resume");
    assert_eq!(
        bob.post("request/retry", json!({ "request_id": "r" })).data()["title"],
        "Never *****************"
    );
}

fn an_owner_backs_a_project_up_and_deletes_it(engine: Engine) {
    let hub = Hub::new(engine);
    let (ann, node) = (hub.home("ann", "owner"), hub.admin.add("goal", "Doomed-goal"));
    ann.sh(&format!("leftoff sync && leftoff attach {node} a.txt && leftoff sync"));
    ann.ok("hub backup ../app.backup");
    assert_eq!(ann.fails(4, "hub backup ../app.backup")["code"], "in_the_way");
    ann.ok("store verify ../app.backup");
    assert_ne!(ann.try_sh("head -c 300 ../app.backup > ../cut && leftoff store verify ../cut").code, 0);

    hub.admin.post("/hub/project/create", json!({ "project": "other" })).data();
    hub.admin.write("/projects/other/add", json!({ "kind": "goal", "title": "Kept" })).data();
    let stream = hub.admin.events(None).unwrap();
    assert_eq!(ann.fails(2, "hub project delete app")["code"], "not_confirmed");
    ann.with_env("CLAUDECODE", 1).fails(7, "hub project delete app --yes");
    assert!(hub.holds("Doomed-goal"));
    ann.ok("hub project delete app --yes");
    assert_eq!(stream.ops().count(), 0);
    wait_for(|| !hub.holds("Doomed-goal"));
    hub.admin.get("list").refused(404, "not_found");
    assert_eq!(hub.admin.items("/projects/other/list").len(), 1);

    let fresh = Place::plain().with_env("LEFTOFF_TOKEN", &hub.admin.token);
    fresh.ok(&format!("store restore {}", ann.home().join("app.backup").display()));
    fresh.ok(&format!("-p app publish {}", hub.url()));
    assert_eq!(hub.admin.titles(), ["Doomed-goal"]);
    assert_eq!(ann.fails(7, "sync")["code"], "forbidden");
}

fn a_deleted_account_leaves_only_its_ops(engine: Engine) {
    let hub = Hub::new(engine);
    let ann = hub.member("ann", "writer");
    ann.add("goal", "Accepted");
    hub.place.ok("hub pause");
    ann.write("add", json!({ "kind": "goal", "title": "Only-retained" })).refused(409, "hub_paused");
    let stream = ann.events(None).unwrap();
    assert!(hub.holds("Only-retained"));
    ann.post("/hub/account/delete", json!({ "user": "ann" })).data();
    assert_eq!(stream.ops().count(), 0);
    ann.get("/hub/whoami").refused(401, "unauthorized");
    assert!(!hub.holds("Only-retained"));
    assert_eq!(hub.admin.titles(), ["Accepted"]);
    for line in ["hub account list", "hub token list", "hub members -p app"] {
        assert_eq!(column(&hub.place.items(line), "user"), ["root"]);
    }
    assert_has(text(&hub.place.fails(4, "hub token create --user ann")["message"]), "was deleted");
}
