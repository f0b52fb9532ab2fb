//! Taking in ops that were made elsewhere. They are untrusted, and may come in any order and any number of times.

use std::collections::{BTreeSet, HashMap};

use rusqlite::OptionalExtension;

use crate::blob::Packed;
use crate::prune::Tombstones;
use crate::purge::Purges;
use crate::{Batch, BlobId, Op, Outcome, Result, View, apply, codes, log};

/// Leaves room to count on after the highest clock that another store can hand us.
const CLOCK_MAX: u64 = 1 << 62;
/// A received blob that is larger than this goes to a file, as it did at its source.
const INLINE_BYTES_MAX: usize = 32 * 1024;

/// An op on its way between stores, with the blobs that travel beside it.
#[derive(Clone, Debug)]
pub struct Parcel {
    /// Its place in the sender's log.
    pub seq: i64,
    pub op: Op,
    pub(crate) blobs: Vec<(BlobId, Packed)>,
}

pub struct Intake {
    pub(crate) purges: Purges,
    /// `None` while a store's own log is copied, which holds nothing that it pruned.
    pub(crate) tombstones: Option<Tombstones>,
    /// Passes over a bad blob, in the hope that another source has a good one.
    pub(crate) lenient: bool,
    /// The ops were checked before. In such a log, a purged op stands before its purge.
    is_trusting: bool,
    /// Blobs that an op names and that have not come yet, each with that op's place.
    awaited: Vec<(BlobId, i64)>,
    has_spares: bool,
}

impl Intake {
    pub fn new(view: &View<'_>) -> Result<Self> {
        Ok(Self {
            purges: Purges::load(view)?,
            tombstones: Some(Tombstones::default()),
            lenient: false,
            is_trusting: false,
            awaited: Vec::new(),
            has_spares: false,
        })
    }

    pub(crate) fn of_own_log(view: &View<'_>) -> Result<Self> {
        Ok(Self { tombstones: None, is_trusting: true, ..Self::new(view)? })
    }

    /// Leaves an op out, but keeps its files for any later op that names them.
    pub fn pass_over(&mut self, view: &View<'_>, parcel: Parcel) -> Result<()> {
        self.set_aside(view, parcel.blobs.into_iter().collect())
    }

    /// Returns whether the op was added. One that the store holds can still bring back a lost blob.
    pub fn take(&mut self, batch: &mut Batch<'_>, Parcel { op, blobs, .. }: Parcel) -> Result<bool> {
        let (view, mut offered) = (batch.view, blobs.into_iter().collect::<HashMap<_, _>>());
        let twins = view.logged_with_key(op.header.key)?;
        let held = twins.iter().find(|twin| twin.op.header_bytes == op.header_bytes).map(|twin| twin.seq);
        let is_pruned = |tombstones: &mut Tombstones| tombstones.cover(&view, &op);
        if held.is_none() && self.tombstones.as_mut().map_or(Ok(false), is_pruned)? {
            return self.set_aside(&view, offered).map(|()| false);
        }
        if held.is_none() && !self.is_trusting {
            self.validate(&view, &op)?;
        }
        let seq = held.unwrap_or(batch.head.seq + 1);
        for &id in &op.body.blobs {
            if !self.take_blob(&view, id, seq, &mut offered)? {
                self.awaited.push((id, seq));
            }
        }
        self.set_aside(&view, offered)?;
        if held.is_some() {
            return Ok(false);
        }
        let op = self.purges.blanked(&op)?.unwrap_or(op);
        log::append(view.connection, &mut batch.head, &op)?;
        apply::apply(&view, &op, &twins.into_iter().map(|twin| twin.op).collect::<Vec<_>>())?;
        if op.is_purge() {
            batch.blanked |= self.purges.enforce(&view, &op)?;
        }
        Ok(true)
    }

    /// Returns the blobs that the ops name and that nothing supplied.
    pub fn finish(&mut self, view: &View<'_>) -> Result<BTreeSet<BlobId>> {
        for (id, seq) in std::mem::take(&mut self.awaited) {
            if !self.take_blob(view, id, seq, &mut HashMap::new())? {
                self.awaited.push((id, seq));
            }
        }
        if std::mem::take(&mut self.has_spares) {
            view.connection.execute_batch("DELETE FROM temp.spare_blobs")?;
        }
        Ok(self.awaited.iter().map(|(id, _)| *id).collect())
    }

