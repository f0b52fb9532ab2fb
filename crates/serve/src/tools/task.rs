//! The tool for tasks and their reviews.

use leftoff_host::Workspace;
use leftoff_host::actions::tasks::Ending;
use leftoff_ledger::{Answer, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::flow::review::{FinishReview, ReviewOutcome, StartReview};
use leftoff_work::graph::NodeKind;
use leftoff_work::graph::edit::Add;
use leftoff_work::task::{ClaimTask, Finish};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, data, json, needed, paging};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum TaskAction {
    Ready,
    Add,
    Claim,
    Done,
    Release,
    Skip,
    Reopen,
    StartReview,
    FinishReview,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Task {
    action: TaskAction,
    /// Leave out to claim the best ready task
    id: Option<String>,
    title: Option<String>,
    body: Option<String>,
    /// Ids that must be finished first
    #[serde(default)]
    after: Vec<String>,
    parent: Option<String>,
    /// 0 (most urgent) to 4
    priority: Option<u8>,
    #[serde(default)]
    labels: Vec<String>,
    /// From your claim
    fence: Option<String>,
    /// The result, or the reason
    note: Option<String>,
    /// Paths to review
    #[serde(default)]
    inputs: Vec<String>,
    /// A review's; it grants no permission
    outcome: Option<ReviewOutcome>,
    #[serde(default)]
    findings: Vec<String>,
    #[serde(default)]
    must_fix: Vec<String>,
}

/// Tasks are chosen by one label. To pass over the others would give tasks that were not asked for.
fn only_label(mut labels: Vec<String>) -> Result<Option<String>> {
    if labels.len() > 1 {
        return Err(BAD_INPUT
            .error("ready tasks are chosen by one label")
            .hint("Give only one in `labels`."));
    }
    Ok(labels.pop())
}

impl Action for Task {
    const NAME: &'static str = "task";
    const DESCRIPTION: &'static str =
        "Work on tasks. Claim one before you start; the claim lasts as long as your session.";
    const READ_ONLY: bool = false;

    fn run(self, workspace: &mut Workspace, request_id: Option<String>) -> Result<Answer<Value>> {
        let Self {
            action,
            id,
            title,
            body,
            after,
            parent,
            priority,
            labels,
            fence,
            note,
            inputs,
            outcome,
            findings,
            must_fix,
        } = self;
        let ending = match action {
            TaskAction::Ready => {
                return data(workspace.ready(only_label(labels)?, &paging(None, None))?);
            }
            TaskAction::Add => {
                let add = Add {
                    body: body.or(note),
                    parent,
                    after,
                    priority,
                    labels,
                    ..Add::new(NodeKind::Task, needed(title, "title", "add a task")?)
                };
                return json(workspace.add(&add, request_id)?);
            }
            TaskAction::Claim => {
                return json(workspace.claim(
                    &ClaimTask { id, label: only_label(labels)?, ..ClaimTask::default() },
                    request_id,
                )?);
            }
            TaskAction::Reopen => {
                return json(workspace.reopen(
                    &needed(id, "id", "reopen a task")?,
                    &needed(note, "note", "reopen a task")?,
                    None,
                    request_id,
                )?);
            }
            TaskAction::StartReview => {
                return json(workspace.start_review(
                    &StartReview { id: needed(id, "id", "start a review")?, inputs },
                    request_id,
                )?);
            }
            TaskAction::FinishReview => {
                let (id, outcome) =
                    (needed(id, "id", "finish a review")?, needed(outcome, "outcome", "finish a review")?);
                return json(
                    workspace.finish_review(&FinishReview { id, outcome, findings, must_fix }, request_id)?,
                );
            }
            TaskAction::Done => Ending::Done,
            TaskAction::Release => Ending::Release,
            TaskAction::Skip => Ending::Skip,
        };
        let finish = Finish {
            id: needed(id, "id", "end the work on a task")?,
            fence,
            note: note.or(body),
            ..Finish::default()
        };
        json(workspace.finish(ending, &finish, request_id)?)
    }
}
