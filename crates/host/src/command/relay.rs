//! Passing a command's output on as it comes, while keeping its end.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, ExitStatus, Stdio};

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
    stdout_is_taken: bool,
    kept: VecDeque<u8>,
    digest: Sha256,
}

#[derive(Clone, Copy, PartialEq)]
enum Stream {
    Output,
    Errors,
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
    let mut relay = Relay { stdout_is_taken, ..Relay::default() };
    // The pipes are closed by then, so the command ends, and its exit code counts whatever was passed on.
    let _ = relay.pass_on(&mut child);
    let status = child.wait()?;
    let output = String::from_utf8_lossy(relay.kept.make_contiguous()).into_owned();
    Ok(Ran { status, output, digest: data_encoding::HEXLOWER.encode(&relay.digest.finalize()) })
}

impl Relay {
    fn pass_on(&mut self, child: &mut Child) -> std::io::Result<()> {
        let output = child.stdout.take().map(|pipe| (Stream::Output, File::from(OwnedFd::from(pipe))));
        let errors = child.stderr.take().map(|pipe| (Stream::Errors, File::from(OwnedFd::from(pipe))));
        let mut pipes = Vec::from_iter(output.into_iter().chain(errors));
        let (mut buffer, mut exited) = (vec![0; 64 * 1024], None::<Instant>);
        while !pipes.is_empty() && exited.is_none_or(|exited| exited.elapsed() < LINGER) {
            let mut waits = Vec::from_iter(pipes.iter().map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN)));
            rustix::io::retry_on_intr(|| poll(&mut waits, Some(&LOOK_EVERY)))?;
            let ready = waits.iter().zip(&pipes).filter(|(wait, _)| !wait.revents().is_empty());
            let mut closed = Vec::new();
            for (_, (stream, pipe)) in ready {
                match Read::read(&mut &*pipe, &mut buffer)? {
                    0 => closed.push(*stream),
                    count => self.emit(*stream, &buffer[..count]),
                }
            }
            pipes.retain(|(stream, _)| !closed.contains(stream));
            if exited.is_none() {
                exited = child.try_wait()?.map(|_| Instant::now());
            }
        }
        // Behind a slow reader, the command's own last words may still be in the pipes.
        for (stream, mut pipe) in pipes {
            buffer.resize(rustix::io::ioctl_fionread(&pipe)? as usize, 0);
            pipe.read_exact(&mut buffer)?;
            self.emit(stream, &buffer);
        }
        Ok(())
    }

    fn emit(&mut self, stream: Stream, bytes: &[u8]) {
        if stream == Stream::Output {
            self.digest.update(bytes);
        }
        self.kept.extend(bytes);
        self.kept.drain(..self.kept.len().saturating_sub(KEPT_OUTPUT_BYTES));
        // A reader that has gone away must not stop the command or its record.
        let _ = match stream == Stream::Output && !self.stdout_is_taken {
            true => std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush()),
            false => std::io::stderr().write_all(bytes),
        };
    }
}
