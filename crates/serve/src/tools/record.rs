//! The tool that adds a node, records a choice, edits a node, or adds a note to one.

use leftoff_host::Workspace;
use leftoff_ledger::{Answer, Result};
use leftoff_work::graph::edit::{Add, Decide, Edit};
use leftoff_work::graph::{NodeKind, Status};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, json, needed, unused};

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
                let change = [&title, &body, &parent].into_iter().any(Option::is_some) || status.is_some();
                needed(change.then_some(()), "title`, `body`, `status`, `parent` or `note", "change a node")?;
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
                    ("if_version", if_version.is_some()),
                ],
            )?;
            return json(workspace.note(&id, &note, request_id)?);
        }
        unused("add a node", &[("note", note.is_some()), ("if_version", if_version.is_some())])?;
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
