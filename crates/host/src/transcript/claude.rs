//! Claude Code's transcript.
//!
//! A `call-started` row is written at once, while messages are buffered. So it can stand before the messages that led
//! to it, and after a kill they may be missing. It counts only where its own message never comes.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;

use leftoff_ledger::Time;
use leftoff_work::trace::{CallKey, CallOutcome, Happening, Report};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Format, Overdue, Told, text_of};
use crate::hook::claude;
use crate::hook::payload::{Lossy, Tool, part};

/// Rows in the user's name that the client wrote, for its own commands.
const NOT_PROMPTS: &[&str] = &["<command-", "<local-command-", "<bash-", "<system-reminder>"];
const AWAITED_MAX: usize = 1000;
const EARLY_MAX: usize = 100;

#[derive(Default)]
pub(super) struct Claude {
    /// A result names only its call's id. The input is kept for the plan's tools alone.
    awaited: HashMap<String, (String, Option<Box<RawValue>>)>,
    /// Calls that have started, and whose messages are yet to come. Oldest first.
    early: VecDeque<Early>,
    /// The rows that a call can name as its prompt.
    prompts: HashSet<String>,
}

struct Early {
    at: Time,
    id: String,
    name: String,
    input: Option<Box<RawValue>>,
    prompt: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Row<'a> {
    r#type: &'a str,
    uuid: Option<&'a str>,
    prompt_uuid: Option<&'a str>,
    session_id: Option<&'a str>,
    timestamp: Option<Time>,
    cwd: Option<PathBuf>,
    git_branch: Option<String>,
    is_sidechain: bool,
    is_meta: bool,
    is_compact_summary: bool,
    is_api_error_message: bool,
    tool_denial_kind: Option<&'a str>,
    message: Message<'a>,
    attachment: Attachment<'a>,
    tool_use_result: Option<&'a RawValue>,
    tool_use_id: &'a str,
    name: &'a str,
    input: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message<'a> {
    model: Option<&'a str>,
    stop_reason: Option<&'a str>,
    content: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attachment<'a> {
    r#type: &'a str,
    prompt: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block<'a> {
    r#type: &'a str,
    text: Lossy,
    id: &'a str,
    name: &'a str,
    input: Option<&'a RawValue>,
    tool_use_id: &'a str,
    content: Option<&'a RawValue>,
    is_error: Option<bool>,
}

