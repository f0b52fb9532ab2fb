//! Editing, annotating and removing a node.

use leftoff_ledger::{Id, Kind, Record, Result, Tx};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::authorship::{disown, disown_above};
use super::fields::{check_priority, label, title};
use super::links::store_link;
use crate::graph::{Label, Link, LinkType, Node, NodeSummary, Note, Status, cycle, find, find_at};
use crate::lane::LaneNames;
use crate::{Machine, codes, task, text};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Edit {
    pub id: String,
    pub title: Option<String>,
    /// Blank clears it.
    pub body: Option<String>,
    pub status: Option<Status>,
    pub priority: Option<u8>,
    /// For a task. Blank clears it.
    pub parent: Option<String>,
    pub labels: Vec<String>,
    pub unlabels: Vec<String>,
    pub if_version: Option<String>,
}

pub fn edit(tx: &mut Tx<'_>, edit: &Edit, caller: &task::Caller<'_>) -> Result<NodeSummary> {
    let mut node = find_at(tx, &edit.id, edit.if_version.as_deref())?;
    let given = [
        ("title", edit.title.is_some()),
        ("body", edit.body.is_some()),
        ("status", edit.status.is_some()),
        ("priority", edit.priority.is_some()),
        ("parent", edit.parent.is_some()),
    ];
    if given.iter().all(|(_, given)| !given) && edit.labels.is_empty() && edit.unlabels.is_empty() {
        return Err(codes::BAD_INPUT
            .error("nothing to change was given")
            .hint("Add --title, --body, --status, --priority, --parent, --label or --unlabel."));
    }
    let words = (node.title.clone(), node.body.clone());
    if let Some(text) = &edit.title {
        node.title = title("title", text)?;
    }
    if edit.body.is_some() {
        node.body = text::field("body", edit.body.as_deref())?;
    }
    if caller.is_agent && words != (node.title.clone(), node.body.clone()) {
        disown(&mut node);
        disown_above(tx, node.id)?;
    }
    node.priority =
        edit.priority.map(|priority| check_priority(node.kind, priority)).transpose()?.or(node.priority);
    let old_parent = node.parent;
    if let Some(parent) = &edit.parent {
        node.parent = reparent(tx, &node, parent.trim())?;
    }
    edit.status.into_iter().try_for_each(|status| node.kind.check_status(status))?;
    node.status = node.status.and(edit.status).or(node.status);
    if let Some(successor) =
        node.derived.superseded_by.filter(|_| edit.status.is_some_and(|status| status != Status::Superseded))
    {
        return Err(codes::TASK_STATE
            .error(format!("{} is superseded by {}", Node::mention(&node), successor.short()))
            .hint(format!(
                "Take that back first: leftoff unlink {} {} --as supersedes",
                successor.short(),
                node.id.short()
            )));
    }
    tx.put(node.id, &node.value)?;
    if edit.parent.is_some() {
        cycle::check_parent(tx, node.id)?;
    }
    if old_parent.is_some_and(|old| node.parent != Some(old)) {
        cycle::check_detached(tx, node.id)?;
    }
    given
        .into_iter()
        .filter(|(_, given)| *given)
        .try_for_each(|(field, _)| tx.affirm::<Node>(node.id, field))?;
    label(tx, node.id, &edit.labels)?;
    for name in &edit.unlabels {
        // A purged name no longer gives the label's id.
        let shown = tx.record_ids(Label::on(node.id).text(name.trim()).ascending())?;
        for id in shown.into_iter().chain([Label { node: node.id, name: name.trim().to_owned() }.id()]) {
            remove_if_present::<Label>(tx, id)?;
        }
    }
    if let Some(status) = edit.status.filter(|_| node.is_task()) {
        task::set_status(tx, caller, tx.require(node.id)?, status)?;
    }
    Node::summary(tx, node.id)
}

fn reparent(tx: &mut Tx<'_>, node: &Record<Node>, parent: &str) -> Result<Option<Id>> {
    if !node.is_task() {
        return Err(codes::BAD_INPUT
            .error("only a task has one parent")
            .hint("Join other nodes with `leftoff link FROM TO`."));
    }
    let parent = (!parent.is_empty()).then(|| find(tx, parent)).transpose()?.map(|parent| parent.id);
    if let Some(old) = node.parent.filter(|old| Some(*old) != parent) {
        remove_if_present::<Link>(tx, Link::new(old, LinkType::LeadsTo, node.id).id())?;
    }
    if let Some(parent) = parent {
        store_link(tx, Link::new(parent, LinkType::LeadsTo, node.id), node.lane_id)?;
    }
    Ok(parent)
}

fn remove_if_present<T: Kind>(tx: &mut Tx<'_>, id: Id) -> Result<()> {
    tx.get::<T>(id)?.map_or(Ok(()), |_| tx.remove::<T>(id))
}

/// Its links and notes stay, so that undoing the removal brings all of it back.
pub fn remove(
    tx: &mut Tx<'_>,
    machine: &dyn Machine,
    id: &str,
    if_version: Option<&str>,
) -> Result<NodeSummary> {
    let node = find_at(tx, id, if_version)?;
    task::require_own_or_free(tx, machine, &node)?;
    tx.remove::<Node>(node.id)?;
    if node.parent.is_some() {
        cycle::check_detached(tx, node.id)?;
    }
    LaneNames::default().summarize(tx, tx.get_even_if_removed(node.id)?.unwrap_or(node))
}

pub fn note(tx: &mut Tx<'_>, id: &str, text: &str) -> Result<Record<Note>> {
    let note = Note {
        node: find(tx, id)?.id,
        text: text::required("note", text)?,
        at: tx.now(),
        actor: tx.author().actor.clone(),
    };
    tx.create(&note)
}
