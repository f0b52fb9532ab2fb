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

#[test]
fn a_server_that_refuses_the_steps_still_takes_each_chunk_once() {
    let Pair { laptop, address, .. } = &Pair::new(Medium::Git, "");
    laptop.write("../code.git/hooks/update", "#!/bin/sh\n[ $1 = refs/leftoff/sync ]\n");
    laptop.sh("chmod +x ../code.git/hooks/update");
    add_large_ops(laptop, 1);
    assert_eq!(moved(laptop, "sync"), (1, 0));
    assert_eq!(laptop.sh(&format!("git -C {address} rev-list --count refs/leftoff/sync")), "1\n");
}

#[test]
fn a_purge_reaches_the_file_that_a_killed_clone_left() {
    let Pair { laptop, server, address } = &Pair::new(Medium::Folder, "");
    let mut content = vec![0; 2 << 20];
    fastrand::fill(&mut content);
    content.extend(b"the-secret-canary");
    laptop.write("../large", content).write("../secret", "the-secret-canary");
    laptop.sh(&format!("leftoff attach {} ../large && leftoff sync", laptop.id("add goal Goal")));
    let doomed = server.with_env("LEFTOFF_CRASH_AT", "blob-written");
    assert_eq!(doomed.try_sh(&format!("ulimit -c 0; exec leftoff clone {address}")).code, -1);
    let files = || server.sh("find ../store/projects -path '*/blobs/*' | wc -l").trim().to_owned();
    assert_eq!(files(), "1");
    laptop.sh("leftoff store purge --from ../secret --yes && leftoff sync");
    server.ok("sync");
    assert_eq!(files(), "0");
    assert_eq!(server.sh("ls -A ../store | grep -c '^.tmp' || true"), "0\n");
}
