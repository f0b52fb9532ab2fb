//! Patches read like git's, and git applies them.

use super::{files, lines, repo};
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_patch_is_the_one_that_git_writes() {
    let place = repo();
    place
        .write("gone", "gone\n")
        .write("same", "only moved\n")
        .write("edited", lines(&[]).replace("line", "row"));
    place.sh("git add . && git commit -qm more");
    let clean = place.id("snapshot save");
    place.write("edited", lines(&[(2, "two"), (20, "twenty")]).replace("line", "row"));
    place
        .write("a b", "no newline")
        .write("empty", "")
        .write("binary", "\0")
        .write("src/b.txt", "one\rtwo\n");
    place.sh("rm gone a.txt && ln -s long.txt a.txt && mv same src/same && chmod +x long.txt && git add -A");
    // Git also guesses the function that each hunk is in.
    let gits = place.sh("git diff --cached | sed 's/^\\(@@ .* @@\\).*/\\1/'");
    assert_eq!(place.ok(&format!("snapshot diff {clean}")), gits);
}

#[test]
fn git_applies_a_patch_with_every_kind_of_change() {
    let place = repo();
    let clean = place.id("snapshot save");
    place.write("moved é.txt", lines(&[(1, "first"), (15, "a\rb"), (30, "crlf\r")]));
    place.write("odd \"\n", "x").write("latin", b"caf\xe9\n").write(".env", "A=1\n");
    place.write("large.bin", (0..70_000).map(|at: u32| (at % 251) as u8).collect::<Vec<u8>>());
    place.sh("rm long.txt a.txt && ln -s nowhere a.txt && chmod +x src/b.txt");
    let (wanted, id) = (files(&place.dir), place.id("snapshot save"));
    assert_has(&place.ok(&format!("snapshot show {id}")), "R  long.txt -> moved é.txt");
    place.sh(&format!("git reset -q --hard && git clean -fdq && leftoff snapshot diff {clean} {id} --binary --reveal | git apply"));
    assert_eq!(files(&place.dir), wanted);
}

#[test]
fn a_patch_that_leaves_something_out_says_so_and_makes_no_empty_file() {
    let place = repo();
    let clean = place.id("snapshot save");
    let id =
        place.write(".env", "A=1\n").write("a.txt", "edited\n").write("z.pem", "key").id("snapshot save");
    let ran = place.try_sh(&format!(
        "git reset -q --hard && git clean -fq && leftoff snapshot diff {clean} {id} | git apply"
    ));
    assert_has(&ran.stderr, "leaves out or redacts parts of .env, z.pem");
    assert_eq!(place.sh("git status --short"), " M a.txt\n");
}

#[test]
fn a_diff_spans_commits_and_narrows_to_paths() {
    let place = repo();
    let id = place.write("a.txt", "saved\n").id("snapshot save");
    place.write("src/b.txt", "committed\n").sh("git commit -qam both && git mv long.txt short.txt");
    let patch = place.ok(&format!("snapshot diff {id}"));
    assert_has(&patch, "-b\n+committed\n");
    assert_lacks(&patch, "a.txt");
    assert_lacks(&place.ok(&format!("snapshot diff {id} --path src")), "long.txt");
    assert_has(
        &place.ok(&format!("snapshot show {} --stat", place.id("snapshot save"))),
        "R  long.txt -> short.txt",
    );
}
