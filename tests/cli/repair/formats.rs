//! Each released format has a store in `fixtures`, which every later version must open.

use std::path::{Path, PathBuf};

use super::{in_store, ops, rows};
use crate::support::{Agent, Place, assert_has};

const SHARED_WRITES: &str =
    "SELECT op, kind, record, field, value FROM writes JOIN log USING (seq) WHERE scope = 'shared'";

fn fixture(format: i64) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/cli/repair/fixtures/format-{format}"))
}

fn write_fixture() {
    let place = Place::repo();
    let mut agent = Agent::start(&place, "fixture");
    agent.prompt("Make refunds retry").edit("src/b.txt", "uncommitted\n");
    agent.stop("Done");
    agent.kill();
    let node = place.id("add goal 'Retry refunds with swordfish42'");
    place.write("../notes.txt", "attached").ok(&format!("attach {node} ../notes.txt"));
    place.ok("task add 'Add backoff'");
    place.ok("closeout --outcome partial --summary 'Added retries' --next 'Add jitter'");
    place.sh("echo swordfish42 | leftoff store purge --yes");
    let to = fixture(leftoff_ledger::FORMAT);
    in_store(&place).sh(&format!("mkdir -p {0} && cp current/ledger.db current/mirror {0}", to.display()));
    place.write(to.join("writes.json"), format!("{:#}\n", serde_json::json!(rows(&place, SHARED_WRITES))));
}

/// A repository whose project is a copy of the fixture.
fn opened(format: i64) -> Place {
    let place = Place::repo();
    place.ok("init");
    let from = fixture(format);
    in_store(&place).sh(&format!("rm current/* && cp {0}/ledger.db {0}/mirror current", from.display()));
    place
}

/// Until the present format is released, `LEFTOFF_WRITE_FIXTURE=1` writes its fixture anew.
#[test]
fn a_store_of_every_format_opens() {
    if std::env::var_os("LEFTOFF_WRITE_FIXTURE").is_some() {
        write_fixture();
    }
    for format in 1..=leftoff_ledger::FORMAT {
        let place = opened(format);
        place.ok("store migrate");
        let expected: Vec<serde_json::Value> =
            serde_json::from_str(&place.read(fixture(format).join("writes.json"))).unwrap();
        assert_eq!(rows(&place, SHARED_WRITES), expected);
        place.ok("doctor --deep");
        assert_has(&place.ok("resume"), "> Add jitter");
        assert_has(&place.ok("search refunds"), "Retry refunds with ***********");
        let snapshot = place.items("snapshot list")[0]["id"].as_str().unwrap().to_owned();
        assert_has(&place.ok(&format!("snapshot show {snapshot}")), "src/b.txt");
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_migration_keeps_the_old_generation_and_shuts_out_the_older_binary() {
    let older = Place::repo();
    older.ok("add goal Before");
    let (before, old) = (ops(&older), in_store(&older).at("current").dir);
    let newer = older.with_env("LEFTOFF_PLAY_FORMAT", leftoff_ledger::FORMAT + 1);
    assert_eq!(newer.fails(5, "resume")["code"], "store_older");
    newer.ok("store backup ../backup");
    assert_eq!(ops(&older), before);

    newer.ok("add goal After");
    assert!(ops(&newer).is_superset(&before) && old.join("ledger.db").exists());
    for line in [
        "resume",
        "add goal Late",
        "store salvage --reason test",
        "store rebuild --swap",
        "store restore ../backup",
    ] {
        assert_eq!(older.fails(5, line)["code"], "store_newer", "{line}");
    }
    newer.ok("doctor --deep");
}
