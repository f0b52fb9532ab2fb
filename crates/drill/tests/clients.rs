//! The drill does what it promises with each real client.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use leftoff_drill::{Client, Home, Run, Step};
use serde_json::json;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

macro_rules! for_each_client {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            use super::*;
            #[test] fn claude() { $scenario(Client::Claude) }
            #[test] fn codex() { $scenario(Client::Codex) }
            #[test] fn gemini() { $scenario(Client::Gemini) }
            #[test] fn pi() { $scenario(Client::Pi) }
        }
    )*};
}

for_each_client!(follows_a_script, dies_during_a_command, uses_registered_hooks_and_servers);

fn follows_a_script(client: Client) {
    let mut home = Home::new();
    let greet = home.write("tools/greet", "#!/bin/sh\necho \"hello $VISITOR\"; exit 3\n");
    fs::set_permissions(&greet, fs::Permissions::from_mode(0o755)).unwrap();
    home.prepend_path(greet.parent().unwrap()).set_env("VISITOR", "stranger");
    let repository = repository(&home);
    fs::write(repository.join("refund.py"), "import time\nRETRIES = 1\n").unwrap();

    let mut run = home
        .agent(client, &repository)
        .script([
            Step::write("docs/notes.md", "Retry \"once\".\n"),
            Step::edit("docs/notes.md", "once", "three times"),
            Step::edit("refund.py", "= 1", "= 3"),
            Step::shell("greet"),
            Step::say("Refunds retry now."),
        ])
        .start("Make refunds retry");
    run.finish();

    let read = |path| fs::read_to_string(repository.join(path)).unwrap();
    assert_eq!(read("docs/notes.md"), "Retry \"three times\".\n");
    assert_eq!(read("refund.py"), "import time\nRETRIES = 3\n");
    assert!(run.requests()[0].text().contains("Make refunds retry"));
    assert_model_was_told(&run, "hello stranger");
    assert!(run.output().contains("Refunds retry now."), "{}", run.output());
}

fn dies_during_a_command(client: Client) {
    let home = Home::new();
    let repository = repository(&home);
    let mut run = home
        .agent(client, &repository)
        .script([Step::shell("echo $$ > pid; touch began; sleep 600"), Step::write("late", "\n")])
        .start("Run the migration");
    run.wait_for_file("began");
    let mut started = run.living_pids();
    assert!(started.contains(&run.pid()) && started.len() > 1, "{started:?}");

    assert_eq!(run.kill().signal(), Some(9));
    // Codex's sandbox takes the command down with the agent.
    if client != Client::Codex {
        let shell = fs::read_to_string(repository.join("pid")).unwrap().trim().parse().unwrap();
        assert!(run.living_pids().contains(&shell), "the command did not survive");
    }
    assert_eq!(run.requests().len(), 1);

    drop(run);
    started.retain(|&pid| is_running(pid));
    assert_eq!(started, [0; 0], "these outlived the run");
    assert!(!repository.join("late").exists());
}

fn uses_registered_hooks_and_servers(client: Client) {
    let home = Home::new();
    register_hook_and_server(&home, client, "Injected at the start");
    let mut run = home
        .agent(client, &repository(&home))
        .script([Step::mcp("demo", "shout", json!({"text": "limit raised"}))])
        .start("Take a note");
    run.finish();

    assert!(run.requests()[0].text().contains("Injected at the start"), "{}", run.output());
    assert_model_was_told(&run, "LIMIT RAISED");
}

#[test]
fn an_orphan_ends_with_its_own_run_only() {
    let home = Home::new();
    let repository = repository(&home);
    let leave_orphan = || {
        let detach = Step::shell("(nohup sleep 600 > /dev/null 2>&1 & echo $! > pid)");
        let mut run = home.agent(Client::Claude, &repository).script([detach]).start("Start a server");
        run.finish();
        (run, fs::read_to_string(repository.join("pid")).unwrap().trim().parse().unwrap())
    };
    let (first, first_orphan) = leave_orphan();
    let (_second, second_orphan) = leave_orphan();
    assert!(is_running(first_orphan));

    drop(first);
    assert!(!is_running(first_orphan));
    assert!(is_running(second_orphan));
}

#[test]
fn without_approvals_a_write_is_denied() {
    let home = Home::new();
    let repository = repository(&home);
    let agent = home.agent(Client::Claude, &repository).without_approvals();
    let mut run = agent.script([Step::write("notes.md", "\n")]).start("Take a note");
    run.finish();

    assert_model_was_told(&run, "requested permissions to write");
    assert!(!repository.join("notes.md").exists());
}

#[test]
fn the_codex_sandbox_keeps_commands_out_of_the_home() {
    let home = Home::new();
    let repository = repository(&home);
    let touch_both = Step::shell("touch inside ~/outside");
    home.agent(Client::Codex, &repository).script([touch_both]).start("Make two files").finish();

    assert!(repository.join("inside").exists());
    assert!(!home.path().join("outside").exists());
}

fn repository(home: &Home) -> PathBuf {
    assert!(home.command("git").args(["init", "--quiet", "project"]).status().unwrap().success());
    home.path().join("project")
}

fn register_hook_and_server(home: &Home, client: Client, injection: &str) {
    let output =
        json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": injection}});
    let hooks =
        json!({"SessionStart": [{"hooks": [{"type": "command", "command": format!("echo '{output}'")}]}]});
    let arguments = json!([home.write("server.mjs", include_str!("fixtures/shout-server.mjs"))]);
    let mut servers = json!({"demo": {"command": "node", "args": arguments}});
    match client {
        Client::Claude => {
            home.write(".claude/settings.json", &json!({"hooks": hooks}).to_string());
            home.write(".claude.json", &json!({"mcpServers": servers}).to_string());
        }
        Client::Codex => {
            home.write(".codex/hooks.json", &json!({"hooks": hooks}).to_string());
            home.write(
                ".codex/config.toml",
                &format!("[mcp_servers.demo]\ncommand = 'node'\nargs = {arguments}"),
            );
        }
        Client::Gemini => {
            home.write(".gemini/settings.json", &json!({"hooks": hooks, "mcpServers": servers}).to_string());
        }
        Client::Pi => {
            let result = json!({"message": {"customType": "demo", "content": injection, "display": false}});
            let extension = format!("export default (pi) => pi.on('before_agent_start', () => ({result}));");
            home.write(".pi/agent/extensions/demo.ts", &extension);
            servers["demo"]["exposure"] = "direct".into();
            home.write(".pi/agent/mcp.json", &json!({"mcpServers": servers}).to_string());
        }
    }
}

#[track_caller]
fn assert_model_was_told(run: &Run, expected: &str) {
    let text = run.requests().last().expect("the model was never asked").text();
    assert!(text.contains(expected), "{expected:?} is not in the last request:\n{text}\n{}", run.output());
}

fn is_running(pid: u32) -> bool {
    let (pid, mut system) = (Pid::from_u32(pid), System::new().unwrap());
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, ProcessRefreshKind::nothing());
    system.process(pid).is_some_and(|process| process.status() != ProcessStatus::Zombie)
}
