use crate::{SCHEMA, Store, note, open, write};

#[test]
fn a_new_generation_equals_the_old_one_which_stays() {
    let mut store = Store::new();
    let id = store.add("a");
    store.edit(id, |note| note.body = "edited".into());
    let blob = store.keep(b"content");
    let (dump, mirror) = (store.dump(), store.mirror());
    let old = store.ledger.regenerate(|_| true).unwrap();
    assert_eq!(store.dump(), dump);
    assert_eq!(store.blob(blob).unwrap(), b"content");
    assert_eq!(store.mirror(), mirror);
    assert_eq!(std::fs::read(old.join("mirror")).unwrap(), mirror);
}

#[test]
fn a_blob_outlives_the_dropped_op_that_brought_it() {
    let mut store = Store::new();
    store.keep(b"content");
    let blob = store.keep(b"content");
    store.ledger.regenerate(|op| op.header.clock > 1).unwrap();
    assert_eq!(store.titles().len(), 1);
    assert_eq!(store.blob(blob).unwrap(), b"content");
}

#[test]
fn writes_during_and_after_a_regeneration_are_all_kept() {
    let mut store = Store::new();
    store.add("1 before");
    let mut writer = open(store.dir.path(), SCHEMA);
    let mut during = Some("2 during");
    let keep = |_: &_| {
        if let Some(title) = during.take() {
            write(&mut writer, |tx| tx.create(&note(title)));
        }
        true
    };
    store.ledger.regenerate(keep).unwrap();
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
        store.ledger.regenerate(|_| true).unwrap();
    }
    writing.join().unwrap();
    assert_eq!(store.titles().len(), 100);
}
