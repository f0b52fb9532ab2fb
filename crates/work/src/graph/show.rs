//! One node in full: its rationale, links, notes and earlier values.

use leftoff_ledger::{Id, Key, Kind, Record, Result, Time, View};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{Attachment, Confirmation, Link, LinkType, Node, NodeKind, NodeSummary, Note, Status};
use crate::Machine;
use crate::checkpoint::CodeState;
use crate::lane::LaneNames;
use crate::snapshot::Comparison;
use crate::task::{self, TaskDetail};

const LINKS_MAX: usize = 100;
const NOTES_MAX: usize = 100;
const REVISIONS_MAX: usize = 50;
/// What a person can change, and so what has earlier values worth showing.
const REVISED_FIELDS: &[&str] =
    &["title", "body", "status", "priority", "parent", "progress", "confirmed", "-"];

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NodeDetail {
    #[serde(flatten)]
    pub summary: NodeSummary,
    pub body: Option<String>,
    pub removed: bool,
    pub session: Option<Id>,
    pub confirmation: Option<Confirmation>,
    pub superseded_by: Option<Id>,
    #[serde(flatten)]
    pub code: CodeState,
    /// For an outcome: whether the code is still what it was about.
    pub code_since: Option<Comparison>,
    #[serde(flatten)]
    pub task: Option<TaskDetail>,
    /// The cycles through it that a merge has made.
    pub cycles: Vec<MergedCycle>,
    pub links: Vec<Neighbour>,
    /// It has more links than are shown. `trace` follows them all.
    pub more_links: bool,
    /// The latest, oldest first.
    pub notes: Vec<Record<Note>>,
    pub more_notes: bool,
    pub attachments: Vec<Record<Attachment>>,
    /// The latest edits, oldest first.
    pub history: Vec<Revision>,
    /// For an imported node: the fields that leftoff does not model.
    pub extra: Option<Value>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct MergedCycle {
    /// What `reconcile` takes.
    pub id: Id,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Neighbour {
    /// Whether the link points from the shown node to this one.
    pub outgoing: bool,
    #[serde(rename = "type")]
    pub link_type: LinkType,
    pub why: Option<String>,
    pub id: Id,
    /// Absent, like the title and status, where the node is not in this store.
    pub kind: Option<NodeKind>,
    pub title: Option<String>,
    pub status: Option<Status>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Revision {
    pub op: Id,
    pub at: Time,
    pub actor: String,
    pub verb: String,
    /// `removed` for a removal, or the taking back of one.
    pub field: String,
    pub was: Value,
    pub now: Value,
}

pub fn detail(
    view: &View<'_>,
    machine: &dyn Machine,
    node: Record<Node>,
    removed: bool,
) -> Result<NodeDetail> {
    let mut links = neighbours(view, Link::out_of(node.id), true)?;
    let mut more_links = links.len() > LINKS_MAX;
    links.truncate(LINKS_MAX);
    let incoming = neighbours(view, Link::into(node.id), false)?;
    more_links |= incoming.len() > LINKS_MAX;
    links.splice(..0, incoming.into_iter().take(LINKS_MAX));
    let mut notes = view.list(Note::on(node.id).descending(), NOTES_MAX + 1)?;
    let more_notes = notes.len() > NOTES_MAX;
    notes.truncate(NOTES_MAX);
    notes.reverse();
    Ok(NodeDetail {
        body: node.body.clone(),
        removed,
        session: node.made.session,
        confirmation: node.confirmed.clone(),
        superseded_by: node.derived.superseded_by,
        code: node.code.clone(),
        code_since: None,
        task: node.is_task().then(|| task::detail(view, machine, &node)).transpose()?,
        cycles: Vec::new(),
        links,
        more_links,
        notes,
        more_notes,
        attachments: view.list(Attachment::on(node.id).ascending(), NOTES_MAX)?,
        history: revisions(view, node.id)?,
        extra: node
            .imported
            .as_ref()
            .and_then(|imported| serde_json::from_str(imported.extra.as_ref()?).ok()),
        summary: LaneNames::default().summarize(view, node)?,
    })
}

fn neighbours(view: &View<'_>, links: Key, outgoing: bool) -> Result<Vec<Neighbour>> {
    view.pick(links.ascending(), LINKS_MAX + 1, |link: Record<Link>| {
        let id = if outgoing { link.to } else { link.from };
        let node = view.get::<Node>(id)?;
        if node.is_none() && view.get_even_if_removed::<Node>(id)?.is_some() {
            return Ok(None);
        }
        let (kind, status) = node.as_ref().map(|node| (node.kind, node.shown_status())).unzip();
        Ok(Some(Neighbour {
            outgoing,
            link_type: link.link_type,
            why: link.value.why,
            id,
            kind,
            title: node.map(|node| node.value.title),
            status,
        }))
    })
}

fn revisions(view: &View<'_>, id: Id) -> Result<Vec<Revision>> {
    let mut values = std::collections::HashMap::<String, Value>::new();
    let mut revisions = Vec::new();
    let history = view.history(Node::NAME, id)?;
    for (index, op) in history.iter().enumerate().filter(|_| history.len() > 1) {
        for write in op
            .writes()
            .filter(|write| write.change.record == id && REVISED_FIELDS.contains(&write.field.name.as_str()))
        {
            let (field, now) = match write.field.name.as_str() {
                "-" => ("removed", write.value.is_some().into()),
                field => (field, write.value.map(serde_json::from_str).transpose()?.unwrap_or(Value::Null)),
            };
            let was = values.insert(field.to_owned(), now.clone()).unwrap_or_default();
            let header = &op.header;
            let revision = || Revision {
                op: header.key,
                at: header.at,
                actor: header.actor.clone(),
                verb: header.verb.clone(),
                field: field.to_owned(),
                was,
                now,
            };
            revisions.extend((index > 0).then(revision));
        }
    }
    revisions.drain(..revisions.len().saturating_sub(REVISIONS_MAX));
    Ok(revisions)
}
