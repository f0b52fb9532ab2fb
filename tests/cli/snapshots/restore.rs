//! Restoring: undo, newer work, newer commits, and staying inside the target.

use super::{files, lines, lost, offered, repo, with_remote};
use crate::support::{Agent, assert_has, assert_lacks};

#[test]
fn an_undo_gives_exactly_the_earlier_state() {
    for earlier in [
        "git reset -q --hard && git clean -fdq",
        "git reset -q --hard && git clean -fdq && echo unpushed > src/b.txt && git commit -qam b && git checkout -q HEAD~ src && git commit -qm back",
        "git reset -q --hard && echo staged > a.txt && git add a.txt && git show HEAD:a.txt > a.txt",
        "echo newer > a.txt && chmod 600 a.txt && rm deep/er/new.txt && ln -s nowhere deep/er/new.txt",
    ] {
        let place = repo();
        with_remote(&place);
        place.write("src/b.txt", "unpushed first\n").sh("git commit -qam unpushed");
        place
            .write("a.txt", "saved\n")
            .write("src/b.txt", "saved\n")
            .write("deep/er/new.txt", "new\n")
            .sh("rm long.txt");
        let (saved, id) = (files(&place.dir), place.id("snapshot save"));
        place.sh(earlier);
        let state = || (files(&place.dir), place.dir.join("deep").exists(), place.sh("git status --short"));
        let before = state();
        place.ok("snapshot save");
        let said = place.ok(&format!("snapshot restore {id} --delete"));
        assert_eq!(files(&place.dir), saved, "{earlier}");
        let undone = place.sh(offered(said.split("To undo").nth(1).unwrap()));
        assert_eq!(state(), before, "{earlier}");
        place.sh(offered(&undone));
        assert_eq!(files(&place.dir), saved, "{earlier}");
    }
}

#[test]
fn an_undo_leaves_other_files_alone() {
    let place = repo();
    let id = place.write("a.txt", "saved\n").id("snapshot save");
    place.write("a.txt", "later\n").write("other.txt", "one\n");
    let said = place.ok(&format!("snapshot restore {id}"));
    place.write("other.txt", "two\n").sh(offered(&said));
    assert_eq!([place.read("a.txt"), place.read("other.txt")], ["later\n", "two\n"]);
    place.fails(2, &format!("snapshot restore {id} --undo"));
}

#[test]
fn work_done_after_a_loss_is_merged_or_named() {
    let place = repo();
    let agent = Agent::start(&place, "worker");
    agent.edit("long.txt", &lines(&[(1, "lost")]));
    agent.edit("notes.txt", "one\n");
    let told = agent.bash("git reset --hard");
    agent.edit("long.txt", &lines(&[(30, "newer")]));
    agent.edit("notes.txt", "one\ntwo\n");
    let packet = place.ok("resume");
    assert_has(offered(&packet), "--lost --merge");

    let said = place.sh(&offered(&told).replace(" --lost", ""));
    assert_has(&said, "This replaced other uncommitted changes in long.txt, notes.txt");
    place.sh(offered(&said));

    let said = place.sh(&offered(&packet).replace(" --lost", ""));
    assert_has(&said, "Merged with newer changes: long.txt");
    assert_has(said.lines().find(|line| line.contains("Left alone")).unwrap(), "notes.txt");
    assert_eq!(place.read("long.txt"), lines(&[(1, "lost"), (30, "newer")]));
    assert_eq!((place.read("notes.txt"), lost(&place)), ("one\ntwo\n".to_owned(), vec![]));
}

