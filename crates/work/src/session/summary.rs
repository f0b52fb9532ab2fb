//! Sessions as they are listed.

use leftoff_ledger::{Id, Page, Paging, Record, Result, Time, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Run, Session, Status};
use crate::Machine;
use crate::checkpoint::Checkpoint;
use crate::lane::{LaneNames, OnLane};
use crate::trace::Turn;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SessionSummary {
    #[serde(flatten)]
    pub session: OnLane<Record<Session>>,
    pub status: Status,
    pub pid: Option<u32>,
    pub dir: Option<String>,
    pub last_active_at: Time,
    /// Its first prompt.
    pub request: Option<String>,
    pub files: Vec<String>,
}

pub fn summarize(view: &View<'_>, machine: &dyn Machine, session: Record<Session>) -> Result<SessionSummary> {
    let run = Run::of(view, session.id)?;
    summary(view, machine, &mut LaneNames::default(), session, run)
}

fn summary(
    view: &View<'_>,
    machine: &dyn Machine,
    lanes: &mut LaneNames,
    session: Record<Session>,
    run: Option<Run>,
) -> Result<SessionSummary> {
    let (status, last_active_at) = match &run {
        Some(run) => (run.status(machine), run.last_active(view)?),
        // It ran elsewhere, so only a checkpoint can say that it is over.
        None => match Checkpoint::last_of(view, session.id)? {
            Some(checkpoint) => (checkpoint.session_status(), checkpoint.at),
            None => (Status::Unknown, session.started_at),
        },
    };
    Ok(SessionSummary {
        status,
        last_active_at,
        request: Turn::first_prompt(view, session.id)?,
        pid: run.as_ref().and_then(|run| Some(run.process.as_ref()?.pid)),
        dir: run.as_ref().and_then(|run| Some(run.seat.as_ref()?.dir.clone())),
        session: lanes.label(view, run.as_ref().map_or(session.lane_id, |run| run.lane_id), session)?,
        files: run.map(|run| run.files).unwrap_or_default(),
    })
}

pub fn list(
    view: &View<'_>,
    machine: &dyn Machine,
    lane: Option<Id>,
    paging: &Paging,
) -> Result<Page<SessionSummary>> {
    let mut lanes = LaneNames::default();
    let page = view.page(Session::everywhere().descending(), paging, |session: Record<Session>| {
        let run = Run::of(view, session.id)?;
        let on_lane = |lane| session.lane_id == lane || run.as_ref().is_some_and(|run| run.lane_id == lane);
        Ok(lane.is_none_or(on_lane).then_some((session, run)))
    })?;
    page.try_map(|(session, run)| summary(view, machine, &mut lanes, session, run))
}
