//! Claude Code's hook payloads.

use std::path::PathBuf;

use leftoff_ledger::Result;
use leftoff_work::session::{AgentSession, Client, PlanItem, PlanStatus};
use leftoff_work::shell::Impact;
use leftoff_work::text;
use leftoff_work::trace::{Action, CallKey, CallOutcome, Event, Happening, PlanChange, Report, StartSource};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Translated;
use super::payload::{Lossy, parse, part};
use crate::environment::variable;
use crate::process;

const SHELL_TOOLS: &[&str] = &["Bash", "PowerShell"];
const EDIT_TOOLS: &[&str] = &["Edit", "MultiEdit", "Write", "NotebookEdit"];
/// A subagent's own calls come through the hooks, so starting one changes nothing by itself.
const READ_TOOLS: &[&str] = &[
    "Agent",
    "AskUserQuestion",
    "BashOutput",
    "EnterPlanMode",
    "ExitPlanMode",
    "Glob",
    "Grep",
    "LS",
    "LSP",
    "ListMcpResourcesTool",
    "NotebookRead",
    "Read",
    "ReadMcpResourceTool",
    "Skill",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
    "WebFetch",
    "WebSearch",
];
/// How the client words a call that it did not run.
const REFUSALS: &[&str] = &[
    "<tool_use_error>",
    "requested permissions",
    "has been denied",
    "requires approval",
    "was blocked",
    "hook error",
    "tool use was rejected",
];

#[derive(Deserialize)]
struct Payload<'a> {
    session_id: String,
    hook_event_name: String,
    cwd: Option<PathBuf>,
    transcript_path: Option<String>,
    source: Option<StartSource>,
    reason: Option<Lossy>,
    prompt: Option<Lossy>,
    last_assistant_message: Option<Lossy>,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    #[serde(default)]
    is_interrupt: bool,
    #[serde(borrow, default)]
    tool_calls: Vec<BatchedCall<'a>>,
}

