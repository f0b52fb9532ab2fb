//! Gemini CLI.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::MADE_UP_KEY;
use crate::api::Reply;
use crate::{Agent, Home, Step};

const SETTINGS_FILE: &str = ".gemini/settings.json";

pub fn configure(command: &mut Command, agent: &Agent, model_url: &str) {
    complete_settings(agent.home);
    command.envs([
        ("GOOGLE_GEMINI_BASE_URL", model_url),
        ("GEMINI_API_KEY", MADE_UP_KEY),
        ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
        // Otherwise the agent is a second process, which outlives a kill of the first.
        ("GEMINI_CLI_NO_RELAUNCH", "true"),
    ]);
    // Naming a model spares the request that would choose one.
    command.args(["--model", "gemini-2.5-pro"]);
    if agent.approves {
        command.args(["--approval-mode", "yolo"]);
    }
    command.args(&agent.arguments).arg("-p");
}

/// These have no flag or variable, so they join whatever the test has put in the user's settings.
fn complete_settings(home: &Home) {
    let before = fs::read(home.path().join(SETTINGS_FILE)).map_or_else(
        |_| json!({}),
        |bytes| serde_json::from_slice::<Value>(&bytes).expect("Gemini's settings are not plain JSON"),
    );
    let mut settings = before.clone();
    settings["general"]["enableAutoUpdate"] = false.into();
    settings["privacy"]["usageStatisticsEnabled"] = false.into();
    settings["security"]["auth"]["selectedType"] = "gemini-api-key".into();
    settings["telemetry"]["enabled"] = false.into();
    // Another run may be reading the file.
    if settings != before {
        home.write(SETTINGS_FILE, &settings.to_string());
    }
}

pub fn reply(step: Step, repository: &Path) -> Reply {
    match step {
        Step::Write { path, content } => {
            Reply::call("write_file", json!({"file_path": repository.join(path), "content": content}))
        }
        Step::Edit { path, old, new } => Reply::call(
            "replace",
            json!({
                "file_path": repository.join(path), "instruction": "Replace the text",
                "old_string": old, "new_string": new,
            }),
        ),
        Step::Shell(command) => Reply::call("run_shell_command", json!({"command": command})),
        Step::Mcp { server, tool, arguments } => Reply::call(format!("mcp_{server}_{tool}"), arguments),
        Step::Refuse => unreachable!("the server answers it"),
        Step::Say(text) => Reply::Text(text),
    }
}
