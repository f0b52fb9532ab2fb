//! The ledger, projects, lanes, sessions, closeouts and the packet.

mod closeout;
mod durability;
mod guest;
mod hints;
#[cfg(feature = "clients")]
mod interview;
mod packet;
mod projects;
mod review;
mod sessions;
mod terminal;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::{Agent, Place};

fn close(place: &Place, outcome: &str, next: &str) -> String {
    place.id(&format!("closeout --outcome {outcome} --summary 'Did some work' --next '{next}'"))
}

/// A session that edited a file and was killed during a command.
fn killed(place: &Place, name: &str) -> Agent {
    let mut agent = Agent::start(place, name);
    agent.prompt("Make refunds retry").edit("src/b.txt", name);
    agent.begin("Bash", json!({ "command": "./migrate.sh" }));
    agent.kill();
    agent
}

/// One text field of each item that a listing gives.
#[track_caller]
fn column(place: &Place, listing: &str, field: &str) -> Vec<String> {
    place.items(listing).iter().map(|item| item[field].as_str().unwrap_or("-").to_owned()).collect()
}

/// The only project's folder in the store.
fn project_dir(place: &Place) -> PathBuf {
    std::fs::read_dir(place.store().join("projects")).unwrap().next().unwrap().unwrap().path()
}

/// Every file under `dir`, but for SQLite's shared memory, which readers use too and which holds no data.
fn files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in std::fs::read_dir(dir).unwrap().map(Result::unwrap) {
        let (kind, path) = (entry.file_type().unwrap(), entry.path());
        if kind.is_dir() {
            found.extend(files(&path));
        } else if kind.is_file() && !path.ends_with("ledger.db-shm") {
            found.insert(path.clone(), std::fs::read(path).unwrap());
        }
    }
    found
}

/// Text without what differs from run to run.
fn steady(text: &str) -> String {
    let text = text.replace("1 minute ago", "just now");
    let mut before = "";
    let words = text.split_inclusive([' ', '\n', ',', ')']).map(|piece| {
        let word = piece.trim_end_matches([' ', '\n', ',', ')']);
        let is_id = matches!((before, word.len()), ("at", 7) | ("snapshot" | "(session", 8));
        before = word;
        if is_id { piece.replace(word, "ID") } else { piece.to_owned() }
    });
    words.collect()
}
