//! The write floor: one synced commit, with the WAL kept between processes.

use rusqlite::Connection;
use rusqlite::config::DbConfig;

const WAL_BYTES_MAX: u64 = 256 * 1024;

fn main() -> rusqlite::Result<()> {
    let path = std::env::args().nth(1).unwrap_or_default();
    let database = Connection::open(&path)?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    database.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    database.execute("INSERT INTO rows (key, text) VALUES (randomblob(10), hex(randomblob(100)))", [])?;
    // Short processes never reset the WAL by themselves, and a floor that grew would flatter leftoff.
    if std::fs::metadata(format!("{path}-wal")).is_ok_and(|wal| wal.len() > WAL_BYTES_MAX) {
        database.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
    }
    Ok(())
}
