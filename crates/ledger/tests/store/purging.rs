use std::path::Path;

use leftoff_ledger::{Result, bundle, codes};

use crate::blobs::noise;
use crate::{Store, request};

impl Store {
    fn purge(&mut self, secret: &str) -> Result<()> {
        let sightings = self.ledger.read(|view| view.sightings(secret, |_| None, &Default::default()))?;
        self.ledger.write(|batch| batch.purge(&request(None, ""), &sightings))?;
        self.ledger.finish_purges(&Default::default()).map(drop)
    }
}

fn holds(path: &Path, text: &str) -> bool {
    match path.read_dir() {
        Ok(mut entries) => entries.any(|entry| holds(&entry.unwrap().path(), text)),
        Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text),
    }
}

#[test]
fn a_purge_keeps_the_rest_of_the_record_travels_and_is_never_undone_by_a_union() {
    let (mut here, mut there, mut late) = (Store::new(), Store::new(), Store::new());
    let id = here.add("the word is swordfish, they say");
    here.edit(id, |note| note.body = "kept".into());
    let small = here.keep(b"WORD=swordfish");
    let large = here.keep(&[&noise(1, 2 << 20)[..], b"swordfish"].concat());
    let before = here.export();
    there.ingest(&before).unwrap();
    here.regenerate();
    here.purge("swordfish").unwrap();

    there.ingest(&here.export()).unwrap();
    assert!(there.ledger.finish_purges(&Default::default()).unwrap());
    late.ingest(&here.export()).unwrap();
    let dump = here.dump();
    for store in [&mut here, &mut there, &mut late] {
        assert_eq!(store.ingest(&before).unwrap(), 0);
        let note = store.get(id).unwrap();
        assert_eq!((&*note.title, &*note.body), ("the word is *********, they say", "kept"));
        assert_eq!([small, large].map(|blob| store.blob(blob).unwrap_err().code), [codes::PURGED; 2]);
        assert!(!holds(store.dir.path(), "swordfish") && !store.ledger.has_unfinished_purge());
        assert_eq!(store.dump(), dump);
    }
}

#[test]
fn two_purges_of_one_op_made_apart_both_hold() {
    let (mut here, mut there) = (Store::new(), Store::new());
    here.add("first\"secret and\nnsecond-secret \nsecond-secret");
    here.unite(&mut there);
    here.purge("first\"secret").unwrap();
    there.purge("nsecond-secret").unwrap();
    here.unite(&mut there);
    assert_eq!(here.titles(), ["************* and\n************** \nsecond-secret"]);
}

#[test]
fn a_purged_op_is_sent_with_its_purge_and_refused_without_it() {
    let (mut here, mut there) = (Store::new(), Store::new());
    here.add("swordfish");
    here.purge("swordfish").unwrap();
    let mut bytes = Vec::new();
    here.ledger.read(|view| bundle::export(view, 0, |op| op.is_purged(), &mut bytes)).unwrap();
    let purged = bundle::Reader::new(&bytes[..]).last().unwrap().unwrap();
    let alone = there.ledger.write(|batch| leftoff_ledger::Intake::new(batch.view())?.take(batch, purged));
    assert_eq!(alone.unwrap_err().code, codes::BAD_BUNDLE);
    assert_eq!(there.ingest(&bytes).unwrap(), 2);
}
