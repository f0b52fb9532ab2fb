//! Gemini CLI's hook payloads.

use std::path::PathBuf;

use leftoff_work::session::{PlanItem, PlanStatus};
use leftoff_work::trace::{Action, CallKey, CallOutcome, Happening, PlanChange, Report};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Whereabouts;
use super::payload::{Lossy, Payload, Tool, Vocabulary, part};

pub(super) const EVENTS: &[&str] =
    &["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"];
const SHELL: &str = "run_shell_command";
const TOOLS: Vocabulary = Vocabulary {
    shells: &[SHELL],
    editors: &["replace", "write_file"],
    readers: &[
        "activate_skill",
        "ask_user",
        "enter_plan_mode",
        "exit_plan_mode",
        "get_internal_docs",
        "glob",
        "google_web_search",
        "grep_search",
        "invoke_agent",
        "list_background_processes",
        "list_directory",
        "read_background_output",
        "read_file",
        "read_many_files",
        "search_file_content",
        "update_topic",
        "web_fetch",
        "write_todos",
    ],
};
/// What stands for the answer of a turn that an error or the user cut short.
const NO_ANSWER: &str = "[no response text]";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    #[serde(borrow)]
    llm_content: Option<&'a RawValue>,
    #[serde(borrow)]
    return_display: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

pub(super) fn translate(payload: &Payload<'_>, place: &mut Whereabouts) -> Option<Happening> {
    let tool = payload.tool();
    if let Some(dir) = command_dir(tool) {
        let started_in = std::mem::take(&mut place.dir);
        place.dir = started_in.join(dir);
        place.started_in.get_or_insert(started_in);
    }
    // Calls have no id, and the user can change an edit's text before it is applied.
    let keyed = |action: Action| {
        if action.command.is_none() && !action.is_edit() {
            return (payload.key(), action);
        }
        let place = |path: &str| place.dir.join(path).to_string_lossy().into_owned();
        let subject = action.paths.first().map_or_else(|| place("") + &action.label(), |path| place(path));
        (CallKey::input(tool.name, &subject), action)
    };
    Some(match payload.hook_event_name.as_str() {
        "SessionStart" => payload.started(),
        "BeforeAgent" => payload.prompted(),
        "BeforeTool" => {
            let (key, action) = keyed(action(tool));
            Happening::CallBegan { key, action }
        }
        "AfterTool" => {
            let (key, action) = keyed(action(tool));
            let Response { llm_content, return_display, error } = part(payload.tool_response);
            let report = report(tool.name, llm_content, return_display, error.is_some());
            Happening::CallEnded { key, action, report, plan: plan(tool).filter(|_| error.is_none()) }
        }
        "AfterAgent" => match payload.prompt_response.as_deref() {
            Some(NO_ANSWER) => Happening::turn_ended(None, true),
            answer => Happening::turn_ended(answer, false),
        },
        "SessionEnd" => payload.ended(),
        _ => return None,
    })
}

pub(crate) fn action(tool: Tool<'_>) -> Action {
    TOOLS.action(tool)
}

/// Where a command asks to be run, from the session's folder.
pub(crate) fn command_dir(tool: Tool<'_>) -> Option<PathBuf> {
    #[derive(Default, Deserialize)]
    struct Input {
        dir_path: Option<PathBuf>,
    }
    part::<Input>(tool.input.filter(|_| tool.name == SHELL)).dir_path
}

pub(crate) fn plan(tool: Tool<'_>) -> Option<PlanChange> {
    #[derive(Deserialize)]
    struct Input {
        todos: Vec<Todo>,
    }
    #[derive(Deserialize)]
    struct Todo {
        description: String,
        status: PlanStatus,
    }
    let Input { todos } = part::<Option<Input>>(tool.input.filter(|_| tool.name == "write_todos"))?;
    Some(PlanChange::Replace(
        todos.iter().map(|it| PlanItem::new(None, &it.description, it.status)).collect(),
    ))
}

/// From what the model was `told`, and what the user was `shown`.
pub(crate) fn report(tool: &str, told: Option<&RawValue>, shown: Option<&RawValue>, failed: bool) -> Report {
    let plain = if failed { CallOutcome::Failed } else { CallOutcome::Finished };
    if tool != SHELL {
        return Report::bare(plain);
    }
    let (told, shown): (Lossy, Lossy) = (part(told), part(shown));
    let mut text = told.trim().trim_start_matches("<untrusted_context>").trim_start();
    text = text.rsplit_once("\n</untrusted_context>").map_or(text, |(inside, _)| inside);
    let starts_with = |heads: &[&str]| heads.iter().any(|head| text.starts_with(head));
    if starts_with(&["Command was cancelled", "Command was automatically cancelled"]) {
        return Report::new(
            CallOutcome::Unknown,
            None,
            text.split_once('\n').map_or("", |(_, output)| output),
        );
    }
    if starts_with(&["Command moved to background", "Command is running in background"]) {
        return Report::bare(CallOutcome::Background);
    }
    // The client's own lines follow the output, in a fixed order.
    let is_whole = pop_line(&mut text, "Process Group PGID: ").is_some();
    pop_line(&mut text, "Background PIDs: ");
    text = text.strip_prefix("Output: ").unwrap_or(text);
    // A command can print such lines itself, and then the user was shown them too.
    let (signal, code) = match text.trim() == shown.trim() {
        true => (None, None),
        false => (pop_line(&mut text, "Signal: "), pop_line(&mut text, "Exit Code: ")),
    };
    let output = if text == "(empty)" { "" } else { text };
    match code.and_then(|code| code.parse().ok()) {
        _ if signal.is_some() => Report::new(CallOutcome::Unknown, None, output),
        Some(code) => Report::new(CallOutcome::Finished, Some(code), output),
        None => Report::new(plain, (is_whole && !failed).then_some(0), output),
    }
}

/// Takes off the last line if it starts with `head`, and returns the rest of that line.
fn pop_line<'a>(text: &mut &'a str, head: &str) -> Option<&'a str> {
    let (before, last) = text.rsplit_once('\n')?;
    last.strip_prefix(head).inspect(|_| *text = before)
}
