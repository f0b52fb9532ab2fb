//! One project's ledger: open it, read a consistent view, commit a batch.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::mirror::Tail;
use crate::{
    Batch, Error, IoContext, Lock, Op, Result, Schema, View, create_private_dir, database, generation, log,
};

const LOCK_FILE: &str = "lock";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Cannot create, migrate or repair anything.
    Read,
    Write,
}

pub struct Ledger {
    dir: PathBuf,
    /// `None` for a ledger that lives only in memory.
    generation: Option<PathBuf>,
    connection: Connection,
    schema: Schema,
    /// How long to wait for another process.
    patience: Duration,
}

impl Ledger {
    /// Opens the ledger in `dir`. Where there is none, writing creates it, and reading sees an empty one.
    pub fn open(dir: &Path, schema: Schema, access: Access, patience: Duration) -> Result<Self> {
        let generation = match generation::current(dir)? {
            Some(generation) => generation,
            None if access == Access::Read => return Self::in_memory(schema),
            None => create(dir, patience)?,
        };
        let connection = database::open(&generation, access, patience)?;
        Ok(Self { dir: dir.to_owned(), generation: Some(generation), connection, schema, patience })
    }

    /// An empty ledger that keeps nothing, and so cannot hold large blobs.
    pub fn in_memory(schema: Schema) -> Result<Self> {
        Ok(Self {
            dir: "/dev/null".into(),
            generation: None,
            connection: database::in_memory()?,
            schema,
            patience: Duration::ZERO,
        })
    }

    fn view(&self) -> View<'_> {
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
        let _transaction = self.begin(TransactionBehavior::Deferred)?;
        query(&self.view())
    }

    /// Commits all that `work` does, or none of it. When this returns `Ok`, the commit is synced.
    pub fn write<R>(&mut self, work: impl FnOnce(&mut Batch<'_>) -> Result<R>) -> Result<R> {
        let _lock = self.lock()?;
        self.commit(work)
    }

    /// Runs `work` as a write, and then takes all of it back.
    pub fn rehearse<R>(&mut self, work: impl FnOnce(&mut Batch<'_>) -> Result<R>) -> Result<R> {
        let _lock = self.lock()?;
        let _rolled_back = self.begin(TransactionBehavior::Immediate)?;
        work(&mut Batch { view: self.view(), head: log::head(&self.connection)? })
    }

    /// False once the store has been rebuilt, or created, since this was opened. A long-lived reader then opens it again.
    pub fn is_current(&self) -> bool {
        self.generation.is_some()
            && generation::current(&self.dir).is_ok_and(|current| current == self.generation)
    }

    /// Takes the writer lock, and moves to the current generation if it was switched meanwhile.
    fn lock(&mut self) -> Result<Option<Lock>> {
        if self.generation.is_none() {
            return Ok(None);
        }
        let lock = Lock::acquire(&self.dir.join(LOCK_FILE), self.patience)?;
        if generation::current(&self.dir)? != self.generation {
            *self = Self::open(&self.dir, self.schema, Access::Write, self.patience)?;
        }
        Ok(Some(lock))
    }

    fn commit<R>(&self, work: impl FnOnce(&mut Batch<'_>) -> Result<R>) -> Result<R> {
        let (transaction, tail) = self.begin(TransactionBehavior::Immediate)?;
        let result = work(&mut Batch { view: self.view(), head: log::head(&self.connection)? })?;
        transaction.commit()?;
        // The write is safe now. Whatever fails from here on, the next write makes up for.
        if let (Some(tail), Some(generation)) = (tail, &self.generation) {
            let _ = tail.catch_up(&self.view());
            let _ = database::shorten_wal(&self.connection, generation, self.patience);
        }
        Ok(result)
    }

    /// Builds a new generation from the ops that `keep` accepts, and switches to it. Writers are held
    /// up only while it catches up. Returns the old generation's folder, which stays as it was.
    pub fn regenerate(&mut self, mut keep: impl FnMut(&Op) -> bool) -> Result<PathBuf> {
        let dir = self.dir.clone();
        let old_generation =
            self.generation.clone().ok_or_else(|| Error::damaged("there is no store to rebuild"))?;
        let generation = generation::begin(&dir)?;
        let connection = database::create(&generation, self.patience)?;
        let new = Self {
            dir: dir.clone(),
            generation: Some(generation.clone()),
            connection,
            schema: self.schema,
            patience: self.patience,
        };
        let (mut copied_to, mut kept) = (0, 0);
        let mut copy = |old: &Self| {
            new.commit(|batch| {
                old.read(|view| {
                    view.each_op_after(copied_to, |logged| {
                        copied_to = logged.seq;
                        if keep(&logged.op) {
                            kept += 1;
                            batch
                                .ingest(&logged.op, view.blobs_under(&logged.op.body.blobs, |_, _| true)?)?;
                        }
                        Ok(())
                    })
                })
            })
        };
        copy(self)?;
        let _lock = self.lock()?;
        if self.generation.as_ref() != Some(&old_generation) {
            return Err(crate::codes::STORE_BUSY
                .error("another process rebuilt the store meanwhile")
                .hint("Try again."));
        }
        copy(self)?;
        let held = new.read(|view| view.op_count())?;
        if held != kept {
            return Err(Error::damaged(format!("the new generation holds {held} ops of {kept}")));
        }
        Tail::read(&generation)?
            .catch_up(&new.view())?
            .sync_all()
            .in_store("sync the mirror in", &generation)?;
        generation::switch(&dir, &generation)?;
        *self = new;
        Ok(old_generation)
    }
}

fn create(dir: &Path, patience: Duration) -> Result<PathBuf> {
    create_private_dir(dir)?;
    let _lock = Lock::acquire(&dir.join(LOCK_FILE), patience)?;
    if let Some(generation) = generation::current(dir)? {
        return Ok(generation);
    }
    let generation = generation::begin(dir)?;
    database::create(&generation, patience)?;
    generation::switch(dir, &generation)?;
    Ok(generation)
}
