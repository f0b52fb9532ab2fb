//! The small tools that write: `closeout`, `link` and `lane`.

use leftoff_host::Workspace;
use leftoff_ledger::{Answer, Result};
use leftoff_work::checkpoint::{self, Answers, WorkOutcome};
use leftoff_work::codes::MISSING_ANSWERS;
use leftoff_work::graph::LinkType;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, data, json, needed, paging};
use crate::api::whole;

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
        json(workspace.closeout(&closeout, request_id, None).map_err(|error| {
            match error.code == MISSING_ANSWERS {
                true => error
                    .hint("Call the tool again with those, or with `degraded` to record them as missing."),
                false => error,
            }
        })?)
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
            return json(workspace.unlink(&from, &to, link_type, request_id)?.map(whole));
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
