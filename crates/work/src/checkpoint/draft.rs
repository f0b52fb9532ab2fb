//! Drafts: the answers so far of a closeout that is being typed.

use leftoff_ledger::{Id, Key, Kind, Record, Result, Scope, Time, View};
use serde::{Deserialize, Serialize};

use super::Answers;
use crate::machine::{Liveness, Machine, Process};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    pub lane_id: Id,
    pub session: Option<Id>,
    pub actor: String,
    pub person: String,
    /// The leftoff process that is asking.
    pub process: Process,
    /// When the work stopped: the time of the last answer, or the one given with `--at`.
    pub at: Time,
    pub snapshot: Option<Id>,
    pub answers: Answers,
}

impl Kind for Draft {
    const NAME: &'static str = "draft";
    const SCOPE: Scope = Scope::Local;

    fn index(draft: &Record<Self>) -> Vec<Key> {
        vec![Key::new("d").time(draft.at)]
    }
}

impl Draft {
    /// The drafts whose closeout is no longer running, newest first.
    pub fn abandoned(view: &View<'_>, machine: &dyn Machine) -> Result<Vec<Record<Self>>> {
        let mut drafts = view.all::<Self>(Key::new("d").descending())?;
        drafts.retain(|draft| machine.liveness(&draft.process) == Liveness::Dead);
        Ok(drafts)
    }
}