    /// An op's names and values are later joined into JSON as they are.
    pub fn validate(&self, view: &View<'_>, op: &Op) -> Result<()> {
        let refuse =
            |what: &str| Err(codes::BAD_BUNDLE.error(format!("op {} {what}", op.header.key.short())));
        if op.header.clock > CLOCK_MAX {
            return refuse("has an impossible clock");
        }
        if op.is_purged() && self.purges.keys_for(op).is_empty() {
            return refuse("has lost its text, and no purge accounts for that");
        }
        if op.is_purge() && !Purges::is_well_formed(op) {
            return refuse("is not a valid purge");
        }
        let mixes = |change: &crate::Change| {
            view.schema.iter().any(|kind| kind.name == change.kind && kind.scope != op.header.scope)
        };
        if op.header.changes.iter().any(mixes) {
            return refuse("mixes shared and local records");
        }
        for write in op.writes() {
            let name = &write.field.name;
            if name == crate::cell::DERIVED
                || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
            {
                return refuse("has an invalid field name");
            }
            if write.value.is_some_and(|json| serde_json::from_str::<serde::de::IgnoredAny>(json).is_err()) {
                return refuse("has a value that is not JSON");
            }
        }
        Ok(())
    }

    /// Stores the blob whole or not at all, and returns whether the store has it now.
    fn take_blob(
        &self,
        view: &View<'_>,
        id: BlobId,
        seq: i64,
        offered: &mut HashMap<BlobId, Packed>,
    ) -> Result<bool> {
        if view.has_blob(id)? {
            return Ok(true);
        }
        let Some(root) = self.find(view, id, offered)? else { return Ok(false) };
        let mut parts = HashMap::new();
        for &chunk in if let Packed::Chunks(chunks) = &root { &chunks[..] } else { &[] } {
            if !parts.contains_key(&chunk) && !view.has_blob(chunk)? {
                let Some(packed) = self.find(view, chunk, offered)? else { return Ok(false) };
                parts.insert(chunk, packed);
            }
        }
        parts.insert(id, root);
        // A blob is never stored twice, so a wrong one would stand for its id for good.
        for (&part, packed) in &parts {
            match view.unpack(part, packed, &parts) {
                Ok(_) => {}
                Err(error) if error.outcome() == Outcome::Error => return Err(error),
                // These only say where the bytes were.
                Err(_) if self.lenient || matches!(packed, Packed::File | Packed::Purged) => {
                    return Ok(false);
                }
                Err(_) => return Err(codes::BAD_BUNDLE.error(format!("blob {part} fails its own hash"))),
            }
        }
        for (part, mut packed) in parts {
            if let Packed::Zstd(compressed) = &packed
                && compressed.len() > INLINE_BYTES_MAX
            {
                view.write_blob_file(part, compressed)?;
                packed = Packed::File;
            }
            view.insert_blob(part, seq, &packed)?;
            offered.remove(&part);
        }
        Ok(true)
    }

    fn find(&self, view: &View<'_>, id: BlobId, offered: &HashMap<BlobId, Packed>) -> Result<Option<Packed>> {
        if offered.contains_key(&id) || !self.has_spares {
            return Ok(offered.get(&id).cloned());
        }
        let mut statement =
            view.connection.prepare_cached("SELECT packed FROM temp.spare_blobs WHERE id = ?")?;
        let bytes: Option<Vec<u8>> = statement.query_row([id.as_bytes()], |row| row.get(0)).optional()?;
        Ok(bytes.map(|bytes| postcard::from_bytes(&bytes)).transpose()?)
    }

    /// A blob is sent once, with the first op that names it. If that op is not wanted, a later one may
    /// still need the blob, which waits outside the store's files.
    fn set_aside(&mut self, view: &View<'_>, offered: HashMap<BlobId, Packed>) -> Result<()> {
        for (id, packed) in offered {
            if view.has_blob(id)? {
                continue;
            }
            if !std::mem::replace(&mut self.has_spares, true) {
                let sql = "CREATE TEMP TABLE IF NOT EXISTS spare_blobs (id BLOB UNIQUE, packed BLOB)";
                view.connection.execute_batch(sql)?;
            }
            let mut statement =
                view.connection.prepare_cached("INSERT OR REPLACE INTO temp.spare_blobs VALUES (?, ?)")?;
            statement.execute((id.as_bytes(), postcard::to_stdvec(&packed)?))?;
        }
        Ok(())
    }
}
