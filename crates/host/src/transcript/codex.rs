//! Codex's transcript.

use std::collections::BTreeMap;
use std::path::PathBuf;

use leftoff_ledger::Time;
use leftoff_work::shell::Impact;
use leftoff_work::trace::{Action, CallKey, CallOutcome, Happening, Report};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Format, Told, text_of};
use crate::hook::codex::{self, Ending};
use crate::hook::payload::{Lossy, Tool, part};

#[derive(Default)]
pub(super) struct Codex {
    /// A script that calls tools and has given no output yet, with its call's id.
    script: Option<(String, Action)>,
}

#[derive(Deserialize)]
struct Row<'a> {
    timestamp: Option<Time>,
    r#type: &'a str,
    payload: Payload<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload<'a> {
    r#type: &'a str,
    id: Option<String>,
    cwd: Option<PathBuf>,
    git: Option<Git>,
    item: Option<&'a RawValue>,
    call_id: Option<&'a str>,
    name: Option<&'a str>,
    namespace: Option<&'a str>,
    #[serde(alias = "arguments")]
    input: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
    last_agent_message: Option<Lossy>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Git {
    branch: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Item<'a> {
    r#type: &'a str,
    content: Option<&'a RawValue>,
    command: Vec<String>,
    cwd: Option<String>,
    aggregated_output: Option<Lossy>,
    changes: BTreeMap<String, IgnoredAny>,
    server: &'a str,
    tool: &'a str,
}

impl Format for Codex {
    fn read(&mut self, row: &str, told: &mut Told) -> serde_json::Result<()> {
        let Row { timestamp, r#type, payload } = serde_json::from_str(row)?;
        let call_id = payload.call_id.unwrap_or_default();
        let key = || CallKey::id(call_id);
        if matches!(payload.r#type, "task_started" | "thread_settings_applied") {
            self.finish(told);
            return Ok(());
        }
        told.note_time(timestamp);
        match (r#type, payload.r#type) {
            ("session_meta", _) if told.session_id.is_none() => {
                (told.session_id, told.dir) = (payload.id, payload.cwd);
                told.branch = payload.git.and_then(|git| git.branch);
            }
            (_, "item_completed") => self.completed(payload.item, told),
            (_, "user_message") => told.push(Happening::prompted(&text_of(payload.message))),
            (_, "task_complete") => {
                let message = payload.last_agent_message.as_deref();
                told.push(Happening::turn_ended(message, payload.error.is_some()));
            }
            (_, "turn_aborted") => told.push(Happening::turn_ended(None, true)),
            (_, "custom_tool_call") if payload.name == Some("exec") => {
                self.finish(told);
                self.script = Some((call_id.to_owned(), script_action(&text_of(payload.input))));
            }
            (_, "custom_tool_call") if payload.name == Some("apply_patch") => {
                told.push(Happening::CallBegan {
                    key: key(),
                    action: codex::patch_action(&text_of(payload.input)),
                })
            }
            (_, "function_call") => function_call(&payload, told),
            (_, "function_call_output" | "custom_tool_call_output")
                if self.script.take_if(|(id, _)| id == call_id).is_none() =>
            {
                told.push(Happening::CallsReported(vec![(key(), output_report(&text_of(payload.output)))]));
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, told: &mut Told) {
        if let Some((id, action)) = self.script.take() {
            told.push(Happening::CallBegan { key: CallKey::id(&id), action });
        }
    }
}

impl Codex {
    fn completed(&mut self, raw: Option<&RawValue>, told: &mut Told) {
        let item: Item<'_> = part(raw);
        let action = match item.r#type {
            "UserMessage" => return told.push(Happening::prompted(&text_of(item.content))),
            "CommandExecution" => Action::shell("Bash", &command_line(&item.command)),
            "FileChange" => Action::tool("apply_patch", Impact::Edits, item.changes.into_keys()),
            "McpToolCall" => {
                codex::action(Tool { name: &format!("mcp__{}__{}", item.server, item.tool), input: None })
            }
            _ => return,
        };
        if let Some((_, awaited)) = self.script.as_mut().filter(|(_, awaited)| *awaited == action) {
            *awaited = script_action("");
        }
        let ending: Ending = part(raw);
        let report = ending.report(item.aggregated_output.as_deref().unwrap_or_default());
        let ended = Happening::CallEnded { key: CallKey::id(&ending.id), action, report, plan: None };
        told.happenings.push((ended, item.cwd.as_deref().map(file_path)));
    }
}

fn function_call(payload: &Payload<'_>, told: &mut Told) {
    #[derive(Default, Deserialize)]
    struct Input {
        workdir: Option<PathBuf>,
    }
    let input = RawValue::from_string(text_of(payload.input)).ok();
    let name = payload.namespace.into_iter().chain(payload.name).collect::<Vec<_>>().join("__");
    let tool = Tool { name: &name, input: input.as_deref() };
    let (key, action) = (CallKey::id(payload.call_id.unwrap_or_default()), codex::action(tool));
    let happening = match codex::plan(tool) {
        None => Happening::CallBegan { key, action },
        plan => Happening::CallEnded { key, action, report: Report::bare(CallOutcome::Finished), plan },
    };
    told.happenings.push((happening, part::<Input>(tool.input).workdir));
}

/// What the model was told of a call. It counts where no item told more.
fn output_report(told: &str) -> Report {
    let (head, output) = told.split_once("\nOutput:\n").unwrap_or((told, ""));
    let code = |line: &str| {
        line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))?.parse().ok()
    };
    match head.lines().find_map(code) {
        Some(code @ 0..) => Report::new(CallOutcome::Finished, Some(code), output),
        None if head.contains("Process running with session ID") => Report::bare(CallOutcome::Background),
        None if head.starts_with("apply_patch verification failed") => Report::bare(CallOutcome::Failed),
        None if !head.contains("aborted") => Report::bare(CallOutcome::Finished),
        _ => Report::bare(CallOutcome::Unknown),
    }
}

/// A script's command, if it is one plain string. Else all that is known is that a script ran.
fn script_action(source: &str) -> Action {
    let command = || {
        let (_, call) =
            source.split_once("tools.exec_command(").filter(|(_, rest)| !rest.contains("tools."))?;
        let literal = call.split_once("cmd")?.1.trim_start_matches(['"', ':', ' ']);
        let quoted = call.get(call.len() - literal.len() - 1..)?;
        let mut values = serde_json::Deserializer::from_str(quoted).into_iter::<String>();
        let command = values.next()?.ok()?;
        quoted[values.byte_offset()..].trim_start().starts_with([',', '}']).then_some(command)
    };
    command().map_or_else(|| Action::tool("exec", Impact::Runs, []), |line| Action::shell("Bash", &line))
}

/// The line that the model wrote, without the shell that Codex put around it.
fn command_line(words: &[String]) -> String {
    match words {
        [_, flag, line] if flag == "-c" || flag == "-lc" => line.clone(),
        _ => shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
    }
}

fn file_path(url: &str) -> PathBuf {
    let Some(encoded) = url.strip_prefix("file://") else { return url.into() };
    percent_encoding::percent_decode_str(encoded).decode_utf8_lossy().into_owned().into()
}
