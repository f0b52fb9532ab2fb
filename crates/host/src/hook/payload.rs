//! Reading the parts of a payload that are needed, and skipping the file contents around them.

use std::path::PathBuf;

use bstr::{BString, ByteVec};
use leftoff_ledger::Result;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::codes;

/// A JSON string that may hold half a surrogate pair, as output that JavaScript has cut does.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "BString")]
pub(super) struct Lossy(pub String);

impl From<BString> for Lossy {
    fn from(bytes: BString) -> Self {
        Self(Vec::from(bytes).into_string_lossy())
    }
}

impl std::ops::Deref for Lossy {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

pub(super) fn parse<'a, T: Deserialize<'a>>(payload: &'a str) -> Result<T> {
    // The error's own words may quote the payload, so only its place is kept.
    serde_json::from_str(payload.trim_start_matches('\u{feff}')).map_err(|error| {
        let what = if error.is_data() { "lacks a field or has one of the wrong type" } else { "is not JSON" };
        codes::BAD_FILE.error(format!(
            "the payload {what} (line {}, column {})",
            error.line(),
            error.column()
        ))
    })
}

/// A part whose shape depends on the tool. Another shape gives the default.
pub(super) fn part<'a, T: Deserialize<'a> + Default>(raw: Option<&'a RawValue>) -> T {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

/// Where a payload that could not be translated came from, if it says so.
pub(super) fn dir_of(payload: &str) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct Place {
        cwd: PathBuf,
    }
    parse::<Place>(payload).ok().map(|place| place.cwd)
}
