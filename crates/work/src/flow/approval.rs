//! What only a person gives: approvals and waivers. Each is a kind of its own, which no import can hold.

use leftoff_ledger::{BlobId, Id, Key, Kind, Record, Result, Scope, Time, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::gate::{self, Gate};
use super::submission::Submission;
use super::{FileSet, Instance, Sight};
use crate::graph::Node;
use crate::{Named, codes, text};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub task: Id,
    #[serde(flatten)]
    pub content: FileSet,
    /// The reopenings that the person could know of.
    pub round: Option<Id>,
    pub person: String,
    pub at: Time,
}

/// A recorded reason for going past a gate: a missing review, or the order of work.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Waiver {
    pub task: Id,
    pub gate: Gate,
    pub why: String,
    pub round: Option<Id>,
    pub person: String,
    pub at: Time,
}

/// What a person is asked to approve.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Proposal {
    pub task: Id,
    pub title: String,
    #[serde(flatten)]
    pub content: FileSet,
    pub round: Option<Id>,
    /// Who saw these files and when, where the reader has no checkout.
    pub submitted: Option<(String, Time)>,
}

/// An approval of what a flow's report showed as a step's `proposal`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Approve {
    /// The task.
    pub id: String,
    pub digest: BlobId,
    pub round: Option<Id>,
}

impl Kind for Approval {
    const NAME: &'static str = "approval";
    const SCOPE: Scope = Scope::Shared;

    fn index(approval: &Record<Self>) -> Vec<Key> {
        vec![Key::new("va").id(approval.task).time(approval.at)]
    }
}

impl Kind for Waiver {
    const NAME: &'static str = "waiver";
    const SCOPE: Scope = Scope::Shared;

    fn index(waiver: &Record<Self>) -> Vec<Key> {
        vec![Key::new("vw").id(waiver.task).time(waiver.at)]
    }
}

impl Approval {
    /// Newest first.
    pub fn of_task(view: &View<'_>, task: Id) -> Result<Vec<Record<Self>>> {
        view.all(Key::new("va").id(task).descending())
    }
}

impl Waiver {
    pub fn of_task(view: &View<'_>, task: Id) -> Result<Vec<Record<Self>>> {
        view.all(Key::new("vw").id(task).descending())
    }

    pub fn describe(&self) -> String {
        format!("{} waived by {}: {}", self.gate.name(), self.person, self.why)
    }
}

/// The caller has checked that it is a person.
pub fn waive(tx: &mut Tx<'_>, task: Id, gate: Gate, why: &str) -> Result<Record<Waiver>> {
    let (step, why) = (Instance::of_task(tx, task)?, text::required("reason", why)?);
    if gate == Gate::Review && !step.as_ref().is_some_and(|(instance, place)| instance.step(*place).review) {
        return Err(codes::BAD_INPUT
            .error(format!("task {} needs no review, so there is none to waive", task.short()))
            .hint("Only a missing review can be waived."));
    }
    let round = step.and_then(|(instance, place)| instance.round(place));
    let (person, at) = (tx.author().person.clone(), tx.now());
    tx.create(&Waiver { task, gate, why, round, person, at })
}

/// Refuses where there is nothing to approve yet. With no `sight`, it is what was last submitted.
pub fn proposal(view: &View<'_>, task: &Record<Node>, sight: Option<&Sight>) -> Result<Proposal> {
    let step = Instance::of_task(view, task.id)?.filter(|(instance, place)| instance.step(*place).approval);
    let (instance, place) = step.ok_or_else(|| {
        codes::BAD_INPUT
            .error(format!("task {} needs no approval", Node::mention(task)))
            .hint("`leftoff flow show` marks the steps that do.")
    })?;
    let mut unmet = gate::inherited_as_seen(view, &instance, place, sight)?;
    unmet.extend(
        sight.map(|sight| gate::artifacts(instance.step(place), sight)).transpose()?.unwrap_or_default(),
    );
    gate::require(task, "approved", unmet)?;
    let round = instance.round(place);
    let (content, submitted) = match sight {
        Some(sight) => (sight.files(&instance.approved_paths(place))?, None),
        None => {
            let submission = Submission::standing(view, task.id, round)?.ok_or_else(|| {
                codes::GATES_UNMET
                    .error(format!(
                        "task {} has nothing submitted for approval, and its files are not here",
                        Node::mention(task)
                    ))
                    .hint(format!("In its checkout, run `leftoff task submit {}` and sync.", task.id.short()))
            })?;
            (submission.value.content, Some((submission.value.actor, submission.value.at)))
        }
    };
    Ok(Proposal { task: task.id, title: task.title.clone(), content, round, submitted })
}

/// Approves exactly what the person was shown. The caller has checked that it is a person, and has asked.
pub fn approve(tx: &mut Tx<'_>, shown: &Approve, sight: Option<&Sight>) -> Result<Record<Approval>> {
    let Proposal { task, content, round, .. } = proposal(tx, &crate::task::find(tx, &shown.id)?, sight)?;
    if (content.digest, round) != (shown.digest, shown.round) {
        let change = if round == shown.round { "the files changed" } else { "a step was reopened" };
        return Err(codes::REVIEW_OUTDATED
            .error(format!("nothing was approved: {change} while you were being asked"))
            .hint(format!("Look again: reload the page, or run `leftoff task approve {}`.", task.short())));
    }
    let (person, at) = (tx.author().person.clone(), tx.now());
    tx.create(&Approval { task, content, round, person, at })
}

impl Proposal {
    pub fn as_shown(&self) -> Approve {
        Approve { id: self.task.to_string(), digest: self.content.digest, round: self.round }
    }
}
