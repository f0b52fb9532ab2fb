//! The ledger through its public interface, with a kind that no feature owns.

mod blobs;
mod merging;
mod projecting;
mod purging;
mod regenerating;

use std::path::Path;
use std::time::Duration;

use leftoff_ledger::{
    Access, Author, Id, Key, Kind, KindDef, Ledger, Record, Request, Result, Schema, Scope, Time, Tx, bundle,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Note {
    title: String,
    body: String,
}

impl Kind for Note {
    const NAME: &'static str = "note";
    const SCOPE: Scope = Scope::Shared;

    fn index(note: &Record<Self>) -> Vec<Key> {
        vec![Key::new("n").text(&note.title)]
    }
}

const SCHEMA: Schema = &[KindDef::of::<Note>()];

fn open(dir: &Path, schema: Schema) -> Ledger {
    Ledger::open(dir, schema, Access::Write, Duration::from_secs(60)).unwrap()
}

fn request(id: Option<&str>, fields: &str) -> Request {
    let author = Author { person: "tester".into(), actor: "tester".into(), session: None };
    Request::new("test", id.map(str::to_owned), &fields, author, Time::from_micros(1)).unwrap()
}

fn note(title: &str) -> Note {
    Note { title: title.to_owned(), body: String::new() }
}

fn write<R: Serialize + DeserializeOwned>(
    ledger: &mut Ledger,
    decide: impl FnOnce(&mut Tx<'_>) -> Result<R>,
) -> R {
    ledger.write(|batch| batch.request(&request(None, ""), decide)).unwrap().data
}

struct Store {
    ledger: Ledger,
    dir: tempfile::TempDir,
}

impl Store {
    fn new() -> Self {
        Self::knowing(SCHEMA)
    }

    fn knowing(schema: Schema) -> Self {
        let dir = tempfile::tempdir().unwrap();
        Self { ledger: open(dir.path(), schema), dir }
    }

    fn add(&mut self, title: &str) -> Id {
        write(&mut self.ledger, |tx| tx.create(&note(title))).id
    }

    fn edit(&mut self, id: Id, edit: impl FnOnce(&mut Note)) {
        write(&mut self.ledger, |tx| tx.update(id, edit));
    }

    fn get(&self, id: Id) -> Option<Record<Note>> {
        self.ledger.read(|view| view.get(id)).unwrap()
    }

    fn titles(&self) -> Vec<String> {
        let notes = self.ledger.read(|view| view.all::<Note>(Key::new("n").ascending())).unwrap();
        notes.into_iter().map(|note| note.value.title).collect()
    }

    fn export(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.ledger.read(|view| bundle::export(view, 0, |_| true, &mut bytes)).unwrap();
        bytes
    }

    fn mirror(&self) -> Vec<u8> {
        std::fs::read(self.dir.path().join("current/mirror")).unwrap()
    }

    fn ingest(&mut self, bytes: &[u8]) -> Result<u64> {
        self.ledger.write(|batch| bundle::ingest(batch, bytes))
    }

    fn regenerate(&mut self) {
        self.ledger.regenerate(&Default::default(), |_| Ok(())).unwrap();
    }

    /// Takes in whatever can be read of a mirror, and returns how many ops were new.
    fn ingest_mirror(&mut self, bytes: &[u8]) -> usize {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let frames = leftoff_ledger::Frames::open(file.path()).unwrap();
        let take_all = |batch: &mut leftoff_ledger::Batch<'_>| {
            let mut intake = leftoff_ledger::Intake::new(batch.view())?;
            frames.map(|parcel| intake.take(batch, parcel).map(usize::from)).sum()
        };
        self.ledger.write(take_all).unwrap()
    }

    fn dump(&self) -> Vec<String> {
        let mut lines = Vec::new();
        self.ledger.read(|view| view.dump(|line| lines.push(line))).unwrap();
        lines
    }

    /// Gives each store the other's ops, after which they must agree.
    #[track_caller]
    fn unite(&mut self, other: &mut Self) {
        self.ingest(&other.export()).unwrap();
        other.ingest(&self.export()).unwrap();
        assert_eq!(self.dump(), other.dump());
    }
}
