//! A ledger that follows a log which is kept elsewhere.

use leftoff_ledger::codes;

use super::*;

fn dump(ledger: &Ledger) -> Vec<String> {
    let mut lines = Vec::new();
    ledger.read(|view| view.dump(|line| lines.push(line))).unwrap();
    lines
}

#[test]
fn a_write_that_fails_halfway_leaves_the_rest_of_its_group() {
    let dir = tempfile::tempdir().unwrap();
    let mut ledger = Ledger::projection(dir.path(), SCHEMA, Access::Write).unwrap();
    ledger.begin_group().unwrap();
    write(&mut ledger, |tx| tx.create(&note("committed")));
    ledger.commit_group(Id::default()).unwrap();

    ledger.begin_group().unwrap();
    let kept = write(&mut ledger, |tx| tx.create(&note("kept"))).id;
    let before = dump(&ledger);
    let failed = ledger.write(|batch| {
        batch.request(&request(None, ""), |tx| tx.create(&note("sealed")))?;
        batch.request(&request(None, ""), |tx| {
            tx.put(kept, &note("unsealed"))?;
            Err::<(), _>(codes::NOT_FOUND.error("refused"))
        })
    });
    assert_eq!(failed.unwrap_err().message, "refused");
    assert_eq!(dump(&ledger), before);

    let mark = Id::random();
    ledger.commit_group(mark).unwrap();
    let reopened = Ledger::projection(dir.path(), SCHEMA, Access::Read).unwrap();
    assert_eq!((dump(&reopened), reopened.mark().unwrap()), (before, Some(mark)));
    assert_eq!(reopened.read(|view| view.op_count()).unwrap(), 2);
}
