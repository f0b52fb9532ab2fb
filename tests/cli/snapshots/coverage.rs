//! Every kind of file, in every kind of repository.

use super::{DIVERGE, files, repo, with_remote};
use crate::support::{Agent, Place, assert_has, assert_lacks};

/// Saves, destroys, restores and compares.
#[track_caller]
fn survives(place: &Place, destroy: &str) {
    let (wanted, id) = (files(&place.dir), place.id("snapshot save"));
    place.sh(destroy);
    assert_ne!(files(&place.dir), wanted);
    place.ok(&format!("snapshot restore {id} --delete"));
    assert_eq!(files(&place.dir), wanted);
}

fn saved_paths(place: &Place) -> Vec<String> {
    let shown = place.json(&format!("snapshot show {} --stat", place.id("snapshot save")));
    shown["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap().to_owned()).collect()
}

const WIPE: &str = "git reset -q --hard && git clean -fdq";

#[test]
fn every_kind_of_file() {
    let place = repo();
    for name in ["a b", "-dash", "line\nbreak", "quote\"back\\slash", "*", ":(glob)x", "日本語/é", "empty"]
    {
        place.write(name, if name == "empty" { "" } else { name });
    }
    #[cfg(target_os = "linux")]
    place.write(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"latin\xe9"), "bytes");
    place.write("large.bin", (0..3_000_000).map(|at: u32| (at % 251) as u8).collect::<Vec<u8>>());
    place.write("../outside/private", "not ours");
    place.sh("git mv long.txt moved.txt && chmod +x a.txt && rm src/b.txt && ln -s ../outside folder && ln -s nowhere broken \
              && echo intent > intent && git add -N intent && chmod 600 intent");
    assert!(!saved_paths(&place).iter().any(|path| path.contains("private")));
    survives(&place, WIPE);
}

#[test]
fn with_no_commits_yet() {
    let place = Place::plain();
    place.write("staged", "1").sh("git init -q && git add . && echo 2 > untracked");
    survives(&place, "git rm -qf staged && rm untracked");
}

#[test]
fn in_a_plain_directory() {
    let place = Place::plain();
    place.write("notes/one.md", "1").ok("init");
    survives(&place, "rm -r notes");
    assert_has(&Agent::start(&place, "worker").bash("rm -r notes"), "removed changes in 1 file");
    assert_eq!(place.sh("ls -A"), "");
}

#[test]
fn on_a_detached_head_in_a_linked_worktree_and_in_a_sparse_checkout() {
    for (setup, dir) in [
        ("git checkout -q --detach", "."),
        ("git worktree add -q ../linked", "../linked"),
        ("git sparse-checkout set --sparse-index docs", "."),
    ] {
        let place = repo();
        place.sh(setup);
        let place = place.at(dir);
        place.write("a.txt", "edited").write("docs/new", "new");
        assert_eq!(saved_paths(&place), ["a.txt", "docs/new"], "{setup}");
        survives(&place, WIPE);
    }
}

#[test]
fn in_the_middle_of_a_merge_or_a_rebase() {
    for operation in ["merge", "rebase"] {
        let place = repo();
        place.sh(&format!("{DIVERGE} && ! git {operation} other && echo half resolved >> a.txt"));
        assert_eq!(place.json("snapshot save")["checkout"]["operation"], operation);
        survives(&place, "git checkout -q --ours a.txt");
    }
}

#[test]
fn through_filters_and_line_ending_conversion() {
    for setup in [
        "git config core.autocrlf true",
        "git config filter.code.clean 'tr a-y b-z' && git config filter.code.smudge 'tr b-z a-y' && echo '*.dat filter=code' > .gitattributes",
    ] {
        let place = repo();
        place.write("model.dat", "one\r\n").sh(&format!("{setup} && git add . && git commit -qm data"));
        place.write("model.dat", "one\r\ntwo\r\n");
        assert_has(&place.ok(&format!("snapshot show {}", place.id("snapshot save"))), "\n one\n+two\n");
        survives(&place, WIPE);
        place.ok("check -- true");
        place.sh("git commit -qam more");
        assert_eq!(place.items("check list")[0]["freshness"], "fresh", "{setup}");
    }
}

#[test]
fn a_filter_is_honoured_wherever_git_finds_it() {
    for setup in [
        "git config extensions.worktreeConfig true && git config --worktree core.attributesFile ~/attributes",
        "git config -f ~/included core.attributesFile ~/attributes && git config includeIf.onbranch:main.path ~/included",
    ] {
        let place = repo();
        place.write("../attributes", "*.dat filter=upper\n").write("model.dat", "one\n");
        place.sh(&format!("git config filter.upper.clean 'tr a-z A-Z' && {setup}"));
        place.sh("leftoff check -- true && git add . && git commit -qm data");
        assert_eq!(place.items("check list")[0]["freshness"], "fresh", "{setup}");
    }
}

