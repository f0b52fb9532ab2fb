//! Claude Code's transcript.

use std::collections::HashMap;
use std::path::PathBuf;

use leftoff_ledger::Time;
use leftoff_work::trace::{CallKey, CallOutcome, Happening, Report};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Format, Told, text_of};
use crate::hook::claude;
use crate::hook::payload::{Lossy, Tool, part};

/// Rows in the user's name that the client wrote, for its own commands.
const NOT_PROMPTS: &[&str] = &["<command-", "<local-command-", "<bash-", "<system-reminder>"];
const AWAITED_MAX: usize = 1000;

#[derive(Default)]
pub(super) struct Claude {
    /// A result names only its call's id. The input is kept for the plan's tools alone.
    awaited: HashMap<String, (String, Option<Box<RawValue>>)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Row<'a> {
    r#type: &'a str,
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
        told.note_time(row.timestamp);
        let blocks: Vec<Block<'_>> = part(row.message.content);
        let is_spoken = !row.is_sidechain && !row.is_meta && !row.is_compact_summary;
        match row.r#type {
            "call-started" => self.begin(row.tool_use_id, Tool { name: row.name, input: row.input }, told),
            "attachment" if row.attachment.r#type == "queued_command" && is_spoken => {
                told.push(claude::prompted(&text_of(row.attachment.prompt)))
            }
            "user" if blocks.iter().any(|block| block.r#type == "tool_result") => {
                blocks.iter().for_each(|block| self.end(block, &row, told))
            }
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
                            self.begin(block.id, Tool { name: block.name, input: block.input }, told)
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
}

impl Claude {
    fn begin(&mut self, id: &str, tool: Tool<'_>, told: &mut Told) {
        if self.awaited.contains_key(id) {
            return;
        }
        if self.awaited.len() >= AWAITED_MAX {
            self.awaited.clear();
        }
        let plan_input = tool.input.filter(|_| claude::plan(tool, None).is_some());
        self.awaited.insert(id.to_owned(), (tool.name.to_owned(), plan_input.map(RawValue::to_owned)));
        told.push(Happening::CallBegan { key: CallKey::id(id), action: claude::action(tool) });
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
