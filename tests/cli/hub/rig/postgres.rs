//! A throwaway PostgreSQL, from the system's package.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::Ran;

/// For the tests that only need a database of their own.
pub static SHARED: LazyLock<Server> = LazyLock::new(|| Server::start(|_| String::new()));

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;
/// It waits for the end of its input, which comes however the test ends.
const JANITOR: &str = r#"read -r _; "$0" stop -D data -m immediate; rm -rf "$PWD""#;

/// Debian keeps the server's programs off the PATH.
fn program(name: &str) -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let programs = versions.map(|version| version.path().join("bin"));
    programs.filter(|dir| dir.join("initdb").exists()).max().unwrap_or_default().join(name)
}

fn client(name: &str) -> Command {
    let mut command = Command::new(program(name));
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("LC_ALL", "C");
    command
}

#[track_caller]
fn output(command: Command, input: &str) -> String {
    let ran = Ran::of(command, Some(input.as_bytes()));
    assert_eq!(ran.code, 0, "{ran:#?}");
    ran.stdout
}

#[track_caller]
pub fn psql(url: &str, script: &str) -> String {
    let mut psql = client("psql");
    psql.args(["-XqAt", "-v", "ON_ERROR_STOP=1", url]);
    output(psql, script)
}

/// Text in a row of bytes stays readable.
pub fn dump(url: &str) -> String {
    let mut dump = client("pg_dump");
    dump.arg(url).env("PGOPTIONS", "-c bytea_output=escape");
    output(dump, "")
}

pub struct Server {
    dir: PathBuf,
    databases: AtomicUsize,
    janitor: Child,
}

/// Runs `command` in `dir`, as its owner.
fn owning(mut command: Command, dir: &Path) -> Command {
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir(dir);
    command
}

impl Server {
    /// It listens on a socket in its own folder. `configure` gives further settings, and can put files there.
    pub fn start(configure: impl FnOnce(&Path) -> String) -> Self {
        let dir = tempfile::tempdir_in("/tmp").unwrap().keep();
        let settings = configure(&dir);
        if rustix::process::geteuid().is_root() {
            let files = std::fs::read_dir(&dir).unwrap().map(|file| file.unwrap().path());
            for path in files.chain([dir.clone()]) {
                std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let mut janitor = owning(Command::new("sh"), &dir);
        janitor.args(["-c", JANITOR]).arg(program("pg_ctl")).process_group(0);
        let janitor =
            janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let server = Self { dir, databases: AtomicUsize::new(0), janitor };
        server.run("initdb", "-D data -U hub -A trust -E UTF8 --no-sync");
        let settings = format!(
            "listen_addresses = ''\nunix_socket_directories = '{}'\nfsync = off\nmax_connections = 500\n{settings}\n",
            server.dir.display()
        );
        std::fs::write(server.dir.join("data/postgresql.auto.conf"), settings).unwrap();
        server.resume();
        server
    }

    fn run(&self, name: &str, arguments: &str) {
        let mut command = owning(client(name), &self.dir);
        command.args(arguments.split(' '));
        output(command, "");
    }

    /// As a crash does: it recovers from its log when it starts again.
    pub fn crash(&self) {
        self.run("pg_ctl", "stop -D data -m immediate");
    }

    pub fn resume(&self) {
        self.run("pg_ctl", "start -D data -l log");
    }

    /// Gives its URL.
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
