//! Processes that end with their test.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::support::Place;

/// `leftoff` with little memory and CPU time. The cap is on its data, since each thread reserves far more address
/// space than it uses. Only Linux enforces it.
pub fn capped(place: &Place, line: &str) -> Command {
    let memory = if cfg!(target_os = "linux") { "ulimit -d 307200;" } else { "" };
    let mut command = place.with_env("TOKIO_WORKER_THREADS", 2).command("sh");
    command.args(["-c", &format!("{memory} ulimit -t 60; exec leftoff {line}")]);
    command
}

pub struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let stderr = NamedTempFile::new().unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        Self { stdout: BufReader::new(child.stdout.take().unwrap()), child, stderr }
    }

    #[track_caller]
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        assert!(self.stdout.read_line(&mut line).unwrap() > 0, "it has ended: {}", self.stderr());
        line.trim().to_owned()
    }

    /// `data` of the next line.
    #[track_caller]
    pub fn data(&mut self) -> Value {
        serde_json::from_str::<Value>(&self.line()).unwrap()["data"].take()
    }

    pub fn stderr(&self) -> String {
        std::fs::read_to_string(&self.stderr).unwrap()
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        super::wait_for(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
    }
}

pub struct Node {
    pub process: Running,
    pub url: String,
}

impl Node {
    pub fn start(place: &Place, flags: &str) -> Self {
        Self::of(place.leftoff(&format!("hub serve --listen 127.0.0.1:0 {flags}")))
    }

    pub fn capped(place: &Place) -> Self {
        Self::of(capped(place, "hub serve --listen 127.0.0.1:0"))
    }

    fn of(command: Command) -> Self {
        let mut process = Running::start(command);
        Self { url: process.line(), process }
    }

    pub fn kill(&mut self) {
        self.process.kill();
    }
}
