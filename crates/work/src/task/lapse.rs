//! A hub's word that a claim's lease ran out. It stands beside the claim, so a holder that comes back
//! before anyone else took the task goes on with no conflict.

use std::collections::BTreeSet;

use leftoff_ledger::{Id, Kind, Result, Scope, Time, Tx, View};
use serde::{Deserialize, Serialize};

use crate::Machine;
use crate::graph::Node;
use crate::session::{Run, Status};

const SESSIONS_MAX: usize = 1000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lapse {
    /// `None` once the lease was renewed.
    pub since: Option<Time>,
}

impl Kind for Lapse {
    const NAME: &'static str = "lapse";
    const SCOPE: Scope = Scope::Shared;
}

impl Lapse {
    pub fn stands(view: &View<'_>, fence: Id) -> Result<bool> {
        Ok(view.get::<Self>(fence.child(Self::NAME))?.is_some_and(|lapse| lapse.since.is_some()))
    }

    pub fn set(tx: &mut Tx<'_>, fence: Id, has_lapsed: bool) -> Result<()> {
        if Self::stands(tx, fence)? == has_lapsed {
            return Ok(());
        }
        tx.put(fence.child(Self::NAME), &Self { since: has_lapsed.then(|| tx.now()) })
    }
}

/// Of the claims whose sessions are alive on this machine. `asking` is, or it would not ask.
pub fn fences_held_here(view: &View<'_>, machine: &dyn Machine, asking: Option<Id>) -> Result<Vec<Id>> {
    let alive = Run::unsettled(view, SESSIONS_MAX, |run| run.status(machine) == Status::Live)?;
    let mut fences = BTreeSet::new();
    for session in alive.iter().map(|run| run.session).chain(asking) {
        let held = view.all::<Node>(Node::held_by(session).ascending())?;
        fences.extend(held.iter().filter_map(|task| Some(task.claim()?.fence)));
    }
    Ok(fences.into_iter().collect())
}
