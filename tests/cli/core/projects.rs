use super::{close, column};
use crate::support::{Place, assert_has};

#[test]
fn a_project_is_found_from_subfolders_worktrees_and_after_a_move() {
    let place = Place::repo();
    close(&place.at("src"), "partial", "on main");
    place.sh("git worktree add -q ../side -b side");
    close(&place.at("../side"), "partial", "on side");
    assert_eq!(column(&place, "history", "lane"), ["side", "main"]);
    place.sh("git clean -qfdx && mv ../app ../moved");
    let moved = place.at(place.home().join("moved"));
    close(&moved, "done", "moved");
    assert_eq!(moved.items("history").len(), 3);
    assert_eq!(column(&moved, "project list", "dir"), [moved.dir.to_str().unwrap()]);
}

#[test]
fn a_fresh_clone_finds_its_project_by_the_remote_and_a_fork_does_not() {
    let place = Place::repo().at("..");
    place.sh("git clone -q --bare app origin.git && git clone -q --bare app fork.git && git clone -q origin.git one");
    close(&place.at("one"), "partial", "Add backoff");
    place.sh("rm -rf one && git clone -q origin.git two && git clone -q fork.git three");
    assert_has(&place.at("two").ok("resume"), "> Add backoff");
    assert!(place.at("three").items("history").is_empty());
}

#[test]
fn a_plain_folder_needs_init_and_keeps_its_history_when_it_becomes_a_repository() {
    let place = Place::plain();
    assert_has(&place.run("").stderr, "Nothing is recorded yet");
    assert_has(place.fails(3, "closeout --degraded")["hint"].as_str().unwrap(), "leftoff init");
    place.write("notes/a.md", "a").ok("init thesis");
    close(&place.at("notes"), "partial", "Chapter two");
    assert_eq!(place.sh("ls -A"), "notes\n");
    place.sh("git init -q");
    assert_has(&place.ok("resume"), "> Chapter two");
}

#[test]
fn a_name_given_below_a_plain_project_makes_another() {
    let place = Place::plain();
    place.write("inner/a.md", "a").ok("init outer");
    place.at("inner").ok("init inner");
    assert_eq!(column(&place, "project list", "name"), ["inner", "outer"]);
    assert_eq!(place.at("inner").json("resume")["project"], "inner");
}

#[test]
fn renaming_a_project_is_guarded_and_safe_to_retry() {
    let place = Place::repo();
    let version = place.json("init")["version"].as_str().unwrap().to_owned();
    let rename = format!("project rename app api --if-version {version} --request-id one");
    place.ok(&rename);
    assert_eq!(place.envelope(&rename).1["outcome"], "already_applied");
    place.fails(3, "project rename app api");
    place.fails(4, &format!("project rename web --if-version {version}"));
    assert_eq!(column(&place, "project list", "name"), ["api"]);
}

#[test]
fn a_lane_keeps_its_history_through_a_rename_and_a_detached_head() {
    let place = Place::repo();
    place.sh("git checkout -qb feature");
    close(&place, "partial", "one");
    place.ok("lane rename refunds");
    place.sh("git checkout -q --detach");
    close(&place, "partial", "two");
    assert_eq!(column(&place, "history --lane refunds", "next"), ["two", "one"]);
    place.fails(4, "lane create refunds");
    place.fails(2, "lane create ' '");
}

#[test]
fn the_log_pages_and_shows_what_an_op_wrote() {
    let place = Place::repo();
    place.ok("lane create one");
    place.ok("lane create two");
    let cursor = place.json("log --limit 1")["next"].as_str().unwrap().to_owned();
    let older = column(&place, &format!("log --cursor {cursor}"), "id");
    assert_has(&place.ok(&format!("log {}", &older[0][..6])), "name = \"one\"");
}
