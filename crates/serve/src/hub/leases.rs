//! The hub cannot see a holder's process, so a claim there is a lease that the holder's activity renews.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use leftoff_host::hub::wire::{Renewal, Renewed};
use leftoff_host::now;
use leftoff_ledger::{Author, Id, Kind, Op, Request, Result, Time, View};
use leftoff_work::graph::Node;
use leftoff_work::role::Role;
use leftoff_work::task::Lapse;

use super::Hub;
use super::access::Caller;
use super::batch::Turn;
use super::database::{Db, values};
use super::desk::Need;

/// A busy token renews its leases this many times in a term, rather than with every request.
const RENEWALS_PER_TERM: u32 = 20;
/// Leases that have run out and are not marked so, or are marked so and were renewed.
const OUT_OF_STEP: &str = "((lapsed = 0 AND expires_at <= $1) OR (lapsed = 1 AND expires_at > $1))";

pub(super) struct Lease {
    pub task: Id,
    fence: Id,
    token: Option<Id>,
}

fn expiry(term: Duration) -> Time {
    Time::from_micros(now().micros().saturating_add(term.as_micros() as i64))
}

impl Lease {
    /// For each claim that `op` made. A person's own, from outside any session, has nothing to renew it, and no lease.
    pub fn of_op(view: &View<'_>, op: &Op, token: Option<Id>) -> Result<Vec<Self>> {
        let mut leases = Vec::new();
        for write in
            op.writes().filter(|write| write.change.kind == Node::NAME && write.field.name == "progress")
        {
            let task = view.get::<Node>(write.change.record)?;
            let claim = task.as_ref().and_then(|task| task.claim()).filter(|claim| claim.can_lapse());
            leases.extend(claim.map(|claim| Self { task: write.change.record, fence: claim.fence, token }));
        }
        Ok(leases)
    }

    pub fn begin(&self, db: &mut dyn Db, project: Id, term: Duration) -> Result<()> {
        let sql = "INSERT INTO leases VALUES ($1, $2, $3, $4, $5, 0) ON CONFLICT (project, task)
                   DO UPDATE SET fence = $3, token = $4, expires_at = $5, lapsed = 0 WHERE leases.fence <> $3";
        db.execute(sql, values![project, self.task, self.fence, self.token, expiry(term)]).map(drop)
    }
}

/// Renews the claims that were made through the API with the caller's token.
pub(super) fn note_activity(
    db: &mut dyn Db,
    project: Id,
    caller: &Caller,
    renewed: &mut HashMap<Id, Instant>,
    term: Duration,
) -> Result<()> {
    let is_due = |token: &Id| renewed.get(token).is_none_or(|at| at.elapsed() > term / RENEWALS_PER_TERM);
    if let Some(token) = caller.token.as_ref().map(|token| token.id).filter(is_due) {
        // Most tokens hold nothing, and on SQLite even an update of no row would wait for the writer.
        if db
            .first(
                "SELECT task FROM leases WHERE project = $1 AND token = $2 LIMIT 1",
                values![project, token],
            )?
            .is_some()
        {
            let sql = "UPDATE leases SET expires_at = $3 WHERE project = $1 AND token = $2";
            db.execute(sql, values![project, token, expiry(term)])?;
        }
        renewed.insert(token, Instant::now());
    }
    Ok(())
}

/// Makes the ledger say of each lease what the table does.
fn settle(turn: &mut Turn<'_>) -> Result<()> {
    let (project, at) = (turn.head.project, now());
    let sql = format!("SELECT task, fence, expires_at FROM leases WHERE project = $2 AND {OUT_OF_STEP}");
    for mut row in turn.db.query(&sql, values![at, project])? {
        let (task, fence, has_lapsed): (Id, Id, _) = (row.take()?, row.take()?, row.take::<Time>()? <= at);
        let author =
            Author { person: turn.caller.account.clone(), actor: "the hub".to_owned(), session: None };
        let request =
            Request::new(if has_lapsed { "lease lapse" } else { "lease renew" }, None, &(), author, at)?;
        let stands = turn.workspace.hosted_ledger().write(|batch| {
            batch.request(&request, |tx| {
                let stands = tx
                    .get::<Node>(task)?
                    .is_some_and(|task| task.claim().is_some_and(|claim| claim.fence == fence));
                stands.then(|| Lapse::set(tx, fence, has_lapsed)).transpose().map(|_| stands)
            })
        })?;
        match stands.data {
            true => turn.db.execute(
                "UPDATE leases SET lapsed = $3 WHERE project = $1 AND task = $2",
                values![project, task, has_lapsed],
            )?,
            false => turn
                .db
                .execute("DELETE FROM leases WHERE project = $1 AND task = $2", values![project, task])?,
        };
    }
    Ok(())
}

impl Hub {
    pub(super) async fn renew(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        project: &str,
        renewal: Renewal,
    ) -> Result<Renewed> {
        let term = self.limits.lease;
        self.visit(project, Need::new(caller, Role::Writer), move |turn| {
            let sql = format!(
                "UPDATE leases SET expires_at = $2 WHERE project = $3 AND fence IN {}",
                turn.db.dialect().listed
            );
            turn.db.execute(
                &sql,
                values![serde_json::to_string(&renewal.fences)?, expiry(term), turn.head.project],
            )?;
            settle(turn).map(|()| Renewed { lease_seconds: term.as_secs() })
        })
        .await
    }

    pub(super) async fn settle_leases(self: &Arc<Self>) -> Result<()> {
        let sql =
            format!("SELECT name FROM projects WHERE id IN (SELECT project FROM leases WHERE {OUT_OF_STEP})");
        for mut row in self.ask(move |_, db| db.query(&sql, values![now()])).await? {
            self.visit(&row.take::<String>()?, Need::new(Caller::operator(), Role::Writer), settle).await?;
        }
        Ok(())
    }
}
