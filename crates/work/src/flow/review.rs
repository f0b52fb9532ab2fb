//! Reviews of a task's work, each bound to the files that were read. A review is evidence, never permission.

use leftoff_ledger::{Id, Key, Kind, Record, Result, Scope, Time, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sight::answer;
use super::{FileSet, Instance, Sight};
use crate::graph::Node;
use crate::{codes, is_default, text};

pub const NO_PERMISSION: &str = "A review is evidence. It grants no permission.";

crate::named_enum! {
    pub enum ReviewOutcome {
        Pass = "pass",
        Fail = "fail",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub task: Id,
    /// Files, folders and globs, from the top of the checkout.
    pub inputs: Vec<String>,
    #[serde(flatten)]
    pub content: FileSet,
    pub at: Time,
    pub actor: String,
    pub result: Option<ReviewResult>,
    /// Another review of the task began before this one was finished.
    #[serde(default, skip_serializing_if = "is_default")]
    pub abandoned: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewResult {
    pub outcome: ReviewOutcome,
    pub findings: Vec<String>,
    pub must_fix: Vec<String>,
    pub at: Time,
    pub actor: String,
    /// The earlier reviews whose inputs this one covers, and which so no longer count.
    pub replaces: Vec<Id>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct StartReview {
    /// The task.
    pub id: String,
    /// Files, folders or globs. A step's artifacts are always among them.
    #[serde(default)]
    pub inputs: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FinishReview {
    /// The task, or its unfinished review.
    pub id: String,
    pub outcome: ReviewOutcome,
    #[serde(default)]
    pub findings: Vec<String>,
    /// Findings that block the task until the same inputs are reviewed again.
    #[serde(default)]
    pub must_fix: Vec<String>,
}

impl Kind for Review {
    const NAME: &'static str = "review";
    const SCOPE: Scope = Scope::Shared;

    fn index(review: &Record<Self>) -> Vec<Key> {
        let open = review.is_open().then(Self::open);
        open.into_iter().chain([Self::of_task(review.task)]).map(|key| key.time(review.at)).collect()
    }
}

impl Review {
    fn of_task(task: Id) -> Key {
        Key::new("vt").id(task)
    }

    fn open() -> Key {
        Key::new("vo")
    }

    fn is_open(&self) -> bool {
        self.result.is_none() && !self.abandoned
    }

    fn covers(&self, earlier: &Self) -> bool {
        let holds = |ours: &String, theirs: &String| {
            ours == "**"
                || theirs
                    .strip_prefix(ours.as_str())
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        earlier.inputs.iter().all(|theirs| self.inputs.iter().any(|ours| holds(ours, theirs)))
    }

    /// The command that reviews the same inputs again.
    pub fn again(view: &View<'_>, review: &Record<Self>) -> Result<String> {
        let is_purged =
            view.is_purged(review, |review| review.inputs.iter().map(String::as_str).collect())?;
        let words = Vec::from_iter(review.inputs.iter().map(|input| text::shell_word(input)));
        let inputs = if is_purged { "PATH...".to_owned() } else { words.join(" ") };
        Ok(format!("leftoff task review start {} --input {inputs}", review.task.short()))
    }
}

pub fn finish_command(task: Id) -> String {
    format!("leftoff task review finish {} --outcome pass|fail", task.short())
}

/// The finished reviews that no later one has replaced.
pub fn standing(view: &View<'_>, task: Id) -> Result<Vec<Record<Review>>> {
    let mut reviews = view.all::<Review>(Review::of_task(task).ascending())?;
    let results = reviews.iter().filter_map(|review| review.result.as_ref());
    let replaced: Vec<Id> = results.flat_map(|result| result.replaces.clone()).collect();
    reviews.retain(|review| review.result.is_some() && !replaced.contains(&review.id));
    Ok(reviews)
}

pub(super) fn open_on(view: &View<'_>, task: Id) -> Result<Vec<Record<Review>>> {
    let open = |review: Record<Review>| Ok(review.is_open().then_some(review));
    view.pick(Review::of_task(task).descending(), usize::MAX, open)
}

/// Reviews that were begun and not finished, on tasks that still need them.
pub fn unfinished(view: &View<'_>, limit: usize) -> Result<Vec<Record<Review>>> {
    view.pick(Review::open().descending(), limit, |review: Record<Review>| {
        let ended_since = |task: &Node| {
            task.is_finished() && task.progress.as_ref().is_some_and(|progress| progress.at >= review.at)
        };
        Ok(view.get::<Node>(review.task)?.is_some_and(|task| !ended_since(&task)).then_some(review))
    })
}

/// What a review of the task reads: the given paths, and its artifacts if it is a step.
pub fn inputs(view: &View<'_>, task: Id, mut given: Vec<String>) -> Result<Vec<String>> {
    given.extend(
        Instance::of_task(view, task)?
            .into_iter()
            .flat_map(|(instance, place)| instance.step(place).artifacts.clone()),
    );
    given.sort();
    given.dedup();
    if given.is_empty() {
        return Err(codes::BAD_INPUT
            .error("a review needs inputs")
            .hint("Name what is read: --input PATH..."));
    }
    Ok(given)
}

pub fn start(tx: &mut Tx<'_>, task: Id, inputs: &[String], sight: &Sight) -> Result<Record<Review>> {
    let earlier = standing(tx, task)?;
    for input in inputs {
        // Deleting a file may be the fix that an earlier review asked for.
        if answer(&sight.hashed, input)?.is_empty()
            && !earlier.iter().any(|review| review.inputs.contains(input))
        {
            return Err(codes::BAD_INPUT
                .error(format!("there is no file at {}", text::code(input, 200)))
                .hint("Give files, folders or globs that exist. A step's artifacts must exist too."));
        }
    }
    for open in open_on(tx, task)? {
        tx.update(open.id, |review: &mut Review| review.abandoned = true)?;
    }
    let (content, at, actor) = (sight.files(inputs)?, tx.now(), tx.author().actor.clone());
    tx.create(&Review { task, inputs: inputs.to_vec(), content, at, actor, result: None, abandoned: false })
}

/// The review with this id, or the latest one of the task with this id.
pub fn find(view: &View<'_>, id: &str) -> Result<Record<Review>> {
    let own = if Id::bounds(id).is_ok() { view.resolve(id, &[Review::NAME])? } else { None };
    if let Some((_, id)) = own {
        return view.require(id);
    }
    let task = crate::task::find(view, id)?;
    let latest =
        open_on(view, task.id)?.into_iter().next().or(view.first(Review::of_task(task.id).descending())?);
    latest.ok_or_else(|| {
        codes::TASK_STATE
            .error(format!("no review of task {} has begun", Node::mention(&task)))
            .hint(format!("leftoff task review start {} --input PATH...", task.id.short()))
    })
}

pub fn finish(tx: &mut Tx<'_>, finish: &FinishReview, sight: &Sight) -> Result<Record<Review>> {
    let review = find(tx, &finish.id)?;
    let again = Review::again(tx, &review)?;
    let refuse = |why: String| {
        codes::REVIEW_OUTDATED
            .error(format!("review {} {why}", review.id.short()))
            .hint(format!("Begin again: {again}"))
    };
    if !review.is_open() {
        return Err(refuse(
            if review.abandoned { "gave way to a later one" } else { "is already finished" }.to_owned(),
        ));
    }
    if let Some(change) = review.content.change_to(&sight.files(&review.inputs)?) {
        return Err(refuse(format!("cannot be finished: {change} since it began")));
    }
    let result = ReviewResult {
        outcome: finish.outcome,
        findings: text::fields("--finding", &finish.findings)?,
        must_fix: text::fields("--must-fix", &finish.must_fix)?,
        at: tx.now(),
        actor: tx.author().actor.clone(),
        replaces: standing(tx, review.task)?
            .iter()
            .filter(|earlier| review.covers(earlier))
            .map(|earlier| earlier.id)
            .collect(),
    };
    tx.update(review.id, |review: &mut Review| review.result = Some(result))
}
