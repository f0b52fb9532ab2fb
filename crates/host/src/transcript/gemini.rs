//! Gemini CLI's transcript. A message is written again whenever it changes.

use leftoff_ledger::Time;
use leftoff_work::trace::{CallKey, CallOutcome, Happening, Report};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Format, Told, text_of};
use crate::hook::gemini;
use crate::hook::payload::{Tool, part};

pub(super) struct Gemini;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Row<'a> {
    r#type: &'a str,
    session_id: Option<String>,
    timestamp: Option<Time>,
    id: &'a str,
    content: Option<&'a RawValue>,
    tool_calls: Vec<ToolCall<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolCall<'a> {
    id: &'a str,
    name: &'a str,
    status: &'a str,
    args: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
    result_display: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Part<'a> {
    #[serde(borrow)]
    function_response: FunctionResponse<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FunctionResponse<'a> {
    #[serde(borrow)]
    response: Response<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response<'a> {
    #[serde(borrow, alias = "error")]
    output: Option<&'a RawValue>,
}

impl Format for Gemini {
    fn read(&mut self, row: &str, told: &mut Told) -> serde_json::Result<()> {
        let row: Row<'_> = serde_json::from_str(row)?;
        told.session_id = told.session_id.take().or(row.session_id);
        told.note_time(row.timestamp);
        let text = text_of(row.content);
        // The client's own opening message has a digest for its id, where the user's have UUIDs.
        let is_opening = text.trim_start().starts_with("<session_context>")
            || (row.id.len() == 32 && row.id.bytes().all(|byte| byte.is_ascii_hexdigit()));
        match row.r#type {
            "gemini" if !row.tool_calls.is_empty() => row.tool_calls.iter().for_each(|call| call.tell(told)),
            _ if text.trim().is_empty() => {}
            "user" if !is_opening => told.push(Happening::prompted(&text)),
            "gemini" if text.starts_with("[The previous response was interrupted") => {}
            "gemini" => told.push(Happening::turn_ended(Some(&text), false)),
            "error" => told.push(Happening::turn_ended(Some(&text), true)),
            _ => {}
        }
        Ok(())
    }
}

impl ToolCall<'_> {
    fn tell(&self, told: &mut Told) {
        let tool = Tool { name: self.name, input: self.args };
        let (key, action) = (CallKey::id(self.id), gemini::action(tool));
        let output =
            part::<Vec<Part<'_>>>(self.result).iter().find_map(|it| it.function_response.response.output);
        let report = match self.status {
            "success" | "error" => {
                Some(gemini::report(self.name, output, self.result_display, self.status == "error"))
            }
            "cancelled" => Some(Report::bare(CallOutcome::Unknown)),
            _ => None,
        };
        let plan = gemini::plan(tool).filter(|_| self.status == "success");
        let happening = match report {
            Some(report) => Happening::CallEnded { key, action, report, plan },
            None => Happening::CallBegan { key, action },
        };
        told.happenings.push((happening, gemini::command_dir(tool)));
    }
}
