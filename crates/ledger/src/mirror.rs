//! A second copy of the log, appended after each commit and never synced.
//!
//! SQLite can lose commits from a cut WAL and still pass its own integrity check. The mirror is
//! written only after a commit, so one that is ahead of the database proves such a loss.

use std::fs::File;
use std::io::{BufReader, BufWriter, ErrorKind, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::frame::{self, Next, TRAILER_BYTES, Trailer};
use crate::{Error, IoContext, Parcel, Result, View, log, op};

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

    /// The place of its last op.
    pub fn ops(&self) -> i64 {
        self.last.map_or(0, |last| last.seq)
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
        let mut output = BufWriter::with_capacity(SEARCH_WINDOW_BYTES as usize, &file);
        let mut offset = self.end_offset;
        view.each_op_after(self.ops(), |logged| {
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

/// Every whole frame of a mirror, however damaged the rest of it is.
pub struct Frames {
    input: BufReader<File>,
    offset: u64,
    /// The stretches of bytes that were passed over, but for an unfinished frame at the end.
    pub skipped: Vec<std::ops::Range<u64>>,
}

impl Frames {
    pub fn open(mirror: &Path) -> std::io::Result<Self> {
        let input = BufReader::with_capacity(SEARCH_WINDOW_BYTES as usize, File::open(mirror)?);
        Ok(Self { input, offset: 0, skipped: Vec::new() })
    }

    /// Whether the frames read so far reach the end of a file that is not empty.
    pub fn is_at_clean_end(&self) -> bool {
        self.input.get_ref().metadata().is_ok_and(|file| file.len() == self.offset && self.offset > 0)
    }

    fn read_at(&mut self, mut offset: u64) -> Option<Parcel> {
        if offset != self.offset || self.input.buffer().is_empty() {
            self.input.seek(SeekFrom::Start(offset)).ok()?;
        }
        let Ok(Next::Frame(parcel)) = frame::read(&mut self.input, &mut offset) else {
            self.input.seek(SeekFrom::Start(self.offset)).ok()?;
            return None;
        };
        self.offset = offset;
        Some(*parcel)
    }

    /// The first offset in `range` at which `width` bytes pass `test`. What the disk cannot read is passed over.
    fn first_place(
        &self,
        range: std::ops::Range<u64>,
        width: usize,
        test: impl Fn(&[u8], u64) -> bool,
    ) -> Option<u64> {
        let mut window = vec![0; SEARCH_WINDOW_BYTES as usize + width - 1];
        range.clone().step_by(SEARCH_WINDOW_BYTES as usize).find_map(|start| {
            let read = self.input.get_ref().read_at(&mut window, start).ok()?;
            (start..range.end)
                .zip(window[..read].windows(width))
                .find(|(at, bytes)| test(bytes, *at))
                .map(|(at, _)| at)
        })
    }

    /// A trailer marks where a frame ends. That frame starts wherever a length points at the trailer.
    fn next_after_damage(&mut self) -> Option<Parcel> {
        let (damaged_at, length) = (self.offset, self.input.get_ref().metadata().ok()?.len());
        let mut from = damaged_at;
        let is_trailer = |bytes: &[u8], at: u64| Trailer::decode(bytes, at + TRAILER_BYTES as u64).is_some();
        while let Some(trailer) = self.first_place(from..length, TRAILER_BYTES, is_trailer) {
            let points_at_it =
                |bytes: &[u8], at: u64| bytes == (trailer.wrapping_sub(at + 4) as u32).to_le_bytes();
            while let Some(start) = self.first_place(from..trailer, 4, points_at_it) {
                if let Some(parcel) = self.read_at(start) {
                    self.skipped.extend((start > damaged_at).then_some(damaged_at..start));
                    return Some(parcel);
                }
                from = start + 1;
            }
            from = trailer + TRAILER_BYTES as u64;
        }
        if from > damaged_at {
            self.skipped.push(damaged_at..from);
            self.offset = self.input.seek(SeekFrom::Start(from)).ok()?;
        }
        None
    }
}

/// After `None` it can be asked again, and then yields what has been appended since.
impl Iterator for Frames {
    type Item = Parcel;

    fn next(&mut self) -> Option<Parcel> {
        self.read_at(self.offset).or_else(|| self.next_after_damage())
    }
}
