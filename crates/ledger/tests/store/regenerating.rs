use leftoff_ledger::{Id, Kind, KindDef, NewBlobs, Pruning, Schema, Scope, codes};
use serde::{Deserialize, Serialize};

use crate::blobs::noise;
use crate::{SCHEMA, Store, note, open, request, write};

#[test]
fn a_new_generation_equals_the_old_one_which_stays() {
    let mut store = Store::new();
    let id = store.add("a");
    store.edit(id, |note| note.body = "edited".into());
    let blob = store.keep(b"content");
    let (dump, mirror) = (store.dump(), store.mirror());
    let old = store.dir.path().join("current").canonicalize().unwrap();
    store.regenerate();
    assert_eq!(store.dump(), dump);
    assert_eq!(store.blob(blob).unwrap(), b"content");
    assert_eq!(store.mirror(), mirror);
    assert_eq!(std::fs::read(old.join("mirror")).unwrap(), mirror);
}

#[test]
fn writes_during_and_after_a_regeneration_are_all_kept() {
    let mut store = Store::new();
    store.add("1 before");
    let mut writer = open(store.dir.path(), SCHEMA);
    let during = |_: &mut _| Ok(write(&mut writer, |tx| tx.create(&note("2 during"))));
    store.ledger.regenerate(&Default::default(), during).unwrap();
    write(&mut writer, |tx| tx.create(&note("3 after")));
    assert_eq!(store.titles(), ["1 before", "2 during", "3 after"]);
}

#[test]
fn a_busy_writer_loses_nothing_to_repeated_regenerations() {
    let mut store = Store::new();
    let mut writer = open(store.dir.path(), SCHEMA);
    let writing = std::thread::spawn(move || {
        for number in 0..100 {
            write(&mut writer, |tx| tx.create(&note(&number.to_string())));
        }
    });
    for _ in 0..5 {
        store.regenerate();
    }
    writing.join().unwrap();
    assert_eq!(store.titles().len(), 100);
}

#[derive(Serialize, Deserialize)]
struct Scrap {
    text: String,
}

impl Kind for Scrap {
    const NAME: &'static str = "scrap";
    const SCOPE: Scope = Scope::Local;
}

const SCRAPS: Schema = &[KindDef::of::<Scrap>()];

fn id(name: &str) -> Id {
    Id::derive(&[name.as_bytes()])
}

impl Store {
    fn scraps(&mut self, scraps: &[(&str, &str)], contents: &[&[u8]]) -> Vec<leftoff_ledger::BlobId> {
        let mut blobs = NewBlobs::default();
        let add = |content: &&[u8]| self.ledger.read(|view| blobs.add(view, content)).unwrap();
        let ids = contents.iter().map(add).collect();
        write(&mut self.ledger, |tx| {
            tx.attach(Scope::Local, blobs);
            scraps.iter().try_for_each(|(name, text)| tx.put(id(name), &Scrap { text: text.to_string() }))
        });
        ids
    }

    fn scrap(&self, name: &str) -> Option<String> {
        let scrap = self.ledger.read(|view| view.get::<Scrap>(id(name))).unwrap()?;
        assert!(scrap.conflicts.is_empty());
        Some(scrap.value.text)
    }

    fn prune(&mut self, name: &str, needed: &[leftoff_ledger::BlobId]) -> usize {
        let pruning = Pruning { records: [id(name)].into(), needed_blobs: needed.iter().copied().collect() };
        self.ledger.prune(&request(None, ""), &pruning, &Default::default()).unwrap()
    }
}

#[test]
fn a_prune_keeps_what_its_ops_wrote_to_other_records_and_nothing_brings_the_rest_back() {
    let (mut store, mut elsewhere) = (Store::knowing(SCRAPS), Store::knowing(SCRAPS));
    store.scraps(&[("kept", "1")], &[]);
    let blobs =
        store.scraps(&[("kept", "2"), ("old", "x")], &[b"needed", b"named later", &noise(1, 2 << 20)]);
    store.scraps(&[("later", "y")], &[b"named later"]);
    let before = store.export();
    elsewhere.ingest(&before).unwrap();

    assert_eq!(store.prune("old", &blobs[..1]), 1);
    assert_eq!(store.ingest(&before).unwrap(), 0);
    assert_eq!((store.scrap("kept").as_deref(), store.scrap("old")), (Some("2"), None));
    assert_eq!(store.blob(blobs[0]).unwrap(), b"needed");
    assert_eq!(store.blob(blobs[1]).unwrap(), b"named later");
    assert_eq!(store.dir.path().join("blobs").read_dir().unwrap().count(), 0);

    store.scraps(&[("kept", "3")], &[]);
    elsewhere.ingest(&store.export()).unwrap();
    assert_eq!((elsewhere.scrap("kept").unwrap(), elsewhere.scrap("old").unwrap()), ("3".into(), "x".into()));
}

#[test]
fn a_write_that_counted_on_a_blob_which_was_then_pruned_is_refused() {
    let mut store = Store::knowing(SCRAPS);
    store.scraps(&[("old", "x")], &[b"content"]);
    let (mut writer, mut blobs) = (open(store.dir.path(), SCRAPS), NewBlobs::default());
    writer.read(|view| blobs.add(view, b"content")).unwrap();
    store.prune("old", &[]);
    let attach = |tx: &mut leftoff_ledger::Tx<'_>| {
        tx.attach(Scope::Local, blobs);
        Ok(())
    };
    let refused = writer.write(|batch| batch.request(&request(None, ""), attach)).unwrap_err();
    assert_eq!(refused.code, codes::STORE_BUSY);
}
