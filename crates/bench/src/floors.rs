//! The floors: the least that any program could take to read or to write.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use rusqlite::Connection;

use crate::stage::program;
use crate::timing::Case;

const SCHEMA: &str =
    "PRAGMA journal_mode = WAL; CREATE TABLE rows (key BLOB, text TEXT); CREATE INDEX by_key ON rows (key);";
const ROWS: usize = 10_000;

pub struct Floors {
    dir: PathBuf,
}

/// Inserts `rows` indexed rows in one commit, and returns the seconds that it took.
fn bulk_insert(path: &Path, rows: usize) -> Result<f64> {
    let started = Instant::now();
    let mut database = Connection::open(path)?;
    database.execute_batch(SCHEMA)?;
    let transaction = database.transaction()?;
    let mut insert =
        transaction.prepare("INSERT INTO rows (key, text) VALUES (randomblob(10), hex(randomblob(100)))")?;
    (0..rows).try_for_each(|_| insert.execute([]).map(drop))?;
    drop(insert);
    transaction.commit()?;
    database.close().map_err(|(_, error)| error)?;
    Ok(started.elapsed().as_secs_f64())
}

/// The bulk-insert floor: the seconds that bare SQLite takes for `ops` ops, at two indexed rows an op.
pub fn bulk_seconds(dir: &Path, ops: usize) -> Result<f64> {
    bulk_insert(&tempfile::tempdir_in(dir)?.path().join("floor.db"), 2 * ops)
}

impl Floors {
    pub fn create(dir: &Path) -> Result<Self> {
        ["read.db", "write.db"].iter().try_for_each(|name| bulk_insert(&dir.join(name), ROWS).map(drop))?;
        Ok(Self { dir: dir.to_owned() })
    }

    fn case(&self, name: &'static str, database: &'static str) -> Case<'_> {
        Case::process(name, move |_| {
            let mut command = Command::new(program(name));
            command.arg(self.dir.join(database)).env_clear();
            Ok(command)
        })
    }

    pub fn read(&self) -> Case<'_> {
        self.case("read-floor", "read.db")
    }

    pub fn write(&self) -> Case<'_> {
        self.case("write-floor", "write.db")
    }
}
