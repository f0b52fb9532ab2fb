//! leftoff's own export: a header, then each shared record on a line.

use std::io::Write;

use data_encoding::BASE64;
use leftoff_ledger::{
    BlobId, Conflict, Id, Kind, Merged, NewBlobs, Record, Result, Scope, Time, Tx, View, codes,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Report, Source, bad};
use crate::checkpoint::Checkpoint;
use crate::dismissal::Dismissal;
use crate::effect::{Effect, EffectRun};
use crate::flow::review::Review;
use crate::flow::{Flow, Step};
use crate::graph::{Attachment, Label, Link, Node, Note};
use crate::lane::Lane;
use crate::session::Session;

pub const MARK: &str = "leftoff_export";

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    leftoff_export: u64,
    project: Id,
    at: Time,
    /// How many lines follow, so that a cut file is noticed.
    records: usize,
}

#[derive(Serialize, Deserialize)]
struct Line<T> {
    record: String,
    id: Id,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    removed: bool,
    fields: T,
    /// The other values of fields that are in conflict. An import takes `fields`, and says so.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    conflicts: Vec<Conflict>,
    /// An attachment's bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
    /// An attachment whose bytes were purged or lost.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    gone: bool,
}

#[derive(Default)]
pub struct Exported {
    pub records: usize,
    /// The names of attachments that are listed without their bytes.
    pub gone: Vec<String>,
}

