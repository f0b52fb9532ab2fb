//! Calls that began and gave no result, and so may or may not have happened.

use std::collections::HashSet;

use leftoff_ledger::{Id, Record, Result, Time, View};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Call, CallOutcome};
use crate::checkpoint::Checkpoint;
use crate::dismissal::Dismissal;
use crate::machine::{Liveness, Machine, Orphan};
use crate::session::{Run, Session, Status};

const LOOKED_AT_MAX: usize = 30;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct UnknownCall {
    pub id: Id,
    pub command: String,
    pub dir: Option<String>,
    pub at: Time,
    pub session: Option<Id>,
    /// The client moved it to the background.
    pub background: bool,
    /// It was waiting for permission, so it may never have run.
    pub awaiting_permission: bool,
    /// Processes that are still at work on it.
    pub pids: Vec<u32>,
}

/// The lane's unknown calls, newest first. `runs` are its unsettled runs, whose open calls count once
/// they are no longer live.
pub fn unknown_calls(
    view: &View<'_>,
    machine: &dyn Machine,
    lane: Id,
    runs: &[(Run, Status)],
) -> Result<Vec<UnknownCall>> {
    let mut calls = view.list::<Call>(Call::unknown_on(lane).descending(), LOOKED_AT_MAX)?;
    for (run, _) in runs.iter().filter(|(_, status)| *status != Status::Live) {
        calls.extend(Call::open(view, run.session)?.into_iter().filter(|call| call.start.action.can_write()));
    }
    calls.sort_by_key(|call| std::cmp::Reverse(call.start.at));
    let mut seen = HashSet::new();
    let mut unknown = Vec::new();
    for call in calls {
        let running = call.result.is_none()
            && call.start.runner.as_ref().is_some_and(|runner| machine.liveness(runner) == Liveness::Alive);
        if !running && !is_answered(view, lane, &call)? && seen.insert(call.start.action.identity()) {
            unknown.push(describe(view, machine, call)?);
        }
    }
    Ok(unknown)
}

/// Whether a later run finished, or someone who could have known of the call has closed out or dismissed it.
fn is_answered(view: &View<'_>, lane: Id, call: &Record<Call>) -> Result<bool> {
    let start = &call.start;
    if call.ran_later(view)? || Dismissal::covers(view, call.id, start.at)? {
        return Ok(true);
    }
    // A peer that was already at work was never shown this call, so its closeout says nothing of it.
    let informed = |closeout: &Record<Checkpoint>| {
        closeout.session == start.session
            || closeout.started_at.is_none_or(|started_at| started_at >= start.at)
    };
    // A retroactive account of its session is filed under any time that its writer gave.
    let own =
        start.session.map(|session| Checkpoint::of_session(view, session, LOOKED_AT_MAX)).transpose()?;
    Ok(own.iter().flatten().any(|account| account.is_written() && account.recorded_at >= start.at)
        || Checkpoint::written_since(view, lane, start.at)?.iter().any(informed))
}

fn describe(view: &View<'_>, machine: &dyn Machine, call: Record<Call>) -> Result<UnknownCall> {
    let start = &call.start;
    let run = Run::follow(view, start.session)?;
    let agent = view.follow::<Session>(start.session)?.and_then(|session| session.value.agent);
    let dir = match run.as_ref().and_then(|run| run.seat.as_ref()) {
        Some(seat) => Some(seat.dir.clone()),
        None => {
            crate::snapshot::Worktree::of_snapshot(view, start.snapshot)?.map(|worktree| worktree.value.dir)
        }
    };
    let last_call_at =
        start.session.map(|session| view.last_time(Call::of_session(session))).transpose()?.flatten();
    let pids = start.action.command.as_deref().zip(dir.as_deref()).map(|(command, dir)| {
        machine.survivors(&Orphan {
            command,
            started_at: start.at,
            dir,
            session: agent.as_ref().map(|agent| agent.client_id.as_str()),
            session_is_over: run.as_ref().is_some_and(|run| run.status(machine).is_over()),
            was_last: last_call_at == Some(start.at),
        })
    });
    Ok(UnknownCall {
        id: call.id,
        command: start.action.label(),
        dir: start.action.dir.clone(),
        at: start.at,
        session: start.session,
        background: call.outcome() == Some(CallOutcome::Background),
        awaiting_permission: call.asked && call.outcome() != Some(CallOutcome::Background),
        pids: pids.unwrap_or_default(),
    })
}
