//! The packet: what is known, what has gone stale and what is unknown on one lane.

mod account;
mod brief;
mod build;
mod checkout;
mod effects;
mod flows;
mod graph;
mod layout;
mod sections;
mod writer;

pub use account::{Account, Accounts, Standing};
pub use build::{Reader, build};
pub use layout::{BYTES_PER_TOKEN, DEFAULT_BUDGET_TOKENS, budget_bytes};
use leftoff_ledger::{Id, Record, Time};
use schemars::JsonSchema;
use serde::Serialize;

use crate::gap::Gap;
use crate::machine::Ancestry;
use crate::session::PlanItem;
use crate::snapshot::{Checkout, Comparison, FileStatus, LossReport};
use crate::trace::{Evidence, Said, UnknownCall};

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Packet {
    pub project: String,
    pub lane: String,
    /// When it was made.
    pub at: Time,
    /// The lane that a new branch came from. The account and the next step are that lane's.
    pub from_lane: Option<String>,
    /// `from_lane` is instead the one to which a session went on from this lane.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub went_on: bool,
    /// The account that matters most.
    pub account: Option<Account>,
    /// Whether the account is the reader's own person's.
    pub yours: bool,
    /// The account was cut short, but someone has dismissed it.
    pub settled: bool,
    /// The account's trace came from a client's transcript, not from hooks.
    pub reconstructed: bool,
    /// What leftoff itself saw of the same session, where a closeout does not date from its end.
    pub recovered: Option<Account>,
    /// The account's prompts: the first, then the latest.
    pub requests: Vec<String>,
    pub requests_left_out: usize,
    pub plan: Vec<PlanItem>,
    pub last_message: Option<Said>,
    pub next: Option<Next>,
    /// Effects with no result, on any lane.
    pub effects: Vec<crate::effect::EffectReport>,
    /// Live flows, with their gates as they stand now. Whoever can see the files fills them in.
    pub flows: Vec<crate::flow::FlowReport>,
    pub flows_left_out: usize,
    /// Reviews that were begun and not finished.
    pub reviews: Vec<Record<crate::flow::review::Review>>,
    pub lost: Vec<LossReport>,
    pub unknown: Vec<UnknownCall>,
    pub gaps: Vec<Record<Gap>>,
    /// Events that hooks have spooled and no write has taken in yet.
    pub spooled: usize,
    /// Records with two live values.
    pub conflicts: Vec<Conflicted>,
    /// For a project with a remote.
    pub sync: Option<crate::reconcile::SyncStanding>,
    pub checkout: Option<CheckoutReport>,
    pub checkout_error: Option<String>,
    pub commands: Vec<Evidence>,
    /// Whether there are older commands than were looked at.
    pub more_commands: bool,
    /// Calls of the account's session that were refused, and so did not run.
    pub denied: Vec<String>,
    /// Checks that the closeout asked for and that have not given exit 0 on this tree since.
    pub needs_check: Vec<String>,
    #[serde(flatten)]
    pub graph: crate::graph::outline::Outline,
    /// The repository's git remote, without credentials.
    pub remote: Option<String>,
    /// Sessions at work on this lane now.
    pub peers: Vec<Peer>,
    /// The reader's other accounts that the main one does not take up.
    pub also: Vec<Aside>,
    /// Other people's latest accounts.
    pub others: Vec<Aside>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Next {
    pub text: String,
    pub at: Time,
    pub checkpoint: Id,
    /// Stated before the account's session began, or by another session.
    pub earlier: bool,
    /// Who stated it, if not the account's person.
    pub by: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Conflicted {
    pub id: Id,
    pub kind: String,
    pub fields: Vec<String>,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CheckoutReport {
    #[serde(flatten)]
    pub checkout: Checkout,
    pub files: Vec<ChangedFile>,
    /// The snapshot that holds the checkout exactly as it is.
    pub same_as_snapshot: Option<Id>,
    /// The checkout against the account's tree.
    pub since_account: Option<Comparison>,
    pub ancestry: Option<Ancestry>,
    /// Scans are slow here, so hooks scan only at turn boundaries and around destructive commands.
    pub slow: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    pub status: FileStatus,
    pub secret: bool,
    /// The one session that could have made the change.
    pub session: Option<Id>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Peer {
    pub session: Id,
    pub actor: String,
    pub last_active_at: Time,
    /// Whether it shares the reader's checkout.
    pub here: bool,
    pub request: Option<String>,
    pub files: Vec<String>,
}

/// An account in short.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Aside {
    #[serde(flatten)]
    pub account: Account,
    pub request: Option<String>,
}
