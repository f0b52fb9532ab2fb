//! What an answer offers next works when it is followed.

use std::collections::BTreeSet;

use crate::support::{Place, assert_has};

#[test]
fn a_hint_goes_to_the_project_that_the_command_was_for() {
    let place = Place::repo();
    let task = place.id("task add Ship");
    place.sh(&format!("leftoff task done {task} && git init -q ../other"));
    for scope in ["-p app", "-C ../app"] {
        let other = place.at("../other");
        let error = other.fails(4, &format!("{scope} task claim {task}"));
        other.sh(error["hint"].as_str().unwrap().split_once(": ").unwrap().1);
        place.ok(&format!("task done {task}"));
    }
}

#[test]
fn the_cursors_of_a_walk_give_each_node_once() {
    let place = Place::repo();
    let goal = place.id("add goal Ship");
    for number in 0..4 {
        let task = place.id(&format!("task add t{number} --parent {goal} --priority {}", 4 - number));
        place.ok(&format!("task add part{number} --parent {task}"));
        place.ok(&format!("task add loose{number} --priority {number}"));
    }
    for listing in [format!("trace {goal} --down"), "task tree".to_owned()] {
        let id = |item: &serde_json::Value| item["id"].to_string();
        let all: BTreeSet<String> = place.items(&format!("{listing} -n 0")).iter().map(id).collect();
        let (mut seen, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(flag) = cursor {
            let (line, before) = (format!("{listing} -n 3 {flag}"), seen.len());
            let page = place.json(&line);
            seen.extend(page["items"].as_array().unwrap().iter().map(id));
            assert_eq!(place.ok(&line).lines().count(), seen.len() - before, "{line}");
            cursor = page["next"].as_str().map(|next| format!("--cursor {next}"));
        }
        seen.sort();
        assert!(all.len() >= 9 && seen == Vec::from_iter(all), "{listing}: {seen:?}");
        assert_eq!(place.fails(2, &format!("{listing} --cursor x"))["code"], "bad_cursor");
    }
}

#[test]
fn a_watched_op_has_its_time_and_its_title() {
    let place = Place::repo();
    let task = place.id("task add 'Run the migration'");
    place.ok(&format!("task claim {task}"));
    let ops = place.items("log");
    let lines = place.ok(&format!("watch --cursor 0 -n {}", ops.len()));
    let (last, at) = (lines.lines().last().unwrap(), ops[0]["at"].as_str().unwrap());
    assert!(last.starts_with(&at[..19].replace('T', " ")) && last.ends_with("Run the migration"), "{lines}");
    assert_has(last, "task claim");
}

#[test]
fn a_login_with_no_token_is_bad_input() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let error = Place::repo().fails(2, &format!("remote login http://{}", listener.local_addr().unwrap()));
    assert_eq!(error["message"], "no token was given");
}

#[test]
fn unreadable_limits_stop_snapshots_but_no_closeout_or_packet() {
    let place = Place::repo();
    place.write("a.txt", "private\n").write(place.store().join("recording.json"), "{");
    assert_has(&place.run("closeout --outcome partial --summary Began --next Finish").stderr, "no snapshot");
    assert_has(&place.ok("resume"), "Finish");
    assert_has(place.fails(2, "snapshot save")["hint"].as_str().unwrap(), "delete it");
    assert!(place.items("snapshot list").is_empty());
    place.sh("rm $LEFTOFF_HOME/recording.json && leftoff snapshot save");
}
