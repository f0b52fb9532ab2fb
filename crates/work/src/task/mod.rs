//! Tasks: nodes with an order among them, which one holder at a time works on.

mod attempt;
mod claim;
mod detail;
mod finish;
mod hold;
mod lapse;
mod lifecycle;
mod ready;
mod tree;

pub use attempt::Attempt;
pub use claim::{ClaimTask, Claimed, claim, claim_seeing};
pub use detail::{TaskDetail, detail, stale_reason};
pub use finish::{Finish, done, done_seeing, release, skip};
pub(crate) use hold::require_own_or_free;
pub use hold::{Claim, Hold};
pub use lapse::{Lapse, fences_held_here};
use leftoff_ledger::{Id, Record, Result, Time, Tx, View};
pub(crate) use lifecycle::abandon;
pub use lifecycle::{Caller, reopen, set_status};
pub(crate) use ready::WaitingParents;
pub use ready::{Wanted, blockers, ready, ready_nodes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use tree::{Branch, Tree, tree};

use crate::codes;
use crate::graph::{self, Node, Status};

/// Where a task stands, and on what.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub state: Status,
    pub at: Time,
    pub actor: String,
    /// What was said when it came to this state.
    pub note: Option<String>,
    /// The hold under which it is being done, or was.
    pub claim: Option<Claim>,
    /// Above that of each prerequisite at the time.
    pub rank: i64,
    pub epoch: Option<Epoch>,
    /// The epochs of its prerequisites when the work began.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub basis: Vec<Id>,
}

/// A new one begins whenever a task's earlier result stops counting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Epoch {
    pub id: Id,
    /// The task whose reopening began it.
    pub reopened: Id,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reopening {
    pub why: String,
    pub at: Time,
    pub actor: String,
}

impl Reopening {
    pub(crate) fn now(tx: &Tx<'_>, why: &str) -> Self {
        Self { why: why.to_owned(), at: tx.now(), actor: tx.author().actor.clone() }
    }
}

pub fn find(view: &View<'_>, id: &str) -> Result<Record<Node>> {
    let node = graph::find(view, id)?;
    if !node.is_task() {
        return Err(codes::BAD_INPUT
            .error(format!("{} is {}, not a task", Node::mention(&node), node.kind.with_article()))
            .hint(format!("List the tasks with `leftoff task list`, or set its status with `leftoff edit {} --status STATUS`.", node.id.short())));
    }
    Ok(node)
}
