//! Moving a task from one state to another, and what every such move requires.

use leftoff_ledger::{Id, Record, Result, Tx};

use super::finish::finish;
use super::{Claim, ClaimTask, Epoch, Finish, Progress, Reopening, blockers, claim, find, release};
use crate::flow::{Instance, Sight};
use crate::graph::{Link, Node, NodeSummary, Status};
use crate::lane::LaneNames;
use crate::{Machine, Named, codes, text};

/// Who asks, as far as the ledger's author does not say.
pub struct Caller<'a> {
    pub machine: &'a dyn Machine,
    pub is_agent: bool,
}

/// Moves the task to `state`. Every task command writes its progress through this.
pub(super) fn advance(
    tx: &mut Tx<'_>,
    task: &Record<Node>,
    state: Status,
    claim: Option<Claim>,
    note: Option<String>,
) -> Result<NodeSummary> {
    let old = task.progress.as_ref();
    let reopening = state == Status::Open && task.is_finished();
    // Work that went stale stops counting for its dependants now, whatever becomes of it.
    let new_epoch = if reopening { Some(task.id) } else { task.derived.stale_from };
    let epoch =
        new_epoch.map(|reopened| Epoch { id: tx.new_id(), reopened }).or(old.and_then(|old| old.epoch));
    let prerequisites = Link::prerequisites(tx, task.id)?;
    let theirs = || prerequisites.iter().filter_map(|(node, _)| node.progress.as_ref());
    let progress = Progress {
        state,
        at: tx.now(),
        actor: tx.author().actor.clone(),
        note,
        claim,
        rank: theirs().map(|progress| progress.rank.saturating_add(1)).fold(tx.now().micros(), i64::max),
        epoch,
        basis: theirs().filter_map(|progress| Some(progress.epoch?.id)).collect(),
    };
    let task = tx.update(task.id, |task: &mut Node| task.progress = Some(progress))?;
    LaneNames::default().summarize(tx, task)
}

pub(super) fn checked(tx: &Tx<'_>, id: &str, if_version: Option<&str>) -> Result<Record<Node>> {
    let task = find(tx, id)?;
    task.expect_version(if_version)?;
    require_undisputed(&task).map(|()| task)
}

/// Any move would replace every side, and so choose for the one that happens to be shown.
fn require_undisputed(task: &Record<Node>) -> Result<()> {
    if Node::has_claim_conflict(task) {
        return Err(codes::TASK_DISPUTED
            .error(format!(
                "two machines claimed or ended task {} without seeing each other",
                Node::mention(task)
            ))
            .hint(format!("Choose which stands: {}", crate::reconcile::command(task.id))));
    }
    Ok(())
}

pub(super) fn require_unfinished(task: &Record<Node>) -> Result<()> {
    if task.is_finished() {
        return Err(codes::TASK_STATE
            .error(format!("task {} is {}", Node::mention(task), task.shown_status().name()))
            .hint(format!("To do it again: leftoff task reopen {} --why TEXT", task.id.short())));
    }
    Ok(())
}

pub(super) fn require_unblocked(tx: &Tx<'_>, task: &Record<Node>) -> Result<()> {
    let blockers = blockers(tx, task)?;
    let Some(first) = blockers.first() else { return Ok(()) };
    let name = |id: &Id| {
        tx.require::<Node>(*id)
            .map(|node| format!("{} ({})", Node::mention(&node), node.shown_status().name()))
    };
    let named = blockers.iter().take(5).map(name).collect::<Result<Vec<_>>>()?;
    Err(codes::TASK_BLOCKED
        .error(format!("task {} waits for {}", Node::mention(task), text::some_of(&named, blockers.len(), 5)))
        .hint(format!(
            "Finish that first (`leftoff show {}`), or take another: leftoff task claim --next",
            first.short()
        ))
        .data(serde_json::json!({ "blocked_by": blockers.iter().take(100).collect::<Vec<_>>() })))
}

/// Drops a task whoever holds it, because its flow has ended.
pub(crate) fn abandon(tx: &mut Tx<'_>, task: &Record<Node>, note: String) -> Result<()> {
    require_undisputed(task)?;
    advance(tx, task, Status::Dropped, None, Some(note)).map(drop)
}

/// Every dependant that was started or finished becomes stale.
pub fn reopen(tx: &mut Tx<'_>, id: &str, why: &str, if_version: Option<&str>) -> Result<NodeSummary> {
    let mut task = checked(tx, id, if_version)?;
    let why = text::required("reason", why)?;
    task.derived.stale_from = None;
    if !task.is_finished() {
        return Err(codes::TASK_STATE
            .error(format!(
                "task {} is {}, so there is nothing to reopen",
                Node::mention(&task),
                task.shown_status().name()
            ))
            .hint(format!("To give up a claim: leftoff task release {}", task.id.short())));
    }
    if let Some((instance, _)) =
        Instance::of_task(tx, task.id)?.filter(|(instance, _)| instance.flow.cancelled.is_some())
    {
        return Err(codes::TASK_STATE
            .error(format!("flow {} was cancelled", instance.flow.label()))
            .hint("Begin a new instance with `leftoff flow start`."));
    }
    let reopening = Reopening::now(tx, &why);
    tx.update(task.id, |task: &mut Node| task.reopened = Some(reopening))?;
    advance(tx, &task, Status::Open, None, Some(why))
}

/// `edit --status`, under the same rules as the task commands.
pub fn set_status(
    tx: &mut Tx<'_>,
    caller: &Caller<'_>,
    task: Record<Node>,
    status: Status,
) -> Result<NodeSummary> {
    let request = Finish { id: task.id.to_string(), ..Finish::default() };
    match status {
        _ if status == task.shown_status() => Node::summary(tx, task.id),
        Status::Done | Status::Skipped | Status::Dropped => {
            finish(tx, caller, &request, status, &Sight::default())
        }
        Status::InProgress => {
            claim(tx, caller, &ClaimTask { id: Some(request.id), ..ClaimTask::default() }, None)
                .map(|claimed| claimed.task)
        }
        Status::Open if task.claim().is_some() => release(tx, caller, &request),
        Status::Open => reopen(tx, &request.id, "its status was set to open", None),
        _ => Err(codes::BAD_INPUT
            .error("a task becomes stale only through its prerequisites")
            .hint("Reopen one: leftoff task reopen ID --why TEXT")),
    }
}
