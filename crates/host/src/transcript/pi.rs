//! pi's transcript.

use std::path::PathBuf;

use leftoff_ledger::Time;
use leftoff_work::trace::{CallKey, Happening};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Format, Told, text_of};
use crate::hook::payload::{Lossy, Tool, part};
use crate::hook::pi;

pub(super) struct Pi;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Row<'a> {
    r#type: &'a str,
    id: &'a str,
    timestamp: Option<Time>,
    cwd: Option<PathBuf>,
    message: Message<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Message<'a> {
    role: &'a str,
    content: Option<&'a RawValue>,
    stop_reason: &'a str,
    error_message: Option<Lossy>,
    tool_call_id: &'a str,
    tool_name: &'a str,
    is_error: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block<'a> {
    r#type: &'a str,
    id: &'a str,
    name: &'a str,
    arguments: Option<&'a RawValue>,
}

impl Format for Pi {
    fn read(&mut self, row: &str, told: &mut Told) -> serde_json::Result<()> {
        let Row { r#type, id, timestamp, cwd, message } = serde_json::from_str(row)?;
        told.note_time(timestamp);
        match (r#type, message.role, message.stop_reason) {
            ("session", ..) => (told.session_id, told.dir) = (Some(id.to_owned()), cwd),
            (_, "user", _) => told.push(Happening::prompted(&text_of(message.content))),
            (_, "assistant", "error" | "aborted") => {
                told.push(Happening::turn_ended(message.error_message.as_deref(), true))
            }
            (_, "assistant", "toolUse") => {
                for call in
                    part::<Vec<Block<'_>>>(message.content).iter().filter(|it| it.r#type == "toolCall")
                {
                    let action = pi::action(Tool { name: call.name, input: call.arguments });
                    told.push(Happening::CallBegan { key: CallKey::id(call.id), action });
                }
            }
            (_, "assistant", _) => told.push(Happening::turn_ended(Some(&text_of(message.content)), false)),
            (_, "toolResult", _) => {
                let report = pi::report(message.tool_name, &text_of(message.content), message.is_error, None);
                told.push(Happening::CallsReported(vec![(CallKey::id(message.tool_call_id), report)]));
            }
            _ => {}
        }
        Ok(())
    }
}
