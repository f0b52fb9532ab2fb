//! Codex CLI, with its default model, which calls every tool from JavaScript.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::MADE_UP_KEY;
use crate::api::Reply;
use crate::{Agent, Step};

/// The longest that Codex waits for a command before it returns to the model.
const COMMAND_WAIT_MS: u32 = 30_000;

pub fn configure(command: &mut Command, agent: &Agent, model_url: &str) {
    command.env("SCRIPTED_API_KEY", MADE_UP_KEY).arg("exec");
    for setting in [
        "model_provider=scripted",
        "model_providers.scripted.name=scripted",
        &format!("model_providers.scripted.base_url={model_url}/v1"),
        "model_providers.scripted.env_key=SCRIPTED_API_KEY",
        "model_providers.scripted.wire_api=responses",
        "analytics.enabled=false",
        "check_for_update_on_startup=false",
        // Otherwise it fetches a catalogue of plugins at each start.
        "features.plugins=false",
        // A login shell would replace the test's PATH.
        "allow_login_shell=false",
        // The scratch home is under /tmp, and must be as closed to commands as a real one.
        "sandbox_workspace_write.exclude_slash_tmp=true",
    ] {
        command.args(["--config", setting]);
    }
    if agent.approves {
        command.args(super::CODEX_TRUST);
        for server in agent.mcp_servers() {
            command.arg("--config").arg(format!("mcp_servers.{server}.default_tools_approval_mode=approve"));
        }
    }
    command.args(&agent.arguments);
}

pub fn reply(step: Step, repository: &Path) -> Reply {
    match step {
        Step::Write { path, content } => apply_patch(&format!("Add File: {path}\n{}", marked('+', &content))),
        Step::Edit { path, old, new } => {
            // A patch matches whole lines, and `old` may be part of one.
            let before = fs::read_to_string(repository.join(&path))
                .unwrap_or_else(|error| panic!("the script edits {path}: {error}"));
            let after = before.replacen(&old, &new, 1);
            apply_patch(&format!("Update File: {path}\n@@\n{}{}", marked('-', &before), marked('+', &after)))
        }
        Step::Shell(command) => {
            exec("exec_command", json!({"cmd": command, "yield_time_ms": COMMAND_WAIT_MS}))
        }
        Step::Mcp { server, tool, arguments } => exec(&format!("mcp__{server}__{tool}"), arguments),
        Step::Refuse => unreachable!("the server answers it"),
        Step::Say(text) => Reply::Text(text),
    }
}

fn marked(mark: char, text: &str) -> String {
    text.lines().map(|line| format!("{mark}{line}\n")).collect()
}

fn apply_patch(change: &str) -> Reply {
    exec("apply_patch", format!("*** Begin Patch\n*** {change}*** End Patch\n").into())
}

fn exec(tool: &str, input: Value) -> Reply {
    // The JavaScript has a wait of its own, which must outlast the command's.
    let options = json!({"yield_time_ms": 2 * COMMAND_WAIT_MS});
    Reply::call("exec", format!("// @exec: {options}\ntext(await tools.{tool}({input}));").into())
}
