use leftoff_host::sync::Medium;
use serde_json::json;

use super::{MEDIA, Pair};
use crate::support::{Agent, Place, assert_has, assert_lacks};

const CLOSEOUT: &str = "closeout --outcome partial --summary";

#[test]
fn a_killed_session_goes_on_in_another_home_with_its_dirty_files() {
    for medium in MEDIA {
        let Pair { laptop, server, address } = Pair::new(medium, "--personal");
        let refs = laptop.sh("git for-each-ref");
        let mut agent = Agent::start(&laptop, "first");
        agent.prompt("Make refunds retry").edit("a.txt", "retries\n");
        agent.bash("echo new > notes.md; echo FAIL TestRefund; exit 3");
        // It dies in its first turn, so nothing was sent at the end of one.
        agent.begin("Bash", json!({ "command": "./migrate.sh" }));
        agent.kill();
        assert_eq!(laptop.sh("git for-each-ref"), refs);
        std::fs::remove_dir_all(&laptop.dir).unwrap();

        server.ok(&format!("clone {address} --personal"));
        let packet = server.ok("resume");
        for wanted in ["Make refunds retry", "exit 3", "FAIL TestRefund", "./migrate.sh"] {
            assert_has(&packet, wanted);
        }
        assert_lacks(&packet, "destroyed");
        let hint =
            packet.split('`').find_map(|code| code.strip_prefix("leftoff snapshot restore ")).expect(&packet);
        assert_has(&Agent::start(&server, "second").told, hint);
        server.ok(&format!("snapshot restore {hint}"));
        assert_eq!((server.read("a.txt"), server.read("notes.md")), ("retries\n".into(), "new\n".into()));
        assert_lacks(&server.ok("resume"), "snapshot restore");
    }
}

#[test]
fn a_closeout_pushes_and_a_session_start_pulls() {
    for medium in MEDIA {
        let Pair { laptop, server, .. } = Pair::joined(medium);
        laptop.ok(&format!("{CLOSEOUT} Half --next 'Add backoff'"));
        assert_has(&laptop.ok("resume"), "nothing is waiting to be sent");
        assert_has(&Agent::start(&server, "next").told, "Add backoff");
        laptop.ok("add goal Later");
        assert_has(&laptop.ok("resume"), "1 op only local");
    }
}

#[test]
fn a_remote_that_cannot_be_reached_holds_up_no_write() {
    let Pair { laptop, address, .. } = Pair::new(Medium::Git, "");
    laptop.sh(&format!("mv {address} ../away"));
    let closed = laptop.run(&format!("{CLOSEOUT} Half --next More"));
    assert_eq!(closed.code, 0);
    assert_has(&closed.stderr, "leftoff sync origin");
    assert_has(&laptop.ok("resume"), "never synced");
    assert_eq!(laptop.fails(1, "sync")["code"], "remote_unreachable");
    laptop.sh(&format!("mv ../away {address}"));
    laptop.ok("sync");
    assert_eq!(laptop.items("remote status")[0]["in_sync"], true);
}

#[test]
fn racing_pushes_all_land() {
    let Pair { laptop, address, .. } = Pair::new(Medium::Git, "");
    let racers: Vec<Place> = (0..4).map(|_| Place::repo()).collect();
    for racer in &racers {
        racer.ok(&format!("remote add origin {address}"));
        racer.ok("add goal Mine");
    }
    std::thread::scope(|scope| racers.iter().for_each(|racer| drop(scope.spawn(|| racer.ok("sync")))));
    laptop.ok("sync");
    assert_eq!(laptop.items("list goal").len(), 4);
    let refs = laptop.sh(&format!("git -C {address} for-each-ref --format='%(refname)'"));
    assert_eq!(refs, "refs/heads/main\nrefs/leftoff/sync\n");
}

#[test]
fn bad_addresses_are_refused_and_leave_nothing() {
    let place = Place::repo();
    place.fails(2, "remote add hub https://hub.example/app --personal");
    for line in [
        "remote add ../up ../x",
        "remote add r a.txt",
        "remote add r no/such/dir",
        "remote add r here --personal",
    ] {
        place.fails(2, line);
    }
    place.fails(2, "remote add r https://me:hunter2hunter2@example.com/app.git");
    place.fails(3, "sync");
    place.fails(3, "clone ../empty");
    assert!(place.items("project list").is_empty());
}

#[test]
fn a_clone_does_not_make_a_project_of_a_folder_of_other_files() {
    let Pair { laptop, address, .. } = &Pair::new(Medium::Folder, "");
    laptop.ok("add goal First");
    laptop.ok("sync");
    let (stray, clone) = (Place::plain(), format!("clone {address}"));
    stray.write("taxes.txt", "private");
    assert_eq!(stray.fails(2, &clone)["code"], "no_checkout");
    assert!(stray.items("project list").is_empty());
    stray.ok("init");
    for place in [stray, Place::plain()] {
        place.ok(&clone);
        assert_eq!(place.items("list goal").len(), 1);
    }
}
