//! Listing, showing, starting and ending sessions.

use leftoff_ledger::{Answer, Page, Paging, Record, Result, View};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::session::{self, Session, SessionSummary};
use leftoff_work::snapshot::Moment;
use leftoff_work::trace::{self, TurnPage};
use schemars::JsonSchema;
use serde::Serialize;

use crate::scan::Extent;

use crate::{Workspace, Write, process};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SessionTrace {
    #[serde(flatten)]
    pub summary: SessionSummary,
    /// Its turns, newest first.
    #[serde(flatten)]
    pub turns: Page<TurnPage>,
}

impl Workspace {
    pub fn sessions(&mut self, paging: &Paging) -> Result<Page<SessionSummary>> {
        self.read(|workspace, view| {
            session::list(view, &workspace.machine(), workspace.lane_filter(view)?, paging)
        })
    }

    /// With no `id`, the caller's own session.
    pub fn session(&mut self, id: Option<&str>, paging: &Paging) -> Result<SessionTrace> {
        self.read(|workspace, view| {
            let session = workspace.session_or_own(view, id)?;
            Ok(SessionTrace {
                turns: trace::turns(view, session.id, paging)?,
                summary: session::summarize(view, &workspace.machine(), session)?,
            })
        })
    }

    /// Starts a session that lives as long as the process `pid` does: by default, the caller's shell.
    pub fn start_session(
        &mut self,
        pid: Option<u32>,
        request_id: Option<String>,
    ) -> Result<Answer<SessionSummary>> {
        let process = pid.map_or_else(process::launcher, process::identify);
        self.environment.session = None;
        let scan = (Moment::At("at the start of a session"), Extent::default());
        self.write_on_tree(
            Write { verb: "session start", request_id, fields: &pid },
            Some(scan),
            |workspace, tx, _| {
                let process = process.clone().ok_or_else(|| {
                    BAD_INPUT
                        .error(format!("no process {} is running", pid.unwrap_or_default()))
                        .hint("Give --pid the process that does the work, such as $$ for this shell.")
                })?;
                let id = tx.new_id();
                workspace.arrive(tx, id, None, Some(process)).map(|_| id)
            },
        )?
        .try_map(|id| self.summary(id))
    }

    pub fn end_session(
        &mut self,
        id: Option<&str>,
        request_id: Option<String>,
    ) -> Result<Answer<SessionSummary>> {
        let scan = (Moment::At("at the end of a session"), Extent::default());
        self.write_on_tree(
            Write { verb: "session end", request_id, fields: &id },
            Some(scan),
            |workspace, tx, _| {
                let session = workspace.session_or_own(tx, id)?;
                session::end(tx, &session)?;
                Ok(session.id)
            },
        )?
        .try_map(|id| self.summary(id))
    }

    /// A summary holds local facts, so it is not what a shared op keeps as its reply.
    fn summary(&mut self, id: leftoff_ledger::Id) -> Result<SessionSummary> {
        self.read(|workspace, view| session::summarize(view, &workspace.machine(), view.require(id)?))
    }

    fn session_or_own(&self, view: &View<'_>, id: Option<&str>) -> Result<Record<Session>> {
        if let Some(id) = id {
            return session::find(view, id);
        }
        view.follow(self.author(view)?.session)?.ok_or_else(|| {
            BAD_INPUT
                .error("no session was named, and this is not inside one")
                .hint("Give its id. `leftoff session list` shows them.")
        })
    }
}
