//! The hub's durable store. Each statement is written once, in the SQL that SQLite and PostgreSQL share.

mod postgres;
mod sqlite;
mod value;

use std::path::Path;
use std::time::Duration;

use leftoff_ledger::{Error, Result};
pub(crate) use value::{Row, Value, values};

use crate::codes;

const FORMAT: i64 = 1;
const CONNECTIONS_MAX: u32 = 16;
const PATIENCE: Duration = Duration::from_secs(5);

/// One connection. Parameters are `$1`, `$2` and so on.
pub(crate) trait Db: Send {
    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>>;
    /// Returns how many rows it changed.
    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64>;
    fn script(&mut self, sql: &str) -> Result<()>;
    /// Each row has every column of the table, and no null.
    fn insert_all(&mut self, table: &str, rows: &[Vec<Value>]) -> Result<()>;
    fn dialect(&self) -> &'static Dialect;
    /// Runs `work` in a transaction that writes. When this returns `Ok`, the commit is synced.
    fn transact(&mut self, work: &mut dyn FnMut(&mut dyn Db) -> Result<()>) -> Result<()>;
    /// Takes erased content out of the files, as far as the database allows.
    fn scrub(&mut self) -> Result<()>;
    fn copy_to(&mut self, file: &Path) -> Result<()>;
    fn is_broken(&self) -> bool;
}

/// The little in which the two differ.
pub(crate) struct Dialect {
    /// Ends a `SELECT` from `projects` that locks its rows until the commit.
    pub locking: &'static str,
    /// The members of `$1`, which is a JSON array of texts.
    pub listed: &'static str,
    /// Makes other nodes wait with creating the schema, and gives a row if it exists.
    setting_up: [&'static str; 2],
}

impl dyn Db + '_ {
    pub fn first(&mut self, sql: &str, parameters: &[Value]) -> Result<Option<Row>> {
        Ok(self.query(sql, parameters)?.into_iter().next())
    }

    pub fn transaction<R>(&mut self, work: impl FnOnce(&mut dyn Db) -> Result<R>) -> Result<R> {
        let (mut work, mut result) = (Some(work), None);
        self.transact(&mut |db| work.take().expect("it runs once")(db).map(|done| result = Some(done)))?;
        Ok(result.expect("it ran"))
    }
}

fn in_transaction(
    db: &mut dyn Db,
    begin: &str,
    work: &mut dyn FnMut(&mut dyn Db) -> Result<()>,
) -> Result<()> {
    let result = db.script(begin).and_then(|()| work(db)).and_then(|()| db.script("COMMIT"));
    if result.is_err() {
        let _ = db.script("ROLLBACK");
    }
    result
}

fn failed(error: impl std::fmt::Display) -> Error {
    codes::HUB_DATABASE.error(format!("the hub's database failed: {error}")).hint(
        "Try again. If you run the hub, check that its database is up, and that --database or LEFTOFF_DATABASE names it.",
    )
}

enum Source {
    Sqlite(sqlite::Source),
    Postgres(Box<postgres::Source>),
}

impl r2d2::ManageConnection for Source {
    type Connection = Box<dyn Db>;
    type Error = Error;

    fn connect(&self) -> Result<Box<dyn Db>> {
        match self {
            Self::Sqlite(source) => source.connect(),
            Self::Postgres(source) => source.connect(),
        }
    }

    fn is_valid(&self, _: &mut Box<dyn Db>) -> Result<()> {
        Ok(())
    }

    fn has_broken(&self, db: &mut Box<dyn Db>) -> bool {
        db.is_broken()
    }
}

/// Its calls block, so they belong off the async threads.
#[derive(Clone)]
pub struct Database(r2d2::Pool<Source>);

impl Database {
    /// `address` is a `postgres://` URL, or the path of a SQLite file. An empty database is set up.
    pub fn open(address: &str) -> Result<Self> {
        let source = match address.split_once("://") {
            Some(("postgres" | "postgresql", _)) => {
                Source::Postgres(Box::new(postgres::Source::new(address)?))
            }
            Some(("sqlite", path)) => Source::Sqlite(sqlite::Source::new(Path::new(path))?),
            None if !address.contains('=') => Source::Sqlite(sqlite::Source::new(Path::new(address))?),
            _ => {
                return Err(leftoff_work::codes::BAD_INPUT
                    .error("that is not the address of a database")
                    .hint("Give postgres://USER@HOST/DATABASE, or the path of a SQLite file."));
            }
        };
        set_up(&mut *r2d2::ManageConnection::connect(&source)?)?;
        let pool = r2d2::Pool::builder().max_size(CONNECTIONS_MAX).min_idle(Some(0)).test_on_check_out(false);
        Ok(Self(
            pool.connection_timeout(PATIENCE)
                .error_handler(Box::new(r2d2::NopErrorHandler))
                .build_unchecked(source),
        ))
    }

    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut dyn Db) -> Result<R>) -> Result<R> {
        let mut db = self.0.get().map_err(failed)?;
        let result = work(&mut **db);
        if db.is_broken() {
            // The server has gone away, so the idle connections are dead too. Each finds that out now,
            // rather than with a request.
            let idle: Vec<_> =
                std::iter::from_fn(|| self.0.try_get()).take(CONNECTIONS_MAX as usize).collect();
            idle.into_iter().for_each(|mut idle| drop(idle.script("SELECT 1")));
        }
        result
    }

    /// Writes a consistent copy of a SQLite database into an empty file, while the hub runs.
    pub fn copy_to(&self, file: &Path) -> Result<()> {
        self.with(|db| db.copy_to(file))
    }
}

fn set_up(db: &mut dyn Db) -> Result<()> {
    let format = db.transaction(|db| {
        let [wait, exists] = db.dialect().setting_up;
        db.script(wait)?;
        if db.first(exists, &[])?.is_none() {
            db.script(include_str!("schema.sql"))?;
        }
        db.first("SELECT format FROM hub", &[])?.map(|mut row| row.take::<i64>()).transpose()
    })?;
    if format != Some(FORMAT) {
        return Err(leftoff_ledger::codes::STORE_NEWER
            .error(format!("this hub's database does not have format {FORMAT}"))
            .hint("Upgrade leftoff. The database was not changed."));
    }
    Ok(())
}
