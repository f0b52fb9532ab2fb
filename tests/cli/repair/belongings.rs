//! What a project has beside its log: remotes, flows' folders and its crew's worktrees.

use super::in_store;
use crate::support::{Place, assert_has, assert_lacks};

#[test]
fn a_backup_brings_remotes_back_only_to_a_project_that_is_new_here() {
    let place = Place::repo();
    place.sh("mkdir ../drive");
    place.ok("remote add team ../team");
    place.ok("remote add mine ../drive/mine --personal");
    place.ok("add goal One");
    in_store(&place).write("remotes/team/token", "a-hub-token");
    place.ok("store backup ../backup");
    let file = std::fs::read(place.home().join("backup")).unwrap();
    let content = zstd::decode_all(&file["leftoff backup 1\n".len()..file.len() - 32]).unwrap();
    assert_lacks(&String::from_utf8_lossy(&content), "a-hub-token");

    let new = place.with_env("LEFTOFF_HOME", place.home().join("new").display());
    assert_has(&new.ok("store restore ../backup"), "drive/mine, gets everything");
    let described = |place: &Place| -> Vec<_> {
        place
            .items("remote list")
            .iter()
            .map(|it| ["name", "address", "personal"].map(|key| it[key].clone()))
            .collect()
    };
    assert_eq!(described(&new), described(&place));
    assert!(!place.home().join("team").exists());

    place.ok("remote remove mine");
    let restored = place.json("store restore ../backup");
    assert_eq!(place.items("remote list").len(), 1);
    place.sh(restored["projects"][0]["remotes"][0]["command"].as_str().unwrap());
    assert_eq!(described(&new), described(&place));

    place.sh("rm -r ../drive ../new");
    assert_has(&new.ok("store restore ../backup"), "remote mine was not added");
}

#[test]
fn folders_that_hold_work_are_counted_and_outlive_their_project() {
    let place = Place::repo();
    place.write(
        "../flow.toml",
        "name = 'keep'\n[[step]]\nname = 'a'\nrun = 'printf 1234 > \"$LEFTOFF_FLOW_DIR/work\"'",
    );
    let flow = place.store().join("flows").join(place.id("flow run ../flow.toml"));
    let project =
        place.items("project list")[0]["id"].as_str().unwrap().parse::<leftoff_ledger::Id>().unwrap();
    let worktree = place.store().join("worktrees").join(project.short()).join("refunds");
    place.write(worktree.join("work"), "123456");
    let sizes = serde_json::json!({ flow.to_str().unwrap(): 4, worktree.to_str().unwrap(): 6 });
    let disk = || place.envelope("doctor --disk").1["data"]["disk"].take();
    assert_eq!((&disk()["projects"][0]["folders"], &disk()["leftovers"]), (&sizes, &serde_json::json!({})));

    assert_has(&place.run("project delete").stdout, &format!("may hold work: {}", flow.display()));
    assert_has(&place.ok("project delete --yes"), &format!("may hold work: {}", worktree.display()));
    assert_eq!(disk()["leftovers"], sizes);
}
