//! Each way of destroying work is told once, and the command that is offered brings every byte back.

use super::{DIVERGE, files, lost, offered, repo, with_remote};
use crate::support::{Agent, Place, assert_has, assert_lacks};

fn work(place: &Place) -> Agent {
    let agent = Agent::start(place, "worker");
    agent.edit("a.txt", "edited\r\nno newline");
    agent.edit("notes/new.md", "new\n");
    agent.edit(".env", "TOKEN=1\n");
    agent.bash("printf '\\0\\377' > blob.bin; ln -s a.txt link; echo staged > src/b.txt; chmod +x src/b.txt; git add src");
    agent
}

fn ignoring_env() -> Place {
    let place = repo();
    place.write(".gitignore", ".env\n").sh("git add . && git commit -qm ignore");
    place
}

#[test]
fn work_that_a_call_destroys_comes_back() {
    for (before, command, count) in [
        ("true", "git reset --hard", "2 files"),
        ("true", "git checkout .", "1 file"),
        ("true", "git restore --staged --worktree src", "1 file"),
        ("true", "git clean -fdx", "4 files"),
        ("true", "rm -rf notes src a.txt", "2 files"),
        ("true", "git stash -u && git stash drop", "5 files"),
        ("git stash -u", "git stash drop", "5 files"),
        ("git stash", "git stash clear", "2 files"),
        ("echo git reset --hard > ../tidy.sh", "sh ../tidy.sh", "2 files"),
    ] {
        let place = ignoring_env();
        let agent = work(&place);
        let wanted = files(&place.dir);
        assert_eq!(agent.bash(before), "");
        let told = agent.bash(command);
        assert_has(&told, &format!("`{command}` removed changes in {count};"));
        assert_eq!(agent.bash("./missing"), "", "{command} is told once");
        assert_has(&place.ok("resume"), offered(&told));
        assert_eq!(agent.bash(offered(&told)), "");
        assert_eq!(files(&place.dir), wanted, "{command}");
        assert_eq!(lost(&place), [""; 0], "{command}");
    }
}

#[test]
fn the_list_says_what_was_about_to_run() {
    let place = ignoring_env();
    let told = work(&place).bash("git reset --hard");
    let id = offered(&told).split(' ').nth(3).unwrap();
    assert_has(
        place.ok("snapshot list").lines().find(|row| row.contains(id)).unwrap(),
        "before `git reset --hard`",
    );
}

#[test]
fn a_removed_worktree_comes_back_after_garbage_collection() {
    let place = ignoring_env();
    place.sh("git worktree add -qb side ../side");
    let side = place.at("../side");
    work(&side);
    place.sh("echo unrelated > a.txt && git commit -qam unrelated");
    let mut wanted = files(&side.dir);
    wanted.retain(|path, _| !path.ends_with("long.txt") && !path.ends_with(".gitignore"));
    let told = Agent::start(&place, "cleaner")
        .bash("git worktree remove --force ../side && git branch -D side && git gc -q --prune=now");
    assert_has(&told, "removed changes in 6 files");
    place.sh(offered(&told));
    assert_eq!(files(&place.at(offered(&told).rsplit(' ').next().unwrap()).dir), wanted);
    assert_eq!((lost(&place), place.sh("git status --short")), (vec![], String::new()));
}

#[test]
fn a_deleted_clone_gives_its_dirty_files_and_unpushed_commits() {
    let place = ignoring_env();
    with_remote(&place);
    let pushed = place.sh("git rev-parse HEAD");
    place.write("local.txt", "unpushed\n").sh("git add . && git commit -qm local && rm long.txt");
    let (agent, base) = (work(&place), place.sh("git rev-parse HEAD"));
    let mut wanted = files(&place.dir);
    wanted.retain(|path, _| !path.ends_with(".gitignore"));
    let told = agent.bash("cd .. && rm -rf app");
    assert_has(&told, "removed changes in 7 files");

    let outside = place.at(place.home());
    let said = outside.sh(offered(&told));
    for part in [base.trim(), "missing", pushed.trim(), "Deleted in the snapshot: long.txt"] {
        assert_has(&said, part);
    }
    assert_eq!(files(&outside.at(offered(&told).rsplit("~/").next().unwrap()).dir), wanted);
}

