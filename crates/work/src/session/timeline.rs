//! A lane's checkpoints and sessions, in one order.

use leftoff_ledger::{Id, Page, Paging, Record, Result, Time, View};

use super::{Run, Session, SessionSummary, summarize};
use crate::Machine;
use crate::checkpoint::Checkpoint;
use crate::trace::Turn;

/// Sessions have no index by lane, so each page looks at no more than this many.
const SESSIONS_LOOKED_AT_MAX: usize = 200;

pub enum Entry {
    /// With its session's first prompt, where it has no summary.
    Checkpoint(Box<Record<Checkpoint>>, Option<String>),
    /// A session that is at work, or whose end no checkpoint tells.
    Session(Box<SessionSummary>),
}

impl Entry {
    pub fn at(&self) -> Time {
        match self {
            Self::Checkpoint(checkpoint, _) => checkpoint.at,
            Self::Session(session) => session.last_active_at,
        }
    }
}

/// Newest first. The limit is on checkpoints, and as many sessions again may stand among them.
pub fn timeline(view: &View<'_>, machine: &dyn Machine, lane: Id, paging: &Paging) -> Result<Page<Entry>> {
    // A cursor is the checkpoints' own, and the time at which the page before ended.
    let ended = paging.cursor.as_deref().map(|cursor| cursor.split_once('.').unwrap_or((cursor, "")));
    let before = ended.and_then(|(_, micros)| micros.parse().ok()).map(Time::from_micros);
    let own = Paging { limit: paging.limit, cursor: ended.map(|(cursor, _)| cursor.to_owned()) };
    let checkpoints =
        view.page(Checkpoint::on_lane(lane).descending(), &own, |found: Record<Checkpoint>| Ok(Some(found)))?;
    let since = checkpoints.next.as_ref().and(checkpoints.items.last()).map(|last| last.at);

    let mut ids = Vec::new();
    if before.is_none() {
        let unsettled = Run::unsettled(view, paging.limit(), |run| run.lane_id == lane)?;
        for run in unsettled {
            if run.needs_account(view)? || !run.status(machine).is_over() {
                ids.push(run.session);
            }
        }
    }
    let range = Session::everywhere().descending().since(since.unwrap_or_default());
    let range = before.into_iter().fold(range, |range, before| range.before(before));
    for session in view.list::<Session>(range, SESSIONS_LOOKED_AT_MAX)? {
        let is_wanted = session.lane_id == lane && ids.len() < paging.limit() && !ids.contains(&session.id);
        if is_wanted && Checkpoint::last_of(view, session.id)?.is_none() {
            ids.push(session.id);
        }
    }

    let mut items = Vec::new();
    for id in ids {
        if let Some(session) = view.get(id)? {
            items.push(Entry::Session(Box::new(summarize(view, machine, session)?)));
        }
    }
    for checkpoint in checkpoints.items {
        let session = checkpoint.session.filter(|_| checkpoint.summary.is_none());
        let request = session.map(|session| Turn::first_prompt(view, session)).transpose()?.flatten();
        items.push(Entry::Checkpoint(Box::new(checkpoint), request));
    }
    items.sort_by_key(|entry| std::cmp::Reverse(entry.at()));
    let next = checkpoints.next.zip(since).map(|(cursor, since)| format!("{cursor}.{}", since.micros()));
    Ok(Page { items, next })
}