#[derive(Deserialize)]
struct BatchedCall<'a> {
    tool_use_id: String,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    command: Option<Lossy>,
    #[serde(alias = "notebook_path")]
    file_path: Option<Lossy>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ShellResponse {
    stdout: Lossy,
    stderr: Lossy,
    interrupted: bool,
    background_task_id: Option<String>,
    /// The command exited with a code that the client takes for harmless, and does not name.
    return_code_interpretation: Option<Lossy>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PlanInput {
    todos: Vec<Todo>,
    task_id: Option<String>,
    subject: Option<String>,
    status: Option<PlanStatus>,
}

#[derive(Deserialize)]
struct Todo {
    content: String,
    status: PlanStatus,
}

pub(super) fn translate(payload: &str) -> Result<Option<Translated>> {
    let payload: Payload<'_> = parse(payload)?;
    let message = payload.last_assistant_message.as_deref();
    let happening = match payload.hook_event_name.as_str() {
        "SessionStart" => Happening::Started(payload.source.unwrap_or(StartSource::Startup)),
        "UserPromptSubmit" => match payload.prompt.as_deref().unwrap_or_default() {
            notice if notice.trim_start().starts_with("<task-notification>") => {
                Happening::CallsReported(background_reports(notice))
            }
            prompt => Happening::prompted(prompt),
        },
        "PreToolUse" => Happening::CallBegan { key: payload.key(), action: payload.action() },
        "PermissionRequest" => Happening::PermissionAsked(payload.action()),
        "PostToolUse" => Happening::CallEnded {
            key: payload.key(),
            action: payload.action(),
            report: payload.success(),
            plan: payload.plan(),
        },
        "PostToolUseFailure" => Happening::CallEnded {
            key: payload.key(),
            action: payload.action(),
            report: payload.failure(),
            plan: None,
        },
        "PostToolBatch" => {
            Happening::CallsReported(payload.tool_calls.iter().map(BatchedCall::report).collect())
        }
        "Stop" => Happening::turn_ended(message, false),
        "StopFailure" => Happening::turn_ended(message, true),
        "SessionEnd" => Happening::Ended {
            reason: text::head(payload.reason.as_deref().unwrap_or("other"), text::NAME_BYTES_MAX),
        },
        _ => return Ok(None),
    };
    let process = match variable("CLAUDE_PID").and_then(|pid| pid.parse().ok()) {
        Some(pid) => process::identify(pid),
        None => process::launcher(),
    };
    let agent = AgentSession::new(Client::Claude, payload.session_id)?;
    let event = Event { agent, process, transcript: payload.transcript_path, happening };
    Ok(Some(Translated { event, dir: payload.cwd, event_name: payload.hook_event_name }))
}

impl Payload<'_> {
    fn tool(&self) -> &str {
        self.tool_name.as_deref().unwrap_or("an unnamed tool")
    }

    fn key(&self) -> CallKey {
        let by_input = || CallKey::input(self.tool(), self.tool_input.map_or("", RawValue::get));
        self.tool_use_id.as_deref().map_or_else(by_input, CallKey::id)
    }

    fn action(&self) -> Action {
        let (tool, input) = (self.tool(), part::<Input>(self.tool_input));
        let impact = match input.command {
            Some(command) if SHELL_TOOLS.contains(&tool) => return Action::shell(tool, &command),
            _ if EDIT_TOOLS.contains(&tool) => Impact::Edits,
            _ if READ_TOOLS.contains(&tool) || tool.starts_with("mcp__leftoff__") => Impact::ReadOnly,
            _ => Impact::Runs,
        };
        Action::tool(tool, impact, input.file_path.map(|path| path.0))
    }

    fn success(&self) -> Report {
        if !SHELL_TOOLS.contains(&self.tool()) {
            return Report::bare(CallOutcome::Finished);
        }
        let response: ShellResponse = part(self.tool_response);
        let output = [response.stdout.trim_end(), response.stderr.trim_end()].join("\n");
        match response {
            ShellResponse { background_task_id: Some(_), .. } => {
                Report::new(CallOutcome::Background, None, &output)
            }
            ShellResponse { interrupted: true, .. } => Report::new(CallOutcome::Unknown, None, &output),
            ShellResponse { return_code_interpretation: Some(_), .. } => {
                Report::new(CallOutcome::Finished, None, &output)
            }
            _ => Report::new(CallOutcome::Finished, Some(0), &output),
        }
    }

    fn failure(&self) -> Report {
        let error: Lossy = part(self.error);
        let (first_line, output) = error.split_once('\n').unwrap_or((&error, ""));
        match first_line.strip_prefix("Exit code ").and_then(|code| code.trim().parse().ok()) {
            // A command that was stopped may have done any part of its work.
            _ if self.is_interrupt || error.contains("Command timed out after") => {
                Report::new(CallOutcome::Unknown, None, &error)
            }
            Some(code) => Report::new(CallOutcome::Finished, Some(code), output),
            None if SHELL_TOOLS.contains(&self.tool()) => Report::new(CallOutcome::Failed, None, &error),
            None => Report::bare(CallOutcome::Failed),
        }
    }

    fn plan(&self) -> Option<PlanChange> {
        #[derive(Default, Deserialize)]
        struct Created {
            task: Option<Task>,
        }
        #[derive(Deserialize)]
        struct Task {
            id: String,
        }
        let input = || part::<PlanInput>(self.tool_input);
        match self.tool() {
            "TodoWrite" => Some(PlanChange::Replace(
                input().todos.iter().map(|todo| PlanItem::new(None, &todo.content, todo.status)).collect(),
            )),
            "TaskCreate" => {
                let id = part::<Created>(self.tool_response).task.map(|task| task.id);
                Some(PlanChange::Add(PlanItem::new(id, &input().subject?, PlanStatus::Pending)))
            }
            "TaskUpdate" => {
                let PlanInput { task_id, subject, status, .. } = input();
                Some(PlanChange::Update {
                    id: task_id?,
                    text: subject.as_deref().map(PlanItem::text),
                    status,
                })
            }
            _ => None,
        }
    }
}

impl BatchedCall<'_> {
    /// It counts only for a call that had no result of its own.
    fn report(&self) -> (CallKey, Report) {
        let response = self.tool_response.map_or("", RawValue::get);
        let start = &response[..response.floor_char_boundary(500)];
        let outcome = if REFUSALS.iter().any(|words| start.contains(words)) {
            CallOutcome::Denied
        } else {
            CallOutcome::Unknown
        };
        (CallKey::id(&self.tool_use_id), Report::bare(outcome))
    }
}

/// A background command's end arrives as a prompt, which is not the user's.
fn background_reports(notices: &str) -> Vec<(CallKey, Report)> {
    let report = |notice: &str| {
        let tag = |name: &str| {
            Some(notice.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0.trim())
        };
        let code = tag("summary").and_then(|summary| {
            summary.rsplit_once("exit code ")?.1.trim_end_matches([')', '.']).parse().ok()
        });
        let outcome = match tag("status")? {
            "completed" => CallOutcome::Finished,
            "failed" if code.is_some() => CallOutcome::Finished,
            _ => return None,
        };
        Some((CallKey::id(tag("tool-use-id")?), Report { outcome, exit_code: code, tail: None }))
    };
    notices.split("<task-notification>").filter_map(report).collect()
}
