//! deciduous: its export, with lists joined by number, and its `graph.json`, with maps joined by change id.

use std::collections::HashMap;

use leftoff_ledger::{Id, Result, Time};
use serde_json::Value;

use super::bad;
use super::fields::{Fields, text_of};
use super::foreign::{Edge, Entry, Graph};
use crate::Named;
use crate::graph::{Link, LinkType, NodeKind, Status};

const FORMAT: &str = "deciduous";

fn id_of(change_id: &str) -> Id {
    Id::derive(&[FORMAT.as_bytes(), change_id.as_bytes()])
}

pub(super) fn parse(document: Value) -> Result<Graph> {
    let mut document = Fields::of(document, || "the file".to_owned())?;
    let mut graph = Graph::new(FORMAT);
    let is_map = document.0.get("nodes").is_some_and(Value::is_object);
    let mut numbered = HashMap::new();
    for (key, node) in document.members("nodes") {
        let mut fields = Fields::of(node, || format!("node {key}"))?;
        let (number, change_id) =
            (fields.text("id"), fields.text("change_id").or(is_map.then(|| key.clone())));
        let entry = entry(&mut graph, &key, number.clone(), change_id, fields)?;
        numbered.extend(number.map(|number| (number, entry.id)));
        graph.nodes.push(entry);
    }
    for (key, edge) in document.members("edges") {
        let mut fields = Fields::of(edge, || format!("edge {key}"))?;
        let mut end = |side: &str| {
            let (number, change_id) =
                (fields.text(&format!("{side}_node_id")), fields.text(&format!("{side}_change_id")));
            let name = number.clone().or(change_id.clone()).ok_or_else(|| {
                bad(format!("edge {key} has no {side} end")).hint("Give it one, or remove it.")
            })?;
            let id = number
                .and_then(|number| numbered.get(&number).copied())
                .unwrap_or_else(|| id_of(change_id.as_ref().unwrap_or(&name)));
            Ok::<_, leftoff_ledger::Error>((id, name))
        };
        let ((from, from_name), (to, to_name)) = (end("from")?, end("to")?);
        let link_type =
            fields.take("edge_type", |name| LinkType::parse(name.as_str()?)).unwrap_or(LinkType::LeadsTo);
        if let Some(unknown) = fields.0.get("edge_type").and_then(text_of) {
            graph.report.warn(format!(
                "the edge from {from_name} to {to_name} has the type {unknown}; it is leads_to here"
            ));
        }
        fields.0.remove("id");
        // deciduous points a borrow from its source to the borrower.
        let (from, to) = if link_type == LinkType::TookFrom { (to, from) } else { (from, to) };
        let (deleted, deleted_at) = deletion(&mut fields);
        let link = Link {
            why: fields.text("rationale"),
            at: fields.time("created_at").max(deleted_at),
            extra: fields.rest(),
            ..Link::new(from, link_type, to)
        };
        graph.links.push(Edge { link, names: (from_name, to_name), deleted });
    }
    label_by_theme(&mut graph, &mut document, &numbered)?;
    document.0.retain(|name, value| {
        name != "version"
            && !value.as_array().is_some_and(Vec::is_empty)
            && !value.as_object().is_some_and(|map| map.is_empty())
    });
    for name in document.0.keys() {
        graph.report.warn(format!("the file's {name:?} is not part of the graph, and is not imported"));
    }
    Ok(graph)
}

/// Whether the record is a tombstone, and since when.
fn deletion(fields: &mut Fields) -> (bool, Option<Time>) {
    let at = fields.time("deleted_at");
    (at.is_some() || fields.text("deleted_at").is_some(), at)
}

/// Each theme that a node is tagged with becomes a label.
fn label_by_theme(graph: &mut Graph, document: &mut Fields, numbered: &HashMap<String, Id>) -> Result<()> {
    let mut names = HashMap::new();
    for (key, theme) in document.members("themes") {
        let mut theme = Fields::of(theme, || format!("theme {key}"))?;
        let name = theme.text("name").filter(|_| !deletion(&mut theme).0);
        names.extend(["id", "change_id"].into_iter().filter_map(|field| theme.text(field).zip(name.clone())));
    }
    let mut labels = HashMap::<Id, Vec<String>>::new();
    for (key, tag) in document.members("tags").into_iter().chain(document.members("node_themes")) {
        let mut tag = Fields::of(tag, || format!("tag {key}"))?;
        let by_number = tag.text("node_id").and_then(|number| numbered.get(&number).copied());
        let node = by_number.or(tag.text("node_change_id").as_deref().map(id_of));
        let name = tag.text("theme_id").or(tag.text("theme_change_id")).and_then(|theme| names.get(&theme));
        if let Some((node, name)) = node.zip(name).filter(|_| !deletion(&mut tag).0) {
            labels.entry(node).or_default().push(name.clone());
        }
    }
    graph
        .nodes
        .iter_mut()
        .for_each(|entry| entry.labels = labels.get(&entry.id).cloned().unwrap_or_default());
    Ok(())
}

fn entry(
    graph: &mut Graph,
    key: &str,
    number: Option<String>,
    change_id: Option<String>,
    mut fields: Fields,
) -> Result<Entry> {
    let name = number.clone().or(change_id.clone()).unwrap_or_else(|| key.to_owned());
    let (deleted, deleted_at) = deletion(&mut fields);
    let title = fields.text("title").or(deleted.then(String::new));
    let title =
        title.ok_or_else(|| bad(format!("node {name} has no title")).hint("Give it one, or remove it."))?;
    let created_at = fields.time("created_at");
    // A number alone repeats in every other graph.
    let id = id_of(change_id.as_ref().unwrap_or(&format!("{name} {}", created_at.unwrap_or_default())));
    let kind = fields
        .take("node_type", |name| NodeKind::parse(name.as_str()?).filter(|kind| *kind != NodeKind::Task));
    let status =
        fields.take("status", |name| Status::parse(name.as_str()?).filter(|status| !status.is_for_tasks()));
    for (field, here) in [("node_type", "an observation"), ("status", "pending")] {
        if let Some(unknown) = fields.0.get(field).and_then(text_of) {
            graph.report.warn(format!("node {name} has the {field} {unknown}; it is {here} here"));
        }
    }

    let mut entry = Entry::new(FORMAT, id, number, kind.unwrap_or(NodeKind::Observation), title);
    entry.imported.aliases.extend(change_id);
    (entry.body, entry.status, entry.deleted) =
        (fields.text("description"), status.unwrap_or(Status::Pending), deleted);
    (entry.created_at, entry.imported.updated_at, entry.actor) =
        (created_at, fields.time("updated_at").max(deleted_at), fields.text("author"));
    let in_text = fields.take("metadata_json", |text| serde_json::from_str(text.as_str()?).ok());
    if let Some(mut metadata) =
        in_text.or_else(|| fields.take("metadata", |object| object.as_object().cloned())).map(Fields)
    {
        (entry.code.branch, entry.code.commit, entry.code.files) =
            (metadata.text("branch"), metadata.text("commit"), metadata.texts("files"));
        fields.0.extend((!metadata.0.is_empty()).then(|| ("metadata".to_owned(), Value::Object(metadata.0))));
    }
    entry.imported.extra = fields.rest();
    Ok(entry)
}
