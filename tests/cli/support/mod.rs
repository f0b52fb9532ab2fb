//! A scratch home and repository for each test, with nothing of the real environment in it.

mod agent;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

pub use agent::{Agent, Sleeper};
use serde_json::Value;

pub const LEFTOFF: &str = env!("CARGO_BIN_EXE_leftoff");

/// A secret that redaction does not know, and what a purge leaves of it.
pub const LEAK: &str = "Zq8vWombatPlum77";
pub const BLANKED: &str = "****************";

/// A folder to run commands in. Clones share one home, which goes with the last of them.
#[derive(Clone)]
pub struct Place {
    scratch: Arc<tempfile::TempDir>,
    pub dir: PathBuf,
    env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Place {
    /// An empty folder called `app`.
    pub fn plain() -> Self {
        let scratch = Arc::new(tempfile::tempdir().unwrap());
        let dir = scratch.path().canonicalize().unwrap().join("app");
        std::fs::create_dir(&dir).unwrap();
        let config = "[user]\nname = tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n\
                      [gc]\nauto = 0\n[maintenance]\nauto = false\n[leftoff]\nslowScanMs = 60000\n";
        std::fs::write(scratch.path().join(".gitconfig"), config).unwrap();
        Self { scratch, dir, env: Vec::new() }
    }

    /// A repository on `main` whose one commit holds `a.txt` and `src/b.txt`.
    pub fn repo() -> Self {
        let place = Self::plain();
        place
            .write("a.txt", "a\n")
            .write("src/b.txt", "b\n")
            .sh("git init -q && git add . && git commit -qm start");
        place
    }

    pub fn home(&self) -> PathBuf {
        self.scratch.path().canonicalize().unwrap()
    }

    /// `LEFTOFF_HOME`.
    pub fn store(&self) -> PathBuf {
        self.home().join("store")
    }

    /// The same home, from another folder.
    pub fn at(&self, dir: impl AsRef<Path>) -> Self {
        let dir = self.dir.join(dir);
        Self { dir: dir.canonicalize().unwrap_or(dir), ..self.clone() }
    }

    pub fn with_env(&self, name: &str, value: impl ToString) -> Self {
        let mut place = self.clone();
        place.env.push((name.to_owned(), value.to_string()));
        place
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let inherited = std::env::var_os("PATH").unwrap();
        let own_dir = Path::new(LEFTOFF).parent().unwrap().to_owned();
        let path =
            std::env::join_paths([own_dir].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(&self.dir)
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.home())
            .stdin(Stdio::null());
        command.env("LEFTOFF_HOME", self.store()).env("GIT_CONFIG_NOSYSTEM", "1").env("TZ", "UTC");
        command.envs(self.env.iter().cloned());
        command
    }

    /// `leftoff` with arguments that are split as a shell would.
    pub fn leftoff(&self, line: &str) -> Command {
        let mut command = self.command(LEFTOFF);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(self.leftoff(line), None)
    }

    /// Standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, 0, "leftoff {line}: {ran:#?}");
        ran.stdout
    }

    /// The exit code and the whole JSON answer.
    #[track_caller]
    pub fn envelope(&self, line: &str) -> (i32, Value) {
        let ran = self.run(&format!("--json {line}"));
        (ran.code, serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("leftoff {line}: {ran:#?}")))
    }

    /// `data` of a command that must succeed.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        let (code, mut answer) = self.envelope(line);
        assert_eq!(code, 0, "leftoff {line}: {answer:#}");
        answer["data"].take()
    }

    #[track_caller]
    pub fn id(&self, line: &str) -> String {
        self.json(line)["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn items(&self, line: &str) -> Vec<Value> {
        self.json(line)["items"].as_array().unwrap().clone()
    }

    /// `error` of a command that must fail with `code`.
    #[track_caller]
    pub fn fails(&self, code: i32, line: &str) -> Value {
        let (actual, mut answer) = self.envelope(line);
        assert_eq!(actual, code, "leftoff {line}: {answer:#}");
        answer["error"].take()
    }

    pub fn try_sh(&self, script: &str) -> Ran {
        let mut command = self.command("sh");
        command.args(["-c", script]);
        Ran::of(command, None)
    }

    /// Standard output of a shell script that must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let ran = self.try_sh(script);
        assert_eq!(ran.code, 0, "{script}: {ran:#?}");
        ran.stdout
    }

    /// Purges [`LEAK`].
    #[track_caller]
    pub fn purge(&self) {
        self.sh(&format!("echo {LEAK} | leftoff store purge --yes"));
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.dir.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.dir.join(path)).unwrap()
    }
}

impl Ran {
    pub fn of(mut command: Command, input: Option<&[u8]>) -> Self {
        command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        if let Some(input) = input {
            // A command that refuses its input may stop reading it.
            let _ = child.stdin.take().unwrap().write_all(input);
        }
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, unwanted: &str) {
    assert!(!text.contains(unwanted), "did not expect {unwanted:?} in:\n{text}");
}
