//! Flows: templates that stamp out tasks with gates. A step is a task.

pub mod approval;
mod file;
mod find;
pub mod gate;
mod instance;
mod lifecycle;
mod report;
pub mod review;
mod sight;
pub mod submission;

use std::collections::BTreeMap;

pub use file::{FILE_BYTES_MAX, FlowFile, SHIPPED};
pub use find::{any_live, find, list, live, named};
pub use instance::{FlowStatus, Instance};
use leftoff_ledger::{BlobId, Id, Key, Kind, Record, Refreshed, Result, Scope, Time, View};
pub use lifecycle::{NewFlow, cancel, start};
pub use report::{FlowReport, FlowSummary, StepReport};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use sight::{FOLDER_PREFIX, FileHash, FileSet, Needs, Sight, check_words};

use crate::graph::{Made, Node};
use crate::task::Reopening;

/// One instance of a flow.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flow {
    /// Pinned at the start, so a later edit of the file changes nothing.
    pub plan: Plan,
    /// Tells instances of one flow apart.
    pub instance: String,
    pub lane_id: Id,
    pub made: Made,
    pub cancelled: Option<Reopening>,
}

/// A flow file with its settings filled in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub name: String,
    /// Of the file.
    pub digest: BlobId,
    pub settings: BTreeMap<String, String>,
    /// Each comes after all that it waits for.
    pub steps: Vec<StepPlan>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StepPlan {
    pub name: String,
    pub title: String,
    pub body: Option<String>,
    pub after: Vec<String>,
    pub optional: bool,
    pub artifacts: Vec<String>,
    pub leftovers: Vec<String>,
    pub checks: Vec<String>,
    pub review: bool,
    pub approval: bool,
    pub run: Option<String>,
    pub probe: Option<String>,
    /// Where `run` and `probe` start.
    pub dir: Option<String>,
}

/// Ties a task to its flow.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub flow: Id,
    pub task: Id,
    /// Whether the task is finished, so that live flows are found without reading the others.
    #[serde(default, skip_serializing)]
    pub derived: bool,
}

/// This machine started a flow, or was shown its commands and agreed to them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trust {
    pub flow: Id,
}

impl Kind for Flow {
    const NAME: &'static str = "flow";
    const SCOPE: Scope = Scope::Shared;

    fn index(flow: &Record<Self>) -> Vec<Key> {
        let keys = [
            Self::everything(),
            Self::of_name(&flow.plan.name),
            Self::of_instance(&flow.plan.name, &flow.instance),
        ];
        keys.into_iter().map(|key| key.time(flow.made.at)).collect()
    }
}

impl Kind for Step {
    const NAME: &'static str = "step";
    const SCOPE: Scope = Scope::Shared;

    fn index(step: &Record<Self>) -> Vec<Key> {
        (!step.derived).then(|| Self::unfinished().id(step.flow)).into_iter().collect()
    }

    fn refresh(view: &View<'_>, step: &Record<Self>) -> Result<Option<Refreshed<Self>>> {
        let derived = view.get::<Node>(step.task)?.is_some_and(|task| task.is_finished());
        Refreshed::if_changed(&step.derived, derived, |derived| Self { derived, ..step.value.clone() })
    }
}

impl Kind for Trust {
    const NAME: &'static str = "trust";
    const SCOPE: Scope = Scope::Local;
}

impl Flow {
    fn everything() -> Key {
        Key::new("fa")
    }

    fn of_name(name: &str) -> Key {
        Key::new("fn").text(name)
    }

    fn of_instance(name: &str, instance: &str) -> Key {
        Key::new("fi").text(name).text(instance)
    }

    /// When a step's task counts as made. Lists go by time, so this keeps the steps in their order.
    fn step_time(&self, place: usize) -> Time {
        Time::from_micros(self.made.at.micros() + place as i64)
    }

    /// The paths and commands that a step's gates look for.
    fn looked_for(&self, place: usize) -> Vec<&str> {
        let step = &self.plan.steps[place];
        step.artifacts.iter().chain(&step.leftovers).chain(&step.checks).map(String::as_str).collect()
    }

    fn artifacts_through(&self, place: usize) -> Vec<&str> {
        self.plan.steps[..=place].iter().flat_map(|step| &step.artifacts).map(String::as_str).collect()
    }

    /// All the stored text that a step's commands consist of, start in, or find in their environment.
    fn given_to_shell(&self, place: usize) -> Vec<&str> {
        let step = &self.plan.steps[place];
        let mut texts = Vec::from_iter(step.checks.iter().chain(&step.dir));
        if let Some(run) = &step.run {
            texts.extend([run, &step.name, &self.plan.name, &self.instance].into_iter().chain(&step.probe));
            texts.extend(self.plan.settings.iter().flat_map(|(name, value)| [name, value]));
        }
        texts.into_iter().map(String::as_str).collect()
    }

    /// "repair (issue-12)".
    pub fn label(&self) -> String {
        crate::text::line(&format!("{} ({})", self.plan.name, self.instance), 300)
    }
}

impl Step {
    pub(crate) fn id(task: Id) -> Id {
        task.child(Self::NAME)
    }

    fn unfinished() -> Key {
        Key::new("fu")
    }
}

impl Trust {
    /// It covers the commands themselves, so one that a merge has changed is asked about again.
    pub fn id(flow: &Record<Flow>, machine: Id) -> Result<Id> {
        Ok(Id::derive(&[b"trust", flow.id.as_bytes(), machine.as_bytes(), &serde_json::to_vec(&flow.plan)?]))
    }
}
