//! A lane forks when two closeouts are written and neither has seen the other.

use leftoff_ledger::{Id, Record, Result, View};

use crate::checkpoint::Checkpoint;

/// How far back a lane is read, which keeps the cost flat.
const CLOSEOUTS_MAX: usize = 8;

/// The lane's recent closeouts that no other has seen, newest first. Two or more are a fork, which the
/// next closeout joins.
pub fn open_ends(view: &View<'_>, lane: Id) -> Result<Vec<Record<Checkpoint>>> {
    let mut recent = view.list::<Checkpoint>(Checkpoint::written_on(lane).descending(), CLOSEOUTS_MAX)?;
    let seen: Vec<Id> = recent.iter().flat_map(|closeout| closeout.saw.iter().flatten()).copied().collect();
    recent.retain(|closeout| closeout.saw.is_some() && !seen.contains(&closeout.id));
    Ok(recent)
}
