//! Showing how a flow and each of its steps stand.

use std::collections::BTreeMap;

use leftoff_ledger::{BlobId, Id, Record, Result, Time, View};
use schemars::JsonSchema;
use serde::Serialize;

use super::approval::{self, Approval, Proposal, Waiver};
use super::gate::{self, Gate, Unmet};
use super::instance::FlowStatus;
use super::review::{self, Review};
use super::{Instance, Needs, Sight, StepPlan};
use crate::effect::{self, Effect, EffectStatus};
use crate::graph::Status;
use crate::task::{self, Hold, Reopening};
use crate::{Machine, codes, text};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FlowSummary {
    pub id: Id,
    pub version: Id,
    pub flow: String,
    pub name: String,
    pub status: FlowStatus,
    /// Of the file that it was started from.
    pub digest: BlobId,
    pub at: Time,
    pub steps_finished: usize,
    pub step_count: usize,
    pub cancelled: Option<Reopening>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FlowReport {
    #[serde(flatten)]
    pub summary: FlowSummary,
    pub settings: BTreeMap<String, String>,
    /// The flow's own folder on this machine, if it has one.
    pub folder: Option<String>,
    /// There is no checkout here, so gates on files and checks were not looked at.
    pub unseen: bool,
    pub steps: Vec<StepReport>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct StepReport {
    /// Its task.
    pub id: Id,
    #[serde(flatten)]
    pub plan: StepPlan,
    /// Absent where the task was removed.
    pub status: Option<Status>,
    pub holder: Option<String>,
    pub note: Option<String>,
    pub stale_reason: Option<String>,
    /// The unfinished steps right before it.
    pub waiting_for: Vec<String>,
    /// For a step whose turn it is, what it waits for. For one that is done, what no longer holds.
    pub unmet: Vec<Unmet>,
    /// What a person can approve now, where an approval is unmet.
    pub proposal: Option<Proposal>,
    pub reviews: Vec<Record<Review>>,
    pub approvals: Vec<Record<Approval>>,
    pub waivers: Vec<Record<Waiver>>,
}

impl Instance {
    pub fn summary(&self) -> FlowSummary {
        let flow = &self.flow;
        let is_dropped = |place: usize| {
            self.tasks[place].as_ref().is_some_and(|task| task.shown_status() == Status::Dropped)
        };
        let counts =
            |&place: &usize| self.is_finished(place) && !(flow.cancelled.is_some() && is_dropped(place));
        FlowSummary {
            id: flow.id,
            version: flow.version,
            flow: flow.plan.name.clone(),
            name: flow.instance.clone(),
            status: self.status(),
            digest: flow.plan.digest,
            at: flow.made.at,
            steps_finished: self.places().filter(counts).count(),
            step_count: self.tasks.len(),
            cancelled: flow.cancelled.clone(),
        }
    }

    /// The steps of a live flow that are done, or whose turn it is. Others' gates say nothing yet.
    fn is_gated(&self, place: usize) -> bool {
        let status = self.tasks[place].as_ref().map(|task| task.shown_status());
        self.status() == FlowStatus::Live
            && (matches!(status, Some(Status::Done | Status::InProgress)) || self.is_next(place))
    }

    pub fn is_next(&self, place: usize) -> bool {
        !self.is_finished(place) && self.before[place].iter().all(|&earlier| self.is_finished(earlier))
    }

    /// What [`Self::report`] needs to have been looked at.
    pub fn needs(&self, view: &View<'_>) -> Result<Needs> {
        let mut needs = Needs::default();
        self.places()
            .filter(|&place| self.is_gated(place))
            .try_for_each(|place| needs.add_step(view, self, place))?;
        Ok(needs)
    }

    pub fn report(
        &self,
        view: &View<'_>,
        machine: &dyn Machine,
        sight: Option<&Sight>,
    ) -> Result<FlowReport> {
        let steps = self
            .places()
            .map(|place| self.step_report(view, machine, place, sight))
            .collect::<Result<_>>()?;
        Ok(FlowReport {
            summary: self.summary(),
            settings: self.flow.plan.settings.clone(),
            folder: None,
            unseen: sight.is_none(),
            steps,
        })
    }

    fn step_report(
        &self,
        view: &View<'_>,
        machine: &dyn Machine,
        place: usize,
        sight: Option<&Sight>,
    ) -> Result<StepReport> {
        let (plan, id, task) = (self.step(place), self.task_id(place), self.tasks[place].as_ref());
        let mut unmet = Vec::new();
        if self.is_next(place) {
            unmet = gate::conflicts(view, self, place)?;
            unmet.extend(self.command_to_run(view, machine, place)?);
        }
        if self.is_gated(place) {
            unmet.extend(gate::own(view, self, place, sight)?);
        }
        let to_approve = task.filter(|_| unmet.iter().any(|unmet| unmet.gate == Gate::Approval));
        let proposal = match to_approve.map(|task| approval::proposal(view, task, sight)).transpose() {
            Err(error) if error.code == codes::GATES_UNMET => None,
            proposal => proposal?,
        };
        let is_awaited =
            |&&earlier: &&usize| !self.is_finished(earlier) && plan.after.contains(&self.step(earlier).name);
        let hold = task.map(|task| Hold::on(view, machine, task)).transpose()?;
        Ok(StepReport {
            id,
            plan: plan.clone(),
            status: task.map(|task| task.shown_status()),
            holder: hold.and_then(Hold::in_force).map(|claim| claim.actor.clone()),
            note: task.and_then(|task| task.progress.as_ref()?.note.clone()),
            stale_reason: task.map(|task| task::stale_reason(view, task)).transpose()?.flatten(),
            waiting_for: self.before[place]
                .iter()
                .filter(is_awaited)
                .map(|&earlier| self.step(earlier).name.clone())
                .collect(),
            unmet,
            proposal,
            reviews: review::standing(view, id)?,
            approvals: Approval::of_task(view, id)?,
            waivers: Waiver::of_task(view, id)?,
        })
    }

    /// A step's command that has not been run, or has failed.
    pub fn command_to_run(
        &self,
        view: &View<'_>,
        machine: &dyn Machine,
        place: usize,
    ) -> Result<Option<Unmet>> {
        if self.step(place).run.is_none() {
            return Ok(None);
        }
        let effect = Effect::keyed(view, &self.effect_key(place))?;
        let effect = effect.map(|effect| effect::report(view, machine, effect)).transpose()?;
        let run = format!("leftoff flow run {}", self.flow.id.short());
        Ok(match effect.filter(|effect| effect.status != EffectStatus::NotRun) {
            None => Some(Unmet::new(Gate::Effect, "its command has not been run", run)),
            Some(effect) if effect.status == EffectStatus::Failed => Some(Unmet::new(
                Gate::Effect,
                format!("its command failed: {}", effect.state()),
                run + " --retry",
            )),
            Some(_) => None,
        })
    }
}

impl FlowSummary {
    /// "k7m2qd4x repair (issue-12)".
    pub fn mention(&self) -> String {
        format!("{} {}", self.id.short(), text::code(&format!("{} ({})", self.flow, self.name), 300))
    }
}
