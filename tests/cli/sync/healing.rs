use leftoff_host::sync::Medium;
use leftoff_ledger::{Access, Author, Ledger, Request};
use leftoff_work::graph::{Made, Node, NodeKind};
use serde::{Deserialize, Serialize};

use super::{MEDIA, Pair, moved};
use crate::support::{Place, assert_has};

pub fn store(place: &Place, schema: leftoff_ledger::Schema) -> Ledger {
    let dir = std::fs::read_dir(place.store().join("projects")).unwrap().next().unwrap().unwrap().path();
    Ledger::open(&dir, schema, Access::Write, std::time::Duration::from_secs(30)).unwrap()
}

pub fn request() -> Request {
    let author = Author { person: "tester".into(), actor: "tester".into(), session: None };
    Request::new("add", None, &(), author, leftoff_host::now()).unwrap()
}

/// Each fills a chunk.
pub fn add_large_ops(place: &Place, count: usize) {
    let attach = |tx: &mut leftoff_ledger::Tx<'_>| {
        let (mut blobs, mut noise) = (leftoff_ledger::NewBlobs::default(), vec![0; 9 << 20]);
        fastrand::fill(&mut noise);
        blobs.add(tx, &noise)?;
        tx.attach(leftoff_ledger::Scope::Shared, blobs);
        tx.create(&Node::new(NodeKind::Goal, "Big".into(), Default::default(), Made::now(tx, false)))
            .map(drop)
    };
    let mut ledger = store(place, leftoff_work::SCHEMA);
    for _ in 0..count {
        ledger.write(|batch| batch.request(&request(), attach)).unwrap();
    }
}

#[test]
fn an_emptied_or_rolled_back_remote_is_refilled() {
    for medium in MEDIA {
        let pair @ Pair { laptop, server, address } = &Pair::joined(medium);
        laptop.ok("add goal First");
        pair.sync();
        laptop.sh(&format!("cp -r {address} ../old"));
        server.ok("add goal Second");
        pair.sync();
        laptop.sh(&format!("rm -rf {address} && mv ../old {address}"));
        assert_eq!(laptop.items("remote status")[0]["outgoing"]["items"][0]["verb"], "add");
        assert_eq!(moved(laptop, "sync"), (1, 0));
        assert_eq!(moved(server, "sync"), (0, 0));
        laptop.sh(&match medium {
            Medium::Folder => format!("rm -r {address}"),
            _ => format!("git -C {address} update-ref -d refs/leftoff/sync"),
        });
        assert_eq!(moved(server, "sync"), (2, 0));
        assert_eq!(laptop.items("remote status")[0]["in_sync"], true);
    }
}

#[test]
fn equal_counts_are_not_taken_for_equal_sets() {
    let Pair { laptop, server, .. } = Pair::joined(Medium::Folder);
    laptop.ok("add goal Mine");
    server.ok("add goal Theirs");
    server.ok("sync");
    let status = &laptop.items("remote status")[0];
    assert_ne!(status["local_digest"], status["remote_digest"]);
    assert_has(status["outgoing"]["items"][0]["text"].as_str().unwrap(), "Mine");
    assert_has(status["incoming"]["items"][0]["text"].as_str().unwrap(), "Theirs");
    assert_has(&laptop.ok("sync --dry-run"), "Mine");
    assert_eq!(moved(&laptop, "sync"), (1, 1));
}

#[test]
fn partial_and_altered_files_apply_nothing_and_are_replaced() {
    let pair @ Pair { laptop, server, .. } = &Pair::joined(Medium::Folder);
    laptop.ok("add goal First");
    laptop.ok("sync");
    let file = &pair.files()[0];
    let whole = std::fs::read(file).unwrap();
    for (damaged, repair) in
        [(whole[..whole.len() / 2].to_vec(), "sync"), (vec![0; whole.len()], "sync --full")]
    {
        std::fs::write(file, damaged).unwrap();
        assert_has(&server.run("sync").stderr, "could not be used");
        assert!(server.items("list").is_empty());
        assert_eq!(moved(laptop, repair), (1, 0));
    }
    std::fs::copy(file, file.with_extension("sync-conflict-1.bundle")).unwrap();
    assert_eq!(moved(server, "sync"), (0, 1));
}

#[test]
fn small_files_are_merged_and_a_kill_loses_nothing() {
    let pair @ Pair { laptop, server, .. } = &Pair::joined(Medium::Folder);
    for number in 0..20 {
        laptop.ok(&format!("add goal Goal{number}"));
        assert_eq!(moved(laptop, "sync"), (1, 0));
        if number % 6 == 0 {
            assert_eq!(moved(server, "sync").0, 0);
        }
    }
    assert!(pair.files().len() < 10);
    laptop.ok("add goal Last");
    assert_ne!(laptop.with_env("LEFTOFF_CRASH_AT", "sync-chunk-sent").run("sync").code, 0);
    assert_eq!(moved(laptop, "sync"), (0, 0));
    server.ok("sync");
    assert_eq!(server.items("list goal -n 0").len(), 21);
}

