//! Sync between two homes, through a folder and through a bare git repository.

mod commits;
mod conflicts;
mod handover;
mod healing;
mod privacy;
mod purges;
mod resuming;
mod unattended;

use std::path::PathBuf;

use leftoff_host::sync::Medium;

use crate::support::Place;

const MEDIA: [Medium; 2] = [Medium::Folder, Medium::Git];

/// Two homes with clones of one repository, and a remote called `origin` that only the laptop has so far.
struct Pair {
    laptop: Place,
    server: Place,
    address: String,
}

impl Pair {
    fn new(medium: Medium, flags: &str) -> Self {
        let (laptop, server) = (Place::repo(), Place::plain().with_env("LEFTOFF_ACTOR", "server"));
        laptop.sh("git clone -q --bare . ../code.git && git remote add origin ../code.git && git fetch -q");
        server.sh(&format!("git clone -q {} .", laptop.home().join("code.git").display()));
        let address = laptop
            .home()
            .join(if medium == Medium::Git { "code.git" } else { "record" })
            .display()
            .to_string();
        laptop.ok(&format!("remote add origin {address} {flags}"));
        Self { laptop, server, address }
    }

    /// Both have the remote.
    fn joined(medium: Medium) -> Self {
        let pair = Self::new(medium, "");
        pair.server.ok(&format!("remote add origin {}", pair.address));
        pair
    }

    fn sync(&self) {
        [&self.laptop, &self.server, &self.laptop].iter().for_each(|place| drop(place.ok("sync")));
    }

    /// For a folder.
    fn files(&self) -> Vec<PathBuf> {
        std::fs::read_dir(&self.address).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    /// All that a folder holds, unpacked.
    fn content(&self) -> String {
        let mut content = Vec::new();
        let environment = leftoff_host::Environment {
            home: self.laptop.store(),
            actor: None,
            session: None,
            agents: Vec::new(),
        };
        let target = leftoff_host::Target { dir: Some(self.laptop.dir.clone()), ..Default::default() };
        let workspace =
            leftoff_host::Workspace::open(environment, &target, leftoff_ledger::Access::Read).unwrap();
        let read = |input: &mut dyn std::io::Read| {
            input.read_to_end(&mut content).unwrap();
            Ok(())
        };
        assert!(workspace.source("origin").unwrap().each_bundle(read).unwrap().is_empty());
        String::from_utf8_lossy(&content).into_owned()
    }
}

/// How many ops a sync sent and received.
fn moved(place: &Place, line: &str) -> (u64, u64) {
    let synced = &place.items(line)[0];
    (synced["sent"].as_u64().unwrap(), synced["received"].as_u64().unwrap())
}
