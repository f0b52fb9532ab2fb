//! A session's trace: its prompts and its tool calls. All of it stays on the machine.

mod call;
pub mod check;
mod event;
mod evidence;
mod record;
mod replay;
mod turn;
mod unknown;

pub use call::{Action, Call, CallOutcome, CallResult, CallStart};
pub use event::{CallKey, Event, Happening, PACKET_CLOSE, PACKET_OPEN, PlanChange, Report, StartSource};
pub use evidence::{Evidence, latest_checks, latest_runs};
pub use record::{Observed, abandon_open_calls, is_news, record};
pub use replay::{Replay, Replayed};
pub use turn::{CallLine, Said, Turn, TurnPage, turns};
pub use unknown::{UnknownCall, unknown_calls};
