//! Building a new generation. Rebuild, migration, restore, salvage, prune and purge all go this way:
//! fill it, catch up while writers wait, verify, sync, switch. Until the switch, nothing has changed.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::Connection;

use crate::log::{self, Head};
use crate::mirror::Tail;
use crate::purge::Purges;
use crate::{
    Batch, BlobId, Error, Intake, IoContext, Ledger, Lock, Op, Outcome, Parcel, Progress, Result, Schema,
    View, bundle, codes, crash_point, database, generation,
};

pub struct Rebuild {
    connection: Connection,
    dir: PathBuf,
    schema: Schema,
    patience: Duration,
    head: Head,
    pub(crate) intake: Intake,
    blanked: bool,
    /// How far the old log has been read.
    copied_to: i64,
    added: i64,
    settled: bool,
    pub(crate) progress: Progress,
    /// Deletes itself unless it is switched to.
    folder: tempfile::TempDir,
    _alone: Lock,
}

impl Rebuild {
    /// Starts an empty generation beside the ledger's own.
    pub fn of(ledger: &mut Ledger, progress: &Progress) -> Result<Self> {
        let rebuild = Self::begin(&ledger.dir, ledger.schema, ledger.patience, progress)?;
        // Only a rebuild switches generations, so from here on this one stays current.
        if !ledger.is_current() {
            ledger.reopen()?;
        }
        Ok(rebuild)
    }

    pub(crate) fn begin(dir: &Path, schema: Schema, patience: Duration, progress: &Progress) -> Result<Self> {
        let alone = Lock::acquire(&dir.join(generation::REBUILD_LOCK), patience)?;
        let folder = generation::begin_next(dir)?;
        let connection = database::create_for_bulk(&folder.path().join(database::FILE))?;
        crash_point("rebuild-begun");
        Ok(Self {
            intake: Intake::new(&View { connection: &connection, schema, dir })?,
            connection,
            dir: dir.to_owned(),
            schema,
            patience,
            head: Head::default(),
            blanked: false,
            copied_to: 0,
            added: 0,
            settled: false,
            progress: progress.clone(),
            folder,
            _alone: alone,
        })
    }

    pub fn view(&self) -> View<'_> {
        View { connection: &self.connection, schema: self.schema, dir: &self.dir }
    }

    pub(crate) fn batch(&self) -> Batch<'_> {
        Batch::new(self.view(), self.head)
    }

    /// Returns whether the op was added.
    pub fn take(&mut self, parcel: Parcel) -> Result<bool> {
        let view = View { connection: &self.connection, schema: self.schema, dir: &self.dir };
        let mut batch = Batch::new(view, self.head);
        let added = self.intake.take(&mut batch, parcel)?;
        (self.head, self.blanked) = (batch.head, self.blanked || batch.blanked);
        self.added += i64::from(added);
        crash_point("rebuild-filling");
        Ok(added)
    }

    /// Takes in a bundle at bulk speed, and returns how many ops were new. `ops` is how many to expect, or 0.
    pub fn ingest(&mut self, input: impl Read, ops: u64) -> Result<u64> {
        let mut added = 0;
        self.intake.tombstones = Some(Default::default());
        for (done, parcel) in (1..).zip(bundle::Reader::new(input)) {
            self.progress.step("taking in", done, ops);
            added += u64::from(self.take(parcel?)?);
        }
        Ok(added)
    }

    /// Copies the ops that `keep` accepts, from where the last call stopped.
    pub(crate) fn copy(&mut self, old: &Ledger, keep: &mut impl FnMut(&Op) -> bool) -> Result<()> {
        self.intake.tombstones = None;
        let copied = old.read(|view| {
            self.intake.purges.extend(Purges::load(view)?);
            let total = view.op_count()? as u64;
            view.each_op_after(self.copied_to, |logged| {
                self.copied_to += 1;
                if logged.seq != self.copied_to {
                    return Err(Error::damaged(format!(
                        "op {} is missing from the database",
                        self.copied_to
                    )));
                }
                self.progress.step("replaying", logged.seq as u64, total);
                if keep(&logged.op) {
                    let ours = self.view();
                    let is_new = |id, _| !ours.has_blob(id).unwrap_or_default();
                    let blobs = view.blobs_under(&logged.op.body.blobs, is_new)?;
                    self.take(Parcel { seq: logged.seq, op: logged.op, blobs })?;
                }
                Ok(())
            })
        });
        copied
            .map_err(|error| if error.outcome() == Outcome::Invalid { Error::damaged(error) } else { error })
    }

    /// Makes the ops that are added next come after all that `old` holds, dropped or not.
    pub(crate) fn pass_clock_of(&mut self, old: &View<'_>) -> Result<()> {
        self.head.clock = self.head.clock.max(log::head(old.connection)?.clock);
        Ok(())
    }

    /// The blobs that the ops so far name, and that no source had.
    pub(crate) fn lost_blobs(&mut self) -> Result<BTreeSet<BlobId>> {
        self.intake.finish(&View { connection: &self.connection, schema: self.schema, dir: &self.dir })
    }

    /// Writes out and syncs what is here so far, so that little is left to do while writers wait.
    pub(crate) fn settle(&mut self) -> Result<()> {
        self.progress.step("syncing", 0, 0);
        self.lost_blobs()?;
        if !std::mem::replace(&mut self.settled, true) {
            self.connection.execute_batch("INSERT INTO search (search) VALUES ('optimize')")?;
        }
        self.connection.execute_batch("COMMIT")?;
        let folder = self.folder.path();
        let mirror = Tail::read(folder)?.catch_up(&self.view())?;
        mirror.sync_all().and_then(|()| sync(&folder.join(database::FILE))).in_store("sync", folder)?;
        crash_point("rebuild-settled");
        Ok(self.connection.execute_batch("BEGIN")?)
    }

    pub(crate) fn exclude_writers(&self) -> Result<Lock> {
        Lock::acquire(&self.dir.join(generation::WRITER_LOCK), self.patience)
    }

    /// Makes this generation current.
    pub(crate) fn switch(mut self, _writers: &Lock) -> Result<()> {
        self.settle()?;
        let folder = self.folder.path();
        let (held, tail) = (self.view().op_count()?, Tail::read(folder)?);
        if (held, tail.ops()) != (self.added, self.added) {
            let counts = format!("{held} ops in its database and {} in its mirror", tail.ops());
            return Err(codes::INTERNAL.error(format!("the new generation has {counts}, of {}", self.added)));
        }
        tail.check(&self.connection)?;
        if self.blanked {
            generation::mark_unscrubbed(folder)?;
        }
        database::end_bulk(self.connection)?;
        sync(&folder.join(database::FILE)).in_store("sync", folder)?;
        let generation = generation::adopt(self.folder)?;
        crash_point("rebuild-adopted");
        generation::switch(&self.dir, &generation)
    }
}

