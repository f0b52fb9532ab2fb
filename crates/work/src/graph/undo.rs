//! Undoing one op, by appending its inverse.

use leftoff_ledger::codes::{CANNOT_UNDO, NOT_FOUND};
use leftoff_ledger::{Change, Id, Kind, Op, Result, Reverted, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Attachment, Label, Link, Node, Note, Status, edit};
use crate::dismissal::Dismissal;
use crate::lane::Lane;

/// The kinds that can be taken back. The rest are accounts of what happened, which stand for good.
const UNDOABLE: &[&str] =
    &[Node::NAME, Link::NAME, Label::NAME, Note::NAME, Attachment::NAME, Lane::NAME, Dismissal::NAME];

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Undone {
    /// The op that was undone.
    pub id: Id,
    pub verb: String,
    /// The records that it had made, which are now removed.
    pub removed: Vec<Id>,
    pub restored: Vec<Id>,
}

pub fn undo(tx: &mut Tx<'_>, prefix: &str) -> Result<Undone> {
    let ops = tx.resolve_op(prefix)?.map(|key| tx.ops_with_key(key)).transpose()?;
    let op = ops.into_iter().flatten().min_by_key(|op| op.header.clock);
    let op = op.ok_or_else(|| {
        NOT_FOUND
            .error(format!("there is no op {prefix}"))
            .hint("An op's id is not its record's. List them: leftoff log")
    })?;
    let refuse =
        |why: String| CANNOT_UNDO.error(format!("op {} cannot be undone: {why}", op.header.key.short()));
    if let Some(change) = op.header.changes.iter().find(|change| !UNDOABLE.contains(&change.kind.as_str())) {
        return Err(refuse(format!("it recorded a {}, which is never taken back", change.kind))
            .hint("Record what is true now instead."));
    }
    // A lane that a write made on the way stays, since other records are on it.
    let is_about_lanes = op.header.verb.starts_with("lane") || op.header.verb == "undo";
    let changes: Vec<&Change> =
        op.header.changes.iter().filter(|change| change.kind != Lane::NAME || is_about_lanes).collect();
    if changes.is_empty() || op.header.verb == crate::exchange::VERB || op.is_one_of_several() {
        return Err(refuse("it is only a part of a larger write".to_owned())
            .hint("Edit or remove the records one by one."));
    }

    let mut undone =
        Undone { id: op.header.key, verb: op.header.verb.clone(), removed: Vec::new(), restored: Vec::new() };
    for change in &changes {
        if let Some(later) = started_dependant(tx, &op, change)? {
            return Err(refuse(format!("task {later} has since begun on the strength of it")).hint(format!(
                "Reopen it, which marks that work stale: leftoff task reopen {} --why TEXT",
                change.record.short()
            )));
        }
    }
    for change in &changes {
        match tx.revert(&op, change)? {
            Reverted::Removed => undone.removed.push(change.record),
            Reverted::Restored => undone.restored.push(change.record),
        }
    }
    for change in &changes {
        if undone.removed.contains(&change.record) {
            if let Some(what) = user_of(tx, change)? {
                return Err(
                    refuse(format!("{what} depends on it")).hint("Undo that first, or use `leftoff remove`.")
                );
            }
        } else {
            check_restored(tx, change)?;
        }
    }
    Ok(undone)
}

/// A task that was started because the op finished its prerequisite.
fn started_dependant(view: &View<'_>, op: &Op, change: &Change) -> Result<Option<String>> {
    let moved = change.kind == Node::NAME && change.fields.iter().any(|field| field.name == "progress");
    if !moved || !view.get::<Node>(change.record)?.is_some_and(|node| node.is_finished()) {
        return Ok(None);
    }
    for dependant in Link::dependants(view, change.record)? {
        let began_since = |node: &Node| {
            node.progress
                .as_ref()
                .is_some_and(|progress| progress.state != Status::Open && progress.at >= op.header.at)
        };
        if let Some(node) = view.get::<Node>(dependant)?.filter(|node| began_since(node)) {
            return Ok(Some(Node::mention(&node)));
        }
    }
    Ok(None)
}

/// Something that still refers to a record which is being taken back.
fn user_of(view: &View<'_>, change: &Change) -> Result<Option<&'static str>> {
    let id = change.record;
    let users = match change.kind.as_str() {
        Node::NAME => vec![
            (Link::out_of(id), "a later link"),
            (Link::into(id), "a later link"),
            (Note::on(id), "a later note"),
            (Attachment::on(id), "a later attachment"),
            (Label::on(id), "a later label"),
        ],
        Lane::NAME => vec![
            (Node::on_lane(id), "a node on the lane"),
            (crate::checkpoint::Checkpoint::on_lane(id), "a checkpoint on the lane"),
        ],
        _ => Vec::new(),
    };
    for (key, what) in users {
        if view.count(key.ascending(), 1)? > 0 {
            return Ok(Some(what));
        }
    }
    Ok(None)
}

/// What comes back has to obey the rules that a new write would.
fn check_restored(view: &View<'_>, change: &Change) -> Result<()> {
    let links = match change.kind.as_str() {
        Link::NAME => view.get::<Link>(change.record)?.into_iter().map(|link| link.value).collect(),
        Node::NAME if change.fields.iter().any(|field| field.name == "-") => {
            Link::prerequisites(view, change.record)?.into_iter().map(|(_, link)| link).collect()
        }
        _ => Vec::new(),
    };
    links.iter().try_for_each(|link| edit::check_acyclic(view, link))
}
