//! Import and export. An import is one commit, repeats add nothing, and edits made here are kept.

mod apex;
mod beads;
mod deciduous;
mod fields;
mod foreign;
pub mod native;
mod source;

use std::collections::BTreeMap;

use leftoff_ledger::{Error, Id, Merged, NewBlobs, Result, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(crate) use source::Source;

use crate::codes;

/// Only imports use this verb, which is how a later one tells their values from edits made here.
pub const VERB: &str = "import";
const WARNINGS_MAX: usize = 50;
/// From this many records on, the search index is worth merging at once.
const BULK_RECORDS: usize = 1000;

/// A file that has been read, and nothing written yet.
pub enum Parsed {
    Foreign(foreign::Graph),
    Native(native::Export),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub format: String,
    /// How many of each the file holds.
    pub nodes: usize,
    pub links: usize,
    pub notes: usize,
    /// What became of each kind of record.
    pub records: BTreeMap<String, Counts>,
    /// What was odd, and what was done about it.
    pub warnings: Vec<String>,
    pub more_warnings: usize,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    /// The file differs, and what was edited here, or imported from a newer file, stays.
    pub kept: usize,
}

impl Report {
    fn count(&mut self, kind: &str, merged: Merged) {
        let counts = self.records.entry(kind.to_owned()).or_default();
        *match merged {
            Merged::Added => &mut counts.added,
            Merged::Updated => &mut counts.updated,
            Merged::Unchanged => &mut counts.unchanged,
            Merged::KeptOurs => &mut counts.kept,
        } += 1;
    }

    fn warn(&mut self, warning: String) {
        if self.warnings.len() < WARNINGS_MAX {
            self.warnings.push(crate::text::line(&warning, 400))
        } else {
            self.more_warnings += 1
        }
    }

    /// One warning for all of `names`, if there are any. It is never crowded out by the single ones.
    fn warn_of(&mut self, what: &str, names: &[String]) {
        if !names.is_empty() {
            let names = crate::text::some_of(names, names.len(), 10);
            self.warnings.push(crate::text::line(&format!("{what}: {names}"), 1000));
        }
    }
}

fn bad(what: impl std::fmt::Display) -> Error {
    codes::BAD_IMPORT.error(format!("{what}. Nothing was imported."))
}

/// Recognises the format. `text` may be one JSON value, or many, on a line each or indented.
pub fn parse(text: &str) -> Result<Parsed> {
    let is_marker = |line: &str| {
        ["<<<<<<<", "=======", ">>>>>>>", "|||||||"].iter().any(|marker| line.starts_with(marker))
    };
    if let Some(index) = text.lines().position(is_marker) {
        return Err(bad(format!("line {} is a merge marker", index + 1))
            .hint("Resolve the merge conflict in the file, then import it again."));
    }
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let (mut line, mut counted_to) = (1, 0);
    let mut values = std::iter::from_fn(|| {
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        line += text.as_bytes()[counted_to..start].iter().filter(|byte| **byte == b'\n').count();
        counted_to = start;
        let value = stream.next()?.map_err(|error| {
            bad(format!("the file is not JSON: {error}")).hint("Fix that place, or export the file again.")
        });
        Some(value.map(|value| (line, value)))
    });
    let unknown = || {
        bad("the format is not one that leftoff knows").hint("It reads beads JSONL, deciduous graphs, APEX session state, its own export, and agents' transcripts.")
    };
    let (line, first) =
        values.next().ok_or_else(|| bad("the file is empty").hint("Check that it is the right file."))??;
    let has = |field: &str| first.get(field).is_some() && !beads::is_record(&first);
    let whole = if has("nodes") {
        Some(deciduous::parse as fn(Value) -> Result<foreign::Graph>)
    } else {
        has("steps").then_some(apex::parse as _)
    };
    match (whole, first) {
        (Some(parse), first) => match values.next().transpose()? {
            Some((line, _)) => Err(bad(format!("a second document starts on line {line}"))
                .hint("Import each from a file of its own.")),
            None => parse(first).map(Parsed::Foreign),
        },
        (None, first) if first.get(native::MARK).is_some() => {
            native::parse(first, values).map(Parsed::Native)
        }
        (None, Value::Array(issues)) if issues.first().is_some_and(beads::is_record) => {
            beads::parse(issues.into_iter().map(|issue| Ok((line, issue)))).map(Parsed::Foreign)
        }
        (None, first) if beads::is_record(&first) => {
            beads::parse([Ok((line, first))].into_iter().chain(values)).map(Parsed::Foreign)
        }
        _ => Err(unknown()),
    }
}

impl Parsed {
    /// Whether its nodes need a lane to go to.
    pub fn needs_lane(&self) -> bool {
        matches!(self, Self::Foreign(_))
    }

    /// The attachments' bytes, packed before the writer lock is taken.
    pub fn blobs(&self, view: &View<'_>) -> Result<NewBlobs> {
        let mut blobs = NewBlobs::default();
        if let Self::Native(export) = self {
            export.contents().try_for_each(|content| blobs.add(view, content).map(drop))?;
        }
        Ok(blobs)
    }

    pub fn import(&self, tx: &mut Tx<'_>, lane: Id, blobs: NewBlobs) -> Result<Report> {
        let report = match self {
            Self::Foreign(graph) => graph.import(tx, lane)?,
            Self::Native(export) => export.import(tx, blobs)?,
        };
        if report.records.values().map(|counts| counts.added + counts.updated).sum::<usize>() >= BULK_RECORDS
        {
            tx.tidy_search()?;
        }
        Ok(report)
    }
}
