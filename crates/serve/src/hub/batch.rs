//! Serving one batch: lock the project's head, catch up, decide in an open transaction of the projection,
//! append, commit the log, commit the projection, reply.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use leftoff_host::Workspace;
use leftoff_ledger::{Error, Id, Outcome as Ending, Result};

use super::access::{self, Caller};
use super::database::Db;
use super::desk::{Job, Kept, Need, Outcome, Work};
use super::leases::{self, Lease};
use super::log::{self, Entry, Head};
use super::projection::{self, Projection};
use super::retained::Standings;
use super::{Hub, observe, purge};
use crate::codes;

/// What a job works with.
pub(super) struct Turn<'a> {
    pub db: &'a mut dyn Db,
    pub workspace: &'a mut Workspace,
    /// The projection's folder.
    pub dir: &'a Path,
    pub name: &'a str,
    pub head: &'a Head,
    pub caller: &'a Caller,
    pub pending: &'a mut Pending,
    /// The job's ops were decided by a client, rather than here.
    pub is_sync: bool,
}

/// What the batch has decided so far.
#[derive(Default)]
pub(super) struct Pending {
    pub mark: Id,
    pub entries: Vec<Entry>,
    pub standings: Standings,
    /// By task.
    leases: HashMap<Id, Lease>,
    has_purge: bool,
    /// Something was erased, and is to leave the files too.
    pub has_erased: bool,
}

type Task = (Need, Work);

pub(super) struct Serving<'a> {
    pub hub: &'a Arc<Hub>,
    pub name: &'a str,
    pub kept: &'a mut Kept,
}

/// The log may or may not have it. Either way the same request id is safe.
fn not_saved(mut error: Error) -> Error {
    if error.code == codes::HUB_DATABASE || error.code == leftoff_ledger::codes::STORAGE {
        error.code = leftoff_ledger::codes::NOT_SAVED;
        error.hint = Some("Send it again, with the same request id and fields.".to_owned());
    }
    error
}

