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
        place.sh(error["hint"].as_str().unwrap().split('`').nth(1).unwrap());
    }
}

#[test]
fn purged_text_opens_no_gate() {
    for gate in [format!("artifacts = ['{LEAK}.md']"), format!("checks = ['true {LEAK}']")] {
        let place = with_flow(&format!("[[step]]\nname = 'a'\n{gate}"));
        place.write("other.md", "Other").ok(&format!("check -- true '{BLANKED}'"));
        let error = place.fails(7, &format!("task done {}", place.json("flow show")["steps"][0]["id"]));
        assert_has(error["message"].as_str().unwrap(), "a purge has changed");
    }
}

#[test]
fn hints_tell_apart_effects_whose_keys_were_purged_alike() {
    let (place, other) = (Place::repo(), "z".repeat(LEAK.len()));
    for word in [LEAK, &other] {
        place.fails(8, &format!("effect run --key u-{word} -- sh -c 'exit 124'"));
    }
    place.purge();
    place.write("../other", other).ok("store purge --from ../other --yes");
    let commands = Vec::from_iter(place.items("review").into_iter().map(|item| item["command"].clone()));
    assert!(commands.len() == 2 && commands[0] != commands[1]);
    commands.iter().for_each(|command| assert_has(&place.sh(command.as_str().unwrap()), "unknown"));
}

#[test]
fn a_flow_goes_on_once_its_purged_step_is_done_by_hand() {
    let place =
        with_flow(&format!("[[step]]\nname = 'a'\nrun = 'echo {LEAK}'\n[[step]]\nname = 'b'\nrun = 'true'"));
    place.ok(&format!("task done {} --note typed", place.json("flow show")["steps"][0]["id"]));
    assert_eq!(place.json("flow run --yes")["status"], "done");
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

#[test]
fn an_effect_outlives_a_purge_of_its_key_and_command() {
    let place = Place::repo();
    let run = |word: &str| {
        format!("effect run --key 'u-{word}' --retry -- sh -c 'echo {word} >> ../ran; exit 124'")
    };
    place.fails(8, &run(LEAK));
    place.purge();
    let item = place.items("review").remove(0);
    assert_eq!(place.items("effect list")[0]["id"], item["id"]);
    assert_has(&place.sh(item["command"].as_str().unwrap()), "unknown");
    place.fails(8, &run(LEAK));
    place.ok(&format!("effect settle {} --as failed --evidence seen", item["id"]));
    place.ok(&format!("effect settle 'u-{BLANKED}' --as failed --evidence seen"));
    assert!(place.items("review").is_empty());
    assert_eq!(place.fails(7, &run(BLANKED))["code"], "text_purged");
    assert_eq!(place.read("../ran").trim(), LEAK);
    place.ok("doctor --deep");
}

#[test]
fn keys_that_purges_make_equal_stay_two_effects() {
    let (place, other) = (Place::repo(), LEAK.to_lowercase());
    for key in [LEAK, &other] {
        place.fails(8, &format!("effect run --key {key} -- sh -c 'exit 124'"));
        place.sh(&format!("echo {key} | leftoff store purge --yes"));
    }
    let id = place.items("effect list")[0]["id"].as_str().unwrap()[..8].to_owned();
    assert_has(&place.run(&format!("effect show '{BLANKED}'")).stderr, &id);
    place.ok(&format!("effect settle {id} --as failed --evidence seen"));
    assert_eq!(place.items("review").len(), 1);
}

#[test]
fn lanes_labels_and_steps_outlive_a_purge_of_their_names() {
    let place = Place::repo();
    place.sh(&format!("git checkout -qb fix-{LEAK}"));
    let task = place.id(&format!("task add Retry --label l-{LEAK}"));
    place.write("../flow.toml", format!("name = 'f-{LEAK}'\n[[step]]\nname = 's-{LEAK}'\n"));
    let step = place.json("flow start ../flow.toml")["steps"][0]["id"].take();
    place.purge();

    assert!(place.json(&format!("edit {task} --unlabel 'l-{BLANKED}'"))["labels"].is_null());
    place.ok(&format!("task done {step}"));
    assert_eq!(place.json(&format!("flow show 'f-{BLANKED}'"))["status"], "done");
    place.ok("add goal Later");
    assert_eq!(place.items("lane list").len(), 1);
}

#[test]
fn purged_content_raises_no_alarm() {
    // The loss is seen by a reader only, or is on record before the purge, or after it.
    for (before, after) in
        [("true", "true"), ("leftoff snapshot save", "true"), ("true", "leftoff snapshot save")]
    {
        let place = Place::repo();
        place.write("leaky.txt", LEAK).write("clean.txt", "clean").ok("snapshot save");
        place.sh(&format!("rm leaky.txt clean.txt && {before}"));
        place.purge();
        place.sh(after);
        let item = place.items("review").remove(0);
        assert_has(item["text"].as_str().unwrap(), "in 1 file");
        place.sh(item["command"].as_str().unwrap());
        assert!(place.items("review").is_empty());
    }
}
