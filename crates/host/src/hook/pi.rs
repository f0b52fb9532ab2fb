//! The payloads of our pi extension, `setup/leftoff.ts`.

use leftoff_work::trace::{Action, CallOutcome, Happening, Report};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::payload::{Lossy, Payload, Tool, Vocabulary, part};

const SHELL: &str = "bash";
const TOOLS: Vocabulary =
    Vocabulary { shells: &[SHELL], editors: &["edit", "write"], readers: &["find", "grep", "ls", "read"] };

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response<'a> {
    output: Lossy,
    is_error: bool,
    #[serde(borrow)]
    exit_code: Option<&'a RawValue>,
}

pub(super) fn translate(payload: &Payload<'_>) -> Option<Happening> {
    let (tool, key) = (payload.tool(), payload.key());
    Some(match payload.hook_event_name.as_str() {
        "session_start" => payload.started(),
        "input" => payload.prompted(),
        "tool_call" => Happening::CallBegan { key, action: action(tool) },
        "tool_result" => {
            let Response { output, is_error, exit_code } = part(payload.tool_response);
            let report = report(tool.name, &output, is_error, part(exit_code));
            Happening::CallEnded { key, action: action(tool), report, plan: None }
        }
        "tool_blocked" => Happening::CallsReported(vec![(key, Report::bare(CallOutcome::Denied))]),
        "agent_settled" => payload.turn_ended(payload.is_interrupt == Some(true)),
        "session_shutdown" => payload.ended(),
        _ => return None,
    })
}

pub(crate) fn action(tool: Tool<'_>) -> Action {
    let mut action = TOOLS.action(tool);
    // Models copy the `@` of a file mention, and pi drops it.
    for path in action.paths.iter_mut().filter(|path| path.starts_with('@')) {
        path.remove(0);
    }
    action
}

pub(crate) fn report(tool: &str, output: &str, is_error: bool, exit_code: Option<i32>) -> Report {
    if tool != SHELL {
        return Report::bare(if is_error { CallOutcome::Failed } else { CallOutcome::Finished });
    }
    if !is_error {
        return Report::new(CallOutcome::Finished, exit_code.or(Some(0)), output);
    }
    let (before, last) = output.rsplit_once('\n').unwrap_or(("", output));
    let told = last.strip_prefix("Command exited with code ").and_then(|code| code.parse().ok());
    match exit_code.or(told) {
        Some(code) => {
            Report::new(CallOutcome::Finished, Some(code), if told.is_some() { before } else { output })
        }
        // It was aborted, timed out or killed.
        None => Report::new(CallOutcome::Unknown, None, output),
    }
}
