//! Claiming, finishing and reopening tasks.

use leftoff_ledger::{Id, Record, Result, Tx};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Claim, Epoch, Hold, Progress, Reopening, Wanted, blockers, find, ready_nodes};
use crate::flow::gate::{self, Gate, Unmet};
use crate::flow::{self, Instance, Sight, approval};
use crate::graph::{Link, Node, NodeSummary, Status};
use crate::machine::Deciding;
use crate::{Machine, Named, codes, text};

/// Who asks, as far as the ledger's author does not say.
pub struct Caller<'a> {
    pub machine: &'a dyn Machine,
    pub is_agent: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ClaimTask {
    /// With none, the best ready task.
    pub id: Option<String>,
    /// With no id: only a task with this label.
    pub label: Option<String>,
    /// The reason for taking the task from a holder that cannot be seen to be alive.
    pub take_over: Option<String>,
    /// A person's reason for starting before what the task waits for is finished.
    pub out_of_order: Option<String>,
    pub if_version: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Claimed {
    #[serde(flatten)]
    pub task: NodeSummary,
    pub fence: Id,
}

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

/// Moves the task to `state`. This is the one place that writes its progress.
fn advance(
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
    tx.update(task.id, |task: &mut Node| task.progress = Some(progress))?;
    flow::track(tx, task.id)?;
    Node::summary(tx, task.id)
}

fn checked(tx: &Tx<'_>, id: &str, if_version: Option<&str>) -> Result<Record<Node>> {
    let task = find(tx, id)?;
    task.expect_version(if_version)?;
    Ok(task)
}

fn require_unfinished(task: &Record<Node>) -> Result<()> {
    if task.is_finished() {
        return Err(codes::TASK_STATE
            .error(format!("task {} is {}", Node::mention(task), task.shown_status().name()))
            .hint(format!("To do it again: leftoff task reopen {} --why TEXT", task.id.short())));
    }
    Ok(())
}

fn require_unblocked(tx: &Tx<'_>, task: &Record<Node>) -> Result<()> {
    let blockers = blockers(tx, task)?;
    let Some(first) = blockers.first() else { return Ok(()) };
    let name = |id: &Id| {
        tx.require::<Node>(*id)
            .map(|node| format!("{} ({})", Node::mention(&node), node.shown_status().name()))
    };
    let named = blockers.iter().take(5).map(name).collect::<Result<Vec<_>>>()?;
    Err(codes::TASK_BLOCKED
        .error(format!("task {} waits for {}", Node::mention(task), text::some_of(&named, blockers.len(), 5)))
        .hint(format!("Finish that first (`leftoff show {}`), or take another: leftoff task claim --next. A person can start it early: leftoff task claim {} --out-of-order REASON", first.short(), task.id.short()))
        .data(serde_json::json!({ "blocked_by": blockers.iter().take(100).collect::<Vec<_>>() })))
}

fn held(task: &Record<Node>, hold: Hold<'_>, claim: &Claim) -> leftoff_ledger::Error {
    let id = task.id.short();
    let hint = match hold {
        Hold::Live(_) => {
            format!("Wait for it with `leftoff task wait {id}`, or take another: leftoff task claim --next")
        }
        _ => format!(
            "Take another with `leftoff task claim --next`. If the holder is gone for good: leftoff task claim {id} --take-over REASON"
        ),
    };
    codes::TASK_HELD.error(format!("task {} is held by {}", Node::mention(task), claim.holder())).hint(hint)
}

/// Refuses a start before the task's turn, unless a reason for that goes on record.
fn require_turn(
    tx: &mut Tx<'_>,
    task: &Record<Node>,
    out_of_order: Option<&str>,
    sight: Option<&Sight>,
) -> Result<()> {
    let step = Instance::of_task(tx, task.id)?.zip(sight);
    let inherited = step.map(|((instance, place), sight)| gate::inherited(tx, &instance, place, sight));
    let mut unmet = inherited.transpose()?.unwrap_or_default();
    let in_order = require_unblocked(tx, task);
    match out_of_order {
        Some(why) if in_order.is_err() || unmet.iter().any(|unmet| unmet.gate == Gate::Order) => {
            approval::waive(tx, task.id, Gate::Order, why)?;
            unmet.retain(|unmet| unmet.gate != Gate::Order);
        }
        _ => in_order?,
    }
    gate::require(task, "started", unmet)
}

/// For a caller that has not looked at the files. A step's gates are then only checked when it is finished.
pub fn claim(tx: &mut Tx<'_>, caller: &Caller<'_>, request: &ClaimTask, lane: Option<Id>) -> Result<Claimed> {
    claim_seeing(tx, caller, request, lane, None)
}

/// `seen` is a task, and what its gates ask about.
pub fn claim_seeing(
    tx: &mut Tx<'_>,
    caller: &Caller<'_>,
    request: &ClaimTask,
    lane: Option<Id>,
    seen: Option<&(Id, Sight)>,
) -> Result<Claimed> {
    let task = match &request.id {
        Some(id) => checked(tx, id, request.if_version.as_deref())?,
        None => ready_nodes(tx, caller.machine, &Wanted { lane, label: request.label.clone() }, 1)?.pop().ok_or_else(|| {
            leftoff_ledger::codes::NOT_FOUND.error("no task is ready").hint("See what is held or waiting with `leftoff task tree`, or add one with `leftoff task add TITLE`.")
        })?,
    };
    require_unfinished(&task)?;
    let (author, reason) = (tx.author(), text::field("reason", request.take_over.as_deref())?);
    let hold = Hold::on(tx, caller.machine, &task)?;
    let is_own = |claim: &Claim| claim.session.is_some() && claim.session == author.session;
    match hold {
        Hold::Live(claim) | Hold::Standing(claim) if is_own(claim) && task.derived.stale_from.is_none() => {
            return Ok(Claimed { fence: claim.fence, task: Node::summary(tx, task.id)? });
        }
        Hold::Live(claim) if !is_own(claim) => return Err(held(&task, hold, claim)),
        Hold::Standing(claim)
            if reason.is_none() && !(is_holder(tx, claim) && task.derived.stale_from.is_some()) =>
        {
            return Err(held(&task, hold, claim));
        }
        _ => {
            let sight = seen.filter(|(id, _)| *id == task.id).map(|(_, sight)| sight);
            require_turn(tx, &task, request.out_of_order.as_deref(), sight)?;
        }
    }
    let earlier =
        task.progress.as_ref().and_then(|progress| progress.claim.as_ref()).filter(|claim| !is_own(claim));
    let claim = Claim {
        fence: tx.new_id(),
        session: author.session,
        actor: author.actor.clone(),
        at: tx.now(),
        after: earlier.and_then(|claim| claim.session),
        offline: caller.machine.deciding() == Deciding::Offline,
        leased: caller.machine.deciding() == Deciding::OnHub,
    };
    Ok(Claimed { fence: claim.fence, task: advance(tx, &task, Status::InProgress, Some(claim), reason)? })
}

fn is_holder(tx: &Tx<'_>, claim: &Claim) -> bool {
    if claim.session.is_some() {
        claim.session == tx.author().session
    } else {
        claim.actor == tx.author().actor
    }
}

/// The task, if the caller may end the work on it.
fn entitled(tx: &Tx<'_>, caller: &Caller<'_>, request: &Finish) -> Result<Record<Node>> {
    let task = checked(tx, &request.id, request.if_version.as_deref())?;
    let Some(fence) = &request.fence else {
        let hold = Hold::on(tx, caller.machine, &task)?;
        return match hold.in_force() {
            Some(claim) if !is_holder(tx, claim) => Err(held(&task, hold, claim)),
            _ => Ok(task),
        };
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

fn finish(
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

/// Drops a task whoever holds it, because its flow has ended.
pub(crate) fn abandon(tx: &mut Tx<'_>, task: &Record<Node>, note: String) -> Result<()> {
    advance(tx, task, Status::Dropped, None, Some(note)).map(drop)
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
    let reopening = Reopening { why: why.clone(), at: tx.now(), actor: tx.author().actor.clone() };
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
