//! Starting and cancelling flows.

use std::collections::BTreeMap;

use leftoff_ledger::{Id, Record, Result, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::instance::{FlowStatus, task_id};
use super::{Flow, FlowFile, Instance, Step, StepPlan};
use crate::graph::edit::{Setting, store_link};
use crate::graph::{Link, LinkType, Made, Node, NodeKind};
use crate::lane::Lane;
use crate::task::{self, Reopening};
use crate::{codes, text};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewFlow {
    /// Tells instances of one flow apart. By default, the lane's name.
    pub name: Option<String>,
    pub settings: BTreeMap<String, String>,
}

/// Another live instance of the same flow under the same name.
pub(super) fn twin(view: &View<'_>, flow: &Flow, own: Id) -> Result<Option<Id>> {
    let live = |other: Record<Flow>| {
        let id = other.id;
        Ok((id != own && Instance::of(view, other)?.status() == FlowStatus::Live).then_some(id))
    };
    Ok(view.pick(Flow::of_instance(&flow.plan.name, &flow.instance).descending(), 1, live)?.pop())
}

/// What a step's task waits for. An optional step may be skipped, so what it waits for counts too.
fn waits_for<'a>(steps: &'a [StepPlan], step: &'a StepPlan) -> Vec<&'a String> {
    let mut names: Vec<&String> = step.after.iter().collect();
    for earlier in steps.iter().rev() {
        if earlier.optional && names.contains(&&earlier.name) {
            names.extend(&earlier.after);
        }
    }
    names
}

pub fn start(tx: &mut Tx<'_>, file: &FlowFile, new: &NewFlow, setting: &Setting) -> Result<Record<Flow>> {
    let (id, lane_id) = (tx.new_id(), setting.lane_id);
    let instance = match &new.name {
        Some(name) => text::name("flow", name)?,
        None => tx.require::<Lane>(lane_id)?.value.name,
    };
    let (plan, made) = (file.plan(&new.settings, &id.short(), &instance)?, Made::now(tx, setting.by_agent));
    let flow = Flow { plan, instance, lane_id, made, cancelled: None };
    if let Some(twin) = twin(tx, &flow, id)?.map(Id::short) {
        return Err(codes::FLOW_LIVE
            .error(format!("flow {} is already live, as {twin}", flow.label()))
            .hint(format!(
                "Go on with it (`leftoff flow show {twin}`), or start another with --name NAME."
            )));
    }
    for (place, step) in flow.plan.steps.iter().enumerate() {
        let task = task_id(id, &step.name);
        for earlier in waits_for(&flow.plan.steps, step) {
            store_link(tx, Link::new(task_id(id, earlier), LinkType::Blocks, task), lane_id)?;
        }
        let made = Made { at: flow.step_time(place), ..flow.made.clone() };
        let node = Node::new(NodeKind::Task, format!("{}: {}", flow.label(), step.title), lane_id, made);
        tx.put(task, &Node { body: step.body.clone(), code: setting.code.clone(), ..node })?;
        tx.put(Step::id(task), &Step { flow: id, task, derived: false })?;
    }
    tx.put(id, &flow)?;
    tx.require(id)
}

/// Drops the unfinished steps. Reviews, approvals, effects and the flow's folder all stay.
pub fn cancel(tx: &mut Tx<'_>, id: Id, why: &str) -> Result<()> {
    let (instance, why) = (Instance::of(tx, tx.require(id)?)?, text::required("reason", why)?);
    match instance.status() {
        FlowStatus::Live => {}
        FlowStatus::Cancelled => return Ok(()),
        FlowStatus::Done => {
            return Err(codes::TASK_STATE
                .error(format!("flow {} is done, so there is nothing to cancel", instance.flow.label()))
                .hint("See the live ones: leftoff flow list"));
        }
    }
    let ending = Reopening::now(tx, &why);
    tx.update(id, |flow: &mut Flow| flow.cancelled = Some(ending))?;
    for task in instance.tasks.iter().flatten().filter(|task| !task.is_finished()) {
        task::abandon(tx, task, format!("its flow was cancelled: {why}"))?;
    }
    Ok(())
}