impl Serving<'_> {
    pub fn serve(mut self, jobs: Vec<Job>) {
        let (writes, reads): (Vec<Job>, Vec<Job>) = jobs.into_iter().partition(|job| job.need.writes);
        let mut head = None;
        for (jobs, writes) in
            [(writes, true), (reads, false)].into_iter().filter(|(jobs, _)| !jobs.is_empty())
        {
            let (tasks, replies): (Vec<_>, Vec<_>) =
                jobs.into_iter().map(|job| ((job.need, job.work), job.reply)).unzip();
            let mut replies = replies.into_iter();
            let mut reply = |outcome: Outcome| drop(replies.next().map(|reply| reply.send(outcome)));
            let served = self.hub.database.with(|db| match writes {
                true => self.write(db, tasks, &mut reply).map(|written| head = written),
                false => self.read(db, head.take(), tasks, &mut reply),
            });
            if let Err(error) = served {
                observe::failure(self.name, &error);
                self.close(&error);
                let error = if writes { not_saved(error) } else { error };
                replies.for_each(|reply| drop(reply.send(Err(error.clone()))));
            }
        }
    }

    /// After a failure of the projection itself, the next batch opens it again, or builds it again.
    fn close(&mut self, error: &Error) {
        if let Some(open) = self.kept.projection.take_if(|_| error.code != codes::HUB_DATABASE)
            && error.outcome() == Ending::RecoveryRequired
        {
            let _ = projection::discard(&open.dir);
        }
    }

    fn projection(&mut self) -> &mut Projection {
        self.kept.projection.as_mut().expect("it was caught up")
    }

    fn refuse_absent(&mut self, db: &mut dyn Db, tasks: Vec<Task>) -> Result<Vec<Outcome>> {
        *self.kept = Kept::default();
        let epoch = access::epoch(db)?;
        let refusal = |(need, _): Task| {
            self.hub.callers.at(db, &need.caller, &epoch)?.require(self.name, need.role)?;
            Err(log::no_project(self.name))
        };
        Ok(tasks.into_iter().map(refusal).collect())
    }

    /// `head` is one that was read after these jobs came.
    fn read(
        &mut self,
        db: &mut dyn Db,
        head: Option<Head>,
        tasks: Vec<Task>,
        reply: &mut dyn FnMut(Outcome),
    ) -> Result<()> {
        let Some(head) = head.map_or_else(|| log::head(db, self.name, false), |head| Ok(Some(head)))? else {
            return self.refuse_absent(db, tasks).map(|refusals| refusals.into_iter().for_each(reply));
        };
        Projection::at(&mut self.kept.projection, db, &self.hub.cache, self.name, &head)?;
        // Several reads share one transaction of the projection, rather than begin and end one each.
        if tasks.len() > 1 {
            self.projection().ledger().begin_group()?;
        }
        let mut nothing = Pending::default();
        let served =
            tasks.into_iter().try_for_each(|task| self.run(db, &head, &mut nothing, task).map(&mut *reply));
        self.projection().ledger().abandon_group().and(served)
    }

    fn write(
        &mut self,
        db: &mut dyn Db,
        tasks: Vec<Task>,
        reply: &mut dyn FnMut(Outcome),
    ) -> Result<Option<Head>> {
        // Building a projection can take long, so most of that is done before other nodes have to wait.
        if self.kept.projection.is_none()
            && let Some(head) = log::head(db, self.name, false)?
        {
            Projection::at(&mut self.kept.projection, db, &self.hub.cache, self.name, &head)?;
        }
        let mut pending = Pending { mark: Id::random(), ..Pending::default() };
        let decided = db.transaction(|db| self.decide(db, &mut pending, tasks));
        // After a commit that may or may not have happened, the next batch catches up with whichever it was.
        let cursor =
            decided.as_ref().map_err(Error::clone).map(|(head, _)| head.as_ref().map(|head| head.cursor));
        let ended =
            self.kept.projection.as_mut().map(|open| open.end_group(cursor.map(Option::unwrap_or_default)));
        let (head, outcomes) = decided?;
        if pending.has_purge || ended.is_some_and(|ended| ended.is_err()) {
            self.kept.projection = None;
        }
        if pending.has_erased || pending.has_purge {
            let _ = db.scrub().and_then(|()| projection::tidy(db, &self.hub.cache));
        }
        outcomes.into_iter().for_each(reply);
        head.iter().for_each(|head| self.hub.feeds.tell(self.name, Some(head.cursor)));
        Ok(head.filter(|_| !pending.has_purge))
    }

    fn decide(
        &mut self,
        db: &mut dyn Db,
        pending: &mut Pending,
        tasks: Vec<Task>,
    ) -> Result<(Option<Head>, Vec<Outcome>)> {
        let Some(mut head) = log::head(db, self.name, true)? else {
            return Ok((None, self.refuse_absent(db, tasks)?));
        };
        Projection::at(&mut self.kept.projection, db, &self.hub.cache, self.name, &head)?
            .ledger()
            .begin_group()?;
        let asked: Vec<Id> = tasks.iter().flat_map(|(need, _)| &need.requests).copied().collect();
        pending.standings = Standings::load(db, head.project, &asked)?;
        let outcomes =
            tasks.into_iter().map(|task| self.run(db, &head, pending, task)).collect::<Result<_>>()?;
        self.hub.metrics.committed(pending.entries.len());
        head.append(db, pending.mark, std::mem::take(&mut pending.entries))?;
        pending.leases.values().try_for_each(|lease| lease.begin(db, head.project, self.hub.limits.lease))?;
        if pending.has_purge {
            purge::from_log(db, &head, self.projection().ledger())?;
        }
        Ok((Some(head), outcomes))
    }

    /// The outer error ends the batch, and the inner one is the job's own.
    fn run(
        &mut self,
        db: &mut dyn Db,
        head: &Head,
        pending: &mut Pending,
        (need, work): Task,
    ) -> Result<Outcome> {
        let Kept { projection, renewed } = &mut *self.kept;
        let Projection { workspace, dir, .. } = projection.as_mut().expect("it was caught up");
        let outcome = self.hub.callers.at(db, &need.caller, &head.epoch).and_then(|caller| {
            caller.require(self.name, need.role)?;
            leases::note_activity(db, head.project, &caller, renewed, self.hub.limits.lease)?;
            workspace.receive(caller.guest(None, false));
            let mut turn =
                Turn { db, workspace, dir, name: self.name, head, caller: &caller, pending, is_sync: false };
            let outcome = work(&mut turn);
            if need.writes { turn.collect().map(|()| outcome) } else { Ok(outcome) }
        });
        let ends_batch = |error: &Error| {
            [codes::HUB_DATABASE, leftoff_ledger::codes::STORAGE, leftoff_ledger::codes::NOT_SAVED]
                .contains(&error.code)
                || error.outcome() == Ending::RecoveryRequired
        };
        match outcome {
            Err(error) if [codes::UNAUTHORIZED, codes::FORBIDDEN].contains(&error.code) => Ok(Err(error)),
            Ok(Err(error)) if ends_batch(&error) => Err(error),
            outcome => outcome,
        }
    }
}

impl Turn<'_> {
    /// The last place that the batch has filled.
    pub fn end(&self) -> i64 {
        self.pending.entries.last().map_or(self.head.cursor.seq, |entry| entry.seq)
    }

    /// Makes entries of the ops that the job has written.
    fn collect(&mut self) -> Result<()> {
        let (after, caller, pending) = (self.end(), self.caller, &mut *self.pending);
        let token = caller.token.as_ref().filter(|_| !self.is_sync).map(|token| token.id);
        self.workspace.hosted_ledger().read(|view| {
            view.each_op_after(after, |logged| {
                pending.has_purge |= logged.op.is_purge();
                pending.leases.extend(
                    Lease::of_op(view, &logged.op, token)?.into_iter().map(|lease| (lease.task, lease)),
                );
                pending.entries.push(Entry {
                    seq: logged.seq,
                    sender: caller.account.clone(),
                    bytes: view.entry(logged)?,
                });
                Ok(())
            })
        })
    }
}
