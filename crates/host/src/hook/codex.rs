//! Codex's hook payloads. They never say how a command ended, so that comes from its transcript.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use bstr::ByteSlice;
use leftoff_work::session::{Client, PlanItem, PlanStatus};
use leftoff_work::shell::Impact;
use leftoff_work::trace::{Action, CallKey, CallOutcome, Happening, PlanChange, Report};
use serde::Deserialize;

use super::Whereabouts;
use super::payload::{Lossy, Payload, Tool, Vocabulary, part};
use crate::transcript;

pub(super) const EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostModelRequest",
    "Stop",
    "Interrupt",
    "SessionEnd",
];
const TOOLS: Vocabulary = Vocabulary {
    shells: &["Bash", "exec_command", "shell_command"],
    editors: &[],
    readers: &[
        "close_agent",
        "list_mcp_resource_templates",
        "list_mcp_resources",
        "read_mcp_resource",
        "request_user_input",
        "spawn_agent",
        "tool_search",
        "update_plan",
        "view_image",
        "wait",
        "wait_agent",
        "web_search",
    ],
};
const PATCH_HEADS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
/// A command's row is usually the transcript's last. It holds the output, of up to a megabyte or so.
const NEAR_BYTES: u64 = 16 * 1024;
const FAR_BYTES: u64 = 4 * 1024 * 1024;

/// How a transcript tells the end of a command or a patch.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Ending {
    pub id: String,
    status: String,
    exit_code: Option<i32>,
}

pub(super) fn translate(payload: &Payload<'_>, place: &mut Whereabouts) -> Vec<Happening> {
    let tool = payload.tool();
    let transcript = Path::new(payload.transcript_path.as_deref().unwrap_or_default());
    let in_subagent =
        payload.agent_id.is_some() || payload.thread_id.as_ref().is_some_and(|id| *id != payload.session_id);
    let happening = match payload.hook_event_name.as_str() {
        "PreToolUse" => Happening::CallBegan { key: payload.key(), action: action(tool) },
        "PermissionRequest" => Happening::PermissionAsked(action(tool)),
        "PostToolUse" => {
            let action = action(tool);
            let report = report(payload, &action, transcript);
            Happening::CallEnded { key: payload.key(), action, report, plan: plan(tool) }
        }
        _ if in_subagent => return Vec::new(),
        "SessionStart" => payload.started(),
        "UserPromptSubmit" => payload.prompted(),
        // An API error gives no Stop. If a retry gets through, the next call or Stop says so.
        "PostModelRequest" if payload.status.as_deref() == Some("failed") => {
            Happening::turn_ended(None, true)
        }
        "Stop" => payload.turn_ended(false),
        "Interrupt" => payload.turn_ended(true),
        "SessionEnd" => payload.ended(),
        _ => return Vec::new(),
    };
    if happening.action().is_some() {
        // A tool event's folder is the command's own.
        place.started_in = transcript::started_in(Client::Codex, transcript);
    }
    if payload.hook_event_name != "Stop" {
        return vec![happening];
    }
    // A command that outlives its wait and is never polled gets a row, and no hook.
    let late = endings(transcript, FAR_BYTES).into_iter().map(|it| (CallKey::id(&it.id), it.report("")));
    vec![Happening::CallsReported(late.collect()), happening]
}

pub(crate) fn action(tool: Tool<'_>) -> Action {
    #[derive(Default, Deserialize)]
    struct Patch {
        command: Lossy,
    }
    match tool.name {
        "apply_patch" => patch_action(&part::<Patch>(tool.input).command),
        _ => TOOLS.action(tool),
    }
}

pub(crate) fn patch_action(patch: &str) -> Action {
    let path =
        |line: &str| Some(PATCH_HEADS.iter().find_map(|head| line.strip_prefix(head))?.trim().to_owned());
    Action::tool("apply_patch", Impact::Edits, patch.lines().filter_map(path))
}

pub(crate) fn plan(tool: Tool<'_>) -> Option<PlanChange> {
    #[derive(Deserialize)]
    struct Input {
        plan: Vec<Step>,
    }
    #[derive(Deserialize)]
    struct Step {
        step: String,
        status: PlanStatus,
    }
    let Input { plan } = part::<Option<Input>>(tool.input.filter(|_| tool.name == "update_plan"))?;
    Some(PlanChange::Replace(plan.iter().map(|item| PlanItem::new(None, &item.step, item.status)).collect()))
}

fn report(payload: &Payload<'_>, action: &Action, transcript: &Path) -> Report {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Response {
        is_error: bool,
    }
    if action.command.is_none() {
        let failed = part::<Response>(payload.tool_response).is_error;
        return Report::bare(if failed { CallOutcome::Failed } else { CallOutcome::Finished });
    }
    let output: Lossy = part(payload.tool_response);
    let find = |bytes| endings(transcript, bytes).into_iter().find(|it| Some(&*it.id) == payload.call_id());
    match find(NEAR_BYTES).or_else(|| find(FAR_BYTES)) {
        Some(ending) => ending.report(&output),
        None => Report::new(CallOutcome::Finished, None, &output),
    }
}

/// The commands that ended within the transcript's last `bytes`.
fn endings(transcript: &Path, bytes: u64) -> Vec<Ending> {
    #[derive(Deserialize)]
    struct Row {
        payload: Completed,
    }
    #[derive(Deserialize)]
    struct Completed {
        item: Ending,
    }
    let mut tail = Vec::new();
    let read = |mut file: File| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
        file.take(bytes).read_to_end(&mut tail)
    };
    if !transcript.is_file() || File::open(transcript).and_then(read).is_err() {
        return Vec::new();
    }
    let rows = tail.lines().filter(|line| line.contains_str("\"CommandExecution\""));
    let endings = rows.filter_map(|line| Some(serde_json::from_slice::<Row>(line).ok()?.payload.item));
    endings.filter(|ending| ending.status != "in_progress").collect()
}

impl Ending {
    pub fn report(&self, output: &str) -> Report {
        match (self.status.as_str(), self.exit_code) {
            ("declined", _) => Report::bare(CallOutcome::Denied),
            // Codex's own mark for a command that it killed.
            (_, Some(..0)) => Report::new(CallOutcome::Unknown, None, output),
            (_, Some(code)) => Report::new(CallOutcome::Finished, Some(code), output),
            ("completed", None) => Report::new(CallOutcome::Finished, None, output),
            ("failed", None) => Report::new(CallOutcome::Failed, None, output),
            _ => Report::new(CallOutcome::Unknown, None, output),
        }
    }
}
