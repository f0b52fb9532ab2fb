//! A release build has no crash points, so these run on debug builds only.
#![cfg(debug_assertions)]

use super::{copy_of, for_each, in_store, large_content, lived_in, ops};
use crate::support::{Agent, Place, assert_has};

const WRITE: [&str; 3] = ["write-decided", "write-committed", "write-mirrored"];
const REBUILD: [&str; 6] = [
    "rebuild-begun",
    "rebuild-filling",
    "rebuild-settled",
    "rebuild-adopted",
    "switch-staged",
    "switch-done",
];

/// Whether the point was reached.
fn crashes(place: &Place, point: &str, line: &str) -> bool {
    place.with_env("LEFTOFF_CRASH_AT", point).try_sh(&format!("ulimit -c 0; exec leftoff {line}")).code == -1
}

/// Aborts `line` at each point, again while it is repeated, and then lets it finish.
fn survives(place: &Place, points: &[&str], prepare: impl Fn(Place) -> Place + Sync, line: &str) {
    let acknowledged = ops(place);
    for_each(points, |number, point| {
        let place = prepare(copy_of(place, &format!("{}-{number}", fastrand::u32(..))));
        assert!(crashes(&place, point, line), "{line} never reached {point}");
        crashes(&place, points[(number + 2) % points.len()], line);
        let ran = place.run(line);
        assert!(ran.code == 0 || ran.stderr.contains("the store is healthy"), "{point}: {ran:#?}");
        assert!(ops(&place).is_superset(&acknowledged), "{line} at {point}");
        place.ok("doctor --deep");
    });
}

#[test]
fn a_write_that_is_aborted_anywhere_is_stored_once_by_its_retry() {
    let place = lived_in();
    survives(&place, &WRITE, |place| place, "closeout --degraded --request-id once");
    let node = place.id("add goal Other");
    place.write("../other.bin", [&large_content()[..], b"more"].concat());
    survives(&place, &["blob-written"], |place| place, &format!("attach {node} ../other.bin"));

    for point in [&WRITE[..], &["store-created", "switch-staged", "switch-done"]].concat() {
        let (fresh, line) = (Place::repo(), "closeout --degraded --request-id first");
        assert!(crashes(&fresh, point, line), "{point}");
        fresh.ok(line);
        assert_eq!(fresh.items("history").len(), 1);
        fresh.ok("doctor --deep");
    }
}

#[test]
fn a_hook_that_is_aborted_anywhere_leaves_a_sound_store() {
    let place = lived_in();
    let (acknowledged, agent) = (ops(&place), Agent::start(&place, "second"));
    let event = serde_json::json!({
        "hook_event_name": "UserPromptSubmit", "session_id": "second", "cwd": place.dir, "prompt": "Go on",
    });
    place.write("../event.json", event.to_string());
    for point in WRITE {
        assert!(crashes(&agent.place, point, "hook claude < ../event.json"), "{point}");
    }
    let lock = std::fs::File::open(in_store(&place).dir.join("lock")).unwrap();
    lock.lock().unwrap();
    assert!(crashes(&agent.place, "spool-written", "hook claude < ../event.json"));
    lock.unlock().unwrap();
    place.ok("recover");
    assert!(ops(&place).is_superset(&acknowledged));
    place.ok("doctor --deep");
}

#[test]
fn an_aborted_rebuild_or_migration_loses_nothing() {
    let place = lived_in();
    survives(&place, &REBUILD, |place| place, "store rebuild --swap");
    survives(&place, &REBUILD, |place| place.with_env("LEFTOFF_PLAY_FORMAT", 2), "store migrate");
}

#[test]
fn an_aborted_salvage_loses_nothing() {
    let damage = |place: Place| {
        in_store(&place).sh(": > current/ledger.db");
        place
    };
    survives(
        &lived_in(),
        &[&REBUILD[..], &["salvage-audited"]].concat(),
        damage,
        "store salvage --reason test",
    );
}

#[test]
fn an_aborted_backup_leaves_no_file_and_an_aborted_restore_can_be_repeated() {
    let place = lived_in();
    assert!(crashes(&place, "backup-written", "store backup ../backup"));
    place.ok("store backup ../backup");
    let empty = |place: Place| {
        place.sh("rm -r \"$LEFTOFF_HOME\"");
        place
    };
    let points = [&REBUILD[..], &["restore-registered", "store-created"]].concat();
    survives(&place, &points, empty, "store restore ../backup");
}

#[test]
fn an_aborted_purge_or_prune_can_be_finished() {
    let place = lived_in();
    place.write("../secret", "Added retries");
    let erasing = ["rebuild-settled", "switch-done", "generation-deleting"];
    let points = [&WRITE[..], &erasing, &["purge-switched"]].concat();
    for_each(&points, |_, point| {
        let place = copy_of(&place, point);
        assert!(crashes(&place, point, "store purge --from ../secret --yes"), "{point}");
        assert_has(&place.fails(5, "doctor")["hint"].to_string(), "store purge --finish");
        place.ok("store purge --from ../secret --yes");
        assert_eq!(place.try_sh("grep -r 'Added retries' \"$LEFTOFF_HOME\"").code, 1, "{point}");
        place.ok("doctor --deep");
    });
    place.ok("store rebuild --swap");
    survives(&place, &[&erasing[..], &["prune-switched"]].concat(), |place| place, "store prune --yes");
    assert!(crashes(&place, "project-deleting", "project delete --yes"));
    assert!(place.items("project list").is_empty());
    assert_has(&place.ok("doctor --disk"), "being-deleted");
}

/// It needs strace.
#[test]
#[cfg(all(target_os = "linux", feature = "clients"))]
fn the_commit_is_synced_before_it_is_acknowledged() {
    let place = Place::repo();
    place.ok("add goal First");
    place.sh("strace -y -o ../trace -e trace=pwrite64,write,fsync,fdatasync leftoff add goal Second");
    let trace = place.read("../trace");
    let before: Vec<_> = trace.lines().take_while(|call| !call.starts_with("write(1<")).collect();
    assert!(before.len() < trace.lines().count(), "{trace}");
    let on_wal: Vec<_> = before.iter().filter(|call| call.contains("ledger.db-wal>")).collect();
    assert!(on_wal.iter().any(|call| call.starts_with("pwrite64(")), "{trace}");
    assert!(on_wal.last().is_some_and(|call| call.contains("sync(") && call.ends_with("= 0")), "{trace}");
}
