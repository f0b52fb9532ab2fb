//! Checking a store. Nothing here changes it.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use crate::drift::{self, Drifts};
use crate::mirror::{self, Tail};
use crate::purge::Purges;
use crate::{
    Access, BlobId, Error, Frames, Ledger, Op, Progress, Result, Schema, Scope, View, codes, generation,
    salvage,
};

const PATIENCE: Duration = Duration::from_secs(30);
const NAMED_MAX: usize = 20;
const CACHE_KIB: i64 = 16 * 1024;

/// What can be seen of a store at a flat cost.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Health {
    pub format: i64,
    pub ops: i64,
    /// Ops that only the database holds, until the next write.
    pub unmirrored_ops: i64,
    pub unfinished_purge: bool,
    pub generation: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Inspection {
    pub ops: i64,
    /// What SQLite finds wrong with its own pages.
    pub database: Vec<String>,
    /// Ops that the database has lost or altered.
    pub log: Vec<String>,
    pub mirror: Vec<String>,
    pub lost_blobs: BTreeSet<BlobId>,
    /// Lost too, but a salvage has put that on record.
    pub blobs_known_lost: BTreeSet<BlobId>,
    pub drift: Drifts,
}

impl Inspection {
    pub fn is_healthy(&self) -> bool {
        self.can_be_replayed() && self.database.is_empty() && self.mirror.is_empty() && self.drift.count == 0
    }

    /// Whether the database alone holds all that a rebuild needs.
    pub fn can_be_replayed(&self) -> bool {
        self.log.is_empty() && self.lost_blobs.is_empty()
    }
}

/// Turns damage into a finding. Any other error stays one.
fn noting<T>(findings: &mut Vec<String>, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code == codes::STORE_DAMAGED => {
            note(findings, error.message.trim_start_matches("the store is damaged: "));
            Ok(None)
        }
        result => result.map(Some),
    }
}

fn note(findings: &mut Vec<String>, finding: impl Into<String>) {
    findings.extend((findings.len() < NAMED_MAX).then(|| finding.into()));
}

impl Ledger {
    pub fn health(&self) -> Result<Health> {
        let mirrored = self.generation.as_deref().map(Tail::read).transpose()?.map_or(0, |tail| tail.ops());
        let ops = self.read(|view| view.op_count())?;
        Ok(Health {
            format: self.format,
            ops,
            unmirrored_ops: ops - mirrored,
            unfinished_purge: self.has_unfinished_purge(),
            generation: self.generation.clone(),
        })
    }

    /// Checks SQLite's pages, every op, the mirror and the blobs, and replays the log into a temporary file
    /// to compare the tables with.
    pub fn inspect(dir: &Path, schema: Schema, progress: &Progress) -> Result<Inspection> {
        let open = || {
            let ledger = Self::open(dir, schema, Access::Read, PATIENCE)?;
            ledger.connection.pragma_update(None, "cache_size", -CACHE_KIB)?;
            Ok(ledger)
        };
        let mut unopened = Inspection::default();
        let Some(ledger) = noting(&mut unopened.log, open())? else { return Ok(unopened) };
        std::thread::scope(|scope| {
            let files = scope.spawn(|| open()?.inspect_files());
            let replayed = ledger.read(|view| drift::replay_and_compare(view, progress));
            let mut found = files.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            let place = if found.log.is_empty() { &mut found.database } else { &mut Vec::new() };
            found.drift = noting(place, replayed)?.unwrap_or_default();
            Ok(found)
        })
    }

    fn inspect_files(&self) -> Result<Inspection> {
        let mut found = Inspection::default();
        let checked = self.read(|view| {
            let pages = view.page_faults();
            let faults = noting(&mut found.database, pages)?;
            found.database.extend(faults.unwrap_or_default());
            let frames = self.generation.as_ref().and_then(|dir| Frames::open(&dir.join(mirror::FILE)).ok());
            view.inspect_log(frames, &mut found)
        });
        noting(&mut found.log, checked)?;
        Ok(found)
    }

    /// What the project's folder holds that the store does not use: old and unfinished generations, and
    /// blob files that no op names.
    pub fn leftovers(&self) -> Result<Vec<PathBuf>> {
        let used: HashSet<_> =
            self.read(|view| Ok(view.blob_files()?.into_iter().map(|id| view.blob_path(id)).collect()))?;
        let files = std::fs::read_dir(self.dir.join("blobs")).into_iter().flatten().flatten();
        let mut leftovers = generation::old(&self.dir)?;
        leftovers.extend(generation::named(&self.dir, generation::NEXT_PREFIX));
        leftovers.extend(files.map(|file| file.path()).filter(|path| !used.contains(path)));
        Ok(leftovers)
    }
}

