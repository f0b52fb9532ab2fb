//! Ending a conflict, by taking a side or by giving a new value.

use leftoff_ledger::{Conflict, Error, Id, Kind, Record, Result, Tx, only};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cycle, Position, all_cycles, command, describe};
use crate::graph::edit::{self, Edit};
use crate::graph::{Link, Node, Status};
use crate::lane::{self, Lane, LaneRef};
use crate::task::Caller;
use crate::{Named, codes, text};

pub const VERB: &str = "reconcile";

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Choice {
    pub id: String,
    /// The op whose side stands.
    pub take: Option<String>,
    /// A new value, in place of every side.
    pub value: Option<String>,
    /// Which of a record's conflicts is meant, where it has several.
    pub field: Option<String>,
    pub if_version: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Resolved {
    pub id: Id,
    /// What stands now, in words.
    pub text: String,
    /// The record's fields that are still in conflict.
    pub remaining: Vec<String>,
}

pub(super) fn takes_value(kind: &str, field: &str) -> bool {
    matches!(
        (kind, field),
        (Node::NAME, "title" | "body" | "status" | "priority") | (Lane::NAME, "name") | (Link::NAME, "why")
    )
}

fn refuse(id: Id, why: impl Into<String>) -> Error {
    codes::BAD_INPUT.error(why).hint(format!("See its sides, and how to choose: {}", command(id)))
}

pub fn resolve(tx: &mut Tx<'_>, caller: &Caller<'_>, choice: &Choice) -> Result<Resolved> {
    Id::bounds(&choice.id)?;
    let mut records = tx.conflicts(usize::MAX)?;
    records.retain(|record| record.id.starts_with(&choice.id));
    let Some(record) = only(&choice.id, records, |record| record.id)? else {
        let mut cycles = all_cycles(tx)?;
        cycles.retain(|cycle| cycle.id().starts_with(&choice.id));
        let cycle = only(&choice.id, cycles, Cycle::id)?.ok_or_else(|| {
            leftoff_ledger::codes::NOT_FOUND
                .error(format!("there is no conflict {}", choice.id))
                .hint("It may be resolved already. List those that stand: leftoff reconcile")
        })?;
        return break_cycle(tx, &cycle, choice);
    };
    record.expect_version(choice.if_version.as_deref())?;
    let mut conflicts = tx.conflicts_in(&record.value, record.id)?;
    conflicts.retain(|conflict| {
        choice.field.as_ref().is_none_or(|field| field.eq_ignore_ascii_case(&conflict.field))
    });
    let text = match (&choice.take, &choice.value, &conflicts[..]) {
        (_, _, []) => return Err(refuse(record.id, "that field has no conflict")),
        (Some(op), None, _) => take(tx, &record, &conflicts, op)?,
        (None, Some(value), [conflict]) => set(tx, caller, &record, conflict, value)?,
        (None, Some(_), _) => {
            return Err(refuse(record.id, "several fields are in conflict: name one with --field"));
        }
        _ => return Err(refuse(record.id, "give either a side to take or a new value")),
    };
    let remaining =
        tx.conflicts_in(&record.value, record.id)?.into_iter().map(|conflict| conflict.field).collect();
    Ok(Resolved { id: record.id, text, remaining })
}

/// The one op among `ops` that starts with `prefix`.
fn named_op(id: Id, ops: impl Iterator<Item = Id>, prefix: &str) -> Result<Id> {
    let named: std::collections::BTreeSet<Id> = ops.filter(|op| op.starts_with(prefix)).collect();
    only(prefix, named.into_iter().collect(), |op| *op)?
        .ok_or_else(|| refuse(id, format!("op {} is not a side of this conflict", text::line(prefix, 40))))
}

/// Takes the op's side in every conflict that it has one in.
fn take(tx: &mut Tx<'_>, record: &Record<String>, conflicts: &[Conflict], prefix: &str) -> Result<String> {
    let described = conflicts.iter().map(|conflict| describe::conflict(tx, record, conflict));
    let disputes = described.collect::<Result<Vec<_>>>()?;
    let op = named_op(record.id, disputes.iter().flat_map(|it| &it.sides).map(|side| side.op), prefix)?;
    let mut said = Vec::new();
    for (conflict, dispute) in conflicts.iter().zip(disputes) {
        let Some(side) = dispute.sides.into_iter().rfind(|side| side.op == op) else { continue };
        let label = if conflict.is_removal() { String::new() } else { format!("{} ", conflict.field) };
        said.push(label + &side.text);
        tx.choose(&record.value, record.id, conflict, &side.value)?;
    }
    Ok(said.join("; "))
}

/// A new value goes through the same rules as an edit.
fn set(
    tx: &mut Tx<'_>,
    caller: &Caller<'_>,
    record: &Record<String>,
    conflict: &Conflict,
    value: &str,
) -> Result<String> {
    let (id, field) = (record.id, conflict.field.as_str());
    if !takes_value(&record.value, field) {
        return Err(refuse(id, "this conflict takes no new value: take one of its sides"));
    }
    match record.value.as_str() {
        Lane::NAME => {
            lane::rename(tx, &LaneRef::Id(id), value, None)?;
            tx.affirm::<Lane>(id, field)?;
        }
        Link::NAME => {
            let why = text::field("reason", Some(value))?;
            tx.update(id, |link: &mut Link| link.why = why)?;
            tx.affirm::<Link>(id, field)?;
        }
        _ => {
            let mut edit = Edit { id: id.to_string(), ..Edit::default() };
            let bad = || refuse(id, format!("{} is not a {field}", text::code(value, 40)));
            match field {
                "title" => edit.title = Some(value.to_owned()),
                "body" => edit.body = Some(value.to_owned()),
                "status" => edit.status = Some(Status::parse(value).ok_or_else(bad)?),
                _ => edit.priority = Some(value.trim().parse().map_err(|_| bad())?),
            }
            edit::edit(tx, &edit, caller)?;
            tx.affirm::<Node>(id, field)?;
        }
    }
    Ok(format!("{field} {}", text::code(value, 300)))
}

/// Keeps the chosen op's link, and removes the newest of the others.
fn break_cycle(tx: &mut Tx<'_>, cycle: &Cycle, choice: &Choice) -> Result<Resolved> {
    let id = cycle.id();
    let prefix = choice
        .take
        .as_ref()
        .ok_or_else(|| refuse(id, "a cycle takes no new value: take the link to keep"))?;
    let sides = describe::cycle(tx, cycle)?.sides;
    let kept = named_op(id, sides.iter().map(|side| side.op), prefix)?;
    // An import can make a whole cycle in one op.
    let dropped = sides.iter().rfind(|side| side.op != kept).unwrap_or(&sides[sides.len() - 1]);
    // The kept link is written too, so that a machine which dropped it instead does not win in silence.
    if let Some(side) = sides.iter().find(|side| side.op == kept && side.value != dropped.value) {
        for (kind, record, field) in records_of(tx, cycle, side)? {
            match kind {
                Link::NAME => tx.uphold::<Link>(record, field)?,
                _ => tx.uphold::<Node>(record, field)?,
            }
        }
    }
    for (kind, record, _) in records_of(tx, cycle, dropped)? {
        match kind {
            Link::NAME => tx.remove::<Link>(record)?,
            _ => drop(tx.update(record, |node: &mut Node| node.parent = None)?),
        }
    }
    Ok(Resolved { id, text: format!("removed the link {}", dropped.text), remaining: Vec::new() })
}

fn records_of(tx: &Tx<'_>, cycle: &Cycle, side: &Position) -> Result<Vec<(&'static str, Id, &'static str)>> {
    let (from, to) = <(Id, Id)>::deserialize(&side.value)?;
    let step = cycle.steps().find(|step| (step.0, step.2) == (from, to));
    step.map_or(Ok(Vec::new()), |(_, relation, _)| relation.records(tx, from, to))
}
