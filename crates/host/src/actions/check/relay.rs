//! Passing a command's output on as it comes, while keeping its end.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use sha2::{Digest, Sha256};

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

pub(crate) struct Ran {
    pub status: ExitStatus,
    /// The end of its output.
    pub output: String,
    /// SHA-256 of all its standard output, in hex.
    pub digest: String,
}

/// Runs the command with its output passed on as it comes.
pub(crate) fn run(mut command: Command, stdout_is_taken: bool) -> std::io::Result<Ran> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (relay, mut digest) = (Relay::default(), Sha256::new());
    let status = std::thread::scope(|scope| {
        let (relay, digest) = (&relay, Some(&mut digest));
        if let Some(pipe) = child.stdout.take() {
            scope.spawn(move || match stdout_is_taken {
                true => relay.pass_on(pipe.into(), std::io::stderr(), digest),
                false => relay.pass_on(pipe.into(), std::io::stdout(), digest),
            });
        }
        if let Some(pipe) = child.stderr.take() {
            scope.spawn(move || relay.pass_on(pipe.into(), std::io::stderr(), None));
        }
        let status = child.wait();
        relay.exited.get_or_init(Instant::now);
        status
    })?;
    let mut kept = relay.kept.into_inner().unwrap_or_default();
    let output = String::from_utf8_lossy(kept.make_contiguous()).into_owned();
    Ok(Ran { status, output, digest: data_encoding::HEXLOWER.encode(&digest.finalize()) })
}

impl Relay {
    fn pass_on(
        &self,
        pipe: OwnedFd,
        mut to: impl Write,
        mut digest: Option<&mut Sha256>,
    ) -> std::io::Result<()> {
        let mut pipe = File::from(pipe);
        let mut buffer = vec![0; 64 * 1024];
        while self.exited.get().is_none_or(|exited| exited.elapsed() < LINGER) {
            let mut waits = [PollFd::new(&pipe, PollFlags::IN)];
            if rustix::io::retry_on_intr(|| poll(&mut waits, Some(&LOOK_EVERY)))? > 0 {
                match pipe.read(&mut buffer)? {
                    0 => return Ok(()),
                    count => self.emit(&buffer[..count], &mut to, digest.as_deref_mut()),
                }
            }
        }
        // Behind a slow reader, the command's own last words may still be in the pipe.
        buffer.resize(rustix::io::ioctl_fionread(&pipe)? as usize, 0);
        pipe.read_exact(&mut buffer)?;
        self.emit(&buffer, &mut to, digest);
        Ok(())
    }

    fn emit(&self, bytes: &[u8], to: &mut impl Write, digest: Option<&mut Sha256>) {
        digest.into_iter().for_each(|digest| digest.update(bytes));
        if let Ok(mut kept) = self.kept.lock() {
            kept.extend(bytes);
            let excess = kept.len().saturating_sub(KEPT_OUTPUT_BYTES);
            kept.drain(..excess);
        }
        // A reader that has gone away must not stop the command or its record.
        let _ = to.write_all(bytes).and_then(|()| to.flush());
    }
}
