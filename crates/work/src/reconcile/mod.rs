//! What a merge can leave for someone to decide: two values for one field, a cycle, or a forked lane.

mod cycle;
mod describe;
mod fork;
mod resolve;
mod standing;
pub mod work;

pub use cycle::{Cycle, all_cycles, cycles_from, suspects};
pub use fork::open_ends;
use leftoff_ledger::{Conflict, Id, Result, Time, View};
pub use resolve::{Choice, Resolved, VERB, resolve};
use schemars::JsonSchema;
use serde::Serialize;
pub use standing::{PENDING_COUNTED_MAX, RemoteView, SyncStanding};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Clash {
    EditedTwice,
    EditAgainstRemoval,
    DoubleClaim,
    ClaimAgainstFinish,
    Cycle,
    EffectRunTwice,
    ResolvedTwice,
}

/// One thing to decide.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Dispute {
    /// What `reconcile` takes: the record, or a cycle's own id.
    pub id: Id,
    pub version: Id,
    pub kind: Clash,
    /// The record in words.
    pub subject: String,
    pub field: String,
    /// Oldest first.
    pub sides: Vec<Position>,
    /// Whether a new value can be given in place of a side.
    pub takes_value: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Position {
    /// What `--take` takes.
    pub op: Id,
    pub value: serde_json::Value,
    /// The value in words.
    pub text: String,
    pub actor: String,
    pub at: Time,
}

impl Clash {
    pub fn describe(self, field: &str) -> String {
        match self {
            Self::EditedTwice if field == "made" => "one request id made it twice".to_owned(),
            Self::EditedTwice => format!("its {field} was edited twice"),
            Self::EditAgainstRemoval => "it was both edited and removed".to_owned(),
            Self::DoubleClaim => "it was claimed twice".to_owned(),
            Self::ClaimAgainstFinish => "it was both claimed and finished".to_owned(),
            Self::Cycle => "a cycle".to_owned(),
            Self::EffectRunTwice => "it was run twice".to_owned(),
            Self::ResolvedTwice => format!("the conflict over {field} was resolved in two ways"),
        }
    }
}

/// Every conflict in the store. It reads the index of all links, so the packet uses [`cycles_from`] instead.
pub fn disputes(view: &View<'_>) -> Result<Vec<Dispute>> {
    disputes_among(view, usize::MAX, all_cycles(view)?)
}

/// These cycles, and the conflicts of up to `records_max` records.
pub fn disputes_among(view: &View<'_>, records_max: usize, cycles: Vec<Cycle>) -> Result<Vec<Dispute>> {
    let mut found = Vec::new();
    for record in view.conflicts(records_max)? {
        for conflict in view.conflicts_in(&record.value, record.id)? {
            found.push(describe::conflict(view, &record, &conflict)?);
        }
    }
    for cycle in cycles {
        found.push(describe::cycle(view, &cycle)?);
    }
    found.sort_by_key(|dispute| std::cmp::Reverse(dispute.sides.last().map(|side| side.at)));
    Ok(found)
}

/// A record's conflicts in a few words.
pub(crate) fn in_short(conflicts: &[Conflict]) -> String {
    let said = |conflict: &Conflict| match conflict.is_removal() {
        true => "both edited and removed".to_owned(),
        false => format!("two values for {}", conflict.field),
    };
    conflicts.iter().map(said).collect::<Vec<_>>().join(", ")
}

pub fn command(id: Id) -> String {
    format!("leftoff reconcile {}", id.short())
}
