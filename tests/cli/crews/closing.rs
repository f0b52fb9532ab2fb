use super::Crew;
use crate::support::{BLANKED, LEAK, assert_has};

#[test]
fn closing_loses_nothing() {
    let crew = Crew::new();
    crew.ok("agent spawn one --worktree --command cat");
    let there = crew.dir_of("one");
    there.sh("echo c > c.txt && git add . && git commit -qm c && echo draft > draft.txt");
    assert_has(crew.fails(4, "agent close one")["message"].as_str().unwrap(), "draft.txt");
    assert_eq!(crew.agent("one")["state"], "working");

    let closed = crew.json("agent close one --discard");
    assert_eq!(closed["kept_branch"], "agent/one");
    assert!(!there.dir.exists() && crew.items("agent list").is_empty());
    assert_eq!(crew.sh("git show agent/one:c.txt"), "c\n");
    crew.at("src").sh(closed["command"].as_str().unwrap());
    assert_eq!(crew.sh("cat ../rescued-*/draft.txt"), "draft\n");
}

#[test]
fn the_dead_are_closed_and_a_detached_commit_is_kept() {
    let crew = Crew::new();
    crew.ok("agent spawn one --worktree --command cat");
    crew.dir_of("one").sh("git checkout -q --detach && git commit -q --allow-empty -m loose");
    crew.kill_server();
    let kept = crew.json("agent close one")["kept_branch"].take();
    assert_eq!(crew.sh(&format!("git log -1 --format=%s {kept}")), "loose\n");
    assert_eq!(crew.sh("git branch --list agent/one"), "");
}

#[test]
fn closing_a_lane_shows_its_agents_first() {
    let crew = Crew::new();
    crew.ok("agent spawn one --worktree --command cat");
    assert_has(crew.fails(7, "lane close agent/one")["message"].as_str().unwrap(), "1 agent: one");
    assert_eq!(crew.agent("one")["state"], "working");
    crew.ok("lane close agent/one --yes");
    assert!(crew.items("agent list").is_empty());
}

#[test]
fn doctor_reports_and_removes_nothing() {
    let crew = Crew::new();
    crew.ok("agent spawn lost --worktree --command cat");
    let lost = crew.dir_of("lost").dir;
    let stray = lost.with_file_name("stray");
    std::fs::rename(&lost, &stray).unwrap();
    crew.with_env("LEFTOFF_CRASH_AT", "spawn-pane").run("agent spawn half --command cat");
    let report = crew.run("doctor").stdout;
    for row in ["tmux", "folder of agent lost", "belongs to no agent", "agent half stopped at the pane stage"]
    {
        assert_has(&report, row);
    }
    assert!(stray.exists());
}

#[test]
fn an_agent_whose_name_was_purged_can_be_closed() {
    let crew = Crew::new();
    crew.ok(&format!("agent spawn {LEAK} --command true"));
    crew.until_state(LEAK, "dead");
    crew.purge();
    let refusal = crew.try_sh(crew.agent(BLANKED)["hint"].as_str().unwrap()).stderr;
    crew.sh(refusal.split('`').nth(1).unwrap());
    assert!(crew.items("agent list").is_empty());
}

#[test]
fn every_list_says_that_a_closed_agent_is_gone() {
    let crew = Crew::new();
    let task = crew.id("task add Retry");
    crew.ok(&format!("agent spawn one --task {task} --command cat"));
    assert_has(&crew.ok("task list"), "(claimed by agent one)");
    crew.ok("agent close one");
    for list in ["task list", "task tree", "task ready", &format!("trace {task}")] {
        assert_has(&crew.ok(list), "(claimed by agent one, who is gone)");
    }
}
