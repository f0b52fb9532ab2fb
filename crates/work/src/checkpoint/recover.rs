//! Recovery: what a dead session or an abandoned closeout left becomes a degraded checkpoint.

use leftoff_ledger::{Author, Batch, Record, Request, Result, Time, View};

use super::{Answers, Checkpoint, CodeState, Draft, Ending, Origin};
use crate::Machine;
use crate::lane::{LaneNames, OnLane};
use crate::session::{Run, Session, Status};
use crate::snapshot::Snapshot;
use crate::trace::abandon_open_calls;

/// The account that recovery would store for a run. It holds marks, times and file names, and no text of the trace.
pub fn from_trace(view: &View<'_>, run: &Run) -> Result<Option<Checkpoint>> {
    let Some(session) = view.get::<Session>(run.session)? else { return Ok(None) };
    let at = run.last_active(view)?;
    let snapshot = run.worktree().map(|worktree| Snapshot::as_of(view, worktree, at)).transpose()?.flatten();
    let Session { actor, person, started_at, .. } = session.value;
    Ok(Some(Checkpoint {
        session: Some(run.session),
        started_at: Some(started_at),
        ending: Some(if run.ending() == Status::Interrupted {
            Ending::Interrupted
        } else {
            Ending::Finished
        }),
        code: CodeState::of(view, snapshot, Some(run))?,
        ..Checkpoint::new(run.lane_id, Origin::Recovered, Answers::default(), (actor, person), at)
    }))
}

/// The account that recovery would store for a draft.
pub fn from_draft(view: &View<'_>, draft: &Draft) -> Result<Checkpoint> {
    let author = (draft.actor.clone(), draft.person.clone());
    Ok(Checkpoint {
        session: draft.session,
        started_at: view.follow::<Session>(draft.session)?.map(|session| session.started_at),
        ending: Some(Ending::Draft),
        code: CodeState::of(view, view.follow(draft.snapshot)?, None)?,
        ..Checkpoint::new(draft.lane_id, Origin::Recovered, draft.answers.clone(), author, draft.at)
    })
}

/// Recovers every session that is over and every abandoned draft, and returns the new checkpoints.
///
/// Each is a request named after what it recovers, so two machines that both do it make one checkpoint.
pub fn recover(
    batch: &mut Batch<'_>,
    machine: &dyn Machine,
    author: &Author,
    now: Time,
) -> Result<Vec<OnLane<Record<Checkpoint>>>> {
    let view = *batch.view();
    let request = |id: Option<String>| Request::new("recover", id, &(), author.clone(), now);
    let mut accounts = Vec::new();
    for draft in Draft::abandoned(&view, machine)? {
        accounts.push((format!("draft {}", draft.id), from_draft(&view, &draft)?));
        batch.request(&request(None)?, |tx| tx.remove::<Draft>(draft.id))?;
    }
    for run in Run::unsettled(&view, usize::MAX, |run| run.status(machine).is_over())? {
        let last_active = run.last_active(&view)?;
        let drafted =
            accounts.iter().any(|(_, draft)| draft.session == Some(run.session) && draft.at >= last_active);
        if run.needs_account(&view)? && !drafted {
            let account = from_trace(&view, &run)?;
            accounts.extend(
                account.map(|account| (format!("session {} at {}", run.session, account.at), account)),
            );
        }
        batch.request(&request(None)?, |tx| {
            abandon_open_calls(tx, run.session)?;
            Run { settled: true, ..run }.save(tx)
        })?;
    }
    accounts.sort_by_key(|(_, account)| std::cmp::Reverse(account.at));
    let mut lanes = LaneNames::default();
    let mut recovered = Vec::new();
    for (source, account) in accounts {
        let id = batch.request(&request(Some(format!("recover {source}")))?, |tx| {
            Ok(tx.create(&Checkpoint { recorded_at: now, ..account })?.id)
        })?;
        let checkpoint = view.require::<Checkpoint>(id.data)?;
        recovered.push(lanes.label(&view, checkpoint.lane_id, checkpoint)?);
    }
    Ok(recovered)
}
