//! Taking in a remote's chunks. Each is verified, and applied whole or not at all.

use leftoff_ledger::{Error, Result, codes};
use leftoff_work::text;

use super::Exchange;
use super::chunk::{self, Chunk, Listing};
use super::merge::is_small;
use crate::now;

/// A sync with a deadline reads no more than this, before compression.
const HURRIED_BYTES_MAX: u64 = 6 << 20;
const MANIFEST_BYTES_MAX: u64 = 16 << 20;

pub(super) fn is_bad_chunk(error: &Error) -> bool {
    error.code == codes::BAD_BUNDLE
}

impl Exchange<'_> {
    /// Returns the chunks that hold purged text. They confirm nothing, so their ops are sent again.
    pub(super) fn read_new(&mut self, listing: &Listing) -> Result<Vec<String>> {
        self.state.keep_only(|name| listing.has(name));
        self.report.unread = listing.partial.iter().map(|name| format!("{name}: it is partial")).collect();
        let is_new = |chunk: &&Chunk| self.state.chunks.get(&chunk.name).is_none_or(|known| known.read_again);
        let mut new: Vec<&Chunk> = listing.chunks.iter().filter(is_new).collect();
        match self.limits.deadline {
            // The log lists ops as they arrived, so older chunks should come first.
            None if new.len() > 1 => new.sort_by_cached_key(|chunk| chunk.first_clock(self.transport)),
            _ => new.sort_by_key(|chunk| chunk.unpacked_bytes),
        }
        let total: u64 = new.iter().map(|chunk| chunk.ops).sum();
        let (mut outdated, mut bytes, mut done) = (Vec::new(), 0, 0);
        for chunk in new {
            bytes += chunk.unpacked_bytes;
            if self.limits.is_late() || (self.limits.deadline.is_some() && bytes > HURRIED_BYTES_MAX) {
                self.report.deferred += chunk.ops;
                continue;
            }
            let packed = chunk.fetch(self.transport);
            match packed.and_then(|packed| self.receive(|take| chunk.each_parcel(&packed, take))) {
                Ok(reading) if reading.holds_purged => {
                    self.state.work.extend(reading.work);
                    outdated.push(chunk.name.clone());
                }
                Ok(reading) => self.state.learn(&chunk.name, &reading.places, reading.work),
                Err(error) if is_bad_chunk(&error) => {
                    self.report.unread.push(format!("{}: {error}", chunk.name))
                }
                Err(error) => return Err(error),
            }
            done += chunk.ops;
            if done < total && !is_small(chunk) {
                self.keep_place("receiving", done, total)?;
            }
        }
        self.check_manifests(listing)?;
        if self.report.deferred == 0 {
            self.state.healing = false;
            self.state.pulled_at = self.report.unread.is_empty().then(now).or(self.state.pulled_at);
        }
        Ok(outdated)
    }

    /// A folder may deliver a large transfer in any order. Its manifest tells what is still to come.
    fn check_manifests(&mut self, listing: &Listing) -> Result<()> {
        self.state.manifests.retain(|known| listing.manifests.iter().any(|(name, _)| name == known));
        for (name, bytes) in &listing.manifests {
            if self.state.manifests.contains(name) || *bytes > MANIFEST_BYTES_MAX {
                continue;
            }
            let content = match self.transport.get(name, *bytes) {
                Ok(content) if name.starts_with(&chunk::digest(&content)) => content,
                Err(error) if !is_bad_chunk(&error) => return Err(error),
                _ => continue,
            };
            match String::from_utf8_lossy(&content).lines().filter(|chunk| !listing.has(chunk)).count() {
                0 => drop(self.state.manifests.insert(name.clone())),
                late => self
                    .report
                    .unread
                    .push(format!("{name}: {} of this transfer yet to come", text::count(late, "chunk"))),
            }
        }
        Ok(())
    }
}
