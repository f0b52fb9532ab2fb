//! A throwaway PostgreSQL with its default, durable settings, and pgbench's figure for it.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::stage::output;

/// The server refuses to run as root.
const NOBODY: u32 = 65_534;

pub struct Postgres {
    dir: tempfile::TempDir,
    pub url: String,
}

impl Postgres {
    pub fn start() -> Result<Self> {
        // Unlike /tmp, this is never in memory, where a sync is free.
        let dir = tempfile::tempdir_in("/var/tmp")?;
        if dir.path().metadata()?.uid() == 0 {
            chown(dir.path(), Some(NOBODY), Some(NOBODY))?;
        }
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let server = Self { dir, url: format!("postgres://bench@127.0.0.1:{port}/postgres") };
        output(server.tool("initdb")?.args(["-D", "data", "-U", "bench", "-A", "trust", "--no-sync"]))?;
        let options = format!("-p {port} -h 127.0.0.1 -k ''");
        output(server.tool("pg_ctl")?.args(["start", "-D", "data", "-l", "log", "-w", "-o", &options]))?;
        Ok(server)
    }

    /// Debian keeps the server's programs off the PATH.
    fn tool(&self, name: &str) -> Result<Command> {
        let packaged = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let program =
            packaged.map(|version| version.path().join("bin").join(name)).filter(|path| path.exists()).max();
        let (mut command, owner) =
            (Command::new(program.unwrap_or_else(|| PathBuf::from(name))), self.dir.path().metadata()?);
        command.current_dir(self.dir.path()).uid(owner.uid()).gid(owner.gid()).stdin(Stdio::null());
        Ok(command)
    }

    /// One-row inserts a second, each in a transaction of its own.
    pub fn pgbench(&self, clients: usize, seconds: u64) -> Result<f64> {
        let table = "CREATE TABLE IF NOT EXISTS floor (id bigserial PRIMARY KEY, body text)";
        output(self.tool("psql")?.args(["-X", "-c", table, &self.url]))?;
        std::fs::write(
            self.dir.path().join("insert.sql"),
            "INSERT INTO floor (body) VALUES (repeat('x', 200));\n",
        )?;
        let run = [
            "-n",
            "-M",
            "prepared",
            "-f",
            "insert.sql",
            "-j",
            "2",
            "-c",
            &clients.to_string(),
            "-T",
            &seconds.to_string(),
        ];
        let report = output(self.tool("pgbench")?.args(run).arg(&self.url))?;
        let rate = report.split("tps = ").nth(1).and_then(|rest| rest.split(' ').next()?.parse().ok());
        rate.context("pgbench gave no rate")
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ =
            self.tool("pg_ctl").map(|mut stop| stop.args(["stop", "-D", "data", "-m", "immediate"]).output());
    }
}