#[test]
fn a_fresh_clone_takes_the_work_of_the_deleted_one() {
    let place = ignoring_env();
    with_remote(&place);
    place.write("local.txt", "unpushed\n").sh("git add . && git commit -qm local");
    work(&place);
    let wanted = files(&place.dir);
    place.sh("cd .. && rm -rf app && git clone -q \"$HOME/origin.git\" app");
    let packet = place.ok("resume");
    assert_has(&packet, "is gone, with changes in 7 files");
    place.sh(offered(&packet).split(" --to").next().unwrap());
    assert_eq!((files(&place.dir), lost(&place)), (wanted, vec![]));
}

#[test]
fn a_loss_outside_any_session_stands_until_it_is_restored_or_dismissed() {
    for settle in ["snapshot restore ID", "snapshot restore ID --to ../out", "review dismiss ID"] {
        let place = repo();
        let id = place.write("a.txt", "mine\n").id("snapshot save");
        place.sh("git reset -q --hard");
        assert_has(&place.ok("resume"), "Changes in 1 file were removed outside any recorded call (a.txt)");
        place.ok(&settle.replace("ID", &id));
        assert_eq!(lost(&place), [""; 0], "{settle}");
    }
}

#[test]
fn a_loss_ends_when_the_same_work_is_committed() {
    let place = repo();
    let agent = Agent::start(&place, "worker");
    agent.edit("a.txt", "mine\n");
    agent.bash("git checkout a.txt");
    assert_eq!(lost(&place), ["a.txt"]);
    place.write("a.txt", "mine\n").sh("git commit -qam again");
    assert_eq!(lost(&place), [""; 0]);
}

#[test]
fn a_dropped_stash_is_noticed_though_its_file_has_new_edits() {
    let place = repo();
    let agent = Agent::start(&place, "worker");
    agent.edit("a.txt", "first try\n");
    agent.bash("git stash");
    agent.edit("a.txt", "second try\n");
    let said = place.sh(offered(&agent.bash("git stash drop")));
    assert_has(&said, "replaced other uncommitted changes in a.txt");
    assert_eq!(place.read("a.txt"), "first try\n");
}

#[test]
fn files_written_through_the_shell_are_work_too() {
    let place = repo();
    let agent = Agent::start(&place, "worker");
    agent.bash("mkdir lib && echo code > lib/new.py");
    assert_has(&agent.bash("rm -r lib"), "removed changes in 1 file");
}

#[test]
fn an_abort_loses_the_resolution_and_not_what_git_wrote() {
    let place = repo();
    place.sh(DIVERGE);
    place.write("mine.txt", "by hand\n");
    let agent = Agent::start(&place, "worker");
    agent.bash("git merge other");
    agent.edit("a.txt", "resolved\n");
    agent.bash("git merge --abort && git clean -f");
    assert_eq!(lost(&place), ["a.txt", "mine.txt"]);
}

#[test]
fn a_staged_version_is_kept_beside_the_working_one() {
    let place = repo();
    place.sh("echo staged > a.txt && git add a.txt && echo working > a.txt");
    let told = Agent::start(&place, "worker").bash("git reset --hard && git gc -q --prune=now");
    assert_has(&place.sh(offered(&told)), "--staged restores it): a.txt");
    assert_eq!(place.read("a.txt"), "working\n");
    place.sh(&format!("{} --staged", offered(&told)));
    assert_eq!(place.read("a.txt"), "staged\n");
}

