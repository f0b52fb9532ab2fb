//! The log of ops, as people read it.

use leftoff_ledger::{Id, Kind, Op, Page, Paging, Result, Scope, Time, codes};
use leftoff_work::graph::Node;
use leftoff_work::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Workspace;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LogEntry {
    pub id: Id,
    /// Hashes the op's stored header.
    pub version: String,
    pub verb: String,
    pub scope: Scope,
    pub at: Time,
    pub clock: u64,
    pub actor: String,
    pub session: Option<Id>,
    pub changes: Vec<LoggedChange>,
    /// The title, summary or name that a shared op wrote, on one line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LoggedChange {
    pub kind: String,
    pub record: Id,
    /// What it wrote. Only `log OP` gives this.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<LoggedField>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LoggedField {
    pub name: String,
    pub value: Value,
    /// The ops whose values this one replaced.
    pub replaces: Vec<Id>,
}

/// The fields that say what an op is about, the most telling first.
const TITLE_FIELDS: [&str; 5] = ["title", "summary", "text", "key", "name"];
const TITLE_BYTES_MAX: usize = 100;

fn title(op: &Op) -> Option<String> {
    let written = || op.header.changes.iter().flat_map(|change| &change.fields).zip(&op.body.values);
    let value = |name: &&str| {
        let (_, json) = written().find(|(field, _)| field.name == *name)?;
        serde_json::from_str::<String>(json.as_ref()?).ok()
    };
    TITLE_FIELDS.iter().find_map(value).map(|title| text::line(&title, TITLE_BYTES_MAX))
}

pub(crate) fn entry(op: Op, with_fields: bool) -> LogEntry {
    let title = (op.header.scope == Scope::Shared).then(|| title(&op)).flatten();
    let version = data_encoding::HEXLOWER.encode(&op.digest());
    let mut values = op.body.values.into_iter();
    let header = op.header;
    let changes = header.changes.into_iter().map(|change| {
        let fields = change.fields.into_iter().filter(|_| with_fields).map(|field| LoggedField {
            value: values
                .next()
                .flatten()
                .and_then(|json| serde_json::from_str(&json).ok())
                .unwrap_or_default(),
            name: field.name,
            replaces: field.replaces,
        });
        LoggedChange { kind: change.kind, record: change.record, fields: fields.collect() }
    });
    let changes = changes.collect();
    LogEntry {
        id: header.key,
        version,
        verb: header.verb,
        scope: header.scope,
        at: header.at,
        clock: header.clock,
        actor: header.actor,
        session: header.session,
        changes,
        title,
    }
}

impl Workspace {
    pub fn log(&mut self, paging: &Paging) -> Result<Page<LogEntry>> {
        self.read(|workspace, view| {
            let lane = workspace.lane_filter(view)?;
            view.log(paging, leftoff_work::lane::first_clock(view, lane)?, |op| {
                let touches = |lane| leftoff_work::lane::is_touched_by(view, lane, &op);
                Ok(lane.map_or(Ok(true), touches)?.then(|| entry(op, false)))
            })
        })
    }

    /// The title that this store has for the first node that the op changed.
    pub fn title_of_changed(&mut self, entry: &LogEntry) -> Result<Option<String>> {
        let Some(change) = entry.changes.iter().find(|change| change.kind == Node::NAME) else {
            return Ok(None);
        };
        self.follow_birth();
        self.follow_generation();
        self.read(|_, view| {
            Ok(view.get::<Node>(change.record)?.map(|node| text::line(&node.title, TITLE_BYTES_MAX)))
        })
    }

    pub fn op(&mut self, prefix: &str) -> Result<LogEntry> {
        self.read(|_, view| {
            let ops = view.resolve_op(prefix)?.map(|key| view.ops_with_key(key)).transpose()?;
            let op = ops.into_iter().flatten().min_by_key(|op| op.header.clock);
            op.map(|op| entry(op, true)).ok_or_else(|| {
                codes::NOT_FOUND.error(format!("there is no op {prefix}")).hint("List them: leftoff log")
            })
        })
    }
}
