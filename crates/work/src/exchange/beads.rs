//! beads: one issue a line, each holding its own dependencies and comments.

use leftoff_ledger::{Id, Result};
use serde_json::Value;

use super::bad;
use super::fields::{Fields, text_of};
use super::foreign::{Edge, Entry, Graph};
use crate::graph::{Link, LinkType, Node, NodeKind, Note, Status};
use crate::named::normalized;

const FORMAT: &str = "beads";
/// Text that belongs in the body, where search finds it, each under its heading.
const SECTIONS: &[(&str, &str)] = &[
    ("description", ""),
    ("design", "Design:\n"),
    ("acceptance_criteria", "Acceptance criteria:\n"),
    ("notes", "Notes:\n"),
];

pub(super) fn is_record(value: &Value) -> bool {
    value.get("_type").is_some() || (value.get("id").is_some() && value.get("title").is_some())
}

fn id_of(alias: &str) -> Id {
    Id::derive(&[FORMAT.as_bytes(), alias.as_bytes()])
}

pub(super) fn parse(records: impl Iterator<Item = Result<(usize, Value)>>) -> Result<Graph> {
    let mut graph = Graph::new(FORMAT);
    for record in records {
        let (line, record) = record?;
        let mut fields = Fields::of(record, || format!("the record on line {line}"))?;
        match fields.text("_type").filter(|kind| normalized(kind) != "issue") {
            Some(kind) => other_record(&mut graph, line, &kind, fields),
            None => issue(&mut graph, line, fields)?,
        }
    }
    Ok(graph)
}

fn other_record(graph: &mut Graph, line: usize, kind: &str, mut fields: Fields) {
    graph.report.warn(format!("line {line} is a {kind}, not an issue; it is kept as an observation"));
    let title = ["title", "key", "id"]
        .iter()
        .find_map(|name| fields.0.get(*name).and_then(text_of))
        .unwrap_or_else(|| kind.to_owned());
    let body = fields.text("value");
    let extra = fields.rest();
    let id = id_of(&format!("{kind} {title} {}", extra.as_deref().unwrap_or_default()));
    let mut entry = Entry { body, ..Entry::new(FORMAT, id, None, NodeKind::Observation, title) };
    entry.imported.extra = extra;
    graph.nodes.push(entry);
}

fn issue(graph: &mut Graph, line: usize, mut fields: Fields) -> Result<()> {
    let alias = fields.text("id").ok_or_else(|| {
        bad(format!("the issue on line {line} has no id")).hint("Give it one, or remove the line.")
    })?;
    let title = fields.text("title").unwrap_or_else(|| alias.clone());
    let mut entry = Entry::new(FORMAT, id_of(&alias), Some(alias.clone()), NodeKind::Task, title);
    let sections: Vec<String> = SECTIONS
        .iter()
        .filter_map(|(name, heading)| Some(format!("{heading}{}", fields.text(name)?)))
        .collect();
    entry.body = (!sections.is_empty()).then(|| sections.join("\n\n"));

    let status = fields.text("status").unwrap_or_else(|| "open".to_owned());
    entry.labels = fields.texts("labels");
    entry.status = match normalized(&status).as_str() {
        "open" => Status::Open,
        "in_progress" | "inprogress" | "hooked" => Status::InProgress,
        "closed" | "done" => Status::Done,
        "tombstone" => {
            entry.deleted = true;
            Status::Dropped
        }
        other => {
            graph
                .report
                .warn(format!("{alias} has the status {status}; it is open here, with that as a label"));
            entry.labels.push(other.to_owned());
            Status::Open
        }
    };
    entry.priority = fields.take("priority", |value| {
        text_of(value)?
            .trim_start_matches(['P', 'p'])
            .trim_end_matches(".0")
            .parse()
            .ok()
            .filter(|priority| *priority <= Node::PRIORITY_MAX)
    });
    if let Some(priority) = fields.0.get("priority").filter(|priority| !priority.is_null()) {
        graph
            .report
            .warn(format!("{alias} has the priority {priority}; it is {} here", Node::DEFAULT_PRIORITY));
    }
    (entry.created_at, entry.imported.updated_at, entry.actor) =
        (fields.time("created_at"), fields.time("updated_at"), fields.text("created_by"));
    entry.moved_at = match entry.status {
        Status::Done => fields.time("closed_at"),
        Status::InProgress => fields.time("started_at"),
        _ => None,
    };
    entry.assignee = fields.0.get("assignee").and_then(text_of);
    entry.result = (entry.status == Status::Done).then(|| fields.text("close_reason")).flatten();

    for (place, comment) in fields.members("comments") {
        let mut comment = Fields::of(comment, || format!("comment {place} on line {line}"))?;
        let at = comment.time("created_at").or(entry.created_at).unwrap_or_default();
        let actor = comment.text("author").unwrap_or_else(|| FORMAT.to_owned());
        // Versions of beads renumber comments, so one is known by what it says, and when.
        let text = comment.text("text").or_else(|| comment.rest()).unwrap_or_default();
        let id = Id::derive(&[
            entry.id.as_bytes(),
            &at.micros().to_le_bytes(),
            leftoff_ledger::redact::redact(&text).as_bytes(),
        ]);
        entry.notes.push((id, Note { node: entry.id, text, at, actor }));
    }
    for (place, dependency) in fields.members("dependencies") {
        let edge = edge(
            &alias,
            Fields::of(dependency, || format!("dependency {place} on line {line}"))?,
            &mut entry,
        );
        graph.links.push(edge.ok_or_else(|| {
            bad(format!("dependency {place} on line {line} has no depends_on_id"))
                .hint("Give it one, or remove it.")
        })?);
    }
    entry.imported.extra = fields.rest();
    graph.nodes.push(entry);
    Ok(())
}

fn edge(holder: &str, mut fields: Fields, entry: &mut Entry) -> Option<Edge> {
    let (from, to) =
        (fields.text("depends_on_id")?, fields.text("issue_id").unwrap_or_else(|| holder.to_owned()));
    let named = fields.text("type").unwrap_or_else(|| "blocks".to_owned());
    let (link_type, why) = match normalized(&named).as_str() {
        "blocks" => (LinkType::Blocks, None),
        "conditional_blocks" | "waits_for" => (LinkType::Blocks, Some(named)),
        "parent_child" => {
            entry.parent = entry.parent.or((to == holder).then(|| id_of(&from)));
            (LinkType::LeadsTo, None)
        }
        // It orders nothing, and its own name says what it meant.
        _ => (LinkType::Enables, Some(named)),
    };
    let link = Link {
        why,
        at: fields.time("created_at"),
        extra: fields.rest(),
        ..Link::new(id_of(&from), link_type, id_of(&to))
    };
    Some(Edge { link, names: (from, to), deleted: entry.deleted })
}
