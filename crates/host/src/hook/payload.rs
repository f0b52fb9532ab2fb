//! Reading the parts of a payload that are needed, and skipping the file contents around them.

use std::path::PathBuf;

use bstr::{BString, ByteVec};
use leftoff_ledger::Result;
use leftoff_work::shell::Impact;
use leftoff_work::text;
use leftoff_work::trace::{Action, CallKey, Happening, StartSource};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::codes;

/// The fields that the clients' payloads have in common, and the few that only one of them sends.
#[derive(Deserialize)]
pub(super) struct Payload<'a> {
    pub hook_event_name: String,
    #[serde(default)]
    pub session_id: String,
    pub cwd: Option<PathBuf>,
    pub transcript_path: Option<String>,
    pub pid: Option<u32>,
    /// Set within a subagent.
    pub agent_id: Option<String>,
    pub thread_id: Option<String>,
    source: Option<StartSource>,
    reason: Option<Lossy>,
    pub prompt: Option<Lossy>,
    pub last_assistant_message: Option<Lossy>,
    pub prompt_response: Option<Lossy>,
    pub status: Option<String>,
    pub is_interrupt: Option<bool>,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    pub tool_response: Option<&'a RawValue>,
    #[serde(borrow)]
    pub tool_calls: Option<&'a RawValue>,
    #[serde(borrow)]
    pub error: Option<&'a RawValue>,
}

/// A call as its client words it, in a hook or in a transcript.
#[derive(Clone, Copy)]
pub(crate) struct Tool<'a> {
    pub name: &'a str,
    pub input: Option<&'a RawValue>,
}

/// What a client calls its tools. One that is not listed may do anything.
pub(super) struct Vocabulary {
    pub shells: &'static [&'static str],
    pub editors: &'static [&'static str],
    pub readers: &'static [&'static str],
}

impl Payload<'_> {
    pub fn tool(&self) -> Tool<'_> {
        Tool { name: self.tool_name.as_deref().unwrap_or("an unnamed tool"), input: self.tool_input }
    }

    pub fn call_id(&self) -> Option<&str> {
        self.tool_use_id.as_deref()
    }

    pub fn key(&self) -> CallKey {
        let by_input = || CallKey::input(self.tool().name, self.tool_input.map_or("", RawValue::get));
        self.call_id().map_or_else(by_input, CallKey::id)
    }

    pub fn started(&self) -> Happening {
        Happening::Started(self.source.unwrap_or(StartSource::Startup))
    }

    pub fn prompted(&self) -> Happening {
        Happening::prompted(self.prompt.as_deref().unwrap_or_default())
    }

    pub fn turn_ended(&self, stalled: bool) -> Happening {
        Happening::turn_ended(self.last_assistant_message.as_deref(), stalled)
    }

    pub fn ended(&self) -> Happening {
        Happening::Ended {
            reason: text::head(self.reason.as_deref().unwrap_or("other"), text::NAME_BYTES_MAX),
        }
    }
}

impl Vocabulary {
    pub fn action(&self, tool: Tool<'_>) -> Action {
        #[derive(Default, Deserialize)]
        struct Input {
            #[serde(alias = "cmd")]
            command: Option<Lossy>,
            #[serde(alias = "notebook_path")]
            file_path: Option<Lossy>,
            #[serde(alias = "dir_path")]
            path: Option<Lossy>,
        }
        let (name, input) = (tool.name, part::<Input>(tool.input));
        let is_own = name.starts_with("mcp__leftoff__") || name.starts_with("mcp_leftoff_");
        let impact = match input.command {
            Some(command) if self.shells.contains(&name) => return Action::shell(name, &command),
            _ if self.editors.contains(&name) => Impact::Edits,
            _ if self.readers.contains(&name) || is_own => Impact::ReadOnly,
            _ => Impact::Runs,
        };
        Action::tool(name, impact, input.file_path.or(input.path).map(|path| path.0))
    }
}

/// The text between `<name>` and `</name>`.
pub(super) fn tag<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0.trim())
}

/// A JSON string that may hold half a surrogate pair, as output that JavaScript has cut does.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "BString")]
pub(crate) struct Lossy(pub String);

impl From<BString> for Lossy {
    fn from(bytes: BString) -> Self {
        Self(Vec::from(bytes).into_string_lossy())
    }
}

impl std::ops::Deref for Lossy {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

pub(super) fn parse<'a, T: Deserialize<'a>>(payload: &'a str) -> Result<T> {
    // The error's own words may quote the payload, so only its place is kept.
    serde_json::from_str(payload.trim_start_matches('\u{feff}')).map_err(|error| {
        let what = if error.is_data() { "lacks a field or has one of the wrong type" } else { "is not JSON" };
        codes::BAD_FILE.error(format!(
            "the payload {what} (line {}, column {})",
            error.line(),
            error.column()
        ))
    })
}

/// A part whose shape depends on the tool. Another shape gives the default.
pub(crate) fn part<'a, T: Deserialize<'a> + Default>(raw: Option<&'a RawValue>) -> T {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

/// Where a payload that could not be translated came from, if it says so.
pub(super) fn dir_of(payload: &str) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct Place {
        cwd: PathBuf,
    }
    parse::<Place>(payload).ok().map(|place| place.cwd)
}
