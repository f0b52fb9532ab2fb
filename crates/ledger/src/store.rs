//! One project's ledger: open it, read a consistent view, commit a batch.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::mirror::Tail;
use crate::{
    Batch, Lock, Progress, Result, Schema, View, codes, crash_point, create_private_dir, database,
    generation, log,
};

/// A write migrates a store of up to this many ops by itself. A larger one would hold up a hook too long.
const MIGRATED_UNASKED_OPS_MAX: i64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Cannot create, migrate or repair anything.
    Read,
    Write,
}

pub struct Ledger {
    pub(crate) dir: PathBuf,
    /// `None` for a ledger that lives only in memory, or is a projection.
    pub(crate) generation: Option<PathBuf>,
    pub(crate) connection: Connection,
    /// The database's format. Of an older one, only the log is read, to migrate it.
    pub(crate) format: i64,
    pub(crate) schema: Schema,
    /// How long to wait for another process.
    pub(crate) patience: Duration,
    /// For a projection: the last op before its open group.
    pub(crate) group_after: i64,
}

impl Ledger {
    /// Opens the ledger in `dir`. Where there is none, writing creates it, and reading sees an empty one.
    pub fn open(dir: &Path, schema: Schema, access: Access, patience: Duration) -> Result<Self> {
        let mut ledger = Self::open_any_format(dir, schema, access, patience)?;
        if ledger.format < database::format()
            && access == Access::Write
            && ledger.read(|view| view.op_count())? <= MIGRATED_UNASKED_OPS_MAX
        {
            ledger.migrate(&Progress::default())?;
        }
        ledger.require_present_format()?;
        Ok(ledger)
    }

    /// As [`Self::open`], for what works on the log alone: a migration, or a backup before one.
    pub fn open_any_format(dir: &Path, schema: Schema, access: Access, patience: Duration) -> Result<Self> {
        let generation = match generation::current(dir)? {
            Some(generation) => generation,
            None if access == Access::Read => return Self::in_memory(schema),
            None => create(dir, patience)?,
        };
        let (connection, format) = match database::open(&generation, access, patience) {
            // A prune or a purge deleted it just after we followed the link.
            Err(_) if generation::current(dir)?.is_some_and(|current| current != generation) => {
                return Self::open_any_format(dir, schema, access, patience);
            }
            opened => opened?,
        };
        Ok(Self {
            dir: dir.to_owned(),
            generation: Some(generation),
            connection,
            format,
            schema,
            patience,
            group_after: 0,
        })
    }

    /// Brings an older store to this program's format. Returns the format that it had, if it was older.
    pub fn migrate(&mut self, progress: &Progress) -> Result<Option<i64>> {
        let older = Some(self.format).filter(|format| *format < database::format());
        older.map(|format| self.regenerate(progress, |_| Ok(format))).transpose()
    }

    pub(crate) fn require_present_format(&self) -> Result<()> {
        let (found, wanted) = (self.format, database::format());
        if found < wanted {
            return Err(codes::STORE_OLDER
                .error(format!("this store has format {found}, and this leftoff uses format {wanted}"))
                .hint("Run `leftoff store migrate --all`. It keeps the old files."));
        }
        Ok(())
    }

    pub(crate) fn reopen(&mut self) -> Result<()> {
        *self = Self::open_any_format(&self.dir, self.schema, Access::Write, self.patience)?;
        Ok(())
    }

    /// An empty ledger that keeps nothing, and so cannot hold large blobs.
    pub fn in_memory(schema: Schema) -> Result<Self> {
        Ok(Self {
            dir: "/dev/null".into(),
            generation: None,
            connection: database::in_memory()?,
            format: database::format(),
            schema,
            patience: Duration::ZERO,
            group_after: 0,
        })
    }

