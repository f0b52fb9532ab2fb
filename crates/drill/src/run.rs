//! A client that has been started.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::family::Family;
use crate::server::ModelServer;
use crate::{Client, ModelRequest};

/// A run takes seconds. The rest is room for a busy machine.
const TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const OUTPUT_FILE: &str = "output";

/// Dropping it ends the agent and every process that the agent started, so keep it for as long
/// as a killed agent's command should survive.
#[must_use]
pub struct Run {
    client: Client,
    agent: Child,
    family: Family,
    server: ModelServer,
    repository: PathBuf,
    own_files: TempDir,
}

impl Run {
    pub(crate) fn spawn(
        client: Client,
        mut command: Command,
        server: ModelServer,
        repository: PathBuf,
        own_files: TempDir,
    ) -> Self {
        // A file, because a surviving command would hold a pipe open.
        let output = File::create(own_files.path().join(OUTPUT_FILE)).unwrap();
        command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
        let (agent, family) = Family::spawn(command, &repository, own_files.path().as_os_str());
        Self { client, agent, family, server, repository, own_files }
    }

    /// The agent's own process.
    pub fn pid(&self) -> u32 {
        self.agent.id()
    }

    /// The model requests so far, oldest first.
    pub fn requests(&self) -> Vec<ModelRequest> {
        self.server.requests()
    }

    /// What the client has printed so far, on both streams.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.own_files.path().join(OUTPUT_FILE)).unwrap()).into_owned()
    }

    /// Waits for the agent to exit, in whatever way.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        self.poll("its exit", |_, exit| exit)
    }

    /// Waits for the agent to exit, and requires that it succeeds.
    #[track_caller]
    pub fn finish(&mut self) {
        let status = self.wait();
        assert!(status.success(), "{}", self.report(&format!("failed ({status})")));
    }

    /// Waits for `condition`, and fails if the agent exits first.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut condition: impl FnMut(&Self) -> bool) {
        let outcome = self.poll(what, |run, exit| if condition(run) { Some(Ok(())) } else { exit.map(Err) });
        if let Err(status) = outcome {
            panic!("{}", self.report(&format!("ended ({status}) before {what}")));
        }
    }

    /// Waits for a file in the repository, which is how a command can show that it has begun.
    #[track_caller]
    pub fn wait_for_file(&mut self, path: impl AsRef<Path>) {
        let file = self.repository.join(path);
        self.wait_until(&format!("the file {}", file.display()), |_| file.exists());
    }

    /// Sends SIGKILL to the agent alone, as a crash would, and waits until it is gone.
    pub fn kill(&mut self) -> ExitStatus {
        // Once the agent is dead, its children can no longer be traced to it.
        self.family.living();
        self.agent.kill().unwrap();
        self.agent.wait().unwrap()
    }

    /// The pids of the agent and of all that it started, as far as they are still running.
    pub fn living_pids(&mut self) -> Vec<u32> {
        self.family.living().iter().map(|process| process.pid().as_u32()).collect()
    }

    #[track_caller]
    fn poll<T>(&mut self, what: &str, mut check: impl FnMut(&Self, Option<ExitStatus>) -> Option<T>) -> T {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            let exit = self.agent.try_wait().unwrap();
            if let Some(found) = check(self, exit) {
                return found;
            }
            assert!(Instant::now() < deadline, "{}", self.report(&format!("timed out before {what}")));
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn report(&self, problem: &str) -> String {
        let (name, requests) = (self.client.name(), self.requests().len());
        format!("{name} {problem}, after {requests} model requests. It printed:\n{}", self.output())
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.family.kill();
        let _ = self.agent.wait();
    }
}
