//! Taking in a remote's chunks. Each is verified, and applied whole or not at all.

use leftoff_ledger::{Error, Intake, Ledger, Parcel, Received, Result, Time, codes};
use leftoff_work::{SCHEMA, reconcile, text};

use super::chunk::{self, Chunk, Listing};
use super::places::Places;
use super::{Audience, Exchange, Limits, Report};
use crate::now;

/// A sync with a deadline reads no more than this, before compression.
const HURRIED_BYTES_MAX: u64 = 6 << 20;
/// From here on, and for more ops than the store holds, building a new generation is quicker.
const BULK_OPS_MIN: u64 = 5000;
const MANIFEST_BYTES_MAX: u64 = 16 << 20;
const DAY_MICROS: i64 = 86_400_000_000;

/// What one chunk brought.
#[derive(Default)]
pub(super) struct Reading {
    pub places: Places,
    holds_purged: bool,
    pub tally: Report,
    /// The latest date that is not taken for a wrong clock's.
    tomorrow: Option<Time>,
}

impl Reading {
    fn of(
        chunk: &Chunk,
        packed: &[u8],
        audience: Audience,
        mut receive: impl FnMut(Parcel) -> Result<Received>,
    ) -> Result<Self> {
        let mut reading = Self::default();
        chunk.each_parcel(packed, |parcel| reading.add(parcel, audience, &mut receive)).map(|()| reading)
    }

    pub fn add(
        &mut self,
        parcel: Parcel,
        audience: Audience,
        receive: impl FnOnce(Parcel) -> Result<Received>,
    ) -> Result<()> {
        let (op, tally) = (&parcel.op, &mut self.tally);
        if !audience.may_bring(op) {
            tally.passed_over += 1;
            return Ok(());
        }
        let tomorrow = *self.tomorrow.get_or_insert_with(|| Time::from_micros(now().micros() + DAY_MICROS));
        let is_known = |kind: &str| SCHEMA.iter().any(|known| known.name == kind);
        let is_newer = !op.is_purge() && op.header.changes.iter().any(|change| !is_known(&change.kind));
        let (is_early, suspects) = (op.header.at > tomorrow, Vec::from_iter(reconcile::suspects(op)));
        let received = receive(parcel)?;
        if received.is_new {
            tally.received += 1;
            tally.from_newer_version += u64::from(is_newer);
            tally.from_the_future += u64::from(is_early);
            tally.suspects.extend(suspects);
        }
        self.holds_purged |= received.holds_purged;
        received.seq.into_iter().for_each(|seq| self.places.add((seq, seq), 0));
        Ok(())
    }
}

pub(super) fn is_bulk(ledger: &Ledger, limits: Limits, ops: u64) -> Result<bool> {
    let is_large = ops >= BULK_OPS_MIN && limits.deadline.is_none() && ledger.is_current();
    Ok(is_large && ops > 2 * ledger.read(|view| view.op_count())? as u64)
}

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
        let mut outdated = Vec::new();
        if is_bulk(self.ledger, self.limits, total)? {
            for (chunk, reading) in self.read_in_bulk(&new, total)? {
                new.retain(|other| other.name != chunk.name);
                self.note(chunk, reading, &mut outdated);
            }
        }
        let (mut bytes, mut done) = (0, 0);
        for chunk in new {
            bytes += chunk.unpacked_bytes;
            if self.limits.is_late() || (self.limits.deadline.is_some() && bytes > HURRIED_BYTES_MAX) {
                self.report.deferred += chunk.ops;
                continue;
            }
            self.show("receiving", done, total);
            done += chunk.ops;
            match self.read(chunk) {
                Ok(reading) => self.note(chunk, reading, &mut outdated),
                Err(error) if is_bad_chunk(&error) => {
                    self.report.unread.push(format!("{}: {error}", chunk.name))
                }
                Err(error) => return Err(error),
            }
        }
        self.check_manifests(listing)?;
        if self.report.deferred == 0 {
            self.state.healing = false;
            self.state.pulled_at = self.report.unread.is_empty().then(now).or(self.state.pulled_at);
        }
        Ok(outdated)
    }

    /// A listener hears only of round numbers.
    pub(super) fn show(&self, stage: &'static str, done: u64, total: u64) {
        if total >= 1024 {
            self.progress.step(stage, done - done % 1024, total);
        }
    }

    fn read(&mut self, chunk: &Chunk) -> Result<Reading> {
        let packed = chunk.fetch(self.transport)?;
        self.ledger.write(|batch| {
            let mut intake = Intake::new(batch.view())?;
            let reading = Reading::of(chunk, &packed, self.audience, |parcel| intake.receive(batch, parcel))?;
            intake.finish(batch.view()).map(|_| reading)
        })
    }

    /// Chunks that it does not return are left to be read one by one, which also says what is wrong with them.
    fn read_in_bulk<'c>(&mut self, chunks: &[&'c Chunk], total: u64) -> Result<Vec<(&'c Chunk, Reading)>> {
        let mut done = 0;
        let built = self.ledger.regenerate(&self.progress, |rebuild| {
            let mut readings = Vec::new();
            for &chunk in chunks {
                let packed = match chunk.fetch(self.transport) {
                    Err(error) if is_bad_chunk(&error) => continue,
                    packed => packed?,
                };
                let receive = |parcel| {
                    done += 1;
                    self.progress.step("receiving", done, total);
                    rebuild.receive(parcel)
                };
                readings.push((chunk, Reading::of(chunk, &packed, self.audience, receive)?));
            }
            Ok(readings)
        });
        match built {
            // A new generation cannot take back half a chunk, so all of it is dropped.
            Err(error) if is_bad_chunk(&error) => Ok(Vec::new()),
            // The old ops kept their places.
            built => built.inspect(|_| self.state.generation = self.ledger.generation_name()),
        }
    }

    fn note(
        &mut self,
        chunk: &Chunk,
        Reading { places, holds_purged, tally, .. }: Reading,
        outdated: &mut Vec<String>,
    ) {
        self.report.add(tally);
        if holds_purged {
            outdated.push(chunk.name.clone());
        } else {
            self.state.learn(&chunk.name, &places);
        }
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
