//! Doctor, damage, crashes, backups, erasing and updates.

mod backup;
mod belongings;
mod crashes;
mod damage;
mod doctor;
mod erasing;
mod formats;
mod purged;
mod update;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Agent, Place};

/// Long enough to be stored as a file of its own.
fn large_content() -> Vec<u8> {
    let mut bytes = vec![0; 1_100_000];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

/// A project with an agent's trace, snapshots, a node with a small and a large file, and a closeout.
fn lived_in() -> Place {
    let place = Place::repo();
    let mut agent = Agent::start(&place, "first");
    agent.prompt("Make refunds retry").edit("src/b.txt", "edited\n");
    agent.stop("Done");
    agent.kill();
    let node = place.id("add goal 'Retry refunds'");
    place.write("../small.txt", "small").write("../large.bin", large_content());
    place.ok(&format!("attach {node} ../small.txt"));
    place.ok(&format!("attach {node} ../large.bin"));
    place.ok("closeout --outcome partial --summary 'Added retries' --next 'Add backoff'");
    place
}

/// The same project in a home of its own.
fn copy_of(place: &Place, name: &str) -> Place {
    let home = place.home().join(name);
    place.sh(&format!("cp -a \"$LEFTOFF_HOME\" {}", home.display()));
    place.with_env("LEFTOFF_HOME", home.display())
}

/// A shell in the only project's folder.
fn in_store(place: &Place) -> Place {
    place.at(PathBuf::from(place.sh("ls -d \"$LEFTOFF_HOME\"/projects/*").trim()))
}

#[track_caller]
fn rows(place: &Place, sql: &str) -> Vec<Value> {
    place.json(&format!("store query -n 0 \"{sql}\""))["rows"].as_array().unwrap().clone()
}

#[track_caller]
fn ops(place: &Place) -> BTreeSet<String> {
    rows(place, "SELECT id FROM log").iter().map(Value::to_string).collect()
}

/// The doctor's row for one check, whether or not it fails.
#[track_caller]
fn row(place: &Place, line: &str, check: &str) -> Value {
    let report = place.envelope(line).1;
    let found = report["data"]["items"].as_array().unwrap().iter().find(|row| row["check"] == check);
    found.unwrap_or_else(|| panic!("no row {check} in {report:#}")).clone()
}

/// Runs `check` on each case, a few at a time.
fn for_each<T: Sync>(cases: &[T], check: impl Fn(usize, &T) + Sync) {
    const THREADS: usize = 3;
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            let mine = cases.iter().enumerate().skip(thread).step_by(THREADS);
            scope.spawn(|| mine.for_each(|(number, case)| check(number, case)));
        }
    });
}