    pub(crate) fn view(&self) -> View<'_> {
        View { connection: &self.connection, schema: self.schema, dir: &self.dir }
    }

    /// Starts a transaction, and refuses a database that has lost what its mirror saw committed.
    fn begin(&self, behavior: TransactionBehavior) -> Result<(Transaction<'_>, Option<Tail>)> {
        let tail = self.generation.as_deref().map(Tail::read).transpose()?;
        let transaction = Transaction::new_unchecked(&self.connection, behavior)?;
        if let Some(tail) = &tail {
            tail.check(&self.connection)?;
        }
        Ok((transaction, tail))
    }

    /// Runs `query` on one moment of the store. It never waits for a writer.
    pub fn read<R>(&self, query: impl FnOnce(&View<'_>) -> Result<R>) -> Result<R> {
        let _transaction =
            (!self.is_in_group()).then(|| self.begin(TransactionBehavior::Deferred)).transpose()?;
        query(&self.view())
    }

    /// Commits all that `work` does, or none of it. When this returns `Ok`, the commit is synced.
    pub fn write<R>(&mut self, work: impl FnOnce(&mut Batch<'_>) -> Result<R>) -> Result<R> {
        if self.is_in_group() {
            return self.write_in_group(work);
        }
        let (_lock, switched) = self.lock()?;
        self.commit(|batch| {
            let before = batch.head.seq;
            let result = work(batch)?;
            if switched {
                require_blobs_after(batch.view(), before)?;
            }
            Ok(result)
        })
    }

    /// Runs `work` as a write, and then takes all of it back.
    pub fn rehearse<R>(&mut self, work: impl FnOnce(&mut Batch<'_>) -> Result<R>) -> Result<R> {
        let _lock = self.lock()?;
        let _rolled_back = self.begin(TransactionBehavior::Immediate)?;
        work(&mut Batch::new(self.view(), log::head(&self.connection)?))
    }

    /// False once the store has been rebuilt, or created, since this was opened. A long-lived reader then opens it again.
    pub fn is_current(&self) -> bool {
        self.generation.is_some()
            && generation::current(&self.dir).is_ok_and(|current| current == self.generation)
    }

    /// Takes the writer lock. If the generation was switched meanwhile, it moves to the new one, and says so.
    fn lock(&mut self) -> Result<(Option<Lock>, bool)> {
        if self.generation.is_none() {
            return Ok((None, false));
        }
        let lock = Lock::acquire(&self.dir.join(generation::WRITER_LOCK), self.patience)?;
        let switched = generation::current(&self.dir)? != self.generation;
        if switched {
            self.reopen()?;
        }
        self.require_present_format()?;
        Ok((Some(lock), switched))
    }

    fn commit<R>(&self, work: impl FnOnce(&mut Batch<'_>) -> Result<R>) -> Result<R> {
        let (transaction, tail) = self.begin(TransactionBehavior::Immediate)?;
        let mut batch = Batch::new(self.view(), log::head(&self.connection)?);
        let result = work(&mut batch)?;
        if let Some(generation) = self.generation.as_ref().filter(|_| batch.blanked) {
            generation::mark_unscrubbed(generation)?;
        }
        crash_point("write-decided");
        transaction.commit()?;
        crash_point("write-committed");
        // The write is safe now. Whatever fails from here on, the next write makes up for.
        if let (Some(tail), Some(generation)) = (tail, &self.generation) {
            let _ = tail.catch_up(&self.view());
            crash_point("write-mirrored");
            let _ = database::shorten_wal(&self.connection, generation, self.patience);
        }
        Ok(result)
    }
}

/// Blobs are packed before the lock is taken, leaving out what the store has. A prune may have dropped that since.
fn require_blobs_after(view: &View<'_>, seq: i64) -> Result<()> {
    view.each_op_after(seq, |logged| {
        for &id in &logged.op.body.blobs {
            if !view.has_whole_blob(id)? {
                return Err(codes::STORE_BUSY
                    .error("the store was pruned during this write")
                    .hint("Try again."));
            }
        }
        Ok(())
    })
}

fn create(dir: &Path, patience: Duration) -> Result<PathBuf> {
    create_private_dir(dir)?;
    let _lock = Lock::acquire(&dir.join(generation::WRITER_LOCK), patience)?;
    if let Some(generation) = generation::current(dir)? {
        return Ok(generation);
    }
    let generation = generation::begin(dir)?;
    database::create(&generation, patience)?;
    crash_point("store-created");
    generation::switch(dir, &generation)?;
    Ok(generation)
}
