//! Passing a command's output on as it comes, while keeping its end.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// More than a stored tail, so that a secret at its edge is still whole when it is redacted.
const KEPT_OUTPUT_BYTES: usize = 16 * 1024;
/// How long to wait for output after the command has exited, since a child of it may hold the pipe open.
const LINGER: Duration = Duration::from_millis(200);
const LOOK_EVERY: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

#[derive(Default)]
struct Relay {
    kept: Mutex<VecDeque<u8>>,
    exited: OnceLock<Instant>,
}

/// Runs the command with its output passed on as it comes, and returns the end of that output.
pub(crate) fn run(mut command: Command, stdout_is_taken: bool) -> std::io::Result<(ExitStatus, String)> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let relay = Relay::default();
    let status = std::thread::scope(|scope| {
        let relay = &relay;
        if let Some(pipe) = child.stdout.take() {
            scope.spawn(move || match stdout_is_taken {
                true => relay.pass_on(pipe.into(), std::io::stderr()),
                false => relay.pass_on(pipe.into(), std::io::stdout()),
            });
        }
        if let Some(pipe) = child.stderr.take() {
            scope.spawn(move || relay.pass_on(pipe.into(), std::io::stderr()));
        }
        let status = child.wait();
        relay.exited.get_or_init(Instant::now);
        status
    })?;
    let mut kept = relay.kept.into_inner().unwrap_or_default();
    Ok((status, String::from_utf8_lossy(kept.make_contiguous()).into_owned()))
}

impl Relay {
    fn pass_on(&self, pipe: OwnedFd, mut to: impl Write) -> std::io::Result<()> {
        let mut pipe = File::from(pipe);
        let mut buffer = vec![0; 64 * 1024];
        while self.exited.get().is_none_or(|exited| exited.elapsed() < LINGER) {
            let mut waits = [PollFd::new(&pipe, PollFlags::IN)];
            if rustix::io::retry_on_intr(|| poll(&mut waits, Some(&LOOK_EVERY)))? > 0 {
                match pipe.read(&mut buffer)? {
                    0 => return Ok(()),
                    count => self.emit(&buffer[..count], &mut to),
                }
            }
        }
        // Behind a slow reader, the command's own last words may still be in the pipe.
        buffer.resize(rustix::io::ioctl_fionread(&pipe)? as usize, 0);
        pipe.read_exact(&mut buffer)?;
        self.emit(&buffer, &mut to);
        Ok(())
    }

    fn emit(&self, bytes: &[u8], to: &mut impl Write) {
        if let Ok(mut kept) = self.kept.lock() {
            kept.extend(bytes);
            let excess = kept.len().saturating_sub(KEPT_OUTPUT_BYTES);
            kept.drain(..excess);
        }
        // A reader that has gone away must not stop the command or its record.
        let _ = to.write_all(bytes).and_then(|()| to.flush());
    }
}