#[test]
fn a_large_record_is_cloned_and_a_late_chunk_is_missed() {
    let pair @ Pair { laptop, server, address } = &Pair::new(Medium::Folder, "");
    #[derive(Serialize, Deserialize)]
    struct Novelty(std::collections::BTreeMap<String, String>);
    impl leftoff_ledger::Kind for Novelty {
        const NAME: &'static str = "novelty";
        const SCOPE: leftoff_ledger::Scope = leftoff_ledger::Scope::Shared;
    }
    const NEWER: leftoff_ledger::Schema = &[leftoff_ledger::KindDef::of::<Novelty>()];
    let novelty = Novelty([("text".to_owned(), "new".to_owned())].into());
    let fill = |batch: &mut leftoff_ledger::Batch<'_>| {
        (0..50).try_for_each(|_| batch.request(&request(), |tx| tx.create(&novelty).map(drop)).map(drop))
    };
    store(laptop, NEWER).write(fill).unwrap();
    add_large_ops(laptop, 2);
    assert_eq!(moved(laptop, "sync"), (52, 0));

    let late = pair.files().into_iter().find(|file| file.to_string_lossy().contains("-1-9")).unwrap();
    std::fs::rename(&late, laptop.home().join("late")).unwrap();
    let cloned = server.run(&format!("clone {address}"));
    assert_has(&cloned.stdout, "51 ops");
    assert_has(&cloned.stderr, "1 chunk of this transfer yet to come");
    assert_has(&cloned.stderr, "50 ops came from a newer leftoff");
    std::fs::rename(laptop.home().join("late"), &late).unwrap();
    assert_eq!(moved(server, "sync"), (0, 1));
    server.ok("remote add onward ../onward");
    assert_eq!(moved(server, "sync onward"), (52, 0));
}

#[test]
fn an_emptied_remote_gets_its_sent_work_again_from_either_machine() {
    let pair @ Pair { laptop, server, address } = &Pair::joined(Medium::Folder);
    laptop.sh("echo kept > kept.txt");
    laptop.ok("sync --with-work");
    for place in [server, laptop] {
        place.ok("sync");
        pair.files().iter().for_each(|file| std::fs::remove_file(file).unwrap());
        place.ok("sync");
        let late = Place::repo();
        late.ok(&format!("clone {address}"));
        assert_eq!(late.items("snapshot list").len(), 1);
    }
}

#[test]
fn a_salvage_draws_on_a_remote() {
    let Pair { laptop, .. } = Pair::new(Medium::Git, "");
    laptop.ok("add goal Sent");
    laptop.ok("sync");
    laptop.ok("add goal Unsent");
    laptop.sh("cd \"$LEFTOFF_HOME\"/projects/*/current && rm ledger.db* mirror");
    laptop.fails(5, "sync");
    assert_has(
        &laptop.run("store salvage --reason 'disk fault' --remote origin").stderr,
        "never sent may be missing",
    );
    assert_eq!(laptop.items("list goal")[0]["title"], "Sent");
    assert_eq!(moved(&laptop, "sync"), (0, 0));
}

#[test]
fn a_rebuilt_or_copied_home_sends_only_what_is_new() {
    let Pair { laptop, server, .. } = Pair::new(Medium::Folder, "");
    laptop.ok("add goal First");
    laptop.ok("sync");
    laptop.sh("cp -a \"$LEFTOFF_HOME\" ../copy");
    let copy = laptop.with_env("LEFTOFF_HOME", laptop.home().join("copy").display());
    laptop.ok("store rebuild --swap --yes");
    [&laptop, &copy].iter().for_each(|place| drop(place.ok("add goal Second")));
    assert_eq!(
        [moved(&laptop, "sync"), moved(&copy, "sync"), moved(&laptop, "sync")],
        [(1, 0), (1, 1), (0, 1)]
    );
    server.ok(&format!("clone {}", laptop.home().join("record").display()));
    assert_eq!(server.items("list goal").len(), 3);
}

#[test]
fn a_clone_lists_ops_in_the_order_in_which_they_were_written() {
    let Pair { laptop, server, address } = &Pair::new(Medium::Folder, "");
    for bytes in [3000, 1000, 2000, 1] {
        laptop.ok(&format!("add goal Goal --body {}", "x".repeat(bytes)));
        laptop.ok("sync");
    }
    server.ok(&format!("clone {address}"));
    let ops = |place: &crate::support::Place| {
        let added = place.items("log").into_iter().filter(|op| op["verb"] == "add");
        added.map(|op| op["id"].clone()).collect::<Vec<_>>()
    };
    assert_eq!((ops(server).len(), ops(server)), (4, ops(laptop)));
}
