//! Syncs that hooks run, over ssh. A script stands in for the ssh command, and reaches no network.

use leftoff_host::sync::Medium;
use serde_json::json;

use super::Pair;
use crate::support::{Agent, Place, assert_has};

/// It notes how it could ask for a passphrase. Then it hangs if `~/hang` exists, or else runs git's other end here.
const SSH: &str = r#"#!/bin/sh
own_group=$(kill -0 -$PPID 2> /dev/null && echo yes || echo no)
echo "detached=$own_group ssh=$SSH_ASKPASS_REQUIRE terminal=$GIT_TERMINAL_PROMPT askpass=$GIT_ASKPASS" >> ~/asked
if [ -e ~/hang ]; then trap '' TERM; sleep 600 & echo $$ $! >> ~/hung; wait; fi
exec sh -c "$2"
"#;

fn with_ssh(place: &Place) -> Place {
    place.write("../script", SSH).sh("cp ../script ../ssh && chmod +x ../ssh");
    place
        .with_env("GIT_SSH", place.home().join("ssh").display())
        .with_env("GIT_SSH_VARIANT", "simple")
        .with_env("GIT_ASKPASS", "ask-me")
        .with_env("SSH_ASKPASS_REQUIRE", "force")
}

fn over_ssh() -> Pair {
    let Pair { laptop, server, address } = Pair::new(Medium::Git, "");
    let (laptop, server, address) =
        (with_ssh(&laptop), with_ssh(&server), format!("me@host.invalid:{address}"));
    laptop.ok("remote remove origin");
    laptop.ok(&format!("remote add origin {address} --personal"));
    Pair { laptop, server, address }
}

#[test]
fn ssh_may_ask_a_person_who_syncs_and_never_a_hook() {
    let Pair { laptop, server, address } = over_ssh();
    let agent = Agent::start(&laptop, "first");
    agent.prompt("Make refunds retry").edit("a.txt", "retries\n");
    agent.stop("Done.");
    drop(agent);
    let asked = |place: &Place| place.sh("sort -u ../asked");
    assert_eq!(asked(&laptop), "detached=yes ssh=never terminal=0 askpass=\n");
    server.ok(&format!("clone {address} --personal"));
    assert_eq!(asked(&server), "detached=no ssh=force terminal= askpass=ask-me\n");
    assert_has(&server.ok("resume"), "Make refunds retry");
}

#[test]
fn a_remote_that_hangs_is_reported_and_no_process_outlives_the_hook() {
    let Pair { laptop, .. } = over_ssh();
    laptop.ok("add goal Unsent");
    laptop.write("../hang", "").write("../hung", "");
    let tries = || {
        let hung = laptop.read("../hung");
        for pid in hung.split_whitespace() {
            assert!(leftoff_host::process::identify(pid.parse().unwrap()).is_none(), "{pid} still runs");
        }
        hung.lines().count()
    };
    let agent = Agent::start(&laptop, "first");
    assert_has(&agent.told, "did not answer in time");
    let at_start = tries();
    agent.prompt("Go on").edit("a.txt", "one\n");
    assert_eq!(tries() - at_start, 1, "after a failure, the calls that follow do not wait again");

    let stop = json!({ "hook_event_name": "Stop", "session_id": "first", "cwd": laptop.dir }).to_string();
    let said = crate::support::Ran::of(agent.place.leftoff("hook claude"), Some(stop.as_bytes())).stdout;
    ["did not answer in time", "leftoff sync origin"].iter().for_each(|wanted| assert_has(&said, wanted));
    assert_eq!(tries() - at_start, 2);

    laptop.sh("rm ../hang");
    laptop.ok("sync");
    assert_has(&laptop.ok("resume"), "nothing is waiting to be sent");
}
