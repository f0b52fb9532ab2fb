//! Opening SQLite with the settings that durability and start-up time depend on.

use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use crate::{Access, Error, IoContext, Result, codes};

/// The store format that this program reads and writes.
pub const FORMAT: i64 = 1;
/// A higher number than this is damage, and no sign of a newer release.
const FORMAT_PLAUSIBLE_MAX: i64 = 1000;
/// Holds the upper levels of every index of a million ops, and leaves room under 200 MB.
const BULK_CACHE_KIB: i64 = 96 * 1024;
pub(crate) const FILE: &str = "ledger.db";
const WAL_FILE: &str = "ledger.db-wal";
/// Every process replays the WAL on open, so it is kept short.
const WAL_BYTES_MAX: u64 = 256 * 1024;

/// [`FORMAT`], unless a test of migration has a debug build play a later release.
pub fn format() -> i64 {
    let played = || std::env::var("LEFTOFF_PLAY_FORMAT").ok()?.parse().ok();
    cfg!(debug_assertions).then(played).flatten().unwrap_or(FORMAT)
}

pub fn sqlite_version() -> &'static str {
    rusqlite::version()
}

/// Returns the database's format too, which may be an older one.
pub(crate) fn open(generation: &Path, access: Access, patience: Duration) -> Result<(Connection, i64)> {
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
        known if (1..=format()).contains(&known) => Ok((connection, known)),
        newer if (1..FORMAT_PLAUSIBLE_MAX).contains(&newer) => Err(codes::STORE_NEWER
            .error(format!("this store has format {newer}, and this leftoff reads format {}", format()))
            .hint("Upgrade with `leftoff update`. The store was not changed.")),
        _ => Err(Error::damaged(format!("{} is not a leftoff database", path.display()))),
    }
}

pub(crate) fn create(generation: &Path, patience: Duration) -> Result<Connection> {
    let connection = connect(&generation.join(FILE), Access::Write, OpenFlags::SQLITE_OPEN_CREATE, patience)?;
    install_schema(&connection)?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    Ok(connection)
}

/// Appears whole or not at all, with a table for its place in the log that it follows.
pub(crate) fn create_projection(dir: &Path) -> Result<()> {
    let staged = tempfile::NamedTempFile::new_in(dir).in_store("write in", dir)?;
    let connection = create_for_bulk(staged.path())?;
    connection.execute_batch("CREATE TABLE position (one INTEGER PRIMARY KEY, mark BLOB NOT NULL)")?;
    connection.execute_batch("COMMIT; PRAGMA journal_mode = WAL")?;
    drop(connection);
    staged.persist(dir.join(FILE)).map(drop).map_err(|error| error.error).in_store("write in", dir)
}

/// A database that nothing depends on yet, so it needs no journal and no syncs. A transaction is open.
/// With an empty path it is a temporary one.
pub(crate) fn create_for_bulk(path: &Path) -> Result<Connection> {
    let connection = connect(path, Access::Write, OpenFlags::SQLITE_OPEN_CREATE, Duration::ZERO)?;
    connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
    widen_cache(&connection)?;
    install_schema(&connection)?;
    connection.execute_batch("BEGIN")?;
    Ok(connection)
}

pub(crate) fn widen_cache(connection: &Connection) -> Result<()> {
    Ok(connection.pragma_update(None, "cache_size", -BULK_CACHE_KIB)?)
}

pub(crate) fn end_bulk(connection: Connection) -> Result<()> {
    // The read makes the WAL's files, without which a store on a read-only disk cannot be opened.
    connection.execute_batch("COMMIT; PRAGMA journal_mode = WAL; SELECT 1 FROM ops LIMIT 1")?;
    Ok(connection.close().map_err(|(_, error)| error)?)
}

/// Stands in for a project that nothing has been written to.
pub(crate) fn in_memory() -> Result<Connection> {
    let connection = Connection::open_in_memory()?;
    install_schema(&connection)?;
    Ok(connection)
}

fn install_schema(connection: &Connection) -> Result<()> {
    let schema = include_str!("schema.sql");
    Ok(connection.execute_batch(&format!("BEGIN; {schema} PRAGMA user_version = {}; COMMIT;", format()))?)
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

/// For work that comes back to many pages, which the usual cache would write out and read in again and again.
pub(crate) fn with_wide_cache(connection: &Connection, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let usual: i64 = connection.pragma_query_value(None, "cache_size", |row| row.get(0))?;
    widen_cache(connection)?;
    let result = work();
    let restored = connection.pragma_update(None, "cache_size", usual);
    result.and(restored.map_err(Error::from))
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