#[test]
fn an_attributes_file_that_is_a_link_is_not_followed() {
    let place = repo();
    place.write("a.txt", "changed").sh("mkfifo ../endless && ln -s ../endless .gitattributes");
    assert!(saved_paths(&place).contains(&"a.txt".to_owned()));
}

#[test]
fn a_dirty_submodule_is_named_and_the_rest_is_saved() {
    let place = repo();
    place.sh("git clone -q . ../library && git -c protocol.file.allow=always submodule add -q ../library sub && git commit -qm sub");
    assert_eq!(saved_paths(&place), [""; 0]);
    place.write("sub/a.txt", "inside").write("a.txt", "outside");
    for command in ["snapshot save", "resume"] {
        assert_has(&place.ok(command), "sub (a changed submodule)");
    }
    survives(&place, "git checkout -q a.txt");
}

#[test]
fn ignored_files_are_left_out_unless_edited_or_named() {
    let place = repo();
    place.write(".git/info/exclude", "*.local\ncache/\n");
    place.write("cache/blob", "1").write("cache/kept.json", "2").write("other.local", "3");
    place.sh("git config leftoff.include 'cache/*.json'");
    let agent = Agent::start(&place, "worker");
    agent.edit("mine.local", "4");
    agent.edit("cache/large", &"5".repeat(1_100_000));
    assert_eq!(saved_paths(&place), ["cache/kept.json", "cache/large", "mine.local"]);
    assert_has(&place.ok("snapshot save"), "cache/large (too large)");
    place.sh("git add -f mine.local && git commit -qm tracked && rm cache/large");
    assert_eq!(saved_paths(&place), ["cache/kept.json"]);
}

#[test]
fn a_folder_that_became_a_symlink_is_not_followed() {
    let place = repo();
    with_remote(&place);
    place.write(".git/info/exclude", "cache\n").write("../outside/mine", "not ours");
    Agent::start(&place, "worker").edit("cache/mine", "ours");
    place.sh("rm -r cache && ln -s ../outside cache");
    assert_lacks(&place.ok(&format!("snapshot show {}", place.id("snapshot save"))), "not ours");
}

#[test]
fn secrets_are_saved_and_flagged_but_printed_only_when_asked() {
    let place = repo();
    let clean = place.id("snapshot save");
    let id = place.write(".env", "COLOUR=ultramarine\n").id("snapshot save");
    assert_has(&place.ok(&format!("snapshot show {id} --stat")), "looks secret");
    for command in
        [format!("snapshot show {id}"), format!("snapshot diff {clean}"), "resume".into(), "handoff".into()]
    {
        assert_lacks(&(place.ok(&command) + &place.ok(&format!("--json {command}"))), "ultramarine");
    }
    assert_has(&place.ok(&format!("snapshot show {id} --reveal")), "+COLOUR=ultramarine");
    survives(&place, WIPE);
}

#[test]
fn an_unchanged_tree_stores_nothing_but_keeps_its_message() {
    let place = repo();
    let id = place.write("a.txt", "edited").id("snapshot save -m first");
    Agent::start(&place, "worker").bash("touch a.txt");
    assert_has(&place.ok("snapshot save -m second"), "Nothing changed since snapshot");
    let items = place.items("snapshot list");
    assert_eq!((items.len(), &items[0]["id"], &items[0]["label"]), (1, &id.into(), &"first; second".into()));
}

#[test]
fn an_edit_of_the_same_size_and_time_is_seen() {
    let place = repo();
    let mut seen = std::collections::HashSet::new();
    for digit in 0..4 {
        place.sh(&format!("echo {digit} > new && touch -t 202001010000 new"));
        assert!(seen.insert(place.id("snapshot save")));
    }
}

#[test]
fn a_store_inside_the_checkout_is_never_saved() {
    let place = Place::repo();
    place.write("record/tokens/hub", "a token").write("record.txt", "work").sh("ln -s app/record ../link");
    for home in [place.dir.join("record"), place.home().join("link")] {
        assert_eq!(saved_paths(&place.with_env("LEFTOFF_HOME", home.display())), ["record.txt"]);
    }
}

#[test]
fn a_file_has_gits_id_wherever_its_attributes_are_set() {
    for setup in [
        "true",
        "echo '*.dat filter=code' > src/.gitattributes",
        "echo '*.dat ident' > .git/info/attributes",
        "mkdir -p ../.config/git && echo '*.dat filter=code' > ../.config/git/attributes",
        "echo '*.dat filter=code' > ../own && git config core.attributesFile ~/own",
    ] {
        let place = repo();
        place.sh(&format!("git config filter.code.clean 'tr a-y b-z' && mkdir -p .git/info && {setup}"));
        place.write("src/deep/model.dat", "one $Id: old $\n").ok("check -- true");
        place.sh("git add . && git commit -qm data");
        assert_eq!(place.items("check list")[0]["freshness"], "fresh", "{setup}");
    }
}
