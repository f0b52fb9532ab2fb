//! How a new pane becomes the agent. It names itself over a private socket, and is handed its command
//! only once that is on record. So no agent runs unrecorded, and the environment, which holds keys,
//! reaches it through no file and no command line.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use leftoff_ledger::{Id, IoContext, Result};
use leftoff_work::Named;
use leftoff_work::crew::Pane;
use leftoff_work::session::Client;
use serde::{Deserialize, Serialize};

use super::tmux::Tmux;
use super::{LIFE_VARIABLE, control, wait_until};
use crate::environment::{session_variable, variable};
use crate::{codes, process};

pub(super) const BRIEF_FILE: &str = "brief.md";
const START_SOCKET: &str = "start";
const PATIENCE: Duration = Duration::from_secs(30);
/// These describe the pane, and not the terminal that the spawn was typed in.
const TERMINAL_VARIABLES: &[&str] =
    &["TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE", "COLUMNS", "LINES"];

#[derive(Serialize, Deserialize)]
struct Order {
    program: OsString,
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
}

/// What tells a process whose work it does. One agent must not inherit another's.
pub(super) fn identity_variables() -> impl Iterator<Item = &'static str> {
    let ours = [LIFE_VARIABLE, control::SOCKET_VARIABLE, "LEFTOFF_AGENT", "LEFTOFF_SESSION", "LEFTOFF_ACTOR"];
    let work =
        ["LEFTOFF_TASK", "LEFTOFF_FENCE", "LEFTOFF_BRIEF", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];
    let clients = [
        "CLAUDECODE",
        "CLAUDE_PID",
        "CLAUDE_PROJECT_DIR",
        "CODEX_THREAD_ID",
        "GEMINI_CLI",
        "GEMINI_PROJECT_DIR",
    ];
    ours.into_iter()
        .chain(work)
        .chain(clients)
        .chain(Client::ALL.iter().map(|client| session_variable(*client)))
}

/// The socket of the tmux server that this process runs in.
pub(super) fn server_socket() -> Option<String> {
    Some(variable("TMUX")?.rsplitn(3, ',').last()?.to_owned())
}

/// By name, since after a restart the path may be someone else's.
pub(super) fn remove_private_dir(dir: &Path) {
    for name in [START_SOCKET, BRIEF_FILE, control::SOCKET_FILE].iter().filter(|_| !dir.is_symlink()) {
        let _ = std::fs::remove_file(dir.join(name));
    }
    let _ = std::fs::remove_dir(dir);
}

/// A pane that waits for its command. It exits if this is dropped.
pub(super) struct Waiting {
    pub pane: Pane,
    stream: BufReader<UnixStream>,
    private_dir: tempfile::TempDir,
}

impl Waiting {
    pub fn open(name: &str, life: Id, dir: &Path) -> Result<Self> {
        // A socket's path is limited to about 100 bytes, which the store's may exceed.
        let private_dir = tempfile::Builder::new()
            .prefix("leftoff-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir()
            .on_file("create a folder in", &std::env::temp_dir())?;
        let socket = private_dir.path().join(START_SOCKET);
        let listener = UnixListener::bind(&socket).on_file("listen on", &socket)?;
        listener.set_nonblocking(true).on_file("listen on", &socket)?;
        let program = process::own_binary()?;
        let words = [program.as_os_str(), "agent".as_ref(), "pane".as_ref(), socket.as_os_str()];
        Tmux::find()?.open(name, life, dir, &words)?;
        let mut accepted = None;
        wait_until(PATIENCE, || {
            accepted = listener.accept().ok();
            Ok(accepted.is_some())
        })?;
        let greet = |(stream, _): (UnixStream, _)| {
            stream.set_nonblocking(false).and_then(|()| stream.set_read_timeout(Some(PATIENCE))).ok()?;
            let (mut stream, mut line) = (BufReader::new(stream), String::new());
            stream.read_line(&mut line).ok()?;
            Some((serde_json::from_str(&line).ok()?, stream))
        };
        let (pane, stream) = accepted.and_then(greet).ok_or_else(|| {
            codes::TMUX.error("the new pane did not answer").hint(format!(
                "Check that tmux runs on this machine as this user, then: leftoff agent revive {name}"
            ))
        })?;
        Ok(Self { pane, stream, private_dir })
    }

    /// Returns once the pane's process has become `command`, with `variables` set.
    pub fn launch(mut self, command: &Command, variables: Vec<(&str, OsString)>) -> Result<()> {
        let mut environment: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
        identity_variables().for_each(|name| _ = environment.remove(std::ffi::OsStr::new(name)));
        environment.extend(variables.into_iter().map(|(name, value)| (name.into(), value)));
        let order = Order {
            program: command.get_program().to_owned(),
            arguments: command.get_args().map(ToOwned::to_owned).collect(),
            environment: environment.into_iter().collect(),
        };
        let (line, dir) = (serde_json::to_string(&order)? + "\n", self.private_dir.keep());
        self.stream.get_mut().write_all(line.as_bytes()).on_file("write to the pane through", &dir)?;
        // The socket closes at the exec, so all that can come is why that failed.
        let mut failure = String::new();
        self.stream.read_to_string(&mut failure).on_file("hear from the pane through", &dir)?;
        if failure.is_empty() {
            return Ok(());
        }
        Err(codes::CANNOT_RUN
            .error(format!("cannot run {}: {failure}", order.program.display()))
            .hint("Fix that, then bring the agent up with `leftoff agent revive --all`."))
    }
}

/// The pane's side. It returns only if it does not become the agent.
pub fn run(socket: PathBuf) -> Result<()> {
    let (server, id) = server_socket().zip(variable("TMUX_PANE")).ok_or_else(|| {
        codes::TMUX.error("this is not a tmux pane").hint("Start an agent with `leftoff agent spawn`.")
    })?;
    let private_dir = socket.parent().unwrap_or(&socket);
    let pane = Pane {
        socket: server,
        id,
        process: process::current()?,
        private_dir: private_dir.to_string_lossy().into_owned(),
    };
    let ask = || {
        let mut stream = UnixStream::connect(&socket).ok()?;
        stream.write_all((serde_json::to_string(&pane).ok()? + "\n").as_bytes()).ok()?;
        let mut line = String::new();
        BufReader::new(&stream).read_line(&mut line).ok()?;
        Some((serde_json::from_str::<Order>(&line).ok()?, stream))
    };
    let Some((order, mut stream)) = ask() else {
        // The spawn was killed or refused, so nothing of this pane should stay.
        remove_private_dir(private_dir);
        let _ = Command::new("tmux").args(["kill-pane", "-t", &pane.id]).status();
        return Ok(());
    };
    let mut command = Command::new(&order.program);
    command
        .args(&order.arguments)
        .env_clear()
        .envs(order.environment.iter().map(|(name, value)| (name, value)));
    command.current_dir(
        order
            .environment
            .iter()
            .find(|(name, _)| name == "PWD")
            .map_or(Path::new("."), |(_, dir)| dir.as_ref()),
    );
    for name in TERMINAL_VARIABLES {
        match std::env::var_os(name) {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let failure = command.exec();
    write!(stream, "{failure}").on_file("write to", &socket)
}
