//! Dropping local records with the ops that wrote them, and the tombstones that keep them from coming back.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use crate::own::Edit;
use crate::record::Row;
use crate::tx::RECORDS_PER_OP_MAX;
use crate::{
    BlobId, Id, IoContext, Ledger, NewBlobs, Op, Progress, Rebuild, Request, Result, Scope, Time, View,
    crash_point, generation,
};

pub(crate) const KIND: &str = "prune";
const FIELD: &str = "dropped";
/// Keeps each list small enough to lie in the mirror as well as in the database.
const TOMBSTONES_A_BLOB_MAX: usize = 100_000;
const ID_BYTES: usize = size_of::<Id>();

/// What to drop.
#[derive(Clone, Debug, Default)]
pub struct Pruning {
    /// Local records. A shared op is never dropped.
    pub records: HashSet<Id>,
    /// Blobs that the remaining records need, even if only a dropped op names them.
    pub needed_blobs: BTreeSet<BlobId>,
}

/// A tombstone op's value. Its blobs list the dropped ops' identities.
#[derive(Serialize, Deserialize)]
struct Dropped {
    ops: usize,
    /// The time of the newest.
    through: Time,
}

/// The ops that a store has pruned. The lists are read only once an op comes that is old enough to be on them.
#[derive(Default)]
pub struct Tombstones {
    through: Option<Option<Time>>,
    identities: Option<Vec<Id>>,
}

impl Tombstones {
    pub fn cover(&mut self, view: &View<'_>, op: &Op) -> Result<bool> {
        if op.header.scope == Scope::Shared {
            return Ok(false);
        }
        if self.through.is_none() {
            let through = |op: &Op| Some(op.own_value::<Dropped>()?.through);
            self.through = Some(view.own_ops(KIND)?.iter().filter_map(through).max());
        }
        if self.through.flatten() < Some(op.header.at) {
            return Ok(false);
        }
        if self.identities.is_none() {
            let mut identities = Vec::new();
            for blob in view.own_ops(KIND)?.iter().flat_map(|op| &op.body.blobs) {
                if view.has_blob(*blob)? {
                    let list = view.blob(*blob)?;
                    identities
                        .extend(list.as_chunks::<ID_BYTES>().0.iter().map(|bytes| Id::from_bytes(*bytes)));
                }
            }
            identities.sort_unstable();
            self.identities = Some(identities);
        }
        Ok(self.identities.as_ref().is_some_and(|listed| listed.binary_search(&op.identity()).is_ok()))
    }
}

/// What the dropped ops were, and what else they wrote.
#[derive(Default)]
struct Remains {
    identities: Vec<Id>,
    through: Time,
    kept_records: BTreeSet<(String, Id)>,
}

impl Ledger {
    /// Drops the records, and deletes the old generations and the blob files that nothing needs now.
    /// Returns how many ops went.
    pub fn prune(&mut self, request: &Request, pruning: &Pruning, progress: &Progress) -> Result<usize> {
        self.finish_purges(progress)?;
        let mut files = self.read(|view| view.blob_files())?;
        let (mut rebuild, mut remains) = (Rebuild::of(self, progress)?, Remains::default());
        let mut keep = |op: &Op| {
            let (doomed, kept): (Vec<_>, Vec<_>) =
                op.header.changes.iter().partition(|change| pruning.records.contains(&change.record));
            if doomed.is_empty() || op.header.scope == Scope::Shared {
                return true;
            }
            remains.identities.push(op.identity());
            remains.through = remains.through.max(op.header.at);
            remains.kept_records.extend(kept.into_iter().map(|change| (change.kind.clone(), change.record)));
            false
        };
        rebuild.copy(self, &mut keep)?;
        rebuild.settle()?;
        let lock = rebuild.exclude_writers()?;
        rebuild.copy(self, &mut keep)?;
        self.read(|old| restate(&mut rebuild, old, request, &remains, pruning))?;
        bury(&mut rebuild, request, &remains)?;
        let needed = rebuild.view().blob_files()?;
        files.retain(|id| !needed.contains(id));
        rebuild.switch(&lock)?;
        crash_point("prune-switched");
        // Under the lock, so that no writer stores one of these blobs again meanwhile.
        for id in files {
            let path = self.view().blob_path(id);
            generation::absent_is_fine(std::fs::remove_file(&path)).in_store("delete", &path)?;
        }
        drop(lock);
        self.reopen()?;
        self.delete_old_generations()?;
        Ok(remains.identities.len())
    }
}

/// Writes again what the dropped ops had written to records that stay, and names the blobs that must stay.
fn restate(
    rebuild: &mut Rebuild,
    old: &View<'_>,
    request: &Request,
    remains: &Remains,
    pruning: &Pruning,
) -> Result<()> {
    rebuild.pass_clock_of(old)?;
    let records: Vec<_> = remains.kept_records.iter().collect();
    for records in records.chunks(RECORDS_PER_OP_MAX) {
        let mut edits = Vec::new();
        for (kind, id) in records {
            let now = Row::load(rebuild.view().connection, kind, *id)?.state.cells;
            for (field, cell) in Row::load(old.connection, kind, *id)?.state.cells {
                let live = now.get(&field).map_or(&[][..], |cell| &cell.live);
                if live != cell.live {
                    let replaces: BTreeSet<_> = live.iter().chain(&cell.live).map(|live| live.key).collect();
                    let (value, replaces) = (cell.value().map(str::to_owned), replaces.into_iter().collect());
                    edits.push(Edit { kind: kind.clone(), record: *id, field, replaces, value });
                }
            }
        }
        if !edits.is_empty() {
            rebuild.add_own(request, Id::random(), edits, Vec::new(), Vec::new())?;
        }
    }
    let mut orphans = Vec::new();
    for &id in &pruning.needed_blobs {
        if !rebuild.view().has_blob(id)? && old.has_blob(id)? {
            orphans.push(id);
        }
    }
    for roots in orphans.chunks(RECORDS_PER_OP_MAX) {
        let blobs = old.blobs_under(roots, |_, _| true)?;
        rebuild.add_own(request, Id::random(), Vec::new(), roots.to_vec(), blobs)?;
    }
    Ok(())
}

fn bury(rebuild: &mut Rebuild, request: &Request, remains: &Remains) -> Result<()> {
    let mut lists = NewBlobs::default();
    for identities in remains.identities.chunks(TOMBSTONES_A_BLOB_MAX) {
        let bytes: Vec<u8> = identities.iter().flat_map(Id::as_bytes).copied().collect();
        lists.add(&rebuild.view(), &bytes)?;
    }
    let key = Id::random();
    let edit =
        Edit::first(KIND, key, FIELD, &Dropped { ops: remains.identities.len(), through: remains.through })?;
    rebuild.add_own(request, key, vec![edit], lists.roots, lists.packed.into_iter().collect())
}
