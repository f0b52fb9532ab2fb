//! A flow together with its tasks.

use std::collections::BTreeSet;

use leftoff_ledger::{Id, Record, Result, View, looks_purged};

use super::{Flow, Step, StepPlan};
use crate::graph::Node;
use crate::{codes, text};

crate::named_enum! {
    pub enum FlowStatus {
        Live = "live",
        Done = "done",
        Cancelled = "cancelled",
    }
}

/// Steps are named by their place in the plan.
pub struct Instance {
    pub flow: Record<Flow>,
    ids: Vec<Id>,
    /// `None` for a task that was removed.
    pub tasks: Vec<Option<Record<Node>>>,
    /// For each step, all that come before it. The plan says so, whatever becomes of the tasks' links.
    pub before: Vec<BTreeSet<usize>>,
}

pub(super) fn task_id(flow: Id, step: &str) -> Id {
    flow.child(&format!("step {step}"))
}

/// A purged name no longer gives the task's id, so then the time that the task was made at finds it.
fn find_task(view: &View<'_>, flow: &Record<Flow>, place: usize) -> Result<Id> {
    let name = &flow.plan.steps[place].name;
    if looks_purged(name) {
        let at = flow.step_time(place);
        for id in view.record_ids(Node::everything().ascending().since(at).before(at.next()))? {
            if view.get::<Step>(Step::id(id))?.is_some_and(|step| step.flow == flow.id) {
                return Ok(id);
            }
        }
    }
    Ok(task_id(flow.id, name))
}

impl Instance {
    pub fn of(view: &View<'_>, flow: Record<Flow>) -> Result<Self> {
        let steps = &flow.plan.steps;
        let ids: Vec<Id> =
            (0..steps.len()).map(|place| find_task(view, &flow, place)).collect::<Result<_>>()?;
        let tasks = ids.iter().map(|&id| view.get(id)).collect::<Result<_>>()?;
        let mut before: Vec<BTreeSet<usize>> = Vec::new();
        for step in steps {
            let direct = (0..before.len()).filter(|&earlier| step.after.contains(&steps[earlier].name));
            before
                .push(direct.flat_map(|earlier| before[earlier].iter().copied().chain([earlier])).collect());
        }
        Ok(Self { flow, ids, tasks, before })
    }

    /// The flow that a task is a step of, and its place there.
    pub fn of_task(view: &View<'_>, task: Id) -> Result<Option<(Self, usize)>> {
        let Some(step) = view.get::<Step>(Step::id(task))? else { return Ok(None) };
        let instance = Self::of(view, view.require(step.flow)?)?;
        Ok(instance.places().find(|&place| instance.task_id(place) == task).map(|place| (instance, place)))
    }

    pub fn places(&self) -> std::ops::Range<usize> {
        0..self.tasks.len()
    }

    pub fn step(&self, place: usize) -> &StepPlan {
        &self.flow.plan.steps[place]
    }

    pub fn task_id(&self, place: usize) -> Id {
        self.ids[place]
    }

    pub fn is_finished(&self, place: usize) -> bool {
        self.tasks[place].as_ref().is_some_and(|task| task.is_finished())
    }

    pub fn status(&self) -> FlowStatus {
        if self.flow.cancelled.is_some() {
            FlowStatus::Cancelled
        } else if self.places().all(|place| self.is_finished(place)) {
            FlowStatus::Done
        } else {
            FlowStatus::Live
        }
    }

    /// Changes whenever the step, or one before it, is reopened. `None` until then.
    pub fn round(&self, place: usize) -> Option<Id> {
        let reopened =
            |&place: &usize| Some(self.tasks[place].as_ref()?.reopened.as_ref()?.at.micros().to_le_bytes());
        let times: Vec<_> = self.before[place].iter().chain([&place]).filter_map(reopened).collect();
        (!times.is_empty()).then(|| Id::derive(&[times.as_flattened()]))
    }

    /// The key under which the step's command runs. Only a reopening gives it a new one.
    pub fn effect_key(&self, place: usize) -> String {
        let round = self.round(place).map(|round| format!("/{}", round.short())).unwrap_or_default();
        format!("{}/{}/{}{round}", self.flow.plan.name, self.flow.id.short(), self.step(place).name)
    }

    /// Refuses while a step that is left would run text that a purge has changed. A shell takes its
    /// asterisks for a glob.
    pub fn require_unpurged(&self, view: &View<'_>) -> Result<()> {
        for place in self.places().filter(|&place| !self.is_finished(place)) {
            if view.is_purged(&self.flow, |flow| flow.given_to_shell(place))? {
                let step = text::line(&self.step(place).name, text::NAME_BYTES_MAX);
                let by_hand = match view.is_purged(&self.flow, |flow| flow.looked_for(place))? {
                    true => String::new(),
                    false => format!(
                        ". Or do the steps up to it yourself, and end each with `leftoff task done ID --note TEXT` (this one is {})",
                        self.task_id(place).short()
                    ),
                };
                return Err(codes::TEXT_PURGED
                    .error(format!("step {step} cannot be run, since a purge has changed its commands or what they are given"))
                    .hint(format!("Start the flow anew, after `{}`{by_hand}.", self.cancel_command())));
            }
        }
        Ok(())
    }

    pub(super) fn cancel_command(&self) -> String {
        format!("leftoff flow cancel {} --why TEXT", self.flow.id.short())
    }

    /// What an approval of the step is bound to: its artifacts, or with none, those of the steps before it.
    pub fn approved_paths(&self, place: usize) -> Vec<String> {
        match &self.step(place).artifacts {
            own if !own.is_empty() => own.clone(),
            _ => {
                self.before[place].iter().flat_map(|&earlier| self.step(earlier).artifacts.clone()).collect()
            }
        }
    }
}