impl Format for Claude {
    fn read(&mut self, row: &str, told: &mut Told) -> serde_json::Result<()> {
        let mut row: Row<'_> = serde_json::from_str(row)?;
        told.session_id = told.session_id.take().or_else(|| row.session_id.map(str::to_owned));
        told.branch = told.branch.take().or(row.git_branch.take());
        told.dir = row.cwd.take().or(told.dir.take());
        if row.r#type == "call-started" {
            self.hold(&row, told);
            return Ok(());
        }
        told.note_time(row.timestamp);
        let blocks: Vec<Block<'_>> = part(row.message.content);
        let is_result = blocks.iter().any(|block| block.r#type == "tool_result");
        if matches!(row.r#type, "user" | "assistant") {
            self.early.retain(|call| blocks.iter().all(|block| block.id != call.id));
            // Messages keep their order, so one that is later than a call shows that the call's own was lost.
            let is_due = |call: &Early| {
                row.timestamp.is_some_and(|at| at > call.at)
                    || blocks.iter().any(|block| block.tool_use_id == call.id)
            };
            self.release(self.early.iter().rposition(is_due).map_or(0, |last| last + 1), told);
        }
        if (row.r#type == "user" && !is_result) || row.attachment.r#type == "queued_command" {
            self.prompts.extend(row.uuid.map(str::to_owned));
        }
        let is_spoken = !row.is_sidechain && !row.is_meta && !row.is_compact_summary;
        match row.r#type {
            "attachment" if row.attachment.r#type == "queued_command" && is_spoken => {
                told.push(claude::prompted(&text_of(row.attachment.prompt)))
            }
            "user" if is_result => blocks.iter().for_each(|block| self.end(block, &row, told)),
            "user" if is_spoken => match text_of(row.message.content).trim() {
                text if text.starts_with("[Request interrupted") => {
                    told.push(Happening::turn_ended(None, true))
                }
                text if text.is_empty() || NOT_PROMPTS.iter().any(|start| text.starts_with(start)) => {}
                text => told.push(claude::prompted(text)),
            },
            "assistant" => {
                let is_answer = row.message.model != Some("<synthetic>") || row.is_api_error_message;
                let ends_turn = is_spoken && is_answer && row.message.stop_reason != Some("tool_use");
                for block in &blocks {
                    match block.r#type {
                        "tool_use" => {
                            let began = self.begin(block.id, Tool { name: block.name, input: block.input });
                            began.into_iter().for_each(|happening| told.push(happening));
                        }
                        "text" if ends_turn => {
                            told.push(Happening::turn_ended(Some(&block.text), row.is_api_error_message))
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, told: &mut Told) {
        self.release(self.early.len(), told);
    }
}

impl Claude {
    fn hold(&mut self, row: &Row<'_>, told: &mut Told) {
        let Some(at) = row.timestamp.or(told.at).filter(|_| !self.awaited.contains_key(row.tool_use_id))
        else {
            return;
        };
        self.early.push_back(Early {
            at,
            id: row.tool_use_id.to_owned(),
            name: row.name.to_owned(),
            input: row.input.map(RawValue::to_owned),
            prompt: row.prompt_uuid.map(str::to_owned),
        });
        self.release(self.early.len().saturating_sub(EARLY_MAX), told);
    }

    /// Tells of the `count` oldest early calls, without their messages.
    fn release(&mut self, count: usize, told: &mut Told) {
        for Early { at, id, name, input, prompt } in self.early.drain(..count).collect::<Vec<_>>() {
            if let Some(happening) = self.begin(&id, Tool { name: &name, input: input.as_deref() }) {
                let opens_turn = prompt.is_some_and(|prompt| self.prompts.insert(prompt));
                told.overdue.push(Overdue { at, happening, opens_turn });
            }
        }
    }

    /// `None` for a call that has begun already.
    fn begin(&mut self, id: &str, tool: Tool<'_>) -> Option<Happening> {
        if self.awaited.contains_key(id) {
            return None;
        }
        if self.awaited.len() >= AWAITED_MAX {
            self.awaited.clear();
        }
        let plan_input = tool.input.filter(|_| claude::plan(tool, None).is_some());
        self.awaited.insert(id.to_owned(), (tool.name.to_owned(), plan_input.map(RawValue::to_owned)));
        Some(Happening::CallBegan { key: CallKey::id(id), action: claude::action(tool) })
    }

    fn end(&mut self, result: &Block<'_>, row: &Row<'_>, told: &mut Told) {
        let Some((name, plan_input)) = self.awaited.remove(result.tool_use_id) else { return };
        let (key, failed) = (CallKey::id(result.tool_use_id), result.is_error == Some(true));
        let report = if failed {
            let (error, interrupted) = (text_of(result.content), row.tool_denial_kind == Some("interrupted"));
            match claude::failure(&name, &error, interrupted) {
                Report { outcome: CallOutcome::Failed, .. } if claude::is_refusal(&error) => {
                    Report::bare(CallOutcome::Denied)
                }
                report => report,
            }
        } else {
            claude::success(&name, row.tool_use_result)
        };
        let tool = Tool { name: &name, input: plan_input.as_deref() };
        told.push(match claude::plan(tool, row.tool_use_result).filter(|_| !failed) {
            None => Happening::CallsReported(vec![(key, report)]),
            plan => Happening::CallEnded { key, action: claude::action(tool), report, plan },
        });
    }
}
