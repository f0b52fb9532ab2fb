//! The tools that write. What only a person may do, such as confirming or approving, is not among them.

use leftoff_host::Workspace;
use leftoff_host::actions::tasks::Ending;
use leftoff_ledger::{Answer, Page, Result};
use leftoff_work::checkpoint::{self, Answers, WorkOutcome};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::flow::review::{FinishReview, ReviewOutcome, StartReview};
use leftoff_work::graph::edit::{Add, Decide, Edit};
use leftoff_work::graph::{LinkType, NodeKind, Status};
use leftoff_work::task::{ClaimTask, Finish};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::reading::{data, paging};
use super::{Action, json, needed};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Closeout {
    outcome: Option<WorkOutcome>,
    /// What was done, and what you confirmed
    summary: Option<String>,
    /// The first thing that whoever comes next should do
    next: Option<String>,
    /// What is in the way, or still unknown
    #[serde(default)]
    blockers: Vec<String>,
    /// Commands that still have to be run
    #[serde(default)]
    needs_check: Vec<String>,
    /// Allow outcome, summary or next to be missing
    #[serde(default)]
    degraded: bool,
}

impl Action for Closeout {
    const NAME: &'static str = "closeout";
    const DESCRIPTION: &'static str =
        "Before you stop, record how the work stands: outcome, summary and next.";
    const READ_ONLY: bool = false;

    fn run(self, workspace: &mut Workspace, request_id: Option<String>) -> Result<Answer<Value>> {
        let Self { outcome, summary, next, blockers, needs_check, degraded } = self;
        let closeout = checkpoint::Closeout {
            answers: Answers { outcome, summary, next, blockers, needs_check },
            degraded,
            ..Default::default()
        };
        json(workspace.closeout(&closeout, request_id, None)?)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Record {
    kind: Option<NodeKind>,
    title: Option<String>,
    /// Details, or a decision's rationale
    body: Option<String>,
    /// Id of the goal or node that led to it
    parent: Option<String>,
    /// For a decision: what was chosen
    chose: Option<String>,
    /// For a decision: what was not, and why
    #[serde(default)]
    rejected: Vec<String>,
    #[schemars(description = "")]
    status: Option<Status>,
    #[serde(default)]
    files: Vec<String>,
    #[serde(default)]
    supersedes: Vec<String>,
    /// Ids that a finding was taken from
    #[serde(default)]
    took_from: Vec<String>,
    /// Edit this node instead of adding one
    id: Option<String>,
    /// With id: add a note to it
    note: Option<String>,
    if_version: Option<String>,
}

/// Refuses fields that this use of the tool would drop in silence.
fn unused(purpose: &str, fields: &[(&str, bool)]) -> Result<()> {
    match fields.iter().find(|(_, given)| *given) {
        Some((name, _)) => Err(BAD_INPUT
            .error(format!("`{name}` cannot be used to {purpose}"))
            .hint(format!("Leave `{name}` out, or send it in a call of its own."))),
        None => Ok(()),
    }
}

impl Action for Record {
    const NAME: &'static str = "record";
    const DESCRIPTION: &'static str = "Add a goal, decision, action, outcome or observation to the work graph, or edit one or add a note to it.";
    const READ_ONLY: bool = false;

    fn run(self, workspace: &mut Workspace, request_id: Option<String>) -> Result<Answer<Value>> {
        let Self {
            kind,
            title,
            body,
            parent,
            chose,
            rejected,
            status,
            files,
            supersedes,
            took_from,
            id,
            note,
            if_version,
        } = self;
        if let Some(id) = id {
            let lists = [
                ("rejected", &rejected),
                ("files", &files),
                ("supersedes", &supersedes),
                ("took_from", &took_from),
            ];
            unused("change a node", &lists.map(|(name, list)| (name, !list.is_empty())))?;
            unused("change a node", &[("chose", chose.is_some())])?;
            let Some(note) = note else {
                return json(workspace.edit(
                    &Edit { id, title, body, status, parent, if_version, ..Edit::default() },
                    request_id,
                )?);
            };
            unused(
                "add a note",
                &[
                    ("title", title.is_some()),
                    ("body", body.is_some()),
                    ("status", status.is_some()),
                    ("parent", parent.is_some()),
                ],
            )?;
            return json(workspace.note(&id, &note, request_id)?);
        }
        unused("add a node", &[("note", note.is_some())])?;
        let title = needed(title, "title", "add a node")?;
        if chose.is_none() && rejected.is_empty() {
            let add = Add {
                body,
                parent,
                status,
                files,
                supersedes,
                took_from,
                ..Add::new(needed(kind, "kind", "add a node")?, title)
            };
            return json(workspace.add(&add, request_id)?);
        }
        let is_other_kind = kind.is_some_and(|kind| kind != NodeKind::Decision);
        unused(
            "record a choice",
            &[("kind", is_other_kind), ("status", status.is_some()), ("took_from", !took_from.is_empty())],
        )?;
        let chose = needed(chose, "chose", "record a choice")?;
        json(
            workspace.decide(
                &Decide { title, chose, rejected, why: body, parent, files, supersedes },
                request_id,
            )?,
        )
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Link {
    from: String,
    to: String,
    /// Reads as: from TYPE to
    #[serde(rename = "type")]
    link_type: Option<LinkType>,
    why: Option<String>,
    #[serde(default)]
    remove: bool,
}

impl Action for Link {
    const NAME: &'static str = "link";
    const DESCRIPTION: &'static str = "Link two nodes, or remove their link.";
    const READ_ONLY: bool = false;

    fn run(self, workspace: &mut Workspace, request_id: Option<String>) -> Result<Answer<Value>> {
        let Self { from, to, link_type, why, remove } = self;
        if remove {
            return json(
                workspace.unlink(&from, &to, link_type, request_id)?.map(|items| Page { items, next: None }),
            );
        }
        json(workspace.link(
            &from,
            &to,
            link_type.unwrap_or(LinkType::LeadsTo),
            why.as_deref(),
            request_id,
        )?)
    }
}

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
                return data(workspace.ready(labels.into_iter().next(), &paging(None, None))?);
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
                    &ClaimTask { id, label: labels.into_iter().next(), ..ClaimTask::default() },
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

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LaneAction {
    List,
    Create,
    Close,
    Rename,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lane {
    action: LaneAction,
    /// The lane to create or close, or the new name
    name: Option<String>,
    cursor: Option<String>,
}

impl Action for Lane {
    const NAME: &'static str = "lane";
    const DESCRIPTION: &'static str =
        "List, create, close or rename lines of work. Each git branch gets one by itself.";
    const READ_ONLY: bool = false;

    fn run(self, workspace: &mut Workspace, request_id: Option<String>) -> Result<Answer<Value>> {
        json(match self.action {
            LaneAction::List => return data(workspace.lanes(&paging(None, self.cursor))?),
            LaneAction::Create => {
                workspace.create_lane(&needed(self.name, "name", "create a lane")?, request_id)?
            }
            LaneAction::Close => workspace.close_lane(self.name.as_deref(), None, request_id)?,
            LaneAction::Rename => {
                workspace.rename_lane(None, &needed(self.name, "name", "rename a lane")?, None, request_id)?
            }
        })
    }
}
