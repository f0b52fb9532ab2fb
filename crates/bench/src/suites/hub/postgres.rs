//! A PostgreSQL with its default, durable settings, and pgbench's figure for it.

use std::net::TcpListener;

use anyhow::{Context, Result};
use leftoff_drill::postgres::{Server, program, psql};

use crate::stage::output;

pub struct Postgres {
    pub url: String,
    _server: Server,
}

impl Postgres {
    pub fn start() -> Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        Ok(Self { url: format!("postgres://hub@127.0.0.1:{port}/postgres"), _server: Server::durable(port) })
    }

    /// One-row inserts a second, each in a transaction of its own.
    pub fn pgbench(&self, clients: usize, seconds: u64) -> Result<f64> {
        psql(&self.url, "CREATE TABLE IF NOT EXISTS floor (id bigserial PRIMARY KEY, body text)");
        let script = tempfile::NamedTempFile::new()?;
        std::fs::write(&script, "INSERT INTO floor (body) VALUES (repeat('x', 200));\n")?;
        let options = format!("-n -M prepared -j 2 -c {clients} -T {seconds} -f");
        let report = output(program("pgbench").args(options.split(' ')).arg(script.path()).arg(&self.url))?;
        let rate = report.split("tps = ").nth(1).and_then(|rest| rest.split(' ').next()?.parse().ok());
        rate.context("pgbench gave no rate")
    }
}
