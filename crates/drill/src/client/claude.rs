//! Claude Code.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::MADE_UP_KEY;
use crate::api::Reply;
use crate::{Agent, Step};

pub fn configure(command: &mut Command, agent: &Agent, model_url: &str) {
    command.envs([
        ("ANTHROPIC_BASE_URL", model_url),
        ("ANTHROPIC_API_KEY", MADE_UP_KEY),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("DISABLE_AUTOUPDATER", "1"),
        ("DISABLE_TELEMETRY", "1"),
    ]);
    if agent.approves {
        command.args(["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]);
        command.args(agent.mcp_servers().map(|server| format!("mcp__{server}")));
    }
    command.args(&agent.arguments).arg("-p");
}

pub fn replies(step: Step, repository: &Path) -> Vec<Reply> {
    match step {
        Step::Write { path, content } => {
            let file = repository.join(path);
            after_reading(&file, Reply::call("Write", json!({"file_path": file, "content": content})))
        }
        Step::Edit { path, old, new } => {
            let file = repository.join(path);
            let input = json!({"file_path": file, "old_string": old, "new_string": new});
            after_reading(&file, Reply::call("Edit", input))
        }
        Step::Shell(command) => vec![Reply::call("Bash", json!({"command": command}))],
        Step::Mcp { server, tool, arguments } => {
            vec![Reply::call(format!("mcp__{server}__{tool}"), arguments)]
        }
        Step::Refuse => unreachable!("the server answers it"),
        Step::Say(text) => vec![Reply::Text(text)],
    }
}

/// Claude Code refuses to change a file that the model has not read.
fn after_reading(file: &Path, change: Reply) -> Vec<Reply> {
    if file.exists() { vec![Reply::call("Read", json!({"file_path": file})), change] } else { vec![change] }
}
