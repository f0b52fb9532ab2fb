use super::Crew;
use crate::support::assert_has;

#[test]
fn a_command_gets_its_brief_and_finishes_its_task() {
    let crew = Crew::new();
    let task = crew.id("task add 'Retry refunds'");
    let command = "cat $LEFTOFF_BRIEF; echo key=$OWN; read go; leftoff task done $LEFTOFF_TASK";
    crew.tmux("new-session -d cat");
    crew.with_env("OWN", "mine")
        .ok(&format!("agent spawn one --task {task} --worktree --command '{command}'"));
    crew.until_shown("one", "key=mine");
    let screen = crew.ok("agent read one -n 0");
    assert_has(&screen, "<leftoff-packet>");
    assert_has(&screen, "Retry refunds");
    assert_eq!(crew.agent("one")["branch"], "agent/one");
    crew.fails(4, &format!("task claim {task}"));
    crew.fails(4, &format!("agent spawn two --task {task} --command cat"));
    crew.fails(8, "agent send one go");
    crew.ok(&format!("task wait {task}"));
    crew.until_state("one", "dead");
    assert!(crew.items("agent revive --all").is_empty());
    assert_eq!(crew.items("agent list").len(), 1);
    assert!(crew.items("review").is_empty());
}

#[test]
fn a_spawn_killed_at_any_stage_heals() {
    let crew = Crew::new();
    let stages = ["worktree", "worktree-made", "pane", "pane-open", "launch", "launched"];
    for stage in stages {
        let task = crew.id(&format!("task add {stage}"));
        let spawn = format!(
            "agent spawn {stage} --task {task} --worktree --attempt {stage} --command 'echo ran >> runs; echo up; cat'"
        );
        assert_ne!(crew.with_env("LEFTOFF_CRASH_AT", format!("spawn-{stage}")).run(&spawn).code, 0);
        if stage == "launch" {
            crew.until_state(stage, "dead");
            assert_has(crew.fails(8, &spawn)["hint"].as_str().unwrap(), "leftoff agent revive launch");
            crew.ok("agent revive launch");
        }
        crew.ok(&spawn);
        assert_eq!(crew.envelope(&spawn).1["outcome"], "already_applied");
        crew.until_shown(stage, "up");
        assert_eq!(crew.dir_of(stage).read("runs"), "ran\n", "{stage}");
        assert!(crew.agent(stage)["fence"].is_string(), "{stage}");
    }
    crew.until("no pane is left over", || crew.tmux("list-panes -a").lines().count() == stages.len());
    assert_eq!(crew.fails(4, "agent spawn other --attempt pane --command cat")["code"], "request_reused");
    assert_eq!(crew.fails(4, "agent spawn PANE --command cat")["code"], "name_taken");
}

#[test]
fn bad_requests_make_nothing() {
    let crew = Crew::new();
    for name in ["../up", "a.b", "a:b", "'a b'", "''", "_a", &"a".repeat(41)] {
        crew.fails(2, &format!("agent spawn {name} --worktree --command cat"));
    }
    crew.fails(2, "agent spawn a --command 'run --password hunter2hunter2'");
    let without = crew.with_env("PATH", crew.home().display());
    assert_has(without.fails(1, "agent spawn a --command cat")["hint"].as_str().unwrap(), "Install tmux");
    assert!(!crew.store().exists() && !crew.home().join("tmux").exists());
}

#[test]
fn a_list_makes_one_call_and_leaves_orphans_alone() {
    let crew = Crew::new();
    (0..3).for_each(|number| drop(crew.ok(&format!("agent spawn a{number} --command cat"))));
    crew.sh("ln -s \"$(command -v cat)\" ../codex");
    crew.tmux("new-session -d -s theirs \"$HOME/codex\" -");
    crew.until("the orphan is listed", || crew.json("agent list")["orphans"][0]["client"] == "codex");
    let real = crew.sh("command -v tmux");
    let counted =
        crew.with_program("tmux", &format!("echo call >> \"$HOME/calls\"; exec {} \"$@\"", real.trim()));
    assert_has(&counted.ok("agent list"), "orphan");
    assert_eq!(crew.read("../calls"), "call\n");
    assert_has(&crew.sh("leftoff agent list --watch | head -n 1"), "a0");
    crew.ok("lane close --yes");
    assert_eq!(crew.tmux("list-sessions -F '#S'"), "theirs\n");
}
