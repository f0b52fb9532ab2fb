//! The one event type that every client's hooks are translated to. Its text is already bounded and redacted.

use leftoff_ledger::Id;
use serde::{Deserialize, Serialize};

use super::{Action, CallOutcome};
use crate::machine::Process;
use crate::session::{AgentSession, PlanItem, PlanStatus};
use crate::text;

/// Around a packet that is handed over in a prompt. Recorded text never starts one of its lines.
pub const PACKET_OPEN: &str = "<leftoff-packet>\n";
pub const PACKET_CLOSE: &str = "\n</leftoff-packet>";
const PROMPT_BYTES_MAX: usize = 16 * 1024;
const MESSAGE_BYTES_MAX: usize = 4 * 1024;
/// A failure's output is what the next agent needs; a success needs only its closing lines.
const FAILURE_TAIL_BYTES: usize = 2000;
const SUCCESS_TAIL_BYTES: usize = 300;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub agent: AgentSession,
    pub process: Option<Process>,
    pub transcript: Option<String>,
    pub happening: Happening,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Happening {
    Started(StartSource),
    Prompted(String),
    CallBegan {
        key: CallKey,
        action: Action,
    },
    /// Names the action again, since the beginning may have been missed.
    CallEnded {
        key: CallKey,
        action: Action,
        report: Report,
        plan: Option<PlanChange>,
    },
    PermissionAsked(Action),
    /// Results that arrive apart from their calls. One that is already known is left as it is.
    CallsReported(Vec<(CallKey, Report)>),
    TurnEnded {
        message: Option<String>,
        stalled: bool,
    },
    Ended {
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StartSource {
    Resume,
    Clear,
    Compact,
    #[serde(other)]
    Startup,
}

/// What pairs a call's end with its beginning.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum CallKey {
    /// A digest of the client's id for the call.
    Id(Id),
    /// A digest of its tool and input, where the client gives no id.
    Input(Id),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub outcome: CallOutcome,
    pub exit_code: Option<i32>,
    pub tail: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum PlanChange {
    Replace(Vec<PlanItem>),
    Add(PlanItem),
    Update { id: String, text: Option<String>, status: Option<PlanStatus> },
}

impl CallKey {
    pub fn id(client_id: &str) -> Self {
        Self::Id(Id::derive(&[client_id.as_bytes()]))
    }

    pub fn input(tool: &str, input: &str) -> Self {
        Self::Input(Id::derive(&[tool.as_bytes(), input.as_bytes()]))
    }
}

impl Happening {
    pub fn prompted(prompt: &str) -> Self {
        // What was put in front of the prompt is not part of the request.
        let mut prompt = prompt.trim_start();
        for (open, close) in [("<hook_context>", "</hook_context>"), (PACKET_OPEN, PACKET_CLOSE)] {
            while let Some((_, rest)) = prompt.strip_prefix(open).and_then(|rest| rest.split_once(close)) {
                prompt = rest.trim_start();
            }
        }
        Self::Prompted(text::head(prompt, PROMPT_BYTES_MAX))
    }

    pub fn turn_ended(message: Option<&str>, stalled: bool) -> Self {
        let message = message.map(|message| text::head(message, MESSAGE_BYTES_MAX));
        Self::TurnEnded { message: message.filter(|message| !message.is_empty()), stalled }
    }

    pub fn action(&self) -> Option<&Action> {
        match self {
            Self::CallBegan { action, .. }
            | Self::CallEnded { action, .. }
            | Self::PermissionAsked(action) => Some(action),
            _ => None,
        }
    }

    pub fn action_mut(&mut self) -> Option<&mut Action> {
        match self {
            Self::CallBegan { action, .. }
            | Self::CallEnded { action, .. }
            | Self::PermissionAsked(action) => Some(action),
            _ => None,
        }
    }
}

impl Report {
    pub fn new(outcome: CallOutcome, exit_code: Option<i32>, output: &str) -> Self {
        let succeeded = outcome == CallOutcome::Finished && exit_code == Some(0);
        let tail = text::tail(output, if succeeded { SUCCESS_TAIL_BYTES } else { FAILURE_TAIL_BYTES });
        Self { outcome, exit_code, tail: (!tail.is_empty()).then_some(tail) }
    }

    pub fn bare(outcome: CallOutcome) -> Self {
        Self { outcome, exit_code: None, tail: None }
    }
}
