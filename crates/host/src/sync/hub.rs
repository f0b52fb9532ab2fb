//! One sync with a hub. Its log has an order, so a cursor stands in for a listing, and it may refuse an op.

use std::collections::BTreeSet;

use leftoff_ledger::{Id, Intake, Ledger, Parcel, Progress, Received, Result, bundle};
use leftoff_work::role::Role;
use serde::{Deserialize, Serialize};

use super::pull::{Reading, is_bulk};
use super::{Audience, Limits, Report, State};
use crate::hub::wire::{Cursor, Refused};
use crate::hub::{Client, Fetched};
use crate::{codes, now};

/// A sync with a deadline takes in no more chunks than this.
const HURRIED_CHUNKS_MAX: usize = 6;

/// What this machine knows of the hub's log.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Followed {
    /// Every confirmation rests on the log up to here, so a hub that has lost any of them has lost this.
    pub cursor: Cursor,
    /// By their places here. They count as confirmed, so that they hold nothing up, until `leftoff sync` tries again.
    pub refused: Vec<(i64, Refused)>,
    /// The identities of the approvals and waivers that the hub has accepted.
    pub vouched: BTreeSet<Id>,
}

pub(super) struct HubExchange<'a> {
    pub ledger: &'a mut Ledger,
    pub client: &'a Client,
    pub state: &'a mut State,
    pub limits: Limits,
    pub progress: Progress,
    pub report: &'a mut Report,
}

/// What one or more answers brought.
#[derive(Default)]
struct Taken {
    reading: Reading,
    vouched: Vec<Id>,
}

impl Taken {
    fn add(&mut self, bundle: &[u8], mut receive: impl FnMut(Parcel) -> Result<Received>) -> Result<()> {
        for parcel in bundle::Reader::new(bundle) {
            let parcel = parcel?;
            self.vouched
                .extend((Role::needed_for(&parcel.op) == Role::Approver).then(|| parcel.op.identity()));
            self.reading.add(parcel, Audience::Team, &mut receive)?;
        }
        Ok(())
    }
}

impl HubExchange<'_> {
    pub fn run(&mut self, only_pull: bool) -> Result<()> {
        self.state.check(self.ledger)?;
        let result = self.exchange(only_pull);
        self.report.refused = self.state.hub.refused.iter().map(|(_, refused)| refused.clone()).collect();
        self.ledger.read(|view| self.state.anchor(view))?;
        result
    }

    fn exchange(&mut self, only_pull: bool) -> Result<()> {
        let is_asked_for = self.limits.deadline.is_none();
        if is_asked_for && !only_pull {
            let refused = std::mem::take(&mut self.state.hub.refused);
            refused.iter().for_each(|(seq, _)| self.state.confirmed.remove((*seq, *seq)));
        }
        self.pull()?;
        // A purge makes a new generation, in which the places are others.
        if is_asked_for && self.ledger.finish_purges(&self.progress)? {
            self.state.check(self.ledger)?;
            self.pull()?;
        }
        // What is yet to be read may hold what looks unsent.
        if only_pull || self.state.healing { Ok(()) } else { self.push() }
    }

    fn fetch(&mut self) -> Result<Fetched> {
        match self.client.fetch(self.state.hub.cursor, self.limits.chunk_bytes) {
            Err(error) if error.code == codes::CURSOR_LOST => {
                self.report.was_restored = true;
                self.state.forget();
                self.state.check(self.ledger)?;
                self.client.fetch(Cursor::default(), self.limits.chunk_bytes)
            }
            fetched => fetched,
        }
    }

    fn pull(&mut self) -> Result<()> {
        for chunks in 1.. {
            let (mut fetched, mut taken) = (self.fetch()?, Taken::default());
            let waiting = (fetched.head - self.state.hub.cursor.seq).max(0) as u64;
            if is_bulk(self.ledger, self.limits, waiting)? {
                self.ledger.regenerate(&self.progress, |rebuild| {
                    loop {
                        taken.add(&fetched.bundle, |parcel| {
                            self.progress.step("receiving", parcel.seq as u64, fetched.head as u64);
                            rebuild.receive(parcel)
                        })?;
                        if fetched.cursor.seq >= fetched.head {
                            return Ok(());
                        }
                        fetched = self.client.fetch(fetched.cursor, self.limits.chunk_bytes)?;
                    }
                })?;
                // The old ops kept their places.
                self.state.generation = self.ledger.generation_name();
            } else if waiting > 0 {
                self.ledger.write(|batch| {
                    let mut intake = Intake::new(batch.view())?;
                    taken.add(&fetched.bundle, |parcel| intake.receive(batch, parcel))?;
                    intake.finish(batch.view())
                })?;
            }
            self.note(taken, fetched.cursor);
            let left = (fetched.head - fetched.cursor.seq).max(0) as u64;
            if left == 0 {
                (self.state.healing, self.state.pulled_at) = (false, Some(now()));
                break;
            }
            if self.limits.is_late() || (self.limits.deadline.is_some() && chunks >= HURRIED_CHUNKS_MAX) {
                self.report.deferred = left;
                break;
            }
        }
        Ok(())
    }

    fn note(&mut self, Taken { reading, vouched }: Taken, cursor: Cursor) {
        let hub = &mut self.state.hub;
        hub.cursor = cursor;
        hub.vouched.extend(vouched);
        hub.refused.retain(|(seq, _)| !reading.places.holds(*seq));
        reading.places.stretches().for_each(|stretch| self.state.confirmed.add(stretch, 0));
        self.report.add(reading.tally);
    }

    fn push(&mut self) -> Result<()> {
        let head = self.ledger.read(|view| view.op_count())?;
        while let Some(&(first, _)) =
            self.state.confirmed.gaps(head).first().filter(|_| !self.limits.is_late())
        {
            let load = self.ledger.read(|view| self.state.load(view, Audience::Team, self.limits, head))?;
            if load.ops > 0 {
                let pushed = self.client.push(&load.bundles, false)?;
                leftoff_ledger::crash_point("sync-chunk-sent");
                self.report.sent += load.ops.saturating_sub(pushed.refused.len() as u64);
                self.report.lost_files += load.lost_files;
                let was_restored = std::mem::take(&mut self.report.was_restored);
                if pushed.before == self.state.hub.cursor && load.vouches == 0 {
                    self.state.hub.cursor = pushed.after;
                } else {
                    self.pull()?;
                }
                // Only a cursor that covers these ops would show their loss.
                let is_covered = !self.report.was_restored && self.state.hub.cursor.seq >= pushed.after.seq;
                self.report.was_restored |= was_restored;
                if !is_covered {
                    self.report.deferred = self.report.deferred.max(load.ops);
                    break;
                }
                for refused in pushed.refused {
                    let twins = self.ledger.read(|view| view.logged_with_key(refused.id))?;
                    let place =
                        twins.iter().find(|twin| twin.op.identity() == refused.identity).map(|twin| twin.seq);
                    self.state.hub.refused.extend(place.map(|seq| (seq, refused)));
                }
            }
            self.state.confirmed.add((first, load.through), 0);
            if load.through < head {
                self.progress.step("sending", (load.through - load.through % 1024) as u64, head as u64);
            }
        }
        Ok(())
    }
}
