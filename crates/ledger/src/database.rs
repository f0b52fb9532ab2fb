//! Opening SQLite with the settings that durability and start-up time depend on.

use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use crate::{Access, Error, Result, codes};

/// The store format that this program reads and writes.
pub const FORMAT: i64 = 1;
pub(crate) const FILE: &str = "ledger.db";
const WAL_FILE: &str = "ledger.db-wal";
/// Every process replays the WAL on open, so it is kept short.
const WAL_BYTES_MAX: u64 = 256 * 1024;

pub(crate) fn open(generation: &Path, access: Access, patience: Duration) -> Result<Connection> {
    let path = generation.join(FILE);
    // SQLite would take an empty file for a new database, and discard the WAL beside it.
    match std::fs::metadata(&path) {
        Ok(metadata) if metadata.len() == 0 => {
            return Err(Error::damaged(format!("{} is empty", path.display())));
        }
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            return Err(Error::damaged(format!("{} is missing", path.display())));
        }
        _ => {}
    }
    let connection = connect(&path, access, OpenFlags::empty(), patience)?;
    match connection.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))? {
        FORMAT => Ok(connection),
        newer if newer > FORMAT => Err(codes::STORE_NEWER
            .error(format!("this store has format {newer}, and this leftoff reads format {FORMAT}"))
            .hint("Upgrade leftoff. The store was not changed.")),
        _ => Err(Error::damaged(format!("{} is not a leftoff database", path.display()))),
    }
}

pub(crate) fn create(generation: &Path, patience: Duration) -> Result<Connection> {
    let connection = connect(&generation.join(FILE), Access::Write, OpenFlags::SQLITE_OPEN_CREATE, patience)?;
    install_schema(&connection)?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    Ok(connection)
}

/// Stands in for a project that nothing has been written to.
pub(crate) fn in_memory() -> Result<Connection> {
    let connection = Connection::open_in_memory()?;
    install_schema(&connection)?;
    Ok(connection)
}

fn install_schema(connection: &Connection) -> Result<()> {
    let schema = include_str!("schema.sql");
    Ok(connection.execute_batch(&format!("BEGIN; {schema} PRAGMA user_version = {FORMAT}; COMMIT;"))?)
}

fn connect(path: &Path, access: Access, extra: OpenFlags, patience: Duration) -> Result<Connection> {
    let mode = match access {
        Access::Read => OpenFlags::SQLITE_OPEN_READ_ONLY,
        Access::Write => OpenFlags::SQLITE_OPEN_READ_WRITE,
    };
    let connection = Connection::open_with_flags(path, mode | extra | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    // Writers queue on the file lock. This covers SQLite's own short locks, such as WAL recovery.
    connection.busy_timeout(patience)?;
    connection.set_prepared_statement_cache_capacity(64);
    // A checkpoint on every close would cost three more syncs.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    if access == Access::Write {
        // NORMAL would not sync a commit in WAL mode, and on macOS only fullfsync reaches the disk.
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    }
    Ok(connection)
}

/// Folds a long WAL into the database. It gives way to readers: the next write tries again.
pub(crate) fn shorten_wal(connection: &Connection, generation: &Path, patience: Duration) -> Result<()> {
    if std::fs::metadata(generation.join(WAL_FILE)).is_ok_and(|wal| wal.len() > WAL_BYTES_MAX) {
        connection.busy_timeout(Duration::ZERO)?;
        let result = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
        connection.busy_timeout(patience)?;
        result?;
    }
    Ok(())
}
