//! A large transfer that is cut short goes on from where it was.

use leftoff_host::sync::Medium;

use super::healing::add_large_ops;
use super::{Pair, moved};
use crate::support::assert_lacks;

/// Runs git's other end here, as a plain ssh server does, and drops the line once it has sent 12 MB.
/// It reaches no network.
const FLAKY_SSH: &str = r#"#!/bin/sh
sh -c "$2" | perl -e '$| = 1; print while sysread(STDIN, $_, 65536) and ($sent += length) < 12e6'
"#;

#[test]
fn a_killed_clone_keeps_its_whole_chunks_and_does_not_read_them_again() {
    let pair @ Pair { laptop, server, address } = &Pair::new(Medium::Folder, "");
    add_large_ops(laptop, 2);
    laptop.ok("sync");
    let doomed = server.with_env("LEFTOFF_CRASH_AT", "sync-place-kept");
    assert_eq!(doomed.try_sh(&format!("ulimit -c 0; exec leftoff clone {address}")).code, -1);
    let kept = server.items("list goal");
    assert_eq!(kept.len(), 1);

    // The chunk that was taken would now fail its digest.
    let holds_it = |file: &&std::path::PathBuf| {
        let content = zstd::decode_all(std::fs::File::open(file).unwrap()).unwrap_or_default();
        let id: leftoff_ledger::Id = kept[0]["id"].as_str().unwrap().parse().unwrap();
        content[..content.len().min(4096)].windows(10).any(|bytes| bytes == id.as_bytes())
    };
    let taken = pair.files().iter().find(holds_it).unwrap().clone();
    std::fs::write(&taken, vec![0; taken.metadata().unwrap().len() as usize]).unwrap();
    let again = server.run(&format!("clone {address}"));
    assert_eq!((again.code, server.items("list goal").len()), (0, 2), "{again:?}");
    assert_lacks(&again.stderr, "does not match");
}

#[test]
fn a_git_remote_is_fetched_in_steps_that_a_short_lived_connection_can_carry() {
    let Pair { laptop, server, address } = &Pair::new(Medium::Git, "");
    add_large_ops(laptop, 2);
    laptop.ok("sync");
    server.write("../script", FLAKY_SSH).sh("cp ../script ../ssh && chmod +x ../ssh");
    let server =
        server.with_env("GIT_SSH", server.home().join("ssh").display()).with_env("GIT_SSH_VARIANT", "simple");
    assert_eq!(server.json(&format!("clone me@host.invalid:{address}"))["received"], 2);

    let refs = || laptop.sh(&format!("git ls-remote {address} 'refs/leftoff/*' | cut -f1"));
    let old = refs();
    assert_eq!(old.lines().count(), 3);
    laptop.sh(&format!(
        "git push -q {address} :refs/leftoff/sync && git -C {address} update-ref refs/leftoff/steps/9 {}",
        old.lines().next().unwrap()
    ));
    assert_eq!(moved(laptop, "sync"), (2, 0));
    assert_lacks(&laptop.sh(&format!("git ls-remote {address}")), "steps/9");
}