/// What export and import do with one kind.
struct Handler {
    name: &'static str,
    count: fn(&View<'_>) -> Result<usize>,
    write: fn(&View<'_>, &mut dyn Write, &mut Exported) -> Result<()>,
    merge: fn(&mut Tx<'_>, usize, &Line<Value>, bool) -> Result<Merged>,
}

const fn handler<T: Kind>() -> Handler {
    Handler { name: T::NAME, count: count::<T>, write: write::<T>, merge: merge::<T> }
}

/// Links and labels come before nodes, so that an import works out each node's cache once.
const HANDLERS: &[Handler] = &[
    handler::<Lane>(),
    handler::<Session>(),
    handler::<Checkpoint>(),
    handler::<Link>(),
    handler::<Label>(),
    handler::<Node>(),
    handler::<Note>(),
    handler::<Attachment>(),
    handler::<Dismissal>(),
    handler::<EffectRun>(),
    handler::<Effect>(),
    // Approvals and waivers are a person's acts, so no file may bring one in.
    handler::<Flow>(),
    handler::<Step>(),
    handler::<Review>(),
];

fn write_line(output: &mut dyn Write, line: &impl Serialize) -> Result<()> {
    let json = crate::text::json(line)? + "\n";
    output
        .write_all(json.as_bytes())
        .map_err(|error| codes::IO.error(format!("cannot write the export: {error}")))
}

fn count<T: Kind>(view: &View<'_>) -> Result<usize> {
    let mut count = 0;
    view.each(|_: Record<T>, _| {
        count += 1;
        Ok(())
    })?;
    Ok(count)
}

fn write<T: Kind>(view: &View<'_>, output: &mut dyn Write, exported: &mut Exported) -> Result<()> {
    view.each(|record: Record<T>, removed| {
        let attachment = if T::NAME == Attachment::NAME {
            view.get_even_if_removed::<Attachment>(record.id)?
        } else {
            None
        };
        let (base64, gone) = match attachment.map(|attachment| (view.blob(attachment.blob), attachment)) {
            None => (None, false),
            Some((Ok(content), _)) => (Some(BASE64.encode(&content)), false),
            // Nothing may ever bring them back, and that must not keep the rest from being exported.
            Some((Err(error), attachment)) if [codes::PURGED, codes::STORE_DAMAGED].contains(&error.code) => {
                exported.gone.push(attachment.value.name);
                (None, true)
            }
            Some((Err(error), _)) => return Err(error),
        };
        write_line(
            output,
            &Line {
                record: T::NAME.to_owned(),
                id: record.id,
                removed,
                fields: record.value,
                conflicts: record.conflicts,
                base64,
                gone,
            },
        )
    })
}

/// Writes every shared record. Traces and snapshots are never exported.
pub fn export(view: &View<'_>, project: Id, now: Time, output: &mut dyn Write) -> Result<Exported> {
    let records = HANDLERS.iter().map(|handler| (handler.count)(view)).sum::<Result<usize>>()?;
    write_line(output, &Header { leftoff_export: VERSION, project, at: now, records })?;
    let mut exported = Exported { records, gone: Vec::new() };
    HANDLERS.iter().try_for_each(|handler| (handler.write)(view, output, &mut exported))?;
    Ok(exported)
}

pub struct Export {
    header: Header,
    /// Each with its line number, and an attachment's bytes.
    lines: Vec<(usize, Line<Value>, Option<Vec<u8>>)>,
}

fn malformed(line: usize, why: impl std::fmt::Display) -> leftoff_ledger::Error {
    bad(format!("line {line} is not a record of an export: {why}")).hint("Fix that line, or export again.")
}

pub(super) fn parse(header: Value, values: impl Iterator<Item = Result<(usize, Value)>>) -> Result<Export> {
    if header[MARK].as_u64().is_some_and(|version| version > VERSION) {
        return Err(bad("a newer leftoff wrote this export").hint("Upgrade leftoff."));
    }
    let header: Header = serde_json::from_value(header).map_err(|error| malformed(1, error))?;
    let mut lines = Vec::new();
    for value in values {
        let (number, value) = value?;
        let mut line: Line<Value> =
            serde_json::from_value(value).map_err(|error| malformed(number, error))?;
        let content = line
            .base64
            .take()
            .map(|text| BASE64.decode(text.as_bytes()))
            .transpose()
            .map_err(|error| malformed(number, error))?;
        let named = content.as_ref().map(|content| BlobId::of(content).to_string());
        if line.record == Attachment::NAME
            && !line.gone
            && (named.is_none() || named.as_deref() != line.fields["blob"].as_str())
        {
            return Err(malformed(number, "the attachment's bytes are missing or altered"));
        }
        lines.push((number, line, content));
    }
    if lines.len() < header.records {
        return Err(bad(format!("the file holds {} of its {} records", lines.len(), header.records))
            .hint("It was cut short: export again. If you removed lines on purpose, lower `records` on its first line."));
    }
    Ok(Export { header, lines })
}

fn merge<T: Kind>(tx: &mut Tx<'_>, number: usize, line: &Line<Value>, only_adds: bool) -> Result<Merged> {
    let value = T::deserialize(&line.fields).map_err(|error| malformed(number, error))?;
    let known = tx.get_even_if_removed::<T>(line.id)?.is_some();
    // A checkpoint is immutable, whatever a file says of it.
    if known && (only_adds || T::NAME == Checkpoint::NAME) {
        return Ok(Merged::Unchanged);
    }
    if known && line.removed {
        return tx.merge_removal::<T>(line.id);
    }
    let merged = tx.merge(line.id, &value)?;
    if line.removed {
        tx.remove::<T>(line.id)?;
    }
    Ok(merged)
}

impl Export {
    pub(super) fn contents(&self) -> impl Iterator<Item = &[u8]> {
        self.lines.iter().filter_map(|(_, _, content)| content.as_deref())
    }

    pub(super) fn import(&self, tx: &mut Tx<'_>, blobs: NewBlobs) -> Result<Report> {
        let mut report = Report { format: "leftoff".to_owned(), ..Report::default() };
        let is_older = Source::has_newer(tx, self.header.project, self.header.at)?;
        let mut blobs = Some(blobs);
        for (number, line, content) in &self.lines {
            let Some(handler) = HANDLERS.iter().find(|handler| handler.name == line.record) else {
                return Err(malformed(*number, format!("this leftoff does not know a {:?}", line.record)));
            };
            if line.gone {
                report
                    .warn(format!("the attachment on line {number} came without its bytes, and is left out"));
                continue;
            }
            if content.is_some() && tx.get_even_if_removed::<Attachment>(line.id)?.is_none() {
                blobs.take().into_iter().for_each(|blobs| tx.attach(Scope::Shared, blobs));
            }
            report.count(handler.name, (handler.merge)(tx, *number, line, is_older)?);
            for conflict in &line.conflicts {
                report.warn(format!(
                    "{} {} had two values for {}; one is imported, and line {number} has both",
                    line.record,
                    line.id.short(),
                    conflict.field
                ));
            }
            match handler.name {
                _ if line.removed => {}
                Node::NAME => report.nodes += 1,
                Link::NAME => report.links += 1,
                Note::NAME => report.notes += 1,
                _ => {}
            }
        }
        if is_older {
            report.warn(
                "a newer export of that project was imported before, so this one only adds what is missing"
                    .to_owned(),
            );
        } else {
            Source::record(tx, self.header.project, self.header.at)?;
        }
        Ok(report)
    }
}
