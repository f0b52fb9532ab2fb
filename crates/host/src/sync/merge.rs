//! Merging small chunks, so that a remote's listing stays short however many syncs there have been.

use std::collections::{BTreeMap, HashSet};

use leftoff_ledger::Result;

use super::Exchange;
use super::chunk::{Chunk, split};
use super::pull::is_bad_chunk;
use super::state::{Known, SLACK};

/// This many chunks of like size become one, so an op is rewritten about four times in its life.
const FAN_IN: usize = 8;
const SMALL_BYTES_MAX: u64 = 512 << 10;

pub(super) fn is_small(chunk: &Chunk) -> bool {
    chunk.unpacked_bytes < SMALL_BYTES_MAX
}

impl Exchange<'_> {
    pub(super) fn merge(&mut self) -> Result<()> {
        while let Some(inputs) = self.crowded_tier().filter(|_| !self.limits.is_late()) {
            match self.merge_chunks(&inputs) {
                // Another machine is merging them, or the next sync will find them damaged.
                Err(error) if is_bad_chunk(&error) => break,
                merged => merged?,
            }
        }
        Ok(())
    }

    fn crowded_tier(&self) -> Option<Vec<Chunk>> {
        let mut tiers = BTreeMap::<u32, Vec<Chunk>>::new();
        let verified = self.state.chunks.iter().filter(|(_, known)| !known.read_again);
        for chunk in verified.filter_map(|(name, _)| Chunk::named(name)).filter(is_small) {
            tiers.entry((chunk.unpacked_bytes / 128).max(1).ilog(FAN_IN as u64)).or_default().push(chunk);
        }
        tiers.into_values().find_map(|tier| tier.get(..FAN_IN).map(<[Chunk]>::to_vec))
    }

    /// Bundles are copied byte for byte, so what this version cannot read or has pruned is kept too.
    fn merge_chunks(&mut self, inputs: &[Chunk]) -> Result<()> {
        let (mut merged, mut ops, mut seen, mut known) = (Vec::new(), 0, HashSet::new(), Known::default());
        for input in inputs {
            let unpacked = match input.fetch(self.transport).and_then(|packed| input.unpack(&packed)) {
                Err(error) if is_bad_chunk(&error) => {
                    self.state.keep_only(|name| name != input.name);
                    return Err(error);
                }
                unpacked => unpacked?,
            };
            split(&unpacked, |bundle, parcels| {
                // Two machines that merge at once leave the same bundles twice.
                if seen.insert(bundle.to_vec()) {
                    merged.extend_from_slice(bundle);
                    ops += parcels.len() as u64;
                }
                Ok(())
            })?;
            let held = &self.state.chunks[&input.name];
            held.places.stretches().for_each(|stretch| known.places.add(stretch, SLACK));
            known.work.extend(&held.work);
        }
        let (chunk, packed) = Chunk::pack(&merged, ops)?;
        self.transport.put(&chunk.name, &packed)?;
        chunk.fetch(self.transport)?;
        leftoff_ledger::crash_point("sync-merged");
        let names: Vec<String> =
            inputs.iter().map(|input| input.name.clone()).filter(|name| *name != chunk.name).collect();
        self.state.chunks.insert(chunk.name, known);
        self.transport.remove(&names)?;
        self.state.chunks.retain(|name, _| !names.contains(name));
        Ok(())
    }
}
