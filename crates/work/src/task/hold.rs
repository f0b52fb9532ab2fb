//! Claims, and whether the holder of one is still there.

use leftoff_ledger::{Id, Record, Result, Time, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Lapse;
use crate::checkpoint::Checkpoint;
use crate::graph::Node;
use crate::session::{self, Run};
use crate::{Machine, codes, text};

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
            None if Checkpoint::last_of(view, session)?
                .is_some_and(|last| !last.is_written() && last.at >= claim.at) =>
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

pub(super) fn held(task: &Record<Node>, hold: Hold<'_>, claim: &Claim) -> leftoff_ledger::Error {
    let id = task.id.short();
    let hint = match hold {
        Hold::Live(_) => {
            format!("Wait for it with `leftoff task wait {id}`, or take another: leftoff task claim --next")
        }
        _ => format!(
            "Take another with `leftoff task claim --next`. If the holder is gone for good: leftoff task claim {id} --take-over REASON"
        ),
    };
    codes::TASK_HELD.error(format!("task {} is held by {}", Node::mention(task), claim.holder())).hint(hint)
}

pub(crate) fn require_own_or_free(tx: &Tx<'_>, machine: &dyn Machine, task: &Record<Node>) -> Result<()> {
    let hold = Hold::on(tx, machine, task)?;
    hold.in_force().filter(|claim| !is_holder(tx, claim)).map_or(Ok(()), |claim| Err(held(task, hold, claim)))
}

pub(super) fn is_holder(tx: &Tx<'_>, claim: &Claim) -> bool {
    if claim.session.is_some() {
        claim.session == tx.author().session
    } else {
        claim.actor == tx.author().actor
    }
}
