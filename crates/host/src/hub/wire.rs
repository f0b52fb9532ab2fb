//! What a hub and its clients say to each other, beyond the actions.

use std::fmt;
use std::str::FromStr;

use leftoff_ledger::{Error, Id, Result, codes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::actions::log::LogEntry;

pub const API: &str = "/api/v1";
/// Bundles in one zstd frame.
pub const OPS_MEDIA_TYPE: &str = "application/vnd.leftoff.ops";
/// With a pull's answer: where it ends, and how long the hub's log is.
pub const CURSOR_HEADER: &str = "leftoff-cursor";
pub const HEAD_HEADER: &str = "leftoff-head";
/// Of one transfer, packed or not: a chunk, and the largest attachment after it.
pub const OPS_BYTES_MAX: usize = 64 << 20;
const ZSTD_LEVEL: i32 = 1;

/// A place in a log, and the mark that the log gave it. A log that was restored from an older backup has
/// other marks from there on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
#[schemars(with = "String", inline)]
pub struct Cursor {
    pub seq: i64,
    pub mark: Id,
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.seq == 0 { formatter.write_str("0") } else { write!(formatter, "{}-{}", self.seq, self.mark) }
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || match text.trim().split_once('-') {
            Some((seq, mark)) => {
                Some(Self { seq: seq.parse().ok().filter(|seq| *seq > 0)?, mark: mark.parse().ok()? })
            }
            None => (text.trim() == "0").then(Self::default),
        };
        parse().ok_or_else(|| {
            codes::BAD_CURSOR
                .error("that is not a cursor")
                .hint("Give an event's `cursor` unchanged, or 0 for the start.")
        })
    }
}

impl From<Cursor> for String {
    fn from(cursor: Cursor) -> Self {
        cursor.to_string()
    }
}

impl TryFrom<String> for Cursor {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// One op, as a watcher is told of it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Counts from 1, with no gaps.
    pub seq: i64,
    pub cursor: Cursor,
    /// On a hub: the account that sent it. `actor` is only a label.
    pub sender: Option<String>,
    #[serde(flatten)]
    pub op: LogEntry,
}

/// The answer to ops that were sent. Each that is not among `refused` is stored.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pushed {
    /// The log's end before them, and after them.
    pub before: Cursor,
    pub after: Cursor,
    pub refused: Vec<Refused>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Refused {
    /// The op, as `leftoff log` shows it.
    pub id: Id,
    /// Tells it from a twin with the same id.
    pub identity: Id,
    pub verb: String,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Renewal {
    /// Of the claims whose holders are at work.
    pub fences: Vec<Id>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Renewed {
    pub lease_seconds: u64,
}

pub fn pack(bundles: &[u8]) -> Result<Vec<u8>> {
    zstd::bulk::compress(bundles, ZSTD_LEVEL)
        .map_err(|error| codes::INTERNAL.error(format!("cannot compress a bundle: {error}")))
}

/// What the frame says that it unpacks to, or with no word of that, the limit. Past the limit it is refused unread.
pub fn unpacked_bytes_max(packed: &[u8]) -> Result<usize> {
    match zstd::zstd_safe::get_frame_content_size(packed) {
        Ok(Some(stated)) if stated > OPS_BYTES_MAX as u64 => Err(codes::TOO_LARGE
            .error(format!("the ops unpack to over {} MiB", OPS_BYTES_MAX >> 20))
            .hint("Send fewer at once, as `leftoff sync` does.")),
        Ok(stated) => Ok(stated.map_or(OPS_BYTES_MAX, |stated| stated as usize)),
        Err(_) => Err(not_packed("there is no zstd frame")),
    }
}

pub fn unpack(packed: &[u8]) -> Result<Vec<u8>> {
    zstd::bulk::decompress(packed, unpacked_bytes_max(packed)?).map_err(not_packed)
}

fn not_packed(why: impl fmt::Display) -> Error {
    codes::BAD_BUNDLE
        .error(format!("the ops do not unpack to at most {} MiB: {why}", OPS_BYTES_MAX >> 20))
        .hint("Send bundles in one zstd frame, as `leftoff sync` does.")
}
