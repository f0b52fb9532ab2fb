//! Running tmux. No text of the user's is ever one of its arguments.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use leftoff_ledger::{Id, IoContext, Result};
use leftoff_work::crew::Life;
use leftoff_work::text;

use super::pane;
use crate::codes;
use crate::environment::path_variable;

/// A pane's option that names the start which it belongs to.
const MARK: &str = "@leftoff_life";
const STRANGER: &str = "leftoff: another pane";

pub(super) struct Tmux {
    program: PathBuf,
    socket: Option<PathBuf>,
}

pub(super) struct Listed {
    pub id: String,
    pub pid: u32,
    pub life: Option<Id>,
    pub is_dead: bool,
    pub exit_code: Option<i32>,
    pub command: String,
    pub dir: PathBuf,
}

impl Tmux {
    /// The server in `LEFTOFF_TMUX_SOCKET`, or else the one that `tmux` itself would use.
    pub fn find() -> Result<Self> {
        let program = which::which("tmux").map_err(|_| {
            codes::TMUX
                .error("agents run in tmux, which is not on PATH")
                .hint("Install tmux 3.0 or later: `apt install tmux` or `brew install tmux`.")
        })?;
        let socket = path_variable("LEFTOFF_TMUX_SOCKET").and_then(|path| std::path::absolute(path).ok());
        Ok(Self { program, socket })
    }

    fn of(life: &Life) -> Result<Self> {
        Ok(Self { socket: Some(life.pane.socket.clone().into()), ..Self::find()? })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("-u").args(self.socket.iter().flat_map(|socket| [OsStr::new("-S"), socket.as_os_str()]));
        // A server that this starts would hand them to every pane.
        pane::identity_variables().for_each(|name| _ = command.env_remove(name));
        command
    }

    fn run(&self, command: &mut Command, input: &str) -> Result<String> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().on_file("run", &self.program)?;
        // If tmux has stopped reading, its exit status says why.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
        let output = child.wait_with_output().on_file("run", &self.program)?;
        // It exits 0 when it cannot create its socket.
        if !output.status.success() || output.stderr.starts_with(b"error creating") {
            return Err(codes::TMUX
                .error(format!("tmux failed: {}", text::head(&String::from_utf8_lossy(&output.stderr), 300)))
                .hint("Check that `tmux new-session` works, and that LEFTOFF_TMUX_SOCKET, if set, is a short path in a folder that exists."));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// A session of its own, whose pane stays readable after its process has died.
    pub fn open(&self, name: &str, life: Id, dir: &Path, words: &[&OsStr]) -> Result<()> {
        let session = format!("{name}-{}", life.short());
        let target = format!("={session}:");
        let mut command = self.command();
        command.current_dir(dir).args([
            "new-session",
            "-d",
            "-x",
            "160",
            "-y",
            "48",
            "-s",
            &session,
            "-n",
            name,
            "--",
        ]);
        command.args(words);
        for (option, value) in [(MARK, life.to_string().as_str()), ("remain-on-exit", "on")] {
            command.args([";", "set-option", "-p", "-t", &target, option, value]);
        }
        self.run(&mut command, "").map(drop)
    }

    /// With no server there are none.
    pub fn panes(&self) -> Vec<Listed> {
        let format = format!(
            "#{{pane_id}}|#{{pane_pid}}|#{{{MARK}}}|#{{pane_dead}}|#{{pane_dead_status}}|#{{pane_current_command}}|#{{pane_current_path}}"
        );
        let listed =
            self.run(self.command().args(["list-panes", "-a", "-F", &format]), "").unwrap_or_default();
        let parse = |line: &str| {
            let [id, pid, life, dead, status, command, dir] = line.splitn(7, '|').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some(Listed {
                id: id.to_owned(),
                pid: pid.parse().ok()?,
                life: life.parse().ok(),
                is_dead: dead == "1",
                exit_code: status.parse().ok(),
                command: command.to_owned(),
                dir: dir.into(),
            })
        };
        listed.lines().filter_map(parse).collect()
    }
}

/// Runs `action` if the pane is still this agent's. The server tests and acts in one step.
fn guarded(life: &Life, before: &[&str], action: &str, otherwise: &str, input: &str) -> Result<String> {
    let (tmux, pane) = (Tmux::of(life)?, &life.pane);
    let test = format!("#{{&&:#{{==:#{{{MARK}}},{}}},#{{==:#{{pane_pid}},{}}}}}", life.id, pane.process.pid);
    let otherwise = format!("{otherwise}display-message -p '{STRANGER}'");
    let mut command = tmux.command();
    command.args(before).args(["if-shell", "-F", "-t", &pane.id, &test, action, &otherwise]);
    tmux.run(&mut command, input).ok().filter(|printed| printed.trim_end() != STRANGER).ok_or_else(|| {
        codes::AGENT_GONE
            .error(format!("pane {} is gone, or is no longer this agent's", pane.id))
            .hint("See how it stands with `leftoff agent list`.")
    })
}

pub(super) fn paste(life: &Life, text: &str) -> Result<()> {
    let (buffer, pane) = (format!("leftoff-{}", Id::random()), &life.pane.id);
    // Pasting into a dead pane crashes some versions of tmux.
    let action = format!(
        "if-shell -F -t {pane} '#{{pane_dead}}' 'delete-buffer -b {buffer}' 'copy-mode -q -t {pane} ; paste-buffer -d -p -b {buffer} -t {pane}'"
    );
    let otherwise = format!("delete-buffer -b {buffer} ; ");
    guarded(life, &["load-buffer", "-b", &buffer, "-", ";"], &action, &otherwise, text).map(drop)
}

pub(super) fn press(life: &Life, key: &'static str) -> Result<()> {
    let pane = &life.pane.id;
    guarded(life, &[], &format!("copy-mode -q -t {pane} ; send-keys -t {pane} {key}"), "", "").map(drop)
}

/// The screen, and `history` lines above it.
pub(super) fn capture(life: &Life, history: usize) -> Result<String> {
    guarded(life, &[], &format!("capture-pane -p -J -S -{history} -t {}", life.pane.id), "", "")
}

pub(super) fn kill(life: &Life) -> Result<()> {
    guarded(life, &[], &format!("kill-pane -t {}", life.pane.id), "", "").map(drop)
}

/// Inside the same server, the terminal switches to the pane.
pub(super) fn attach(life: &Life) -> Result<Command> {
    capture(life, 0)?;
    let is_inside = pane::server_socket().as_ref() == Some(&life.pane.socket);
    let mut command = Tmux::of(life)?.command();
    command.args([if is_inside { "switch-client" } else { "attach-session" }, "-t", &life.pane.id]);
    if !is_inside {
        command.env_remove("TMUX");
    }
    Ok(command)
}
