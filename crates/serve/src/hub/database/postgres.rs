//! The hub's database on PostgreSQL, which any number of nodes can share.

use std::collections::HashMap;
use std::error::Error as _;
use std::path::Path;
use std::time::Duration;

use leftoff_ledger::{Error, Result};
use leftoff_work::codes::BAD_INPUT;
use postgres::binary_copy::BinaryCopyInWriter;
use postgres::config::{Host, SslMode};
use postgres::types::{IsNull, ToSql, Type, private::BytesMut, to_sql_checked};
use postgres::{Client, Config, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Db, Dialect, PATIENCE, Row, Value, in_transaction};

const DIALECT: Dialect = Dialect {
    locking: " FOR NO KEY UPDATE OF projects",
    listed: "(SELECT json_array_elements_text($1::text::json))",
    setting_up: [
        "SELECT pg_advisory_xact_lock(1818584692)",
        "SELECT 1::bigint WHERE to_regclass('hub') IS NOT NULL",
    ],
};

/// A node that hangs must not hold a project's lock for good, and no server setting may weaken a commit.
const SESSION: &str = "SET idle_in_transaction_session_timeout = '60s'; SET lock_timeout = '90s';
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(super) struct Source {
    config: Config,
    tls: MakeRustlsConnect,
}

struct Postgres {
    client: Client,
    statements: HashMap<String, Statement>,
    is_in_transaction: bool,
    has_lost_server: bool,
}

/// The server's detail can quote a row, so only its message is told.
fn failed(error: postgres::Error) -> Error {
    super::failed(match (error.as_db_error(), error.source()) {
        (Some(reported), _) => reported.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    })
}

impl Source {
    /// TLS always checks the certificate and the name. Unless `sslmode` says otherwise, it is required
    /// everywhere but on this machine.
    pub fn new(url: &str) -> Result<Self> {
        let url = url
            .replace("sslmode=verify-full", "sslmode=require")
            .replace("sslmode=verify-ca", "sslmode=require");
        let mut config: Config = url.parse().map_err(|error| {
            BAD_INPUT.error(failed(error).message).hint(
                "Write it as postgres://USER:PASSWORD@HOST/DATABASE. For a private authority, set SSL_CERT_FILE.",
            )
        })?;
        let is_here = |host: &Host| !matches!(host, Host::Tcp(name) if !leftoff_host::hub::is_loopback(name));
        if config.get_ssl_mode() == SslMode::Prefer {
            let is_here = config.get_hosts().iter().all(is_here)
                && config.get_hostaddrs().iter().all(|address| address.is_loopback());
            config.ssl_mode(if is_here { SslMode::Disable } else { SslMode::Require });
        }
        config
            .connect_timeout(PATIENCE)
            .tcp_user_timeout(Duration::from_secs(30))
            .keepalives_idle(Duration::from_secs(15));
        let mut roots = rustls::RootCertStore::empty();
        if config.get_ssl_mode() != SslMode::Disable {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let tls = rustls::ClientConfig::builder_with_provider(leftoff_host::http::crypto())
            .with_safe_default_protocol_versions()
            .map_err(super::failed)?;
        Ok(Self {
            config,
            tls: MakeRustlsConnect::new(tls.with_root_certificates(roots).with_no_client_auth()),
        })
    }

    pub fn connect(&self) -> Result<Box<dyn Db>> {
        let mut client = self.config.connect(self.tls.clone()).map_err(failed)?;
        client.batch_execute(SESSION).map_err(failed)?;
        Ok(Box::new(Postgres {
            client,
            statements: HashMap::new(),
            is_in_transaction: false,
            has_lost_server: false,
        }))
    }
}

impl ToSql for Value {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(number) => number.to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Bytes(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

fn read(row: &postgres::Row) -> Result<Row, postgres::Error> {
    let value = |(index, column): (usize, &postgres::Column)| {
        let value = match *column.type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(index)?.map(Value::Int),
            Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(index)?.map(Value::Bytes),
            _ => row.try_get::<_, Option<String>>(index)?.map(Value::Text),
        };
        Ok(value.unwrap_or(Value::Null))
    };
    Ok(Row(row.columns().iter().enumerate().map(value).collect::<Result<Vec<_>, _>>()?.into_iter()))
}

fn erased(parameters: &[Value]) -> Vec<&(dyn ToSql + Sync)> {
    parameters.iter().map(|value| value as _).collect()
}

impl Postgres {
    fn attempt<R>(&mut self, work: impl FnOnce(&mut Client) -> Result<R, postgres::Error>) -> Result<R> {
        work(&mut self.client).map_err(|error| {
            self.has_lost_server |= error.as_db_error().is_none_or(|reported| reported.severity() != "ERROR");
            failed(error)
        })
    }

    fn prepare(&mut self, sql: &str) -> Result<Statement> {
        if !self.statements.contains_key(sql) {
            let statement = self.attempt(|client| client.prepare(sql))?;
            self.statements.insert(sql.to_owned(), statement);
        }
        Ok(self.statements[sql].clone())
    }
}

impl Db for Postgres {
    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>> {
        let statement = self.prepare(sql)?;
        self.attempt(|client| client.query(&statement, &erased(parameters))?.iter().map(read).collect())
    }

    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64> {
        let statement = self.prepare(sql)?;
        self.attempt(|client| client.execute(&statement, &erased(parameters)))
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.attempt(|client| client.batch_execute(sql))
    }

    fn insert_all(&mut self, table: &str, rows: &[Vec<Value>]) -> Result<()> {
        let Some(first) = rows.first() else { return Ok(()) };
        let kind = |value: &Value| match value {
            Value::Int(_) => Type::INT8,
            Value::Bytes(_) => Type::BYTEA,
            Value::Text(_) | Value::Null => Type::TEXT,
        };
        let statement = self.prepare(&format!("COPY {table} FROM STDIN BINARY"))?;
        self.attempt(|client| {
            let mut copy =
                BinaryCopyInWriter::new(client.copy_in(&statement)?, &Vec::from_iter(first.iter().map(kind)));
            rows.iter().try_for_each(|row| copy.write(&erased(row)))?;
            copy.finish().map(drop)
        })
    }

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn transact(&mut self, work: &mut dyn FnMut(&mut dyn Db) -> Result<()>) -> Result<()> {
        // A panic leaves this set, and the pool then drops the connection.
        self.is_in_transaction = true;
        let result = in_transaction(self, "BEGIN", work);
        self.is_in_transaction = false;
        result
    }

    fn scrub(&mut self) -> Result<()> {
        Ok(())
    }

    fn copy_to(&mut self, _: &Path) -> Result<()> {
        Err(BAD_INPUT
            .error("this hub is on PostgreSQL, which has its own backups")
            .hint("Use pg_dump. For one project: leftoff hub backup FILE --hub URL -p PROJECT"))
    }

    fn is_broken(&self) -> bool {
        self.is_in_transaction || self.has_lost_server || self.client.is_closed()
    }
}
