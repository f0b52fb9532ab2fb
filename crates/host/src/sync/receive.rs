//! Committing what one chunk brings, from any kind of remote, and keeping the place between chunks.

use std::collections::BTreeSet;

use leftoff_ledger::{Author, Batch, Id, Intake, Parcel, Request, Result, Time, Tx};
use leftoff_work::role::Role;
use leftoff_work::snapshot::Worktree;
use leftoff_work::{SCHEMA, reconcile};

use super::exchange::UNSENT_VERB;
use super::places::Places;
use super::{Audience, Exchange, Report};
use crate::now;

const DAY_MICROS: i64 = 86_400_000_000;

/// What one chunk brought.
#[derive(Default)]
pub(super) struct Reading {
    pub places: Places,
    pub holds_purged: bool,
    /// The keys of its work that was sent by hand.
    pub work: BTreeSet<Id>,
    /// The identities of its approvals and waivers.
    pub vouches: Vec<Id>,
}

impl<T: ?Sized> Exchange<'_, T> {
    /// Commits the ops that `each_parcel` offers, all or none.
    pub(super) fn receive(
        &mut self,
        each_parcel: impl FnOnce(&mut dyn FnMut(Parcel) -> Result<()>) -> Result<()>,
    ) -> Result<Reading> {
        let (mut reading, mut tally) = (Reading::default(), Report::default());
        let tomorrow = Time::from_micros(now().micros() + DAY_MICROS);
        let is_known = |kind: &str| SCHEMA.iter().any(|known| known.name == kind);
        self.ledger.expect_many_ops()?;
        let (mut purged_work, mut purges) = (BTreeSet::new(), Vec::new());
        self.ledger.write(|batch| {
            let ours =
                (self.audience == Audience::Personal).then(|| Worktree::known(batch.view())).transpose()?;
            let mut intake = Intake::new(batch.view())?;
            each_parcel(&mut |parcel| {
                let op = &parcel.op;
                if !self.audience.may_bring(op) {
                    tally.passed_over += 1;
                    return Ok(());
                }
                let is_newer =
                    !op.is_purge() && op.header.changes.iter().any(|change| !is_known(&change.kind));
                let (is_early, is_purge) = (op.header.at > tomorrow, op.is_purge());
                if !self.audience.gets(op) {
                    reading.work.insert(op.header.key);
                    for &blob in &op.body.blobs {
                        purged_work.extend(batch.view().is_blob_purged(blob)?.then_some(blob));
                    }
                }
                // Also of ops that are here already, which a sync that was killed may have brought.
                tally.suspects.extend(reconcile::suspects(op));
                reading.vouches.extend((Role::needed_for(op) == Role::Approver).then(|| op.identity()));
                let received = intake.receive(batch, parcel)?;
                if received.is_new {
                    tally.received += 1;
                    tally.from_newer_version += u64::from(is_newer);
                    tally.from_the_future += u64::from(is_early);
                    tally.purges_received += u64::from(is_purge);
                }
                reading.holds_purged |= received.holds_purged;
                received.seq.into_iter().for_each(|seq| reading.places.add((seq, seq), 0));
                Ok(())
            })?;
            intake.finish(batch.view())?;
            if !purged_work.is_empty() {
                purges = reconcile::work::purges_to_follow(batch, &own_request()?, &purged_work)?;
            }
            let Some(ours) = ours else { return Ok(()) };
            let ours: BTreeSet<Id> = ours.iter().map(|checkout| checkout.id).collect();
            let mut foreign = Worktree::known(batch.view())?;
            foreign.retain(|checkout| !ours.contains(&checkout.id) && (self.is_elsewhere)(checkout));
            disown(batch, &foreign.iter().map(|checkout| checkout.id).collect::<Vec<_>>())
        })?;
        self.state.work.extend(purges);
        self.report.add(tally);
        Ok(reading)
    }

    /// Between two chunks: a transfer that is killed later goes on from here.
    pub(super) fn keep_place(&mut self, stage: &'static str, done: u64, total: u64) -> Result<()> {
        self.progress.report(stage, done, total);
        self.ledger.read(|view| self.state.anchor(view))?;
        (self.save)(self.ledger, self.state, self.report)?;
        leftoff_ledger::crash_point("sync-place-kept");
        Ok(())
    }
}

/// For what a sync writes by itself.
fn own_request() -> Result<Request> {
    let author = Author { person: "leftoff".to_owned(), actor: "leftoff".to_owned(), session: None };
    Request::new(UNSENT_VERB, None, &(), author, now())
}

/// Another machine's checkouts are not on this one, which must not read as work that was destroyed.
fn disown(batch: &mut Batch<'_>, checkouts: &[Id]) -> Result<()> {
    if checkouts.is_empty() {
        return Ok(());
    }
    let mark_gone = |tx: &mut Tx<'_>| {
        checkouts
            .iter()
            .try_for_each(|&id| tx.update(id, |checkout: &mut Worktree| checkout.gone = true).map(drop))
    };
    batch.request(&own_request()?, mark_gone).map(drop)
}
