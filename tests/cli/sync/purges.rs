use std::path::Path;

use leftoff_host::sync::Medium;

use super::{MEDIA, Pair, moved};
use crate::support::{Place, assert_has, assert_lacks};

fn purge(place: &Place, secret: &str) {
    std::fs::write(place.home().join("secret"), secret).unwrap();
    place.ok("store purge --from ../secret --yes");
}

#[test]
fn a_purge_follows_work_that_was_sent_by_hand() {
    for medium in MEDIA {
        let pair @ Pair { laptop, server, address } = &Pair::joined(medium);
        laptop.ok("remote add other ../other");
        laptop.sh("echo swordfish-canary > leak.txt && echo kept > kept.txt");
        let sent = laptop.items("sync origin --with-work").remove(0);
        let restore = format!("snapshot restore {}", sent["work"]["snapshot"].as_str().unwrap());
        server.ok("sync");
        laptop.ok("sync other");
        purge(laptop, "swordfish-canary");
        assert_eq!(moved(laptop, "sync other"), (0, 0), "it never had the work");
        assert_eq!(laptop.items("sync origin --dry-run")[0]["outgoing"]["kinds"]["purge"], 1);
        pair.sync();
        assert!(!pair.content().contains("swordfish"));
        assert_eq!([moved(laptop, "sync origin"), moved(server, "sync")], [(0, 0); 2]);

        let late = Place::repo();
        late.ok(&format!("clone {address}"));
        for place in [server, &late] {
            place.ok(&format!("{restore} --to ../restored"));
            assert_eq!(place.sh("cat ../restored/*").trim(), "kept");
        }
        for line in ["sync origin --with-work --dry-run", "sync origin --with-work --allow leak.txt"] {
            assert_eq!(laptop.items(line)[0]["work"]["withheld"][0], "leak.txt");
        }
    }
}

#[test]
fn a_purge_travels_and_leaves_the_folder() {
    let pair @ Pair { laptop, server, .. } = &Pair::joined(Medium::Folder);
    let id = laptop.id("add observation 'The word is swordfish-canary'");
    pair.sync();
    // What a killed sync leaves, and another program's file.
    let [left, foreign] =
        [".~leftoff-a1b2c3", ".~lock.notes#"].map(|name| Path::new(&pair.address).join(name));
    [&left, &foreign].iter().for_each(|path| std::fs::write(path, "swordfish-canary").unwrap());
    laptop.ok("sync");
    assert!(left.exists(), "another machine may be writing it");
    purge(laptop, "swordfish-canary");
    assert_has(&laptop.run("sync").stderr, "may still hold it");
    assert_eq!((left.exists(), foreign.exists()), (false, true));
    assert_has(&server.run("sync").stderr, "leftoff store purge");
    pair.sync();
    assert_has(&server.ok(&format!("show {id}")), "The word is ****");
    assert!(!pair.content().contains("swordfish"));
    assert_eq!(server.try_sh("grep -rq swordfish \"$LEFTOFF_HOME\"").code, 1);
}

/// Returns the copy's id.
fn send_work(place: &Place) -> String {
    place.items("sync --with-work")[0]["work"]["snapshot"].as_str().unwrap().to_owned()
}

/// What a machine that joins now gets back from a snapshot.
fn restored_by_a_newcomer(address: &str, snapshot: &str) -> String {
    let late = Place::repo();
    late.ok(&format!("clone {address}"));
    late.ok(&format!("snapshot restore {snapshot} --to ../restored"));
    late.sh("cat ../restored/*")
}

#[test]
fn a_purge_follows_sent_work_that_its_machine_has_pruned_or_not_yet_got() {
    for is_pruned in [true, false] {
        let pair @ Pair { laptop, server, address } = &Pair::joined(Medium::Folder);
        for place in [laptop, server] {
            place.sh("echo swordfish-canary > leak.txt && echo kept > kept.txt && leftoff snapshot save");
        }
        let copy = send_work(server);
        if is_pruned {
            laptop.ok("sync");
            laptop.ok(&format!("store prune --snapshot {copy} --yes"));
        }
        purge(laptop, "swordfish-canary");
        pair.sync();
        assert_eq!([moved(server, "sync"), moved(laptop, "sync")], [(0, 0); 2]);
        assert!(!pair.content().contains("swordfish"));
        assert_eq!(server.try_sh("grep -rq swordfish \"$LEFTOFF_HOME\"").code, 1);
        assert_eq!(restored_by_a_newcomer(address, &copy), "kept\n");
    }
}

#[test]
fn replacing_a_chunk_keeps_the_work_in_it_that_this_machine_lacks() {
    let pair @ Pair { laptop, address, .. } = &Pair::new(Medium::Folder, "");
    laptop.sh("echo kept > kept.txt");
    let copy = send_work(laptop);
    for _ in 0..70 {
        laptop.ok("add goal 'Change swordfish-canary'");
        laptop.ok("sync");
    }
    let holds = |file: &Path, text: &str| {
        let content = zstd::decode_all(std::fs::File::open(file).unwrap()).unwrap();
        String::from_utf8_lossy(&content).contains(text)
    };
    assert!(pair.files().iter().any(|file| holds(file, "--with-work") && holds(file, "swordfish")));
    laptop.ok(&format!("store prune --snapshot {copy} --yes"));
    purge(laptop, "swordfish-canary");
    laptop.ok("sync");
    assert!(!pair.content().contains("swordfish"));
    assert_eq!(restored_by_a_newcomer(address, &copy), "kept\n");
}

#[test]
fn commits_that_hold_a_purged_file_stay_here() {
    let Pair { laptop, .. } = &Pair::new(Medium::Folder, "");
    laptop
        .sh("echo swordfish-canary > leak.txt && git add . && git commit -qm Leak && leftoff snapshot save");
    purge(laptop, "swordfish-canary");
    let sent = laptop.items("sync --with-work --allow leak.txt").remove(0);
    assert_has(sent["work"]["commits_withheld"].as_str().unwrap(), "leak.txt (purged)");
}

#[test]
fn an_automatic_sync_says_that_it_has_left_a_purge_unfinished() {
    let pair @ Pair { laptop, server, .. } = &Pair::joined(Medium::Folder);
    laptop.ok("add goal 'Change swordfish-canary'");
    pair.sync();
    purge(laptop, "swordfish-canary");
    laptop.ok("sync");
    assert_has(&server.run("closeout --outcome done --summary Done --next Rest").stderr, "purged text stays");
    assert_has(&server.ok("resume"), "purged text stays");
    server.ok("sync");
    assert_lacks(&server.ok("resume"), "purged text stays");
}
