//! What is skipped is named, and does not crowd out the rest.

use super::{offered, repo, with_remote};
use crate::support::{Agent, assert_has};

#[test]
fn a_file_past_the_limit_is_named_and_never_overwritten() {
    let place = repo();
    let small = place.write("video", "small").id("snapshot save");
    std::fs::File::create(place.dir.join("video")).unwrap().set_len((32 << 20) + 1).unwrap();
    for command in ["snapshot save", "resume"] {
        assert_has(&place.ok(command), "video (too large)");
    }
    assert_eq!(place.fails(4, &format!("snapshot restore {small}"))["code"], "in_the_way");
}

#[test]
fn a_huge_build_folder_does_not_crowd_out_source_files() {
    let place = repo();
    let agent = Agent::start(&place, "worker");
    for folder in 0..50 {
        let first =
            place.write(format!("build/{folder}/0.o"), "object").dir.join(format!("build/{folder}/0.o"));
        (1..1000)
            .for_each(|file| std::fs::hard_link(&first, first.with_file_name(format!("{file}.o"))).unwrap());
    }
    agent.bash("echo edited > a.txt; echo new > src/new.txt");
    assert_has(&place.ok("resume"), "build/ (50000 files, too many untracked files)");
    place.sh(offered(&agent.bash("git checkout a.txt && git clean -fq src")));
    assert_eq!([place.read("a.txt"), place.read("src/new.txt")], ["edited\n", "new\n"]);
}

#[test]
fn too_much_in_unpushed_commits_is_named_once() {
    let place = repo();
    with_remote(&place);
    for name in ["one", "two", "three"] {
        std::fs::File::create(place.dir.join(name)).unwrap().set_len(22 << 20).unwrap();
    }
    place.sh("git -c core.compression=1 add . && git commit -qm large");
    let first = place.json("snapshot save");
    assert_eq!(first["checkout"]["skipped"][0]["reason"], "unpushed_too_large");
    let agent = Agent::start(&place, "worker");
    agent.bash("./missing");
    assert_eq!(place.items("snapshot list").len(), 1);
}

#[test]
fn slow_scans_are_kept_for_turns_edits_and_destructive_commands() {
    let place = repo();
    place.sh("git config leftoff.slowScanMs 0");
    let agent = Agent::start(&place, "worker");
    agent.prompt("go");
    assert_has(&place.ok("resume"), "Scans are slow here");
    let count = || place.items("snapshot list").len();
    agent.bash("echo one > a.txt");
    assert_eq!(count(), 1);
    assert_eq!(place.items("check list")[0]["freshness"], "unknown");
    agent.stop("done");
    agent.edit("new.txt", "new\n");
    assert_eq!(count(), 3);
    agent.bash("echo two > a.txt");
    place.sh(offered(&agent.bash("git reset --hard")));
    assert_eq!(place.read("a.txt"), "two\n");

    place.sh("git config leftoff.slowScanMs 60000");
    agent.stop("done");
    assert_eq!(place.json("resume")["checkout"]["slow"], false);
}

#[test]
fn a_read_only_command_takes_no_snapshot() {
    let place = repo();
    let agent = Agent::start(&place, "worker");
    place.write("a.txt", "edited");
    agent.bash("git status && cat a.txt | wc -l");
    assert_eq!(place.items("snapshot list").len(), 1);
}
