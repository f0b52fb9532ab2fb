use leftoff_ledger::{Id, Outcome, codes};

use crate::{Note, Store, note, request, write};

fn two_stores_with_one_note() -> (Store, Store, Id) {
    let (mut here, mut there) = (Store::new(), Store::new());
    let id = here.add("first");
    here.unite(&mut there);
    (here, there, id)
}

#[test]
fn a_mirror_holds_the_log_and_old_ops_change_nothing() {
    let (mut source, mut copy) = (Store::new(), Store::new());
    let id = source.add("old");
    let stale = source.export();
    source.edit(id, |note| note.title = "new".into());
    assert_eq!(copy.ingest_mirror(&source.mirror()), 2);
    assert_eq!(copy.ingest(&stale).unwrap(), 0);
    assert_eq!(copy.titles(), ["new"]);
}

#[test]
fn a_bundle_that_is_cut_or_altered_anywhere_adds_nothing() {
    let (mut source, mut copy) = (Store::new(), Store::new());
    source.add("one");
    source.add("two");
    let whole = source.export();
    for at in 0..whole.len() {
        let mut altered = whole.clone();
        altered[at] ^= 0x10;
        assert_eq!(copy.ingest(&altered).unwrap_err().code, codes::BAD_BUNDLE, "altered at {at}");
        assert_eq!(copy.ingest(&whole[..at]).unwrap_err().code, codes::BAD_BUNDLE, "cut at {at}");
    }
    assert!(copy.dump().is_empty());
}

#[test]
fn edits_to_different_fields_both_stand() {
    let (mut here, mut there, id) = two_stores_with_one_note();
    here.edit(id, |note| note.title = "title".into());
    there.edit(id, |note| note.body = "body".into());
    here.unite(&mut there);
    let merged = here.get(id).unwrap();
    assert_eq!((&*merged.title, &*merged.body, merged.conflicts.len()), ("title", "body", 0));
}

#[test]
fn two_values_for_a_field_are_both_kept_until_someone_chooses() {
    let (mut here, mut there, id) = two_stores_with_one_note();
    here.edit(id, |note| note.title = "here".into());
    there.edit(id, |note| note.title = "there".into());
    here.unite(&mut there);
    let conflicts = here.ledger.read(|view| view.conflicts(10)).unwrap();
    let mut sides: Vec<_> =
        conflicts[0].conflicts[0].sides.iter().map(|side| side.value.as_str().unwrap()).collect();
    sides.sort();
    assert_eq!(sides, ["here", "there"]);

    there.edit(id, |note| note.title = "chosen".into());
    here.unite(&mut there);
    assert_eq!(here.titles(), ["chosen"]);
    assert!(here.ledger.read(|view| view.conflicts(10)).unwrap().is_empty());
}

#[test]
fn the_same_value_from_both_sides_is_no_conflict() {
    let (mut here, mut there, id) = two_stores_with_one_note();
    here.edit(id, |note| note.title = "same".into());
    there.edit(id, |note| note.title = "same".into());
    here.unite(&mut there);
    assert!(here.get(id).unwrap().conflicts.is_empty());
}

#[test]
fn a_removal_holds_against_what_it_saw_and_not_against_an_edit_that_it_missed() {
    let (mut here, mut there, id) = two_stores_with_one_note();
    write(&mut here.ledger, |tx| tx.remove::<Note>(id));
    here.ingest(&there.export()).unwrap();
    assert!(here.get(id).is_none());

    there.edit(id, |note| note.body = "unseen".into());
    here.unite(&mut there);
    let survivor = here.get(id).unwrap();
    assert_eq!((&*survivor.body, &*survivor.conflicts[0].field), ("unseen", "removed"));
}

#[test]
fn a_store_passes_on_kinds_that_it_does_not_know() {
    let (mut source, mut older, mut copy) = (Store::new(), Store::knowing(&[]), Store::new());
    source.add("kept");
    older.ingest(&source.export()).unwrap();
    older.regenerate();
    copy.ingest(&older.export()).unwrap();
    assert_eq!(copy.titles(), ["kept"]);
}

#[test]
fn one_request_from_two_stores_counts_once() {
    let send = |store: &mut Store, title: &str| {
        store.ledger.write(|batch| batch.request(&request(Some("once"), title), |tx| tx.create(&note(title))))
    };
    let (mut here, mut there) = (Store::new(), Store::new());
    let id = send(&mut here, "a").unwrap().data.id;
    assert_eq!(send(&mut there, "a").unwrap().data.id, id);
    here.unite(&mut there);
    assert_eq!(here.titles(), ["a"]);
    assert!(here.get(id).unwrap().conflicts.is_empty());
    assert_eq!(send(&mut there, "a").unwrap().outcome, Outcome::AlreadyApplied);
    assert_eq!(send(&mut there, "b").unwrap_err().code, codes::REQUEST_REUSED);
}

#[test]
fn every_whole_frame_of_a_damaged_mirror_is_read() {
    let (mut source, mut ends) = (Store::new(), vec![0]);
    for title in ["a", "b", "c", "d"] {
        source.add(title);
        ends.push(source.mirror().len());
    }
    let (whole, path) = (source.mirror(), source.dir.path().join("damaged"));
    for start in 0..whole.len() - 40 {
        let mut damaged = whole.clone();
        damaged[start..start + 40].iter_mut().for_each(|byte| *byte ^= 0x55);
        std::fs::write(&path, damaged).unwrap();
        let read: Vec<_> =
            leftoff_ledger::Frames::open(&path).unwrap().map(|parcel| parcel.seq as usize).collect();
        let untouched = (1..=4).filter(|&seq| ends[seq] <= start || ends[seq - 1] >= start + 40);
        assert_eq!(read, untouched.collect::<Vec<_>>(), "damaged from {start}");
    }
}
