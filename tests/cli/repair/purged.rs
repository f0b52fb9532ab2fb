//! What still works after a purge, and what must not.

use crate::support::{Agent, BLANKED, LEAK, Place, assert_has, assert_lacks};

fn with_flow(toml: &str) -> Place {
    let place = Place::repo();
    place.write("../flow.toml", format!("name = 'f'\n{toml}\n")).ok("flow start ../flow.toml");
    place.purge();
    place
}

#[test]
fn a_flow_runs_nothing_that_a_purge_has_changed() {
    let step = "[[step]]\nname = 'a'";
    for toml in [
        format!("{step}\nrun = 'echo {LEAK} > ../ran'"),
        format!("{step}\nrun = 'touch ../ran'\nprobe = 'echo {LEAK}'"),
        format!("{step}\nrun = 'touch ../ran'\ndir = '{LEAK}'"),
        format!("{step}\nrun = 'true'\nchecks = ['echo {LEAK} > ../ran']"),
        format!("[settings]\nword = '{LEAK}'\n{step}\nrun = 'echo $FLOW_WORD > ../ran'"),
    ] {
        let place = with_flow(&toml);
        let error = place.fails(7, "flow run --yes");
        assert_eq!(error["code"], "text_purged", "{toml}");
        assert!(!place.home().join("ran").exists(), "{toml}");
        assert_lacks(&place.ok("flow show"), "leftoff check");
        place.sh(error["hint"].as_str().unwrap().rsplit(": ").next().unwrap());
    }
}

#[test]
fn asterisks_that_no_purge_wrote_still_run() {
    let place =
        with_flow(&format!("[[step]]\nname = 'a'\nbody = '{LEAK}'\nrun = 'echo \"{BLANKED}\" > ../ran'"));
    assert_has(&place.run("flow run").stderr, "has had text purged");
    place.ok("flow run --yes");
    assert_eq!(place.read("../ran").trim(), BLANKED);
}

#[test]
fn a_session_is_not_reopened_under_a_purged_id() {
    let place = Place::repo();
    let mut agent = Agent::start(&place, LEAK);
    agent.prompt("Make refunds retry");
    agent.kill();
    place.purge();
    assert_eq!(place.fails(7, "continue --dry-run")["code"], "text_purged");
    place.ok("continue --dry-run --client codex");
}
