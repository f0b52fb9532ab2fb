//! The hub's database as one SQLite file.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use leftoff_ledger::{IoContext, Result, create_private_dir};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ToSql, params_from_iter};

use super::{Db, Dialect, PATIENCE, Row, Value, failed, in_transaction, values};
use crate::runtime::held;

const DIALECT: Dialect = Dialect {
    locking: "",
    listed: "(SELECT value FROM json_each($1))",
    setting_up: ["", "SELECT 1 FROM sqlite_schema WHERE name = 'hub'"],
};

pub(super) struct Source {
    file: PathBuf,
    /// SQLite's own wait for the write lock sleeps and is unfair, so this process's writers queue here.
    writer: Arc<Mutex<()>>,
}

struct Sqlite {
    connection: Connection,
    writer: Arc<Mutex<()>>,
}

impl Source {
    pub fn new(file: &Path) -> Result<Self> {
        let file = std::path::absolute(file).on_file("find", file)?;
        file.parent().filter(|dir| !dir.exists()).map(create_private_dir).transpose()?;
        match OpenOptions::new().write(true).create_new(true).mode(0o600).open(&file).map(drop) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
            created => created.on_file("create", &file)?,
        }
        Ok(Self { file, writer: Arc::default() })
    }

    pub fn connect(&self) -> Result<Box<dyn Db>> {
        let connection = Connection::open(&self.file).map_err(failed)?;
        connection.busy_timeout(PATIENCE).map_err(failed)?;
        connection.set_prepared_statement_cache_capacity(64);
        let mut db = Sqlite { connection, writer: self.writer.clone() };
        db.script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON")?;
        Ok(Box::new(db))
    }
}

impl ToSql for Value {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Null => rusqlite::types::Null.to_sql(assign),
            Self::Int(number) => number.to_sql(assign),
            Self::Text(text) => text.to_sql(assign),
            Self::Bytes(bytes) => bytes.to_sql(assign),
        }
    }
}

impl Sqlite {
    /// To SQLite, `$1` is a name rather than a position.
    fn prepare(&self, sql: &str) -> Result<rusqlite::CachedStatement<'_>> {
        self.connection.prepare_cached(&sql.replace('$', "?")).map_err(failed)
    }
}

impl Db for Sqlite {
    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>> {
        let mut statement = self.prepare(sql)?;
        let columns = 0..statement.column_count();
        let read = |row: &rusqlite::Row<'_>| {
            let value = |column| match row.get_ref_unwrap(column) {
                ValueRef::Integer(number) => Value::Int(number),
                ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
                ValueRef::Blob(bytes) => Value::Bytes(bytes.to_vec()),
                ValueRef::Null | ValueRef::Real(_) => Value::Null,
            };
            Ok(Row(Vec::from_iter(columns.clone().map(value)).into_iter()))
        };
        statement.query_map(params_from_iter(parameters), read).and_then(Iterator::collect).map_err(failed)
    }

    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64> {
        Ok(self.prepare(sql)?.execute(params_from_iter(parameters)).map_err(failed)? as u64)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.connection.execute_batch(sql).map_err(failed)
    }

    fn insert_all(&mut self, table: &str, rows: &[Vec<Value>]) -> Result<()> {
        let Some(first) = rows.first() else { return Ok(()) };
        let mut insert =
            self.prepare(&format!("INSERT INTO {table} VALUES ({})", vec!["?"; first.len()].join(", ")))?;
        rows.iter().try_for_each(|row| insert.execute(params_from_iter(row)).map(drop)).map_err(failed)
    }

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn transact(&mut self, work: &mut dyn FnMut(&mut dyn Db) -> Result<()>) -> Result<()> {
        let writer = self.writer.clone();
        let _turn = held(&writer);
        in_transaction(self, "BEGIN IMMEDIATE", work)
    }

    fn scrub(&mut self) -> Result<()> {
        self.script("PRAGMA wal_checkpoint(TRUNCATE)")
    }

    fn copy_to(&mut self, file: &Path) -> Result<()> {
        self.execute("VACUUM INTO $1", values![&*file.to_string_lossy()]).map(drop)
    }

    fn is_broken(&self) -> bool {
        !self.connection.is_autocommit()
    }
}
