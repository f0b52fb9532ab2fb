//! Claiming a task.

use leftoff_ledger::{Id, Record, Result, Tx};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::hold::{held, is_holder};
use super::lifecycle::{advance, checked, require_unblocked, require_unfinished};
use super::{Caller, Claim, Hold, Wanted, ready_nodes};
use crate::flow::gate::{self, Gate};
use crate::flow::{Instance, Sight, approval};
use crate::graph::{Node, NodeSummary, Status};
use crate::machine::Deciding;
use crate::{codes, text};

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
        _ => in_order.map_err(|error| {
            let early = format!("leftoff task claim {} --out-of-order REASON", task.id.short());
            let hint = format!("{}. A person can start it early: {early}", error.advice());
            if error.code == codes::TASK_BLOCKED { error.hint(hint) } else { error }
        })?,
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
