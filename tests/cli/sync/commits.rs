//! Unpushed commits, which `sync --with-work` sends beside the files.

use leftoff_host::sync::Medium;

use super::Pair;
use crate::support::{Place, assert_has, assert_lacks};

const LOG: &str = "git log --format='%H %s'";

fn commit(place: &Place, script: &str) {
    place.sh(&format!(
        "{script} && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm step"
    ));
}

/// Sends the work, and returns the command that the server's packet gives for it.
fn hand_over(Pair { laptop, server, .. }: &Pair) -> String {
    let sent = laptop.ok("sync origin --with-work");
    let refs = server.sh("git for-each-ref");
    server.ok("sync");
    let packet = server.ok("resume");
    assert_eq!(server.sh("git for-each-ref"), refs);
    let command = packet.split('`').find(|code| code.starts_with("leftoff snapshot restore")).expect(&packet);
    assert_has(&sent, command);
    command.trim_start_matches("leftoff ").to_owned()
}

#[test]
fn one_command_brings_back_the_commits_and_the_dirty_files() {
    let pair @ Pair { laptop, server, .. } = &Pair::joined(Medium::Git);
    commit(laptop, "echo one > new.txt");
    commit(laptop, "echo two > new.txt");
    laptop.write("a.txt", "dirty\n");
    let command = hand_over(pair);
    for _ in 0..2 {
        assert_has(&server.ok(&command), "Branch main has its 2 commits");
        assert_eq!(server.sh(LOG), laptop.sh(LOG));
        assert_eq!(server.sh("git status --porcelain"), " M a.txt\n");
    }
    assert_lacks(&server.ok("resume"), "snapshot restore");
}

#[test]
fn commits_that_are_no_fast_forward_get_a_branch_of_their_own() {
    let pair @ Pair { laptop, server, .. } = &Pair::joined(Medium::Folder);
    commit(laptop, "echo one > new.txt");
    commit(server, "echo other > other.txt");
    let own = server.sh(LOG);
    assert_has(&server.ok(&hand_over(pair)), "cannot be fast-forwarded");
    assert_eq!(server.sh(LOG), own);
    assert_eq!(server.sh(&format!("{LOG} --branches='leftoff/*'")), laptop.sh(LOG));
}

#[test]
fn a_secret_anywhere_in_the_commits_keeps_them_here() {
    let pair @ Pair { laptop, server, .. } = &Pair::joined(Medium::Folder);
    let token = format!("ghp_{}", "a1B2".repeat(9));
    commit(laptop, &format!("echo A=1 | tee .env > .copy && echo {token} > 'de ploy.sh'"));
    commit(laptop, "rm .env 'de ploy.sh'");
    let command = hand_over(pair);
    assert_lacks(&pair.content(), "git bundle");
    server.fails(3, &format!("{command} --commits"));
    server.ok(&command);
    assert_eq!(server.read(".copy"), "A=1\n");
    assert_lacks(&server.ok("resume"), "snapshot restore");

    assert_has(&laptop.ok("sync --with-work --dry-run"), "excluded: .env, de ploy.sh");
    let allowed = "sync --with-work --dry-run --allow .env --allow 'de ploy.sh'";
    assert_has(&laptop.ok(allowed), "1 file and 2 commits");
    laptop.sh(&format!("git commit -q --allow-empty -m 'Use {token}'"));
    assert_has(&laptop.ok(allowed), "the message of");
    commit(laptop, "head -c 68000000 /dev/zero > large");
    assert_has(&laptop.ok(allowed), "over the limit of 64 MiB");
}

#[test]
fn a_dry_run_stores_nothing_and_lists_what_a_real_one_sends() {
    let Pair { laptop, .. } = Pair::new(Medium::Folder, "");
    commit(&laptop, "echo one > new.txt");
    laptop.write("large.txt", "0123456789\n".repeat(200_000));
    laptop
        .write("staged.sh", format!("ghp_{}\n", "a1B2".repeat(9)))
        .sh("git add staged.sh; echo > staged.sh");
    let stored =
        || laptop.sh("cd \"$LEFTOFF_HOME\"; cat projects/*/current/mirror | cksum; find . -path '*/blobs/*'");
    let before = stored();
    let mut planned = laptop.items("sync --with-work --dry-run").remove(0)["work"].take();
    assert_eq!((stored(), laptop.items("snapshot list").len()), (before, 0));
    let sent = &laptop.items("sync --with-work")[0]["work"];
    planned["snapshot"] = sent["snapshot"].clone();
    assert_eq!((&planned, &sent["withheld"][0], &sent["commits"]), (sent, &"staged.sh".into(), &1.into()));
}
