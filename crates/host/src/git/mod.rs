//! Running git. It honours the user's filters and fsmonitor, and here it never writes to the repository.

mod bundle;
mod config;
mod history;
mod objects;
mod repository;
mod status;

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub(crate) use bundle::Unpushed;
pub(crate) use config::Config;
use leftoff_ledger::{Error, Result};
use leftoff_work::text;
pub(crate) use objects::is_oid;
pub(crate) use repository::{Head, Repository};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};
pub(crate) use status::{Listed, Status};

use crate::codes;

/// An agent that runs inside a git hook or an alias inherits these, and they would point git elsewhere.
const INHERITED: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_CEILING_DIRECTORIES",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
];

/// These turn off each way in which git, its credential manager and ssh ask for a password.
const NO_PROMPTS: [(&str, &str); 5] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "never"),
];
/// How long git gets to remove its lock files before it is killed.
const CLEAN_UP: Duration = Duration::from_millis(30);

#[derive(Clone, Debug)]
pub(crate) struct Git {
    pub root: PathBuf,
    /// For a plain directory: an empty repository in the store, through which git lists its files.
    pub stand_in: Option<PathBuf>,
    /// How long one command may take.
    pub patience: Duration,
}

/// A git command that is running, so that other work can go on meanwhile.
pub(crate) struct Job {
    child: Child,
    name: String,
    started: Instant,
    patience: Duration,
    /// It leads a process group, which must not outlive it if it is cut off.
    leads_group: bool,
}

impl Git {
    pub fn start<S: AsRef<OsStr>>(
        &self,
        arguments: impl IntoIterator<Item = S>,
        input: Option<Vec<u8>>,
    ) -> Result<Job> {
        self.spawn(self.command(arguments), input)
    }

    /// For a command that reaches a remote while nobody watches. Neither it nor ssh can ask for anything.
    pub fn start_unattended<S: AsRef<OsStr>>(
        &self,
        arguments: impl IntoIterator<Item = S>,
        input: Option<Vec<u8>>,
    ) -> Result<Job> {
        let mut command = self.command(arguments);
        command.envs(NO_PROMPTS);
        // Ssh asks on /dev/tty, and a new session has none.
        // SAFETY: between fork and exec this makes one system call.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
        }
        let mut job = self.spawn(command, input)?;
        job.leads_group = true;
        Ok(job)
    }

    fn command<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Command {
        let mut command = Command::new("git");
        command
            .args(arguments)
            .current_dir(&self.root)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_NO_LAZY_FETCH", "1");
        for name in INHERITED {
            command.env_remove(name);
        }
        if let Some(git_dir) = &self.stand_in {
            command.env("GIT_DIR", git_dir).env("GIT_WORK_TREE", &self.root);
        }
        command
    }

    fn spawn(&self, mut command: Command, input: Option<Vec<u8>>) -> Result<Job> {
        let name = command.get_args().next().unwrap_or_default().to_string_lossy().into_owned();
        command
            .stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() })
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| {
            codes::GIT
                .error(format!("cannot run git in {}: {error}", self.root.display()))
                .hint("Install git, and put it on PATH.")
        })?;
        if let Some((mut stdin, input)) = child.stdin.take().zip(input) {
            // Git answers while it reads, so writing from here could fill both pipes.
            std::thread::spawn(move || stdin.write_all(&input));
        }
        Ok(Job { child, name, started: Instant::now(), patience: self.patience, leads_group: false })
    }

    pub fn run<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Result<Vec<u8>> {
        self.start(arguments, None)?.finish()
    }

    /// The lines of a command's output. A failure gives none.
    pub fn lines(&self, arguments: &[&str]) -> Vec<String> {
        String::from_utf8_lossy(&self.run(arguments).unwrap_or_default()).lines().map(str::to_owned).collect()
    }
}

impl Job {
    pub fn finish(self) -> Result<Vec<u8>> {
        let (output, failure) = self.finish_partly();
        failure.map_or(Ok(output), Err)
    }

    /// The output so far, with the failure if there was one.
    pub fn finish_partly(mut self) -> (Vec<u8>, Option<Error>) {
        let mut outputs = [Vec::new(), Vec::new()];
        let ended = self.drain(&mut outputs).and_then(|()| self.child.wait());
        self.leads_group &= ended.is_err();
        let [stdout, stderr] = outputs;
        let why = match ended {
            Ok(status) if status.success() => return (stdout, None),
            Ok(_) => text::head(&String::from_utf8_lossy(&stderr), 500),
            Err(error) => error.to_string(),
        };
        let error = codes::GIT.error(format!("git {} failed: {why}", self.name));
        (stdout, Some(error.hint("Run `git status` in the checkout, and fix what it reports.")))
    }

    fn drain(&mut self, outputs: &mut [Vec<u8>; 2]) -> std::io::Result<()> {
        let pipes = [self.child.stdout.take().map(Into::into), self.child.stderr.take().map(Into::into)];
        let mut pipes = pipes.map(|pipe: Option<std::os::fd::OwnedFd>| pipe.map(std::fs::File::from));
        let mut buffer = [0; 16 * 1024];
        while pipes.iter().any(Option::is_some) {
            let left =
                Timespec::try_from(self.patience.saturating_sub(self.started.elapsed())).unwrap_or_default();
            let mut waits: Vec<PollFd<'_>> = pipes
                .iter()
                .flatten()
                .map(|pipe| PollFd::from_borrowed_fd(pipe.as_fd(), PollFlags::IN))
                .collect();
            if rustix::io::retry_on_intr(|| poll(&mut waits, Some(&left)))? == 0 {
                return Err(std::io::Error::other(format!("it took over {:?}", self.patience)));
            }
            let ready: Vec<bool> = waits.iter().map(|wait| !wait.revents().is_empty()).collect();
            let open = pipes.iter_mut().zip(outputs.iter_mut()).filter(|(pipe, _)| pipe.is_some());
            for ((pipe, output), _) in open.zip(ready).filter(|(_, ready)| *ready) {
                match pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut buffer))? {
                    0 => *pipe = None,
                    count => output.extend_from_slice(&buffer[..count]),
                }
            }
        }
        Ok(())
    }
}

impl Drop for Job {
    /// No process outlives a hook.
    fn drop(&mut self) {
        if self.leads_group {
            let group = Pid::from_child(&self.child);
            let _ = kill_process_group(group, Signal::TERM);
            std::thread::sleep(CLEAN_UP);
            let _ = kill_process_group(group, Signal::KILL);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
