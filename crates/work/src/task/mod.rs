//! Tasks: nodes with an order among them, which one holder at a time works on.

mod attempt;
mod lapse;
mod lifecycle;
mod ready;
mod tree;

pub use attempt::Attempt;
pub use lapse::{Lapse, fences_held_here};
use leftoff_ledger::{Id, Record, Result, Time, View};
pub(crate) use lifecycle::abandon;
pub use lifecycle::{
    Caller, ClaimTask, Claimed, Finish, claim, claim_seeing, done, done_seeing, release, reopen, set_status,
    skip,
};
pub(crate) use ready::WaitingParents;
pub use ready::{Wanted, blockers, ready, ready_nodes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use tree::{Branch, Tree, tree};

use crate::checkpoint::Checkpoint;
use crate::graph::{self, Node, Status};
use crate::session::{self, Run};
use crate::{Machine, Named, codes, text};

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
pub struct Claim {
    /// A later claim replaces it, and `task done` with this one is then refused.
    pub fence: Id,
    /// The claim lives as long as this session does. With none, it lasts until it is released or taken over.
    pub session: Option<Id>,
    pub actor: String,
    pub at: Time,
    /// The session whose attempt this one follows.
    pub after: Option<Id>,
    /// It was made without asking the project's hub, so someone else may hold the task too.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub offline: bool,
    /// It was made through a hub's API, and so has a lease though it has no session.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub leased: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reopening {
    pub why: String,
    pub at: Time,
    pub actor: String,
}

#[derive(Clone, Copy)]
pub enum Hold<'a> {
    Free,
    Live(&'a Claim),
    /// Made outside any session, or by one that cannot be seen from here. Only a lapsed lease frees it.
    Standing(&'a Claim),
    Dead(&'a Claim),
}

impl<'a> Hold<'a> {
    pub fn on(view: &View<'_>, machine: &dyn Machine, task: &'a Node) -> Result<Self> {
        match Self::as_seen(view, machine, task)? {
            Self::Standing(claim) if Lapse::stands(view, claim.fence)? => Ok(Self::Dead(claim)),
            hold => Ok(hold),
        }
    }

    fn as_seen(view: &View<'_>, machine: &dyn Machine, task: &'a Node) -> Result<Self> {
        let Some(claim) = task.claim() else { return Ok(Self::Free) };
        let Some(session) = claim.session else { return Ok(Self::Standing(claim)) };
        Ok(match Run::of(view, session)?.map(|run| run.status(machine)) {
            Some(session::Status::Live) => Self::Live(claim),
            Some(session::Status::Unknown) => Self::Standing(claim),
            Some(_) => Self::Dead(claim),
            // It ran on another machine, which says that it is over by recovering it.
            None if Checkpoint::of_session(view, session, 1)?
                .iter()
                .any(|last| !last.is_written() && last.at >= claim.at) =>
            {
                Self::Dead(claim)
            }
            None => Self::Standing(claim),
        })
    }

    /// The claim, unless its holder is gone.
    pub fn in_force(self) -> Option<&'a Claim> {
        match self {
            Self::Live(claim) | Self::Standing(claim) => Some(claim),
            Self::Free | Self::Dead(_) => None,
        }
    }
}

impl Claim {
    /// Whether it can end with nobody saying so.
    pub fn can_lapse(&self) -> bool {
        self.session.is_some() || self.leased
    }

    pub fn holder(&self) -> String {
        let session =
            self.session.map(|session| format!(" (session {})", session.short())).unwrap_or_default();
        let offline = if self.offline { ", offline" } else { "" };
        format!("{}{session}{offline}", text::line(&self.actor, 100))
    }
}

pub fn find(view: &View<'_>, id: &str) -> Result<Record<Node>> {
    let node = graph::find(view, id)?;
    if !node.is_task() {
        return Err(codes::BAD_INPUT
            .error(format!("{} is a {}, not a task", Node::mention(&node), node.kind.name()))
            .hint(format!("List the tasks with `leftoff task list`, or set its status with `leftoff edit {} --status STATUS`.", node.id.short())));
    }
    Ok(node)
}

/// "x4t9wb2c was reopened: the schema changed".
pub fn stale_reason(view: &View<'_>, task: &Node) -> Result<Option<String>> {
    let Some(origin) = task.derived.stale_from else { return Ok(None) };
    let why = view
        .get_even_if_removed::<Node>(origin)?
        .and_then(|origin| origin.value.reopened)
        .map(|reopening| format!(": {}", reopening.why));
    Ok(Some(format!("{} was reopened{}", origin.short(), why.unwrap_or_default())))
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TaskDetail {
    /// Whether `task claim` would give it out now.
    pub ready: bool,
    pub claim: Option<Claim>,
    /// The claim's session is over, so the task can be claimed again.
    pub holder_gone: bool,
    pub blocked_by: Vec<Id>,
    pub stale_reason: Option<String>,
    pub reopened: Option<Reopening>,
    /// What was said when it last changed state.
    pub result: Option<String>,
    /// What a holder that is gone left behind.
    pub previous_attempt: Option<Attempt>,
}

pub fn detail(view: &View<'_>, machine: &dyn Machine, task: &Record<Node>) -> Result<TaskDetail> {
    let hold = Hold::on(view, machine, task)?;
    let blocked_by = if task.is_finished() { Vec::new() } else { blockers(view, task)? };
    let attempt =
        if let Hold::Dead(claim) = hold { claim.session } else { task.claim().and_then(|claim| claim.after) };
    Ok(TaskDetail {
        ready: !task.is_finished() && blocked_by.is_empty() && hold.in_force().is_none(),
        claim: task.claim().cloned(),
        holder_gone: matches!(hold, Hold::Dead(_)),
        blocked_by,
        stale_reason: stale_reason(view, task)?,
        reopened: task.reopened.clone(),
        result: task.progress.as_ref().and_then(|progress| progress.note.clone()),
        previous_attempt: attempt.map(|session| Attempt::of(view, session)).transpose()?.flatten(),
    })
}
