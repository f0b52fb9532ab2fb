//! pi.

use std::process::Command;

use serde_json::json;

use super::MADE_UP_KEY;
use crate::api::Reply;
use crate::{Agent, Step};

pub fn configure(command: &mut Command, agent: &Agent, model_url: &str) {
    // Runs that share a home must not share a provider, so each has its own in an extension.
    let provider = json!({
        "baseUrl": model_url, "api": "anthropic-messages", "apiKey": MADE_UP_KEY,
        "models": [{
            "id": "scripted", "name": "scripted", "reasoning": false, "input": ["text"],
            "contextWindow": 200_000, "maxTokens": 8_000,
            "cost": {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0},
        }],
    });
    let extension = format!("export default (pi) => pi.registerProvider('scripted', {provider});");
    command.arg("--extension").arg(agent.write_own_file("provider.js", &extension));
    command.envs([("PI_OFFLINE", "1"), ("PI_TELEMETRY", "0")]);
    command.args(["--provider", "scripted", "--model", "scripted"]);
    if agent.approves {
        command.arg("--approve");
    }
    command.args(&agent.arguments).arg("-p");
}

pub fn reply(step: Step) -> Reply {
    match step {
        Step::Write { path, content } => Reply::call("write", json!({"path": path, "content": content})),
        Step::Edit { path, old, new } => {
            Reply::call("edit", json!({"path": path, "edits": [{"oldText": old, "newText": new}]}))
        }
        Step::Shell(command) => Reply::call("bash", json!({"command": command})),
        Step::Mcp { server, tool, arguments } => Reply::call(format!("mcp__{server}__{tool}"), arguments),
        Step::Refuse => unreachable!("the server answers it"),
        Step::Say(text) => Reply::Text(text),
    }
}
