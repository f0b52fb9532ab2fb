//! A child process that exists, and so has an identity, but does not start its command until it is told to.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use leftoff_work::machine::{Liveness, Process};
use rustix::process::{Pid, Signal, kill_process};

use super::Ran;
use crate::process;

/// How long a command that has timed out gets to end by itself.
const GRACE: Duration = Duration::from_secs(2);

/// Dropping it, or dying, ends the child with its command not started.
pub(crate) struct Held {
    pub child: Process,
    gate: UnixStream,
    ended: mpsc::Receiver<std::io::Result<Ran>>,
}

pub(crate) struct Ended {
    pub ran: Ran,
    pub timed_out: bool,
}

impl Held {
    pub fn spawn(mut command: Command, stdout_is_taken: bool) -> std::io::Result<Self> {
        let (mut gate, mut theirs) = UnixStream::pair()?;
        let ours = gate.as_raw_fd();
        // SAFETY: between fork and exec this makes only system calls, and allocates nothing. The child
        // closes its own copy of our end, which it never uses, so that our death reaches it as an end of file.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(move || {
                rustix::io::close(ours);
                theirs.write_all(&std::process::id().to_le_bytes())?;
                if theirs.read_exact(&mut [0]).is_err() {
                    // Returning an error would abort noisily where nobody is left to hear of it.
                    kill_process(rustix::process::getpid(), Signal::KILL)?;
                }
                Ok(())
            });
        }
        let (report, ended) = mpsc::channel();
        std::thread::spawn(move || report.send(super::run(command, stdout_is_taken)));
        let mut pid = [0; 4];
        if let Err(error) = gate.read_exact(&mut pid) {
            return Err(ended.recv().ok().and_then(Result::err).unwrap_or(error));
        }
        let child = process::identify(u32::from_le_bytes(pid)).ok_or(ErrorKind::NotFound)?;
        Ok(Self { child, gate, ended })
    }

    /// Starts the command and waits for it. An error means that it did not start.
    pub fn release(mut self, timeout: Option<Duration>) -> std::io::Result<Ended> {
        self.gate.write_all(&[1])?;
        let mut timed_out = false;
        let mut ended = self.ended.recv_timeout(timeout.unwrap_or(Duration::MAX));
        for (signal, patience) in [(Signal::TERM, GRACE), (Signal::KILL, Duration::MAX)] {
            if ended.is_err() {
                let pid = Pid::from_raw(self.child.pid as i32);
                if let Some(pid) = pid.filter(|_| process::liveness(&self.child) == Liveness::Alive) {
                    timed_out |= kill_process(pid, signal).is_ok();
                }
                ended = self.ended.recv_timeout(patience);
            }
        }
        let ran = ended.expect("the thread that waits always reports")?;
        Ok(Ended { ran, timed_out })
    }
}
