//! What a task's earlier holder left, for its next one.

use leftoff_ledger::{Id, Result, Time, View};
use schemars::JsonSchema;
use serde::Serialize;

use crate::checkpoint::{Checkpoint, from_trace};
use crate::session::{Run, Session};
use crate::trace::{Call, Turn};

const UNKNOWN_MAX: usize = 5;
const CALLS_LOOKED_AT_MAX: usize = 20;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Attempt {
    pub session: Id,
    pub actor: String,
    /// Its last sign of work.
    pub at: Time,
    pub request: Option<String>,
    pub summary: Option<String>,
    pub next: Option<String>,
    pub files: Vec<String>,
    /// The snapshot that holds its uncommitted work.
    pub snapshot: Option<Id>,
    /// Its last calls that gave no result.
    pub unknown: Vec<String>,
}

impl Attempt {
    pub fn of(view: &View<'_>, session: Id) -> Result<Option<Self>> {
        let Some(identity) = view.get::<Session>(session)? else { return Ok(None) };
        let stored = Checkpoint::last_of(view, session)?.map(|checkpoint| checkpoint.value);
        let run = match Run::of(view, session)? {
            Some(run) if stored.is_none() || run.needs_account(view)? => Some(run),
            _ => None,
        };
        let account = run.map(|run| from_trace(view, &run)).transpose()?.flatten().or(stored);
        let calls = view.list::<Call>(Call::of_session(session).descending(), CALLS_LOOKED_AT_MAX)?;

        let (summary, next, code, at) = match account {
            Some(account) => (account.summary, account.next, account.code, account.at),
            None => (None, None, Default::default(), identity.started_at),
        };
        Ok(Some(Self {
            session,
            actor: identity.value.actor,
            at,
            request: Turn::first_prompt(view, session)?,
            summary,
            next,
            files: code.files,
            snapshot: code.snapshot,
            unknown: calls
                .iter()
                .filter(|call| call.is_unknown() && call.start.action.can_write())
                .take(UNKNOWN_MAX)
                .map(|call| call.start.action.label())
                .collect(),
        }))
    }
}
