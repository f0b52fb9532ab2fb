//! What this machine remembers of a remote. With none of it, a sync compares everything and learns it again.

use std::collections::{BTreeMap, BTreeSet};

use leftoff_ledger::{Id, Ledger, Result, Time, View};
use serde::{Deserialize, Serialize};

use super::hub::Followed;
use super::places::Places;

/// A chunk's places are noted roughly, so that the local ops between shared ones do not split them up.
pub(super) const SLACK: i64 = 512;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    /// The log that the places are in: its generation, and its last place and trail then.
    pub(super) generation: Option<String>,
    head: Option<(i64, i64)>,
    /// Places whose ops are on the remote, or are not for it.
    pub(super) confirmed: Places,
    /// The chunks that were taken in or sent, by name.
    pub(super) chunks: BTreeMap<String, Known>,
    /// Manifests all of whose chunks have come.
    pub(super) manifests: BTreeSet<String>,
    /// The keys of the work that was sent there by hand, from any machine, and of its purges.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) work: BTreeSet<Id>,
    /// Confirmations were dropped, and chunks that may renew them are yet to be read.
    pub(super) healing: bool,
    #[serde(default)]
    pub(super) hub: Followed,
    pub(super) pulled_at: Option<Time>,
    pub(super) problem: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Known {
    /// Covers the places of its ops.
    pub places: Places,
    /// The keys of the work in it that was sent by hand. No place stands for that, since it is not for every remote.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub work: BTreeSet<Id>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_again: bool,
}

impl State {
    /// False after a restore, a prune or anything else that renumbers or shortens the log.
    pub(super) fn fits(&self, view: &View<'_>, generation: Option<&str>) -> Result<bool> {
        let Some((seq, trail)) = self.head else { return Ok(self.chunks.is_empty()) };
        Ok(self.generation.as_deref() == generation && view.trail_at(seq)? == Some(trail))
    }

    /// Forgets what no longer fits the ledger.
    pub(super) fn check(&mut self, ledger: &Ledger) -> Result<()> {
        let generation = ledger.generation_name();
        if !ledger.read(|view| self.fits(view, generation.as_deref()))? {
            self.forget();
        }
        self.generation = generation;
        Ok(())
    }

    pub(super) fn forget(&mut self) {
        let work = std::mem::take(&mut self.work);
        *self = Self { healing: true, pulled_at: self.pulled_at, work, ..Self::default() };
    }

    pub(super) fn anchor(&mut self, view: &View<'_>) -> Result<()> {
        let seq = view.op_count()?;
        self.head = view.trail_at(seq)?.map(|trail| (seq, trail));
        Ok(())
    }

    /// A chunk that has gone confirms nothing, whether it was merged or lost. What is read next tells which.
    pub(super) fn keep_only(&mut self, is_there: impl Fn(&str) -> bool) {
        let mut doubted = Places::default();
        for (_, gone) in self.chunks.extract_if(.., |name, _| !is_there(name)) {
            gone.places.stretches().for_each(|stretch| doubted.add(stretch, 0));
            self.healing = true;
        }
        doubted.stretches().for_each(|stretch| self.confirmed.remove(stretch));
        self.chunks.values_mut().for_each(|known| known.read_again |= known.places.overlaps(&doubted));
    }

    /// Notes a chunk that holds the ops at exactly these places.
    pub(super) fn learn(&mut self, name: &str, exact: &Places, work: BTreeSet<Id>) {
        self.work.extend(&work);
        let mut known = Known { work, ..Known::default() };
        for stretch in exact.stretches() {
            self.confirmed.add(stretch, 0);
            known.places.add(stretch, SLACK);
        }
        self.chunks.insert(name.to_owned(), known);
    }
}
