//! Ending the work on a task: done, skipped or released.

use leftoff_ledger::{Record, Result, Tx};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lifecycle::{advance, checked, require_unblocked, require_unfinished};
use super::{Caller, require_own_or_free};
use crate::flow::gate::{self, Gate, Unmet};
use crate::flow::{Instance, Sight, approval};
use crate::graph::{Node, NodeSummary, Status};
use crate::{codes, text};

/// Finishing, skipping or releasing a task.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Finish {
    pub id: String,
    /// The claim's fence. Without it, the caller must be the holder, or the task unclaimed.
    pub fence: Option<String>,
    /// The result, or the reason.
    pub note: Option<String>,
    /// A person's reason for finishing a step that has had no review.
    pub waive_review: Option<String>,
    pub if_version: Option<String>,
}

/// The task, if the caller may end the work on it.
fn entitled(tx: &Tx<'_>, caller: &Caller<'_>, request: &Finish) -> Result<Record<Node>> {
    let task = checked(tx, &request.id, request.if_version.as_deref())?;
    let Some(fence) = &request.fence else {
        return require_own_or_free(tx, caller.machine, &task).map(|()| task);
    };
    match task
        .progress
        .as_ref()
        .filter(|progress| progress.state != Status::Open)
        .and_then(|progress| progress.claim.as_ref())
    {
        Some(claim) if claim.fence.starts_with(fence) => Ok(task),
        current => Err(codes::FENCE_REPLACED
            .error(format!(
                "fence {} no longer holds task {}: {}",
                text::line(fence, 40),
                Node::mention(&task),
                current.map_or("it was released or reopened".to_owned(), |claim| format!(
                    "{} has claimed it since",
                    claim.holder()
                ))
            ))
            .hint(format!(
                "Stop working on it. Leave what you found with `leftoff note {} TEXT`.",
                task.id.short()
            ))),
    }
}

/// Refuses with all that keeps the task from being done.
fn require_gates(
    tx: &mut Tx<'_>,
    caller: &Caller<'_>,
    task: &Record<Node>,
    request: &Finish,
    sight: &Sight,
) -> Result<()> {
    if let Some(why) = &request.waive_review {
        approval::waive(tx, task.id, Gate::Review, why)?;
    }
    let mut unmet = gate::to_finish(tx, task.id, sight)?;
    if let Some((instance, place)) = Instance::of_task(tx, task.id)?
        && text::field("note", request.note.as_deref())?.is_none()
        && let Some(command) = instance.command_to_run(tx, caller.machine, place)?
    {
        unmet.push(Unmet {
            text: format!("{}; if it was done by hand, say how with --note", command.text),
            ..command
        });
    }
    match require_unblocked(tx, task) {
        Err(error) if unmet.is_empty() => return Err(error),
        Err(error) if unmet.iter().all(|unmet| unmet.gate != Gate::Order) => {
            unmet.push(Unmet::new(Gate::Order, error.message, None))
        }
        _ => {}
    }
    gate::require(task, "done", unmet)
}

fn require_optional(tx: &Tx<'_>, task: &Record<Node>) -> Result<()> {
    match Instance::of_task(tx, task.id)? {
        Some((instance, place)) if !instance.step(place).optional => Err(codes::GATES_UNMET
            .error(format!("task {} is a step that is not optional", Node::mention(task)))
            .hint(format!(
                "Do it, or end the flow: leftoff flow cancel {} --why TEXT",
                instance.flow.id.short()
            ))),
        _ => Ok(()),
    }
}

pub(super) fn finish(
    tx: &mut Tx<'_>,
    caller: &Caller<'_>,
    request: &Finish,
    state: Status,
    sight: &Sight,
) -> Result<NodeSummary> {
    let task = entitled(tx, caller, request)?;
    if task.shown_status() == state {
        return Node::summary(tx, task.id);
    }
    require_unfinished(&task)?;
    if state == Status::Done {
        require_gates(tx, caller, &task, request, sight)?;
    } else {
        require_optional(tx, &task)?;
    }
    advance(tx, &task, state, task.claim().cloned(), text::field("note", request.note.as_deref())?)
}

/// For a caller that has not looked at the files, so a gate that depends on them is not met.
pub fn done(tx: &mut Tx<'_>, caller: &Caller<'_>, request: &Finish) -> Result<NodeSummary> {
    done_seeing(tx, caller, request, &Sight::default())
}

pub fn done_seeing(
    tx: &mut Tx<'_>,
    caller: &Caller<'_>,
    request: &Finish,
    sight: &Sight,
) -> Result<NodeSummary> {
    finish(tx, caller, request, Status::Done, sight)
}

pub fn skip(tx: &mut Tx<'_>, caller: &Caller<'_>, request: &Finish) -> Result<NodeSummary> {
    finish(tx, caller, request, Status::Skipped, &Sight::default())
}

/// The claim stays on record, so that the next holder is shown this attempt.
pub fn release(tx: &mut Tx<'_>, caller: &Caller<'_>, request: &Finish) -> Result<NodeSummary> {
    let task = entitled(tx, caller, request)?;
    require_unfinished(&task)?;
    match task.claim().cloned() {
        Some(claim) => {
            advance(tx, &task, Status::Open, Some(claim), text::field("note", request.note.as_deref())?)
        }
        None => Node::summary(tx, task.id),
    }
}
