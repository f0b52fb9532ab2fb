//! Undoing one op, by appending its inverse.

use leftoff_ledger::codes::{CANNOT_UNDO, NOT_FOUND};
use leftoff_ledger::{Change, Id, Kind, Op, Result, Reverted, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Attachment, Label, Link, Node, Note, Status, cycle};
use crate::dismissal::Dismissal;
use crate::flow::Instance;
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
        return Err(refuse(format!("{} records are never taken back", change.kind))
            .hint("Record what is true now instead."));
    }
    // A lane that a write made on the way stays, since other records are on it.
    let is_about_lanes = op.header.verb.starts_with("lane") || op.header.verb == "undo";
    let changes: Vec<&Change> =
        op.header.changes.iter().filter(|change| change.kind != Lane::NAME || is_about_lanes).collect();
    let is_import = op.header.verb == crate::exchange::VERB;
    if changes.is_empty() || is_import || op.is_one_of_several() {
        let why = if is_import { "it is an import" } else { "it is only a part of a larger write" };
        return Err(refuse(why.to_owned()).hint("Edit or remove the records one by one."));
    }

    let mut undone =
        Undone { id: op.header.key, verb: op.header.verb.clone(), removed: Vec::new(), restored: Vec::new() };
    for change in &changes {
        // A reopening that was taken back would bring the approvals before it back to life.
        if moves_task(change) && Instance::of_task(tx, change.record)?.is_some() {
            return Err(refuse("it moved a step of a flow".to_owned())
                .hint("Use `leftoff task release` or `leftoff task reopen`."));
        }
        let task = if moves_task(change) { tx.get::<Node>(change.record)? } else { None };
        if let Some(claim) = task.as_ref().and_then(|task| task.claim())
            && claim.session.is_some_and(|holder| Some(holder) != tx.author().session)
        {
            return Err(refuse(format!("{} holds that task", claim.holder()))
                .hint(format!("If the holder is gone: leftoff task release {}", change.record.short())));
        }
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
            // A node that was brought back goes as `remove` took it, with its links left in place.
            let was_brought_back = change.kind == Node::NAME && wrote(change, "-");
            if !was_brought_back && let Some(what) = user_of(tx, change)? {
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

fn wrote(change: &Change, name: &str) -> bool {
    change.fields.iter().any(|field| field.name == name)
}

fn moves_task(change: &Change) -> bool {
    change.kind == Node::NAME && wrote(change, "progress")
}

/// A task that was started because the op finished its prerequisite.
fn started_dependant(view: &View<'_>, op: &Op, change: &Change) -> Result<Option<String>> {
    if !moves_task(change) || !view.get::<Node>(change.record)?.is_some_and(|node| node.is_finished()) {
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
    match change.kind.as_str() {
        Link::NAME => view.get::<Link>(change.record)?.map_or(Ok(()), |link| cycle::check_link(view, &link)),
        Node::NAME if wrote(change, "-") => {
            cycle::check_links_of(view, change.record)?;
            cycle::check_parent(view, change.record)
        }
        Node::NAME if wrote(change, "parent") => {
            cycle::check_parent(view, change.record)?;
            cycle::check_detached(view, change.record)
        }
        Lane::NAME => {
            let name = view.require::<Lane>(change.record)?.value.name;
            if crate::lane::all(view)?.iter().any(|other| other.id != change.record && other.name == name) {
                let name = crate::text::shell_word(&name);
                return Err(CANNOT_UNDO
                    .error(format!("another lane has since taken the name {name}"))
                    .hint("Give that one another name first, with `leftoff lane rename`."));
            }
            Ok(())
        }
        _ => Ok(()),
    }
}
