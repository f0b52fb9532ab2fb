//! A throwaway PostgreSQL, from the system's package.

use std::fs;
use std::io::{Seek, Write};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;
/// It waits for the end of its input, which comes however this process ends.
const JANITOR: &str = r#"read -r _; "$0" stop -D data -m immediate; rm -rf "$PWD""#;

/// One of PostgreSQL's programs, with a clean environment. Debian keeps the server's off the PATH.
pub fn program(name: &str) -> Command {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let newest =
        versions.map(|version| version.path().join("bin")).filter(|dir| dir.join("initdb").exists()).max();
    let mut command = Command::new(newest.unwrap_or_default().join(name));
    command.env_clear().env("PATH", std::env::var_os("PATH").expect("PATH is not set")).env("LC_ALL", "C");
    command.stdin(Stdio::null());
    command
}

/// Standard output of a command that must succeed.
#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[track_caller]
pub fn psql(url: &str, script: &str) -> String {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(script.as_bytes()).and_then(|()| input.rewind()).unwrap();
    output(program("psql").args(["-XqAt", "-v", "ON_ERROR_STOP=1", url]).stdin(input))
}

/// Text in a row of bytes stays readable.
pub fn dump(url: &str) -> String {
    output(program("pg_dump").arg(url).env("PGOPTIONS", "-c bytea_output=escape"))
}

/// Its one user is `hub`, who needs no password. Dropping it stops it, and deletes its files.
pub struct Server {
    dir: PathBuf,
    databases: AtomicUsize,
    janitor: Child,
}

/// Makes `command` run in `dir`, as its owner.
fn within(dir: &Path, mut command: Command) -> Command {
    let owner = dir.metadata().unwrap();
    command.current_dir(dir).uid(owner.uid()).gid(owner.gid());
    command
}

impl Server {
    /// For tests: it syncs nothing, and listens on a socket in its own folder. `configure` gives further settings,
    /// and can put files there.
    pub fn start(configure: impl FnOnce(&Path) -> String) -> Self {
        Self::start_in("/tmp", |dir| {
            format!("listen_addresses = ''\nfsync = off\nmax_connections = 500\n{}", configure(dir))
        })
    }

    /// For benchmarks: with its default, durable settings, on a port of 127.0.0.1.
    pub fn durable(port: u16) -> Self {
        // Unlike /tmp, this is never in memory, where a sync is free.
        Self::start_in("/var/tmp", |_| format!("listen_addresses = '127.0.0.1'\nport = {port}"))
    }

    fn start_in(parent: &str, configure: impl FnOnce(&Path) -> String) -> Self {
        let dir = tempfile::tempdir_in(parent).unwrap().keep();
        let settings = format!("unix_socket_directories = '{}'\n{}\n", dir.display(), configure(&dir));
        if dir.metadata().unwrap().uid() == 0 {
            let files = fs::read_dir(&dir).unwrap().map(|file| file.unwrap().path());
            files.chain([dir.clone()]).for_each(|path| chown(path, Some(NOBODY), Some(NOBODY)).unwrap());
        }
        let mut janitor = within(&dir, Command::new("sh"));
        janitor.args(["-c", JANITOR]).arg(program("pg_ctl").get_program()).process_group(0);
        let janitor =
            janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let server = Self { dir, databases: AtomicUsize::new(0), janitor };
        server.run("initdb", "-D data -U hub -A trust -E UTF8 --no-sync");
        fs::write(server.dir.join("data/postgresql.auto.conf"), settings).unwrap();
        server.resume();
        server
    }

    fn run(&self, name: &str, arguments: &str) {
        output(within(&self.dir, program(name)).args(arguments.split(' ')));
    }

    /// As a crash does: it recovers from its log when it starts again.
    pub fn crash(&self) {
        self.run("pg_ctl", "stop -D data -m immediate");
    }

    pub fn resume(&self) {
        self.run("pg_ctl", "start -D data -l log");
    }

    /// Gives its URL, for a server whose settings name no port.
    pub fn new_database(&self) -> String {
        let url = |name: &str| format!("postgres:///{name}?user=hub&host={}", self.dir.display());
        let name = format!("hub{}", self.databases.fetch_add(1, Ordering::Relaxed));
        psql(&url("postgres"), &format!("CREATE DATABASE {name} TEMPLATE template0"));
        url(&name)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.janitor.wait();
    }
}
