//! Gates. None is stored as open: each is worked out again, from records and from what the machine sees now.

use leftoff_ledger::{Id, Record, Result, View};
use schemars::JsonSchema;
use serde::Serialize;

use super::approval::{Approval, Waiver};
use super::lifecycle::twin;
use super::review::{self, Review, ReviewOutcome};
use super::sight::answer;
use super::submission::Submission;
use super::{Instance, Needs, Sight, StepPlan, check_words};
use crate::graph::{Node, Status};
use crate::snapshot::Freshness;
use crate::text::{self, code};
use crate::{Named, codes, effect};

const TEXT_BYTES: usize = 200;

crate::named_enum! {
    pub enum Gate {
        Order = "order",
        Conflict = "conflict",
        Effect = "effect",
        Artifact = "artifact",
        Leftover = "leftover",
        Check = "check",
        Review = "review",
        Approval = "approval",
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Unmet {
    pub gate: Gate,
    pub text: String,
    /// The command that deals with it.
    pub command: Option<String>,
}

impl Unmet {
    pub fn new(gate: Gate, text: impl Into<String>, command: impl Into<Option<String>>) -> Self {
        Self { gate, text: text.into(), command: command.into() }
    }

    pub fn describe(&self) -> String {
        let command = self.command.as_ref().map(|command| format!(" ({})", code(command, 2000)));
        format!("{}{}", self.text, command.unwrap_or_default())
    }
}

/// Refuses with every unmet gate, if there is any.
pub fn require(task: &Record<Node>, act: &str, unmet: Vec<Unmet>) -> Result<()> {
    if unmet.is_empty() {
        return Ok(());
    }
    let lines: String = unmet.iter().map(|unmet| format!("\n- {}", unmet.describe())).collect();
    Err(codes::GATES_UNMET
        .error(format!("task {} cannot be {act} yet:{lines}", Node::mention(task)))
        .hint("Deal with each of those, then repeat this command.")
        .data(serde_json::json!({ "id": task.id, "unmet": unmet })))
}

impl Needs {
    /// What the gates of any task ask about, with the flow whose folder `@/` means.
    pub fn of_task(view: &View<'_>, task: Id) -> Result<(Self, Option<Id>)> {
        let mut needs = Self::default();
        let Some((instance, place)) = Instance::of_task(view, task)? else {
            needs.add_reviews(view, task)?;
            return Ok((needs, None));
        };
        instance.before[place].iter().try_for_each(|&earlier| needs.add_consent(view, &instance, earlier))?;
        needs.add_step(view, &instance, place)?;
        Ok((needs, Some(instance.flow.id)))
    }

    pub(super) fn add_step(&mut self, view: &View<'_>, instance: &Instance, place: usize) -> Result<()> {
        let step = instance.step(place);
        self.listed.extend(step.artifacts.iter().chain(&step.leftovers).cloned());
        self.checks.extend(step.checks.iter().cloned());
        self.add_consent(view, instance, place)
    }

    fn add_consent(&mut self, view: &View<'_>, instance: &Instance, place: usize) -> Result<()> {
        if instance.step(place).approval {
            self.hashed.extend(instance.approved_paths(place));
        }
        self.add_reviews(view, instance.task_id(place))
    }

    fn add_reviews(&mut self, view: &View<'_>, task: Id) -> Result<()> {
        self.hashed.extend(review::standing(view, task)?.into_iter().flat_map(|review| review.value.inputs));
        Ok(())
    }
}

/// All that keeps a task from being done, apart from links to other tasks. Any task can be reviewed.
pub fn to_finish(view: &View<'_>, task: Id, sight: &Sight) -> Result<Vec<Unmet>> {
    let Some((instance, place)) = Instance::of_task(view, task)? else {
        return reviews(view, task, Some(sight));
    };
    let mut unmet = inherited(view, &instance, place, sight)?;
    unmet.extend(own(view, &instance, place, Some(sight))?);
    Ok(unmet)
}

/// What the flow and the steps before this one hold against it.
pub fn inherited(view: &View<'_>, instance: &Instance, place: usize, sight: &Sight) -> Result<Vec<Unmet>> {
    inherited_as_seen(view, instance, place, Some(sight))
}

/// Here and below, no `sight` means no checkout: only what the records show is judged, which is enough to
/// report on a step and never enough to start or finish it.
pub(super) fn inherited_as_seen(
    view: &View<'_>,
    instance: &Instance,
    place: usize,
    sight: Option<&Sight>,
) -> Result<Vec<Unmet>> {
    let mut unmet = conflicts(view, instance, place)?;
    for &earlier in &instance.before[place] {
        let (name, id) = (&instance.step(earlier).name, instance.task_id(earlier).short());
        match instance.tasks[earlier].as_ref().map(|task| task.shown_status()) {
            Some(Status::Done) => unmet.extend(
                consent_as_seen(view, instance, earlier, sight)?
                    .into_iter()
                    .map(|lapsed| Unmet { text: format!("step {name}: {}", lapsed.text), ..lapsed }),
            ),
            Some(Status::Skipped | Status::Dropped) if instance.step(earlier).optional => {}
            status => {
                let text =
                    format!("step {name} comes first, and is {}", status.map_or("removed", Status::name));
                unmet.push(Unmet::new(Gate::Order, text, format!("leftoff show {id}")));
            }
        }
    }
    Ok(unmet)
}

pub(super) fn conflicts(view: &View<'_>, instance: &Instance, place: usize) -> Result<Vec<Unmet>> {
    let mut unmet = Vec::new();
    if instance.flow.cancelled.is_some() {
        return Ok(vec![Unmet::new(Gate::Order, "the flow was cancelled", None)]);
    }
    let two_values = |what: String| {
        Unmet::new(Gate::Conflict, format!("{what} has two values"), "leftoff reconcile".to_owned())
    };
    if !instance.flow.conflicts.is_empty() {
        unmet.push(two_values("the flow".to_owned()));
    }
    if let Some(twin) = twin(view, &instance.flow, instance.flow.id)?.map(Id::short) {
        let text = format!("flow {twin} is live under the same name");
        unmet.push(Unmet::new(Gate::Conflict, text, format!("leftoff flow cancel {twin} --why TEXT")));
    }
    for &place in instance.before[place].iter().chain([&place]) {
        let conflicts = instance.tasks[place].iter().flat_map(|task| &task.conflicts);
        let name = &instance.step(place).name;
        unmet.extend(conflicts.map(|conflict| two_values(format!("the {} of step {name}", conflict.field))));
    }
    Ok(unmet)
}

/// The step's own gates.
pub(super) fn own(
    view: &View<'_>,
    instance: &Instance,
    place: usize,
    sight: Option<&Sight>,
) -> Result<Vec<Unmet>> {
    let mut unmet = Vec::new();
    for key in effect::unknown_of_task(view, instance.task_id(place))? {
        unmet.push(Unmet::new(Gate::Effect, "its command has no result", effect::show_command(&key)));
    }
    let key = instance.effect_key(place);
    if effect::Effect::keyed(view, &key)?.is_some_and(|effect| !effect.conflicts.is_empty()) {
        unmet.push(Unmet::new(
            Gate::Conflict,
            "its command was run on two machines",
            effect::show_command(&key),
        ));
    }
    if view.is_purged(&instance.flow, |flow| flow.looked_for(place))? {
        unmet.push(purged(instance, Gate::Check, "its artifacts, leftovers or checks"));
    } else if let Some(sight) = sight {
        unmet.extend(in_checkout(instance.step(place), sight)?);
    }
    unmet.extend(consent_as_seen(view, instance, place, sight)?);
    Ok(unmet)
}

/// A purge's asterisks would match other files and other commands, so such a gate stays shut.
fn purged(instance: &Instance, gate: Gate, what: &str) -> Unmet {
    let text = format!("a purge has changed {what}, so the flow has to be started anew");
    Unmet::new(gate, text, instance.cancel_command())
}

fn in_checkout(step: &StepPlan, sight: &Sight) -> Result<Vec<Unmet>> {
    let mut unmet = artifacts(step, sight)?;
    for pattern in &step.leftovers {
        let found = answer(&sight.listed, pattern)?;
        let text = format!("left over: {}", code(&text::some_of(found, found.len(), 5), 3 * TEXT_BYTES));
        unmet.extend((!found.is_empty()).then(|| Unmet::new(Gate::Leftover, text, None)));
    }
    for command in &step.checks {
        unmet.extend(check(command, sight)?);
    }
    Ok(unmet)
}

pub(super) fn artifacts(step: &StepPlan, sight: &Sight) -> Result<Vec<Unmet>> {
    let mut unmet = Vec::new();
    for pattern in &step.artifacts {
        if answer(&sight.listed, pattern)?.is_empty() {
            unmet.push(Unmet::new(Gate::Artifact, format!("{} is missing", code(pattern, TEXT_BYTES)), None));
        }
    }
    Ok(unmet)
}

pub fn check(command: &str, sight: &Sight) -> Result<Option<Unmet>> {
    let state = match answer(&sight.checks, command)? {
        None => "has not been run".to_owned(),
        Some(run) if run.exit_code != Some(0) => format!("gave {}", run.describe_exit()),
        Some(run) if !run.paths.is_empty() => "was run for some paths only".to_owned(),
        Some(run) if run.comparison.freshness == Freshness::Fresh => return Ok(None),
        Some(run) => format!("gave exit 0, {}", run.comparison.describe()),
    };
    let words: Vec<String> =
        check_words(command).iter().flatten().map(|word| text::shell_word(word)).collect();
    let text = format!("check {} {state}", code(command, TEXT_BYTES));
    Ok(Some(Unmet::new(Gate::Check, text, format!("leftoff check -- {}", words.join(" ")))))
}

/// The step's review and approval. They come before its command, and must go on holding for later steps.
pub fn consent(view: &View<'_>, instance: &Instance, place: usize, sight: &Sight) -> Result<Vec<Unmet>> {
    consent_as_seen(view, instance, place, Some(sight))
}

fn consent_as_seen(
    view: &View<'_>,
    instance: &Instance,
    place: usize,
    sight: Option<&Sight>,
) -> Result<Vec<Unmet>> {
    let (step, task, round) = (instance.step(place), instance.task_id(place), instance.round(place));
    let (id, mut unmet) = (task.short(), reviews(view, task, sight)?);
    let waives = |waiver: &Record<Waiver>| waiver.gate == Gate::Review && waiver.round == round;
    if step.review
        && review::standing(view, task)?.is_empty()
        && !Sight::counting(sight, view, Waiver::of_task(view, task)?)?.iter().any(waives)
    {
        let inputs = if step.artifacts.is_empty() { " --input PATH..." } else { "" };
        unmet.push(match review::open_on(view, task)?.is_empty() {
            true => Unmet::new(
                Gate::Review,
                "a review is missing",
                format!("leftoff task review start {id}{inputs}"),
            ),
            false => Unmet::new(Gate::Review, "its review is not finished", review::finish_command(task)),
        });
    }
    if step.approval && view.is_purged(&instance.flow, |flow| flow.artifacts_through(place))? {
        unmet.push(purged(instance, Gate::Artifact, "the paths to approve"));
    } else if step.approval {
        let content = match sight {
            Some(sight) => Some(sight.files(&instance.approved_paths(place))?),
            None => Submission::standing(view, task, round)?.map(|submission| submission.value.content),
        };
        let given = Approval::of_task(view, task)?;
        let (is_given, approvals) = (!given.is_empty(), Sight::counting(sight, view, given)?);
        let lapse = |approval: &Record<Approval>| match content
            .as_ref()
            .and_then(|now| approval.content.change_to(now))
        {
            _ if approval.round != round => Some("it or a step before it was reopened".to_owned()),
            _ if !approval.conflicts.is_empty() => Some("it has two values".to_owned()),
            change => change,
        };
        if approvals.iter().all(|approval| lapse(approval).is_some()) {
            let text = match approvals.first().and_then(lapse) {
                Some(why) => format!("its approval is superseded: {why}"),
                None if is_given => "the hub has not accepted its approval".to_owned(),
                None => "a person's approval is missing".to_owned(),
            };
            unmet.push(Unmet::new(Gate::Approval, text, format!("leftoff task approve {id}")));
        }
    }
    Ok(unmet)
}

fn reviews(view: &View<'_>, task: Id, sight: Option<&Sight>) -> Result<Vec<Unmet>> {
    let mut unmet = Vec::new();
    for review in review::standing(view, task)? {
        let Some(result) = &review.result else { continue };
        let must_fix = result
            .must_fix
            .iter()
            .map(|finding| format!("has an open must-fix finding: {}", code(finding, TEXT_BYTES)));
        let content = sight.map(|sight| sight.files(&review.inputs)).transpose()?;
        let faults = [
            (!review.conflicts.is_empty()).then(|| "has two results".to_owned()),
            (result.outcome == ReviewOutcome::Fail).then(|| "failed".to_owned()),
            content
                .and_then(|now| review.content.change_to(&now))
                .map(|change| format!("is stale: {change}")),
        ];
        let faults: Vec<String> = faults.into_iter().flatten().chain(must_fix).collect();
        if !faults.is_empty() {
            unmet.push(Unmet::new(
                Gate::Review,
                format!("its review {}", faults.join("; it ")),
                Review::again(view, &review)?,
            ));
        }
    }
    Ok(unmet)
}
