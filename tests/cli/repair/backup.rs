use super::{lived_in, ops, rows};
use crate::support::{Place, assert_has};

const ITEMS: &str = "SELECT id, version, value FROM items ORDER BY id";

#[test]
fn a_backup_restores_every_project_and_the_settings_into_an_empty_home() {
    let place = lived_in();
    place.sh("mkdir ../notes ../private");
    let notes = place.at("../notes");
    notes.ok("init");
    notes.ok("add goal Plain");
    place.ok("setup --exclude ../private");
    place.sh("leftoff store backup --all - > ../backup");
    assert_eq!(place.json("store verify ../backup")["projects"].as_array().unwrap().len(), 2);

    let home = place.home().join("new");
    let new = place.with_env("LEFTOFF_HOME", home.display());
    new.ok("store restore --rehearse ../backup");
    assert!(!home.exists());
    assert_has(&new.run("store restore ../backup").stderr, "An effect that ran later may be missing");
    assert_eq!(rows(&new, ITEMS), rows(&place, ITEMS));
    assert_has(&new.at("../notes").ok("list"), "Plain");
    assert_eq!(new.read(home.join("recording.json")), place.read(place.store().join("recording.json")));
    new.ok("doctor --deep --all");
}

#[test]
fn a_restore_keeps_newer_work_and_finds_a_project_by_its_remote() {
    let place = Place::repo();
    place.sh("git remote add origin https://example.com/team/app.git");
    let node = place.id("add goal Old");
    place.ok("store backup ../backup");
    assert_eq!(place.fails(4, "store backup ../backup")["code"], "in_the_way");
    place.ok(&format!("edit {node} --title New"));
    let before = ops(&place);
    assert_eq!(place.json("store restore ../backup")["projects"][0]["added_ops"], 0);
    assert_eq!((ops(&place), &place.json(&format!("show {node}"))["title"]), (before, &"New".into()));

    let other = Place::repo();
    other.sh("git remote add origin git@example.com:team/app");
    other.ok("add goal Elsewhere");
    other.ok(&format!("store restore {}", place.home().join("backup").display()));
    assert_eq!((other.items("project list").len(), other.items("list goal").len()), (1, 2));
}

#[test]
fn a_cut_or_altered_backup_is_rejected_and_restores_nothing() {
    let place = Place::repo();
    place.ok("add goal One");
    place.ok("store backup ../backup");
    let whole = std::fs::read(place.home().join("backup")).unwrap();
    let new = place.with_env("LEFTOFF_HOME", place.home().join("new").display());
    for at in [0, 20, whole.len() / 2, whole.len() - 1] {
        let mut altered = whole.clone();
        altered[at] ^= 1;
        for bytes in [&altered[..], &whole[..at]] {
            place.write("../bad", bytes);
            assert_eq!(new.fails(2, "store verify ../bad")["code"], "bad_backup");
            new.fails(2, "store restore ../bad");
        }
    }
    assert!(!place.home().join("new").exists());
}

#[test]
fn backups_made_beside_a_writer_are_whole() {
    let place = Place::repo();
    place.ok("add goal First");
    std::thread::scope(|scope| {
        scope.spawn(|| (0..15).for_each(|number| drop(place.ok(&format!("add goal g{number}")))));
        for number in 0..3 {
            place.ok(&format!("store backup ../backup-{number}"));
            place.ok(&format!("store restore --rehearse ../backup-{number}"));
        }
    });
}

#[test]
fn a_query_reads_the_views_and_cannot_write() {
    let place = Place::repo();
    let node = place.id("add goal Title");
    let titled = "SELECT id, value ->> 'title' FROM items WHERE kind = 'node'";
    assert_eq!(rows(&place, titled), [serde_json::json!([node, "Title"])]);
    let written = "SELECT actor, value FROM log JOIN writes USING (seq) WHERE field = 'title'";
    assert_eq!(rows(&place, written), [serde_json::json!(["tester", "\"Title\""])]);
    for sql in [
        "DELETE FROM ops",
        "ATTACH 'x' AS x",
        "VACUUM INTO 'x'",
        "PRAGMA user_version = 7",
        "SELECT 1; DELETE FROM ops",
        "",
        "SELEC",
    ] {
        assert_eq!(place.fails(2, &format!("store query \"{sql}\""))["code"], "bad_query", "{sql}");
    }
    assert!(!place.dir.join("x").exists());
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    assert_eq!(place.json(&format!("store query \"{endless}\""))["cut"], true);
}
