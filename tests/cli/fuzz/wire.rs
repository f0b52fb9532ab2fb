//! What a hub and its clients send each other: pushes to a real node, and pulls from a mock.

use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use super::archives::{Backup, back_up};
use super::{assert_readable, fuzz, mutate, workspace};
use crate::hub::rig::{Api, Canned, Engine, Hub, Mock, Node, Reply};
use crate::support::{LEFTOFF, Place, Ran};

/// A transfer of ops, changed in an op, in its bundle, or once it is packed.
fn transfer(rng: &mut Rng, backup: &Backup) -> Vec<u8> {
    let (whole, layer) = (backup.with_changed_op(rng).bundle(), rng.u8(..8));
    let bundle = if layer == 0 { mutate::bytes(rng, &whole) } else { whole };
    let packed = zstd::bulk::compress(&bundle, 1).unwrap();
    if layer == 1 { mutate::bytes(rng, &packed) } else { packed }
}

fuzz!(pushes, 25, back_up, |fuzzer| {
    // The nodes inherit the cap on address space, most of which each thread would reserve for its own heap.
    let place = Place::plain().with_env("MALLOC_ARENA_MAX", 1).with_env("TOKIO_WORKER_THREADS", 2);
    let database = place.store().join("hub/hub.db").display().to_string();
    let (hub, backup) = (Hub::on(Engine::Sqlite, place, database, ""), Backup::read().shared());
    let second = Node::start(&hub.place, "");
    let (here, there) = (&hub.admin, Api::new(&second.url, &hub.admin.token));
    fuzzer.run(|rng| {
        let path = format!("ops?exclusive={}", rng.u8(..5) == 0);
        let reply = Reply::of(here.open(&path, Some(&transfer(rng, &backup)), &[]).unwrap()).unwrap();
        assert!(reply.status < 500 && reply.body["outcome"].is_string(), "{reply:?}");
        if reply.status != 200 {
            assert!(here.items("log").is_empty(), "a push that was refused left ops");
            return false;
        }
        for read in ["resume", "review", "task/ready", "activity", "history"] {
            here.get(read).data();
        }
        // The other node has only the log to go by.
        assert_eq!(here.items("list"), there.items("list"));
        assert_eq!(there.open("ops", None, &[]).unwrap().status(), 200);
        for chore in ["delete", "create"] {
            here.post(&format!("/hub/project/{chore}"), json!({ "project": "app" })).data();
        }
        true
    })
});

fuzz!(pulls, 25, back_up, |fuzzer| {
    let (mock, backup) = (Mock::start(), Backup::read().shared());
    fuzzer.run(|rng| {
        if workspace().exists() {
            workspace().delete_project().unwrap();
        }
        let mut place =
            || if rng.u8(..8) > 0 { 20 } else { rng.choice([0, -1, 1, 6000, i64::MIN, i64::MAX]).unwrap() };
        let (seq, head) = (place(), place());
        mock.answer(Canned::ops(seq, head, transfer(rng, &backup)));
        let mut clone = Command::new(LEFTOFF);
        clone.env("LEFTOFF_TOKEN", "lohub_0").args(["--json", "clone", &mock.url]);
        let ran = Ran::of(clone, None);
        let answer: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:#?}"));
        let code = answer["error"]["code"].as_str();
        assert!(matches!(code, None | Some("remote_unreachable" | "bad_bundle")), "{ran:#?}");
        assert_readable();
        code.is_none()
    })
});