impl View<'_> {
    fn page_faults(&self) -> Result<Vec<String>> {
        let mut check = self.connection.prepare(&format!("PRAGMA integrity_check({NAMED_MAX})"))?;
        let lines = check.query_map([], |row| row.get::<_, String>(0))?.collect::<Result<Vec<_>, _>>()?;
        Ok(lines.into_iter().filter(|line| line != "ok").collect())
    }

    fn inspect_log(&self, mut frames: Option<Frames>, found: &mut Inspection) -> Result<()> {
        found.ops = self.op_count()?;
        // If this index is damaged, the comparison of the tables says so.
        let (purges, known_lost) = (Purges::load(self).ok(), salvage::lost_blobs(self).unwrap_or_default());
        let (mut frame, mut seen_blobs) = (frames.as_mut().and_then(Iterator::next), HashSet::new());
        let sql = "SELECT seq, header, body, key, shared, top_clock FROM ops ORDER BY seq";
        let mut statement = self.connection.prepare(sql)?;
        let (mut rows, mut expected_seq, mut clock) = (statement.query([])?, 1, 0);
        while let Some(row) = rows.next()? {
            let seq: i64 = row.get(0)?;
            if std::mem::replace(&mut expected_seq, seq.saturating_add(1)) != seq {
                note(&mut found.log, format!("ops before number {seq} are missing"));
            }
            let mirrored = frame.take_if(|frame| frame.seq <= seq);
            if mirrored.is_some() {
                frame = frames.as_mut().and_then(Iterator::next);
            }
            let opened = Op::open(row.get(1)?, row.get(2)?);
            let numbered = |_| Error::damaged(format!("op number {seq} fails its own hash"));
            let Some(op) = noting(&mut found.log, opened.map_err(numbered))? else { continue };
            let name = || format!("op {} (number {seq})", op.header.key.short());
            if mirrored.is_some_and(|frame| frame.seq == seq && frame.op.header_bytes != op.header_bytes) {
                note(&mut found.log, format!("{} differs from its copy in the mirror", name()));
            }
            clock = op.header.clock.max(clock);
            if (row.get(3)?, row.get(4)?, row.get(5)?)
                != (op.header.key, op.header.scope == Scope::Shared, clock as i64)
            {
                note(&mut found.database, format!("the columns of {} do not match its header", name()));
            }
            if op.is_purged() && purges.as_ref().is_some_and(|purges| purges.keys_for(&op).is_empty()) {
                note(&mut found.log, format!("{} has lost its text, and no purge accounts for that", name()));
            }
            for &id in op.body.blobs.iter().filter(|id| seen_blobs.insert(**id)) {
                if self.blob(id).is_err_and(|error| error.code != codes::PURGED) {
                    let is_known = known_lost.contains(&id) && !self.has_blob(id)?;
                    if is_known { &mut found.blobs_known_lost } else { &mut found.lost_blobs }.insert(id);
                }
            }
        }
        for bytes in frames.into_iter().flat_map(|frames| frames.skipped) {
            note(
                &mut found.mirror,
                format!("bytes {} to {} of the mirror cannot be read", bytes.start, bytes.end),
            );
        }
        Ok(())
    }

    /// The bytes of one copy of the log, by the kind of record that they were written to.
    pub fn bytes_by_kind(&self) -> Result<std::collections::BTreeMap<String, u64>> {
        let mut bytes = std::collections::BTreeMap::new();
        self.each_op_after(0, |logged| {
            let (op, mut size) = (&logged.op, logged.op.header_bytes.len() + logged.op.body_bytes.len());
            for write in op.writes() {
                let length = write.value.map_or(0, str::len);
                *bytes.entry(write.change.kind.clone()).or_default() += length as u64;
                size -= length;
            }
            *bytes.entry("(headers and receipts)".to_owned()).or_default() += size as u64;
            Ok(())
        })?;
        let inline: i64 =
            self.connection
                .query_row("SELECT coalesce(sum(length(packed)), 0) FROM blobs", [], |row| row.get(0))?;
        let files = self.blob_files()?.into_iter().filter_map(|id| self.blob_path(id).metadata().ok());
        bytes.insert("(file contents)".to_owned(), inline as u64 + files.map(|file| file.len()).sum::<u64>());
        Ok(bytes)
    }
}
