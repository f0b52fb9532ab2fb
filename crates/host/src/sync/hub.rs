//! One sync with a hub. Its log has an order, so a cursor stands in for a listing, and it may refuse an op.

use std::collections::BTreeSet;

use leftoff_ledger::{Id, Result, bundle};
use serde::{Deserialize, Serialize};

use super::Exchange;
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

impl Exchange<'_, Client> {
    pub(super) fn run(&mut self, only_pull: bool) -> Result<()> {
        let result = self.anchored(|exchange| exchange.exchange(only_pull));
        self.report.refused = self.state.hub.refused.iter().map(|(_, refused)| refused.clone()).collect();
        result
    }

    fn exchange(&mut self, only_pull: bool) -> Result<()> {
        let is_asked_for = self.limits.deadline.is_none();
        if is_asked_for && !only_pull {
            let refused = std::mem::take(&mut self.state.hub.refused);
            refused.iter().for_each(|(seq, _)| self.state.confirmed.remove((*seq, *seq)));
        }
        self.follow()?;
        // A purge makes a new generation, in which the places are others.
        if is_asked_for && self.ledger.finish_purges(&self.progress)? {
            self.state.check(self.ledger)?;
            self.follow()?;
        }
        // What is yet to be read may hold what looks unsent.
        if only_pull || self.state.healing { Ok(()) } else { self.offer() }
    }

    fn fetch(&mut self) -> Result<Fetched> {
        match self.transport.fetch(self.state.hub.cursor, self.limits.chunk_bytes) {
            Err(error) if error.code == codes::CURSOR_LOST => {
                self.report.was_restored = true;
                self.state.forget();
                self.state.check(self.ledger)?;
                self.transport.fetch(Cursor::default(), self.limits.chunk_bytes)
            }
            fetched => fetched,
        }
    }

    fn follow(&mut self) -> Result<()> {
        for chunks in 1.. {
            let fetched = self.fetch()?;
            if fetched.head > self.state.hub.cursor.seq {
                let reading = self.receive(|take| {
                    bundle::Reader::new(&fetched.bundle[..]).try_for_each(|parcel| take(parcel?))
                })?;
                let hub = &mut self.state.hub;
                hub.vouched.extend(reading.vouches);
                hub.refused.retain(|(seq, _)| !reading.places.holds(*seq));
                reading.places.stretches().for_each(|stretch| self.state.confirmed.add(stretch, 0));
            }
            self.state.hub.cursor = fetched.cursor;
            let left = (fetched.head - fetched.cursor.seq).max(0) as u64;
            if left == 0 {
                (self.state.healing, self.state.pulled_at) = (false, Some(now()));
                break;
            }
            if self.limits.is_late() || (self.limits.deadline.is_some() && chunks >= HURRIED_CHUNKS_MAX) {
                self.report.deferred = left;
                break;
            }
            self.keep_place("receiving", fetched.cursor.seq as u64, fetched.head as u64)?;
        }
        Ok(())
    }

    fn offer(&mut self) -> Result<()> {
        let head = self.ledger.read(|view| view.op_count())?;
        while let Some(&(first, _)) =
            self.state.confirmed.gaps(head).first().filter(|_| !self.limits.is_late())
        {
            let load = self.ledger.read(|view| self.state.load(view, self.audience, self.limits, head))?;
            if load.ops > 0 {
                let pushed = self.transport.push(&load.bundles, false)?;
                leftoff_ledger::crash_point("sync-chunk-sent");
                self.report.sent += load.ops.saturating_sub(pushed.refused.len() as u64);
                self.report.lost_files += load.lost_files;
                let was_restored = std::mem::take(&mut self.report.was_restored);
                if pushed.before == self.state.hub.cursor && load.vouches == 0 {
                    self.state.hub.cursor = pushed.after;
                } else {
                    self.follow()?;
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
                self.keep_place("sending", load.through as u64, head as u64)?;
            }
        }
        Ok(())
    }
}
