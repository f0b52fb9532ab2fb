//! A second copy of the log, appended after each commit and never synced.
//!
//! SQLite can lose commits from a cut WAL and still pass its own integrity check. The mirror is
//! written only after a commit, so one that is ahead of the database proves such a loss.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::frame::{self, TRAILER_BYTES, Trailer};
use crate::{Error, IoContext, Result, View, log, op};

pub(crate) const FILE: &str = "mirror";
const SEARCH_WINDOW_BYTES: u64 = 64 * 1024;

/// Where the mirror's last whole frame ends.
pub(crate) struct Tail {
    path: PathBuf,
    last: Option<Trailer>,
    end_offset: u64,
    torn: bool,
}

impl Tail {
    /// Read this before the database: a write in between then only makes the mirror look behind.
    pub fn read(generation: &Path) -> Result<Self> {
        let path = generation.join(FILE);
        let found = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok((None, 0)),
            opened => opened.and_then(|file| last_trailer(&file)),
        };
        let (last, length) = found.in_store("read", &path)?;
        let end_offset = last.map_or(0, |(_, end_offset)| end_offset);
        Ok(Self { path, last: last.map(|(trailer, _)| trailer), end_offset, torn: end_offset < length })
    }

    pub fn check(&self, connection: &Connection) -> Result<()> {
        let Some(last) = self.last else { return Ok(()) };
        let path = self.path.display();
        match log::header_bytes(connection, last.seq)? {
            Some(header) if op::digest(&header) == last.digest => Ok(()),
            Some(_) => {
                Err(Error::damaged(format!("op {} in {path} is not the one in the database", last.seq)))
            }
            None => {
                let held = log::head(connection)?.seq;
                Err(Error::damaged(format!("{path} has {} ops, but the database only {held}", last.seq)))
            }
        }
    }

    /// Appends every op that the mirror lacks. The caller holds the writer lock.
    pub fn catch_up(&self, view: &View<'_>) -> Result<File> {
        let path = &self.path;
        let file = File::options().append(true).create(true).open(path).in_store("open", path)?;
        if self.torn {
            file.set_len(self.end_offset).in_store("trim", path)?;
        }
        let mut output = BufWriter::new(&file);
        let mut offset = self.end_offset;
        view.each_op_after(self.last.map_or(0, |last| last.seq), |logged| {
            let blobs = view.blobs_under(&logged.op.body.blobs, |_, brought_by| brought_by == logged.seq)?;
            let frame = frame::encode(logged, blobs, offset)?;
            offset += frame.len() as u64;
            output.write_all(&frame).in_store("append to", path)
        })?;
        output.flush().in_store("append to", path)?;
        drop(output);
        Ok(file)
    }
}

/// The last valid trailer with the offset at which it ends, and the file's length.
fn last_trailer(file: &File) -> std::io::Result<(Option<(Trailer, u64)>, u64)> {
    let length = file.metadata()?.len();
    let mut end = length;
    // The first look is at the last bytes only, which is enough unless the tail is torn.
    let mut window_bytes = TRAILER_BYTES as u64;
    while end >= TRAILER_BYTES as u64 {
        let start = end.saturating_sub(window_bytes);
        let mut window = vec![0; (end - start) as usize];
        // A writer may be trimming a torn tail just now, so a short read is no fault.
        match file.read_exact_at(&mut window, start) {
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
            _ => {}
        }
        let found = window.windows(TRAILER_BYTES).enumerate().rev().find_map(|(index, bytes)| {
            let end_offset = start + (index + TRAILER_BYTES) as u64;
            Some((Trailer::decode(bytes, end_offset)?, end_offset))
        });
        if found.is_some() {
            return Ok((found, length));
        }
        end = start + TRAILER_BYTES as u64 - 1;
        window_bytes = SEARCH_WINDOW_BYTES;
    }
    Ok((None, length))
}
