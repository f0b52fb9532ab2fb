//! How a task stands, as `show` tells it.

use leftoff_ledger::{Id, Record, Result, View};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Attempt, Claim, Hold, Reopening, blockers};
use crate::Machine;
use crate::graph::Node;

/// "x4t9wb2c was reopened: the schema changed".
pub fn stale_reason(view: &View<'_>, task: &Node) -> Result<Option<String>> {
    let Some(origin) = task.derived.stale_from else { return Ok(None) };
    let why = view
        .get_even_if_removed::<Node>(origin)?
        .and_then(|origin| origin.value.reopened)
        .map(|reopening| format!(": {}", reopening.why));
    Ok(Some(format!("{} was reopened{}", origin.short(), why.unwrap_or_default())))
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TaskDetail {
    /// Whether `task claim` would give it out now.
    pub ready: bool,
    pub claim: Option<Claim>,
    /// The claim's session is over, so the task can be claimed again.
    pub holder_gone: bool,
    pub blocked_by: Vec<Id>,
    pub stale_reason: Option<String>,
    pub reopened: Option<Reopening>,
    /// What was said when it last changed state.
    pub result: Option<String>,
    /// What a holder that is gone left behind.
    pub previous_attempt: Option<Attempt>,
}

pub fn detail(view: &View<'_>, machine: &dyn Machine, task: &Record<Node>) -> Result<TaskDetail> {
    let hold = Hold::on(view, machine, task)?;
    let blocked_by = if task.is_finished() { Vec::new() } else { blockers(view, task)? };
    let attempt =
        if let Hold::Dead(claim) = hold { claim.session } else { task.claim().and_then(|claim| claim.after) };
    Ok(TaskDetail {
        ready: !task.is_finished() && blocked_by.is_empty() && hold.in_force().is_none(),
        claim: task.claim().cloned(),
        holder_gone: matches!(hold, Hold::Dead(_)),
        blocked_by,
        stale_reason: stale_reason(view, task)?,
        reopened: task.reopened.clone(),
        result: task.progress.as_ref().and_then(|progress| progress.note.clone()),
        previous_attempt: attempt.map(|session| Attempt::of(view, session)).transpose()?.flatten(),
    })
}
