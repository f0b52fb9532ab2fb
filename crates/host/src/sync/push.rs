//! Sending the ops that no chunk on the remote confirms, a chunk at a time.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use leftoff_ledger::bundle::Writer;
use leftoff_ledger::{Id, LoggedOp, Op, Result, Scope, View};
use leftoff_work::reconcile::work::is_sent_work;
use leftoff_work::role::Role;

use super::chunk::{self, Chunk, MANIFEST_ENDING};
use super::merge::is_small;
use super::places::Places;
use super::{Audience, Exchange, Limits, State};

/// A chunk that is ready to go.
pub(super) struct Load {
    pub bundles: Vec<u8>,
    pub ops: u64,
    /// How many of them only an approver may write.
    pub vouches: usize,
    pub lost_files: usize,
    has_purge: bool,
    places: Places,
    /// The last place that was looked at.
    pub through: i64,
}

impl State {
    /// Visits the ops up to `head` that are still to be sent, in order.
    pub(super) fn each_pending(
        &self,
        view: &View<'_>,
        audience: Audience,
        head: i64,
        mut visit: impl FnMut(LoggedOp) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        for (first, last) in self.confirmed.gaps(head) {
            let wanted = |logged: LoggedOp| {
                if audience.gets(&logged.op) { visit(logged) } else { Ok(ControlFlow::Continue(())) }
            };
            if view.each_op_in(first..=last, audience == Audience::Personal, wanted)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// The work that this remote was given by hand, and the purges of it, but for the keys in `except`.
    pub(super) fn work_ops(&self, view: &View<'_>, except: &BTreeSet<&Id>) -> Result<Vec<Op>> {
        let load = |except: &BTreeSet<&Id>| -> Result<Vec<Op>> {
            let keys = self.work.iter().filter(|key| !except.contains(key));
            let twins = keys.map(|key| view.ops_with_key(*key)).collect::<Result<Vec<_>>>()?;
            Ok(twins.into_iter().flatten().filter(is_sent_work).collect())
        };
        let mut purges = if self.work.is_empty() { Vec::new() } else { view.purges()? };
        purges.retain(|purge| is_sent_work(purge) && !self.work.contains(&purge.header.key));
        if !purges.is_empty() {
            let work = load(&BTreeSet::new())?;
            purges.retain(|purge| work.iter().any(|op| purge.erases_from(op)));
        }
        Ok([purges, load(except)?].concat())
    }
}

impl Exchange<'_> {
    /// Returns whether all was sent in time.
    pub(super) fn push(&mut self) -> Result<bool> {
        let (head, mut large) = (self.ledger.read(|view| view.op_count())?, Vec::new());
        while let Some(&(first, _)) = self.state.confirmed.gaps(head).first() {
            if self.limits.is_late() {
                return Ok(false);
            }
            let load = self.ledger.read(|view| self.state.load(view, self.audience, self.limits, head))?;
            if load.ops > 0 {
                let chunk = self.send(&load.bundles, load.ops)?;
                self.state.learn(&chunk.name, &load.places, BTreeSet::new());
                self.report.sent_a_purge |= load.has_purge;
                self.report.lost_files += load.lost_files;
                large.extend((!is_small(&chunk)).then_some(chunk.name));
            }
            self.state.confirmed.add((first, load.through), 0);
            if load.through < head {
                self.keep_place("sending", load.through as u64, head as u64)?;
            }
        }
        if large.len() > 1 {
            let manifest = large.join("\n") + "\n";
            self.transport
                .put(&(chunk::digest(manifest.as_bytes()) + MANIFEST_ENDING), manifest.as_bytes())?;
        }
        self.push_work()
    }

    fn push_work(&mut self) -> Result<bool> {
        let held = BTreeSet::from_iter(self.state.chunks.values().flat_map(|known| &known.work));
        for op in self.ledger.read(|view| self.state.work_ops(view, &held))? {
            if self.limits.is_late() {
                return Ok(false);
            }
            let (key, mut bundle) = (op.header.key, Vec::new());
            self.report.sent_a_purge |= op.is_purge();
            let written = self.ledger.read(|view| {
                let mut writer = Writer::new(view, &mut bundle)?;
                writer.add(LoggedOp { seq: 0, op })?;
                writer.finish()
            })?;
            let chunk = self.send(&bundle, written.ops)?;
            self.state.learn(&chunk.name, &Places::default(), BTreeSet::from([key]));
        }
        Ok(true)
    }

    fn send(&mut self, bundles: &[u8], ops: u64) -> Result<Chunk> {
        let (chunk, packed) = Chunk::pack(bundles, ops)?;
        self.transport.put(&chunk.name, &packed)?;
        leftoff_ledger::crash_point("sync-chunk-sent");
        self.report.sent += ops;
        Ok(chunk)
    }
}

impl State {
    /// Each scope has a bundle of its own, so that the shared one is whole for a reader who takes no other.
    pub(super) fn load(
        &self,
        view: &View<'_>,
        audience: Audience,
        limits: Limits,
        head: i64,
    ) -> Result<Load> {
        let mut bundles = [Vec::new(), Vec::new()];
        let [shared, local] = &mut bundles;
        let mut writers = [Writer::new(view, shared)?, Writer::new(view, local)?];
        let mut load = Load {
            bundles: Vec::new(),
            ops: 0,
            vouches: 0,
            lost_files: 0,
            has_purge: false,
            places: Places::default(),
            through: head,
        };
        self.each_pending(view, audience, head, |logged| {
            let seq = logged.seq;
            load.has_purge |= logged.op.is_purge();
            load.vouches += usize::from(Role::needed_for(&logged.op) == Role::Approver);
            writers[usize::from(logged.op.header.scope == Scope::Local)].add(logged)?;
            load.places.add((seq, seq), 0);
            if writers.iter().map(Writer::bytes).sum::<u64>() < limits.chunk_bytes {
                return Ok(ControlFlow::Continue(()));
            }
            load.through = seq;
            Ok(ControlFlow::Break(()))
        })?;
        for (written, bundle) in writers.map(Writer::finish).into_iter().zip(&mut bundles) {
            let written = written?;
            if written.ops > 0 {
                load.bundles.append(bundle);
                load.ops += written.ops;
                load.lost_files += written.lost_blobs.len();
            }
        }
        Ok(load)
    }
}