#[test]
fn the_demo_shows_the_rescue() {
    let shown = Place::plain().ok("demo");
    assert_has(&shown, "`git reset --hard` removed changes in");
    assert_has(&shown, "To undo: leftoff snapshot restore");
    assert_lacks(&shown, "replaced other");
}

#[test]
fn a_worktree_that_git_has_moved_is_not_gone() {
    let place = repo();
    place.sh("git worktree add -q ../one -b side");
    place.at("../one").write("n.txt", "n").ok("snapshot save");
    place.sh("git worktree move ../one ../two");
    assert_lacks(&(place.ok("review") + &place.ok("review --all")), "is gone");
    place.sh("rm -r ../two");
    assert_eq!(lost(&place), ["n.txt"]);
}

#[test]
fn the_work_of_a_removed_worktree_is_offered_outside_the_checkout() {
    let place = repo();
    place.sh("git worktree add -q ../one -b side");
    place.at("../one").write("n.txt", "n").ok("snapshot save");
    place.sh("git worktree remove --force ../one");
    let below = place.at("src");
    below.sh(offered(&below.ok("resume")));
    assert_eq!(place.sh("git status --short; cat ../rescued-*/n.txt"), "n");
}

#[test]
fn a_rescue_leaves_alone_what_was_changed_on_purpose() {
    let place = repo();
    let agent = Agent::start(&place, "worker");
    agent.edit("a.txt", "wanted\n");
    agent.edit("scratch.txt", "debug\n");
    let told = agent.bash("git checkout a.txt");
    agent.edit("scratch.txt", "final\n");
    assert_lacks(&place.ok("resume"), "--merge");
    place.sh(offered(&told));
    assert_eq!((place.read("a.txt"), place.read("scratch.txt")), ("wanted\n".into(), "final\n".into()));
}

#[test]
fn a_rescue_brings_back_the_unpushed_commits_that_went_too_also_after_a_preview() {
    let place = repo();
    with_remote(&place);
    let agent = Agent::start(&place, "worker");
    agent.bash("echo committed > long.txt && git commit -qam Long && echo dirty > a.txt");
    let told = agent.bash("git reset --hard HEAD^");
    place.sh(&format!("{} --to ../preview", offered(&told)));
    place.sh(offered(&told));
    assert_eq!((place.read("long.txt"), place.read("a.txt")), ("committed\n".into(), "dirty\n".into()));
}

#[test]
fn staging_a_move_or_a_deletion_raises_no_alarm() {
    for change in ["mv new.txt moved.txt && echo more >> moved.txt", "rm new.txt"] {
        let place = repo();
        let agent = Agent::start(&place, "worker");
        agent.bash("echo new > new.txt && git add new.txt");
        assert_eq!(agent.bash(change) + &agent.bash("git add -A"), "");
    }
}

#[test]
fn unstaging_the_only_copy_is_a_loss() {
    for command in ["git reset", "git restore --staged a.txt"] {
        let place = repo();
        let agent = Agent::start(&place, "worker");
        agent.bash("cp a.txt ../old; echo staged > a.txt; git add a.txt; cp ../old a.txt");
        place.sh(offered(&agent.bash(command)));
        assert_eq!(place.read("a.txt"), "staged\n");
    }
}

#[test]
fn a_resolution_from_an_aborted_rebase_is_offered_beside_the_checkout() {
    let place = repo();
    place.sh("git branch side && echo main > a.txt && git commit -qam main");
    place.sh("git checkout -q side && echo side > a.txt && git commit -qam side");
    let agent = Agent::start(&place, "worker");
    agent.bash("git rebase main");
    agent.edit("long.txt", "meanwhile\n");
    assert_lacks(&agent.bash("git checkout long.txt"), "--to");
    agent.edit("a.txt", "resolved\n");
    place.sh(offered(&agent.bash("git rebase --abort")));
    assert_eq!(place.sh("cat ../rescued-*/a.txt"), "resolved\n");
}