#[test]
fn newer_commits_are_merged_with_or_refuse_the_restore() {
    let place = repo();
    let id = place.write("long.txt", lines(&[(1, "saved")])).write("new.txt", "new\n").id("snapshot save");
    place.sh("rm new.txt");
    place.write("long.txt", lines(&[(30, "committed")])).sh("git commit -qam newer");
    assert_lacks(&place.ok(&format!("snapshot restore {id} long.txt")), "replaced");
    assert_eq!(place.read("long.txt"), lines(&[(1, "saved"), (30, "committed")]));

    place.write("long.txt", lines(&[(1, "clash")])).sh("git commit -qam clash");
    let before = files(&place.dir);
    let error = place.fails(4, &format!("snapshot restore {id}"));
    assert_eq!((files(&place.dir), error["code"].as_str()), (before, Some("base_moved")));
    let elsewhere = offered(error["hint"].as_str().unwrap());
    place.sh(elsewhere);
    assert_eq!(place.at(elsewhere.rsplit(' ').next().unwrap()).read("long.txt"), lines(&[(1, "saved")]));
}

#[test]
fn nothing_is_deleted_unasked_and_paths_are_relative_to_the_folder() {
    let place = repo();
    place.write("src/b.txt", "saved\n").write("long.txt", "saved\n").sh("rm a.txt");
    let id = place.id("snapshot save");
    place.write("extra.txt", "extra\n").sh("git reset -q --hard");
    assert_eq!(
        place.at("src").json(&format!("snapshot restore {id} b.txt"))["restored"],
        serde_json::json!(["src/b.txt"])
    );
    assert_has(&place.ok(&format!("snapshot restore {id}")), "(--delete removes them): a.txt");
    assert_eq!([place.read("a.txt"), place.read("extra.txt")], ["a\n", "extra\n"]);
    place.fails(3, &format!("snapshot restore {id} nothing.txt"));
    place.fails(2, &format!("snapshot restore {id} ../outside"));
}

#[test]
fn a_symlink_or_a_file_in_the_way_refuses_the_restore() {
    let place = repo();
    let id = place.write("lib/new.txt", "new\n").id("snapshot save");
    place.sh(
        "rm -r lib && mkdir ../elsewhere ../out && ln -s ../elsewhere lib && ln -s ../elsewhere ../out/lib",
    );
    place.write("../taken/lib/new.txt", "theirs\n");
    for target in ["", "--to ../out", "--to ../taken", "--to a.txt"] {
        assert_eq!(place.fails(4, &format!("snapshot restore {id} {target}"))["code"], "in_the_way");
    }
    assert_eq!(
        (files(&place.at("../elsewhere").dir).len(), place.read("../taken/lib/new.txt")),
        (0, "theirs\n".into())
    );
}

#[test]
fn a_retry_does_not_restore_twice() {
    let place = repo();
    let restore =
        format!("snapshot restore {} --request-id once", place.write("a.txt", "saved\n").id("snapshot save"));
    place.write("a.txt", "later\n").ok(&restore);
    assert_eq!(place.write("a.txt", "latest\n").envelope(&restore).1["outcome"], "already_applied");
    assert_eq!(place.read("a.txt"), "latest\n");
}

#[test]
fn a_restored_ignored_file_is_still_covered() {
    let place = repo();
    place.write(".git/info/exclude", ".env\n");
    let agent = Agent::start(&place, "worker");
    agent.edit(".env", "KEY=1\n");
    for _ in 0..2 {
        place.sh(offered(&agent.bash("git clean -fdx")));
        agent.stop("done");
    }
    assert_eq!(place.read(".env"), "KEY=1\n");
}

#[test]
fn an_undo_names_only_what_changed_after_the_restore() {
    let place = repo();
    let id = place.write("kept", "one").write("edited", "one").write("new", "one").id("snapshot save");
    place.write("kept", "two").write("edited", "two").sh("rm new");
    let undo = place.json(&format!("snapshot restore {id}"))["undo"].take();
    let said = place.write("edited", "three").sh(undo.as_str().unwrap());
    assert_has(&said, "This replaced other uncommitted changes in edited. They are saved.");
    place.sh(offered(&said));
    assert_eq!(place.read("edited"), "three");
}
