//! Claude Code's hook payloads.

use leftoff_work::session::{PlanItem, PlanStatus};
use leftoff_work::trace::{Action, CallKey, CallOutcome, Happening, PlanChange, Report};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::payload::{Lossy, Payload, Tool, Vocabulary, part, tag};

pub(super) const EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "Stop",
    "StopFailure",
    "SessionEnd",
];
const TOOLS: Vocabulary = Vocabulary {
    shells: &["Bash", "PowerShell"],
    editors: &["Edit", "MultiEdit", "Write", "NotebookEdit"],
    // A subagent's own calls come through the hooks, so starting one changes nothing by itself.
    readers: &[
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
    ],
};
const NOTICE: &str = "<task-notification>";
/// How the client words a command that it stopped, which may have done any part of its work.
const STOPS: &[&str] = &[
    "Command timed out after",
    "This command was cut off",
    "[Request interrupted",
    "[Tool call interrupted",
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
struct BatchedCall<'a> {
    tool_use_id: String,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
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

pub(super) fn translate(payload: &Payload<'_>) -> Option<Happening> {
    let (tool, response) = (payload.tool(), payload.tool_response);
    let ended =
        |report, plan| Happening::CallEnded { key: payload.key(), action: action(tool), report, plan };
    Some(match payload.hook_event_name.as_str() {
        "SessionStart" => payload.started(),
        "UserPromptSubmit" => prompted(payload.prompt.as_deref().unwrap_or_default()),
        "PreToolUse" => Happening::CallBegan { key: payload.key(), action: action(tool) },
        "PermissionRequest" => Happening::PermissionAsked(action(tool)),
        "PostToolUse" => ended(success(tool.name, response), plan(tool, response)),
        "PostToolUseFailure" => {
            let error: Lossy = part(payload.error);
            ended(failure(tool.name, &error, payload.is_interrupt == Some(true)), None)
        }
        "PostToolBatch" => {
            let calls: Vec<BatchedCall<'_>> = part(payload.tool_calls);
            Happening::CallsReported(calls.iter().map(BatchedCall::report).collect())
        }
        "Stop" => payload.turn_ended(false),
        "StopFailure" => payload.turn_ended(true),
        "SessionEnd" => payload.ended(),
        _ => return None,
    })
}

pub(crate) fn action(tool: Tool<'_>) -> Action {
    TOOLS.action(tool)
}

/// A background command's end arrives as a prompt, which is not the user's.
pub(crate) fn prompted(prompt: &str) -> Happening {
    if !prompt.trim_start().starts_with(NOTICE) {
        return Happening::prompted(prompt);
    }
    let report = |notice: &str| {
        let code = tag(notice, "summary").and_then(|summary| {
            summary.rsplit_once("exit code ")?.1.trim_end_matches([')', '.']).parse().ok()
        });
        let outcome = match tag(notice, "status")? {
            "completed" => CallOutcome::Finished,
            "failed" if code.is_some() => CallOutcome::Finished,
            _ => return None,
        };
        Some((CallKey::id(tag(notice, "tool-use-id")?), Report { outcome, exit_code: code, tail: None }))
    };
    Happening::CallsReported(prompt.split(NOTICE).filter_map(report).collect())
}

pub(crate) fn success(tool: &str, response: Option<&RawValue>) -> Report {
    if !TOOLS.shells.contains(&tool) {
        return Report::bare(CallOutcome::Finished);
    }
    let Some(response) = part::<Option<ShellResponse>>(response) else {
        return Report::bare(CallOutcome::Finished);
    };
    let (outcome, exit_code) = match response {
        ShellResponse { background_task_id: Some(_), .. } => (CallOutcome::Background, None),
        ShellResponse { interrupted: true, .. } => (CallOutcome::Unknown, None),
        ShellResponse { return_code_interpretation: Some(_), .. } => (CallOutcome::Finished, None),
        _ => (CallOutcome::Finished, Some(0)),
    };
    Report::new(outcome, exit_code, &[response.stdout.trim_end(), response.stderr.trim_end()].join("\n"))
}

pub(crate) fn failure(tool: &str, error: &str, interrupted: bool) -> Report {
    // Another tool's error may quote a file.
    let shown = if TOOLS.shells.contains(&tool) { error } else { "" };
    let (first_line, output) = shown.split_once('\n').unwrap_or((shown, ""));
    match first_line.strip_prefix("Exit code ").and_then(|code| code.trim().parse().ok()) {
        _ if interrupted || STOPS.iter().any(|words| error.contains(words)) => {
            Report::new(CallOutcome::Unknown, None, shown)
        }
        Some(code) => Report::new(CallOutcome::Finished, Some(code), output),
        None => Report::new(CallOutcome::Failed, None, shown),
    }
}

pub(crate) fn is_refusal(response: &str) -> bool {
    let start = &response[..response.floor_char_boundary(500)];
    !start.trim_start_matches('"').starts_with("Exit code ")
        && REFUSALS.iter().any(|words| start.contains(words))
}

pub(crate) fn plan(tool: Tool<'_>, response: Option<&RawValue>) -> Option<PlanChange> {
    #[derive(Default, Deserialize)]
    struct Created {
        task: Option<Task>,
    }
    #[derive(Deserialize)]
    struct Task {
        id: String,
    }
    let input = || part::<PlanInput>(tool.input);
    match tool.name {
        "TodoWrite" => Some(PlanChange::Replace(
            input().todos.iter().map(|todo| PlanItem::new(None, &todo.content, todo.status)).collect(),
        )),
        "TaskCreate" => {
            let id = part::<Created>(response).task.map(|task| task.id);
            Some(PlanChange::Add(PlanItem::new(id, &input().subject?, PlanStatus::Pending)))
        }
        "TaskUpdate" => {
            let PlanInput { task_id, subject, status, .. } = input();
            Some(PlanChange::Update { id: task_id?, text: subject.as_deref().map(PlanItem::text), status })
        }
        _ => None,
    }
}

impl BatchedCall<'_> {
    /// It counts only for a call that had no result of its own.
    fn report(&self) -> (CallKey, Report) {
        let refused = is_refusal(self.tool_response.map_or("", RawValue::get));
        let outcome = if refused { CallOutcome::Denied } else { CallOutcome::Unknown };
        (CallKey::id(&self.tool_use_id), Report::bare(outcome))
    }
}
