use super::Crew;
use crate::support::assert_has;
use crate::support::{BLANKED, LEAK};

#[test]
fn a_lost_worktree_is_rebuilt_under_a_new_fence() {
    let crew = Crew::new();
    let task = crew.id("task add Refunds");
    let old = crew.json(&format!("agent spawn one --task {task} --worktree --command cat"));
    crew.fails(4, "agent revive one");
    let there = crew.dir_of("one");
    there.sh("echo c > c.txt && git add . && git commit -qm c && echo new > new.txt && rm a.txt && leftoff snapshot save");
    assert_eq!(crew.agent("one")["dirty"], 2);
    crew.kill_server();
    crew.fails(6, &format!("task wait {task}"));
    assert_eq!(crew.items("task ready").len(), 1);
    std::fs::remove_dir_all(&there.dir).unwrap();

    let new = crew.items("agent revive --all").remove(0);
    assert_eq!(there.sh("git status --short --branch"), "## agent/one\n D a.txt\n?? new.txt\n");
    assert_eq!(there.read("c.txt") + &there.read("new.txt"), "c\nnew\n");
    crew.fails(4, &format!("task done {task} --fence {}", old["fence"]));
    crew.ok(&format!("task done {task} --fence {}", new["fence"]));
}

#[test]
fn a_revival_waits_for_the_old_commands() {
    let crew = Crew::new();
    crew.ok(
        "agent spawn one --command 'trap \"\" HUP; [ -e pid ] || { sleep 200 & echo $! > pid; }; exit 1'",
    );
    crew.until_state("one", "dead");
    let pid = crew.read("pid");
    let refusal = crew.fails(4, "agent revive one");
    crew.sh(&format!("kill {pid}"));
    assert_has(refusal["hint"].as_str().unwrap(), &format!("kill {}", pid.trim()));
    crew.ok("agent revive one");
}

#[test]
fn flags_stay_with_their_client() {
    let crew = Crew::new();
    crew.with_program("codex", "shift; echo \"codex got [$*]\"; exit 1");
    let place = crew.with_program("claude", "shift; echo \"claude got [$*]\"; exit 1");
    place.ok("agent spawn one --client claude -- --model opus");
    for (revive, shown) in [("", "claude got [--model opus]"), ("--client codex", "codex got []")] {
        crew.until_state("one", "dead");
        place.ok(&format!("agent revive one {revive}"));
        crew.until_shown("one", shown);
    }
}

#[test]
fn a_command_that_a_purge_has_changed_is_not_run_again() {
    let crew = Crew::new();
    crew.ok(&format!("agent spawn leaky --command 'echo {LEAK} >> ../leaky'"));
    crew.ok(&format!("agent spawn starry --command 'echo \"{BLANKED}\" >> ../starry' --prompt {LEAK}"));
    crew.until_state("leaky", "dead");
    crew.until_state("starry", "dead");
    crew.purge();
    assert_eq!(crew.fails(7, "agent revive leaky")["code"], "text_purged");
    crew.ok("agent revive starry");
    crew.until("it has run twice", || crew.written("../starry").lines().count() == 2);
    assert_eq!(crew.read("../leaky").trim(), LEAK);
}
