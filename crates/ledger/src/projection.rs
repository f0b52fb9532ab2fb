//! A ledger that follows a log which is kept elsewhere, such as a hub's. It can always be built again, so it
//! has no mirror and no synced commits. Its places are the same as the log's.

use std::path::Path;
use std::time::Duration;

use rusqlite::OptionalExtension;

use crate::frame::{self, Next};
use crate::{
    Access, Batch, Error, Id, Intake, Ledger, LoggedOp, Result, Schema, View, codes, create_private_dir,
    database, log,
};

const PATIENCE: Duration = Duration::from_secs(30);

impl Ledger {
    /// The caller sees to it that there is one writer. Nothing is synced, so it also deletes the folder
    /// after the machine has restarted.
    pub fn projection(dir: &Path, schema: Schema, access: Access) -> Result<Self> {
        if access == Access::Write && !dir.join(database::FILE).exists() {
            create_private_dir(dir)?;
            database::create_projection(dir)?;
        }
        let (connection, format) = database::open(dir, access, PATIENCE)?;
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY")?;
        let ledger = Self {
            dir: dir.to_owned(),
            generation: None,
            connection,
            format,
            schema,
            patience: PATIENCE,
            group_after: 0,
        };
        ledger.require_present_format().map(|()| ledger)
    }

    /// What the log calls the last entry that is here.
    pub fn mark(&self) -> Result<Option<Id>> {
        Ok(self.connection.query_row("SELECT mark FROM position", [], |row| row.get(0)).optional()?)
    }

    /// Until the group ends, each write is still all or nothing, but none is committed.
    pub fn begin_group(&mut self) -> Result<()> {
        self.connection.execute_batch("BEGIN IMMEDIATE")?;
        self.group_after = log::head(&self.connection)?.seq;
        Ok(())
    }

    /// A savepoint would flush the search index for each write. Nearly every write that fails has changed
    /// nothing by then, so for one that has, the group is taken back and its other writes are replayed.
    pub(crate) fn write_in_group<R>(&self, work: impl FnOnce(&mut Batch<'_>) -> Result<R>) -> Result<R> {
        let (head, changes) = (log::head(&self.connection)?, self.connection.total_changes());
        let result = work(&mut Batch::new(self.view(), head));
        if result.is_err() && self.connection.total_changes() != changes {
            self.cut_group_at(head.seq).map_err(Error::damaged)?;
        }
        result
    }

    fn cut_group_at(&self, seq: i64) -> Result<()> {
        let (view, mut entries) = (self.view(), Vec::new());
        view.each_op_after(self.group_after, |logged| {
            if logged.seq <= seq { view.entry(logged).map(|entry| entries.push(entry)) } else { Ok(()) }
        })?;
        self.connection.execute_batch("ROLLBACK; BEGIN IMMEDIATE")?;
        Batch::new(view, log::head(&self.connection)?).replay(entries.iter().map(Vec::as_slice))
    }

    pub fn commit_group(&mut self, mark: Id) -> Result<()> {
        self.connection.prepare_cached("INSERT OR REPLACE INTO position VALUES (1, ?)")?.execute([mark])?;
        Ok(self.connection.execute_batch("COMMIT")?)
    }

    pub fn abandon_group(&mut self) -> Result<()> {
        if self.is_in_group() { Ok(self.connection.execute_batch("ROLLBACK")?) } else { Ok(()) }
    }

    pub(crate) fn is_in_group(&self) -> bool {
        !self.connection.is_autocommit()
    }
}

impl View<'_> {
    /// An op with its files, as the log keeps it.
    pub fn entry(&self, logged: LoggedOp) -> Result<Vec<u8>> {
        let (blobs, _lost) = self.portable(self.blobs_under(&logged.op.body.blobs, |_, _| true)?);
        frame::encode(logged, blobs, 0)
    }
}

impl Batch<'_> {
    /// Applies the log's next entries, which were checked when they were appended.
    pub fn replay<'e>(&mut self, entries: impl Iterator<Item = &'e [u8]>) -> Result<()> {
        let mut intake = Intake::of_own_log(&self.view)?;
        for mut entry in entries {
            let is_next = match frame::read(&mut entry, &mut 0)? {
                Next::Frame(parcel) => parcel.seq == self.head.seq + 1 && intake.take(self, *parcel)?,
                _ => false,
            };
            if !is_next {
                return Err(
                    codes::STORE_DAMAGED.error(format!("the log is broken after op {}", self.head.seq))
                );
            }
        }
        intake.finish(&self.view).map(drop)
    }

    /// The highest clock of any op so far.
    pub fn clock(&self) -> u64 {
        self.head.clock
    }
}
