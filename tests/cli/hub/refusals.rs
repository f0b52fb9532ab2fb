//! Synced ops are held to the same roles as calls.

use serde_json::json;

use super::rig::{Engine, Hub, column, text};
use crate::flows::approve;
use crate::support::{Place, assert_has};

on_each_database!(
    a_pushed_approval_is_refused_and_opens_no_gate,
    nobody_can_pose_as_another,
    only_an_approvers_call_can_waive_approve_or_confirm,
    a_reader_receives_and_keeps_its_own_ops,
);

/// The reasons that a sync gives for what the hub refused.
fn refused(home: &Place) -> Vec<String> {
    column(home.items("sync")[0]["refused"].as_array().unwrap(), "reason")
}

fn a_pushed_approval_is_refused_and_opens_no_gate(engine: Engine) {
    let hub = Hub::new(engine);
    let ann = hub.newcomer("ann", "writer");
    ann.write("../f.toml", "name = 'f'\n[[step]]\nname = 'plan'\napproval = true");
    let step = text(&ann.json("flow start ../f.toml")["steps"][0]["id"]).to_owned();
    assert_eq!(approve(&ann, &step, "y"), 0);
    ann.ok("add goal Behind");
    assert_has(&ann.run(&format!("publish {}", hub.url())).stderr, "needs the role approver");
    assert!(hub.admin.titles().contains(&"Behind".to_owned()));
    for line in ["remote list", "resume"] {
        assert_has(&ann.ok(line), "refused");
    }
    assert!(ann.items("log").iter().any(|op| op["verb"] == "task approve"));
    ann.ok("add goal Later");
    assert_eq!(refused(&ann).len(), 1);
    assert!(hub.admin.titles().contains(&"Later".to_owned()));

    let done = format!("task done {step}");
    ann.fails(7, &done);
    assert_eq!(hub.admin.write("task/done", json!({ "id": step })).body["outcome"], "blocked");
    assert_eq!(approve(&ann, &step, "y"), 7);
    let bob = hub.home("bob", "approver");
    hub.front.lead_to(None);
    assert_eq!(approve(&bob, &step, "y"), 7);
    hub.front.lead_to(Some(&hub.node.url));
    assert_eq!(approve(&bob, &step, "y"), 0);
    ann.ok("flow run");
    assert_eq!(hub.admin.get(&format!("show?id={step}")).data()["status"], "done");
}

fn nobody_can_pose_as_another(engine: Engine) {
    let hub = Hub::new(engine);
    let [ann, eve] =
        ["ann", "eve"].map(|user| hub.newcomer(user, "approver").with_env("LEFTOFF_ACTOR", "ann"));
    ann.ok("add goal Real --request-id r");
    ann.ok(&format!("publish {}", hub.url()));
    eve.ok("add goal Forged --request-id r");
    let decision = eve.with_env("CLAUDECODE", 1).id("decide Storage --chose Files");
    eve.ok(&format!("confirm {decision}"));
    eve.ok(&format!("remote add hub {}", hub.url()));
    let reasons = refused(&eve).join("\n");
    assert_has(&reasons, "ann has sent another op with its id");
    assert_has(&reasons, "it vouches in the name of");
    assert_eq!(hub.admin.titles(), ["Files", "Real", "Storage"]);
    let event =
        hub.admin.events(Some("0")).unwrap().ops().find(|event| event.data["verb"] == "decide").unwrap();
    assert_eq!((&event.data["actor"], &event.data["sender"]), (&json!("ann"), &json!("eve")));

    let confirm = json!({ "id": decision });
    hub.token(json!({ "user": "ann", "agent": true }))
        .write("confirm", confirm.clone())
        .refused(403, "forbidden");
    hub.token(json!({ "user": "ann" })).write("confirm", confirm).data();
    let garbage = hub.admin.open("ops", Some(b"not ops"), &[]).unwrap();
    assert_eq!(garbage.status(), 400);
}

fn only_an_approvers_call_can_waive_approve_or_confirm(engine: Engine) {
    let hub = Hub::new(engine);
    let ann = hub.home("ann", "writer");
    ann.write("../f.toml", "name = 'f'\n[[step]]\nname = 'plan'\nreview = true");
    let step = ann.json("flow start ../f.toml")["steps"][0]["id"].take();
    ann.fails(7, &format!("task done {} --waive-review small", text(&step)));
    let (writer, approver) = (hub.member("bob", "writer"), hub.member("cat", "approver"));
    let waiving = json!({ "id": step, "waive_review": "small" });
    writer.write("task/done", waiving.clone()).refused(403, "forbidden");
    assert_eq!(approver.write("task/done", waiving).data()["status"], "done");

    ann.write("../g.toml", "name = 'g'\n[[step]]\nname = 'ship'\napproval = true");
    let flow = ann.json("flow start ../g.toml");
    ann.ok(&format!("task submit {}", text(&flow["steps"][0]["id"])));
    ann.ok("sync");
    let step = approver.get(&format!("flow/show?id={}", text(&flow["id"]))).data()["steps"][0].take();
    let shown =
        json!({ "id": step["id"], "digest": step["proposal"]["digest"], "round": step["proposal"]["round"] });
    assert_eq!(approver.write("task/approve", shown).data()["person"], "cat");
    ann.ok(&format!("task done {}", text(&step["id"])));

    let agent = hub.token(json!({ "user": "bob", "agent": true }));
    let id = agent.write("decide", json!({ "title": "Storage", "chose": "Files" })).data()["id"].take();
    approver.write("confirm", json!({ "id": id })).data();
    assert_eq!(agent.write("edit", json!({ "id": id, "title": "Other" })).data()["confirmed"], false);
    // That would bring the confirmation back.
    let undone = agent.write("undo", json!({ "id": agent.items("log")[0]["id"] })).refused(403, "forbidden");
    assert_has(text(&undone["error"]["hint"]), "Ask a person");
}

fn a_reader_receives_and_keeps_its_own_ops(engine: Engine) {
    let hub = Hub::new(engine);
    let ann = hub.home("ann", "reader");
    ann.ok("sync");
    ann.ok("add goal Mine");
    let task = hub.admin.add("task", "Theirs");
    assert_has(text(&ann.fails(7, "sync")["hint"]), "leftoff hub grant ann writer");
    assert_eq!(column(&ann.items("list"), "title"), ["Mine", "Theirs"]);
    assert_eq!(ann.fails(7, &format!("task claim {task}"))["code"], "forbidden");
    assert_eq!(hub.admin.titles(), ["Theirs"]);
    hub.place.ok("hub grant ann writer -p app");
    ann.ok("sync");
    assert_eq!(hub.admin.titles(), ["Mine", "Theirs"]);
}