/// Nothing else has the file open yet, so it does not matter that this drops SQLite's locks on it.
fn sync(file: &Path) -> std::io::Result<()> {
    File::open(file)?.sync_all()
}

impl Ledger {
    /// Replays the log into a new generation, with whatever `add` takes in, and switches to it. Writers are
    /// held up only while it catches up. The old generation stays as it was, unless it holds no op.
    pub fn regenerate<R>(
        &mut self,
        progress: &Progress,
        add: impl FnOnce(&mut Rebuild) -> Result<R>,
    ) -> Result<R> {
        let mut rebuild = Rebuild::of(self, progress)?;
        rebuild.copy(self, &mut |_| true)?;
        let result = add(&mut rebuild)?;
        rebuild.settle()?;
        let lock = rebuild.exclude_writers()?;
        rebuild.copy(self, &mut |_| true)?;
        let unused = self.generation.clone().filter(|_| rebuild.copied_to == 0);
        rebuild.switch(&lock)?;
        drop(lock);
        self.reopen()?;
        unused.as_deref().map_or(Ok(()), generation::delete)?;
        Ok(result)
    }

    /// Whether text that a purge has erased is still somewhere in the store's files.
    pub fn has_unfinished_purge(&self) -> bool {
        generation::all(&self.dir).iter().any(|generation| generation::is_unscrubbed(generation))
    }

    /// Takes purged text out of the files: free pages, the WAL, the search index, the mirror, blob files
    /// and old generations. Returns whether there was any.
    pub fn finish_purges(&mut self, progress: &Progress) -> Result<bool> {
        if !self.has_unfinished_purge() {
            return Ok(false);
        }
        while self.has_unfinished_purge() {
            for path in self.view().files_of_blobs(&self.read(Purges::blobs)?) {
                generation::absent_is_fine(std::fs::remove_file(&path)).in_store("delete", &path)?;
            }
            self.regenerate(progress, |_| Ok(()))?;
            crash_point("purge-switched");
            self.delete_old_generations()?;
        }
        Ok(true)
    }

    /// Holds up every writer and every rebuild of the store in `dir`, which may be damaged.
    pub fn exclude_everyone(dir: &Path, patience: Duration) -> Result<[Lock; 2]> {
        let lock = |name| Lock::acquire(&dir.join(name), patience);
        Ok([lock(generation::REBUILD_LOCK)?, lock(generation::WRITER_LOCK)?])
    }

    /// Only a prune or a purge may do this.
    pub fn delete_old_generations(&self) -> Result<()> {
        let _alone = Lock::acquire(&self.dir.join(generation::REBUILD_LOCK), self.patience)?;
        let mut old = generation::old(&self.dir)?;
        // The mark of an unfinished purge goes last.
        old.sort_by_key(|generation| generation::is_unscrubbed(generation));
        old.iter().try_for_each(|generation| generation::delete(generation))
    }
}
