use serde_json::json;

use super::{in_store, lived_in, row};
use crate::support::{Agent, Place, assert_has, assert_lacks};

#[test]
fn doctor_changes_nothing_and_gives_each_bad_row_a_fix() {
    let place = lived_in().with_env("LEFTOFF_TOKEN", "private-value");
    let state = || place.sh("cd \"$LEFTOFF_HOME\" && find . -type f ! -name '*-shm' -exec cksum {} + | sort");
    for (harm, code) in [("true", 0), ("echo garbage > current/ledger.db; : > current/ledger.db-wal", 5)] {
        in_store(&place).sh(harm);
        let before = state();
        let (actual, answer) = place.envelope("doctor --deep --disk");
        assert_eq!((actual, state()), (code, before), "{answer:#}");
        for row in answer["data"]["items"].as_array().unwrap() {
            assert_eq!(row["status"] == "ok", row["fix"].is_null(), "{row:#}");
        }
        let printed = place.run("doctor").stdout;
        assert_has(&printed, "LEFTOFF_TOKEN");
        assert_lacks(&printed, "private-value");
    }
    let fix = row(&place, "doctor", "store")["fix"].as_str().unwrap().to_owned();
    place.at(place.home()).sh(&fix);
    place.ok("doctor --deep");
}

#[test]
fn doctor_finds_dead_sessions_unknown_effects_and_a_large_store() {
    let place = Place::repo();
    place.ok("doctor");
    assert!(!place.store().exists());
    let mut agent = Agent::start(&place, "dead");
    agent.prompt("Work").edit("a.txt", "changed");
    agent.kill();
    place.run("effect run --key deploy -- sh -c 'kill -9 $PPID'");
    place.sh("git config leftoff.warnMegabytes 0");
    for (check, fix) in
        [("sessions", "recover"), ("effects", "effect settle deploy"), ("store", "store prune")]
    {
        assert_has(row(&place, "doctor", check)["fix"].as_str().unwrap(), fix);
    }
    let usage = &place.json("doctor --disk")["disk"]["projects"][0];
    assert_eq!(usage["by_worktree"][place.dir.to_str().unwrap()], 7);
    assert!(usage["by_kind"]["call"].as_u64().unwrap() > 0);
}

#[test]
fn doctor_finds_a_synced_home_and_a_second_binary() {
    let place = Place::repo();
    place.sh("mkdir ../Dropbox ../bin && echo '#!/bin/sh' > ../bin/leftoff && chmod +x ../bin/leftoff");
    let synced = place.with_env("LEFTOFF_HOME", place.home().join("Dropbox/leftoff").display());
    assert_has(row(&synced, "doctor", "disk")["text"].as_str().unwrap(), "cloud-synced");
    assert_has(&place.sh("PATH=$PATH:$HOME/bin leftoff doctor"), "also on PATH: ");
}

#[test]
fn doctor_follows_each_clients_hooks_from_absent_to_working() {
    let place = Place::repo();
    let hooks = |client: &str| {
        let rows = place.envelope("doctor").1["data"]["items"].as_array().unwrap().clone();
        let row = rows.into_iter().find(|row| row["subject"] == client).unwrap();
        format!("{} {}", row["status"].as_str().unwrap(), row["text"].as_str().unwrap())
    };
    place.sh("mkdir ../.claude");
    assert_has(&hooks("claude"), "warning not installed");
    place.ok("setup claude codex gemini pi");
    for client in ["claude", "codex", "gemini"] {
        assert_has(&hooks(client), "warning installed, but no trust is on record");
    }
    assert_has(&hooks("pi"), "ok installed");

    let dir = place.dir.to_str().unwrap();
    place.write(
        "../.claude.json",
        json!({ "projects": { dir: { "hasTrustDialogAccepted": true } } }).to_string(),
    );
    place.write("../.gemini/trustedFolders.json", json!({ dir: "TRUST_FOLDER" }).to_string());
    Agent::start(&place, "one").prompt("Hello");
    assert_has(&hooks("claude"), "ok installed; last event ");
    assert_has(&hooks("gemini"), "ok installed; no event");

    let moved = place.read("../.claude/settings.json").replace("/leftoff hook", "/gone/leftoff hook");
    place.write("../.claude/settings.json", moved);
    assert_has(&hooks("claude"), "gone/leftoff, which does not exist");
    assert_eq!(place.fails(5, "doctor")["hint"], "leftoff setup claude");
}

#[test]
fn a_lost_name_is_a_warning_whose_fix_works() {
    for then in ["list", "add goal Later"] {
        let place = Place::repo();
        place.ok("add goal First");
        super::in_store(&place).sh(": > project.json");
        place.ok(then);
        place.sh(row(&place, "doctor", "name")["fix"].as_str().unwrap());
        let project = place.items("project list").remove(0);
        assert_eq!((project["name"].as_str(), project["dir"].as_str()), (Some("app"), place.dir.to_str()));
        assert!(!place.run("doctor").stdout.contains("project.json"));
    }
}
