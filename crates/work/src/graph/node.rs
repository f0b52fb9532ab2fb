//! Nodes as they are stored.

use leftoff_ledger::{Id, Record, Time, Tx};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{NodeKind, Status};
use crate::checkpoint::CodeState;
use crate::task::{Claim, Progress, Reopening};
use crate::{is_default, text};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub kind: NodeKind,
    pub title: String,
    pub body: Option<String>,
    /// For all but tasks.
    pub status: Option<Status>,
    pub lane_id: Id,
    pub made: Made,
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: CodeState,
    pub confirmed: Option<Confirmation>,
    /// For a task: 0 is the most urgent.
    pub priority: Option<u8>,
    /// For a task: the task or goal that it is part of.
    pub parent: Option<Id>,
    /// For a task that has left `open`. It is one value, so a claim here and a finish elsewhere conflict.
    pub progress: Option<Progress>,
    pub reopened: Option<Reopening>,
    pub imported: Option<Imported>,
    #[serde(default, skip_serializing)]
    pub derived: Derived,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Made {
    pub at: Time,
    pub actor: String,
    pub session: Option<Id>,
    /// An agent made it, or it was imported: no person is known to stand behind it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by_agent: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Confirmation {
    pub person: String,
    pub at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Imported {
    pub format: String,
    /// Its ids in that format. Each works wherever an id does.
    pub aliases: Vec<String>,
    pub updated_at: Option<Time>,
    /// The fields that leftoff does not model, as JSON text.
    pub extra: Option<String>,
}

/// What follows from a node's links and labels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Derived {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<Id>,
    /// How many of a task's prerequisites are unfinished, counted no further than 100.
    #[serde(skip_serializing_if = "is_default")]
    pub waiting_for: usize,
    /// The reopened task that made this one stale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale_from: Option<Id>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
}

impl Made {
    pub fn now(tx: &Tx<'_>, by_agent: bool) -> Self {
        Self { at: tx.now(), actor: tx.author().actor.clone(), session: tx.author().session, by_agent }
    }
}

impl Node {
    pub const DEFAULT_PRIORITY: u8 = 2;
    pub const PRIORITY_MAX: u8 = 4;

    pub fn new(kind: NodeKind, title: String, lane_id: Id, made: Made) -> Self {
        let is_task = kind == NodeKind::Task;
        Self {
            kind,
            title,
            body: None,
            status: (!is_task).then_some(Status::Pending),
            lane_id,
            made,
            code: CodeState::default(),
            confirmed: None,
            priority: is_task.then_some(Self::DEFAULT_PRIORITY),
            parent: None,
            progress: None,
            reopened: None,
            imported: None,
            derived: Derived::default(),
        }
    }

    pub fn is_task(&self) -> bool {
        self.kind == NodeKind::Task
    }

    /// The status that people see, with what follows from other nodes.
    pub fn shown_status(&self) -> Status {
        match &self.progress {
            _ if self.derived.stale_from.is_some() => Status::Stale,
            Some(progress) => progress.state,
            None if self.is_task() => Status::Open,
            None if self.derived.superseded_by.is_some() => Status::Superseded,
            None => self.status.unwrap_or(Status::Pending),
        }
    }

    /// Whether what depends on it may start.
    pub fn is_finished(&self) -> bool {
        match self.shown_status() {
            Status::Active => self.kind == NodeKind::Decision,
            status => !matches!(status, Status::Pending | Status::Open | Status::InProgress | Status::Stale),
        }
    }

    /// Whether the packet may offer it. Hardly anyone keeps statuses up, so `pending` counts.
    pub fn is_current(&self) -> bool {
        match (self.kind, self.shown_status()) {
            (NodeKind::Goal | NodeKind::Action, status) => matches!(status, Status::Pending | Status::Active),
            (NodeKind::Decision | NodeKind::Outcome, status) => {
                matches!(status, Status::Pending | Status::Active | Status::Completed)
            }
            _ => false,
        }
    }

    pub fn is_by_person(&self) -> bool {
        !self.made.by_agent || self.confirmed.is_some()
    }

    /// The hold on a task that is under way.
    pub fn claim(&self) -> Option<&Claim> {
        self.progress.as_ref().filter(|progress| progress.state == Status::InProgress)?.claim.as_ref()
    }

    /// For a task: two machines have each claimed or finished it.
    pub(crate) fn has_claim_conflict(record: &Record<Self>) -> bool {
        record.conflicts.iter().any(|conflict| conflict.field == "progress")
    }

    /// "x4t9wb2c `Title`", for messages.
    pub fn mention(record: &Record<Self>) -> String {
        format!("{} {}", record.id.short(), text::code(&record.title, 80))
    }
}
