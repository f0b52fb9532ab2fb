//! A result holds while the content that it ran on is the same.

use super::{DIVERGE, repo};
use crate::support::{Agent, Place, assert_has};

/// The latest result's freshness, and the files that it names.
fn standing(place: &Place) -> String {
    let run = &place.items("check list")[0];
    let changed = run["changed"].as_array().unwrap().iter().map(|path| path.as_str().unwrap());
    [run["freshness"].as_str().unwrap()].into_iter().chain(changed).collect::<Vec<_>>().join(" ")
}

#[test]
fn content_decides_and_commits_do_not() {
    let place = repo();
    place.write("a.txt", "edited\n").write("new.txt", "new\n").sh("ln -s a.txt link && rm long.txt");
    place.ok("check -- true");
    for (step, wanted) in [
        ("touch a.txt", "fresh"),
        ("git stash -qu", "stale a.txt link long.txt new.txt"),
        ("git stash pop -q", "fresh"),
        ("git add -A", "fresh"),
        ("git commit -qm work", "fresh"),
        ("git commit -q --amend -m reworded", "fresh"),
        ("echo more >> src/b.txt", "stale src/b.txt"),
        ("git commit -qam more", "stale src/b.txt"),
        ("git revert -n HEAD", "fresh"),
        ("git commit -qm back && chmod +x a.txt", "stale a.txt"),
        ("chmod -x a.txt && mv new.txt old.txt", "stale new.txt old.txt"),
        ("mv old.txt new.txt && echo log > .git/info/exclude && echo 1 > log", "fresh"),
        ("git rm -q --cached a.txt", "fresh"),
    ] {
        place.sh(step);
        assert_eq!(standing(&place), wanted, "{step}");
    }
}

#[test]
fn the_first_commit_keeps_a_result_fresh() {
    let place = Place::plain();
    place.write("a", "1").sh("git init -q && leftoff check -- true && git add . && git commit -qm first");
    assert_eq!(standing(&place), "fresh");
}

#[test]
fn paths_narrow_a_result() {
    for (dir, path) in
        [(".", "app"), (".", "./app/"), (".", "'app/**/*.ts'"), (".", "'app/[id]'"), ("app", ".")]
    {
        let place = repo();
        let ran = place.write("app/[id]/page.ts", "1").at(dir).run(&format!("check --path {path} -- true"));
        assert_eq!((ran.code, ran.stderr.contains("Warning")), (0, false), "{path}");
        assert_eq!(standing(place.write("a.txt", "elsewhere")), "fresh", "{path}");
        assert_eq!(standing(place.write("app/[id]/page.ts", "2")), "stale app/[id]/page.ts", "{path}");
    }
}

#[test]
fn a_path_that_fits_nothing_is_pointed_out() {
    let place = repo();
    assert_has(&place.run("check --path scr -- true").stderr, "--path scr matches no file");
    place.fails(2, "check --path ../outside -- true");
    place.fails(2, "check --path 'src/[' -- true");
}

#[test]
fn a_tree_that_changed_during_the_run_is_no_fresh_pass() {
    let place = repo();
    assert_has(&place.run("check -- sh -c 'echo more >> a.txt'").stderr, "files changed while it ran");
    assert_eq!(standing(&place), "unknown");
    assert_has(&place.ok("snapshot list"), "before `sh -c");
    place.sh("git checkout a.txt");
    assert_eq!(standing(&place), "stale a.txt");
}

#[test]
fn a_command_that_a_hook_saw_has_the_same_basis() {
    let place = repo();
    let agent = Agent::start(&place, "worker");
    agent.edit("test.sh", "echo FAIL; exit 3");
    agent.bash("sh test.sh");
    assert_has(&place.ok("check list"), "exit 3");
    assert_eq!(standing(&place), "fresh");
    agent.edit("a.txt", "edited");
    assert_eq!(standing(&place), "stale a.txt");
}

#[test]
fn a_result_whose_commit_is_gone_is_unknown() {
    let place = repo();
    place.ok("check -- true");
    place.sh(
        "git commit -q --amend -m other && git reflog expire --expire=now --all && git gc -q --prune=now",
    );
    assert_eq!(standing(&place), "unknown");
}

#[test]
fn the_packet_compares_the_record_with_the_checkout() {
    let place = repo();
    place.sh(DIVERGE);
    place.ok("closeout --outcome partial --summary half --next rest");
    let relation = || place.json("resume")["checkout"]["ancestry"]["relation"].clone();
    place.sh("echo more >> long.txt && git commit -qam more");
    assert_eq!(relation(), "ahead");
    assert_has(&place.ok("resume"), "long.txt");
    place.sh("git reset -q --soft HEAD~2 && git commit -qm rewritten");
    assert_eq!(relation(), "diverged");
    place.sh("git reflog expire --expire=now --all && git gc -q --prune=now && ! git merge other");
    assert_eq!(relation(), "missing");
    assert_has(&place.ok("resume"), "merge");
}
