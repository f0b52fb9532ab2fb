//! The tools that change nothing.

use leftoff_host::Workspace;
use leftoff_host::actions::Reach;
use leftoff_ledger::{Answer, Result};
use leftoff_work::graph::list::Filter;
use leftoff_work::graph::walk::Direction;
use leftoff_work::graph::{NodeKind, Status};
use leftoff_work::packet::budget_bytes;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Action, ITEMS_MAX, data, paging, unused};

const BUDGET_TOKENS_MAX: usize = 6000;
const TURNS_DEFAULT: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resume {
    /// Tokens; default 2000
    budget: Option<usize>,
    /// Put your own session first, as after compaction
    #[serde(default)]
    own: bool,
}

impl Action for Resume {
    const NAME: &'static str = "resume";
    const DESCRIPTION: &'static str = "Where the work left off: the request, next step, unknown outcomes, changed files, results, decisions and tasks.";
    const READ_ONLY: bool = true;

    fn run(self, workspace: &mut Workspace, _: Option<String>) -> Result<Answer<Value>> {
        let budget_bytes = budget_bytes(self.budget.map(|budget| budget.min(BUDGET_TOKENS_MAX)))?;
        let packet = workspace.packet(self.own)?;
        data(json!({ "text": packet.text(budget_bytes), "project": packet.project, "lane": packet.lane }))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    kind: Option<NodeKind>,
    #[schemars(description = "")]
    status: Option<Status>,
    /// Only tasks that can be started, most urgent first
    #[serde(default)]
    ready: bool,
    file: Option<String>,
    label: Option<String>,
    actor: Option<String>,
    branch: Option<String>,
    /// Such as `yesterday` or an ISO date
    since: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

impl Action for Query {
    const NAME: &'static str = "query";
    const DESCRIPTION: &'static str = "List nodes of the work graph, newest first.";
    const READ_ONLY: bool = true;

    fn run(self, workspace: &mut Workspace, _: Option<String>) -> Result<Answer<Value>> {
        let Self { kind, status, ready, file, label, actor, branch, since, limit, cursor } = self;
        let paging = paging(limit, cursor);
        if !ready {
            let filter = Filter { kind, status, branch, file, actor, label, since, until: None };
            return data(workspace.list(&filter, &paging)?);
        }
        let filters = [("file", &file), ("actor", &actor), ("branch", &branch), ("since", &since)];
        unused("list the ready tasks", &filters.map(|(name, filter)| (name, filter.is_some())))?;
        data(workspace.ready(label, &paging)?)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Show {
    /// Leave out to reread your own earlier turns
    id: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

impl Action for Show {
    const NAME: &'static str = "show";
    const DESCRIPTION: &'static str =
        "One node, checkpoint or snapshot in full, or a session's prompts and calls by turn.";
    const READ_ONLY: bool = true;

    fn run(self, workspace: &mut Workspace, _: Option<String>) -> Result<Answer<Value>> {
        let paging = paging(self.limit.or(Some(TURNS_DEFAULT)), self.cursor);
        match self.id {
            Some(id) => data(workspace.show(&id, &paging)?),
            None => data(workspace.session(None, &paging)?),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trace {
    id: String,
    /// up: what led to it; down: what came of it
    direction: Option<Direction>,
    depth: Option<usize>,
    limit: Option<usize>,
}

impl Action for Trace {
    const NAME: &'static str = "trace";
    const DESCRIPTION: &'static str = "Follow the links from a node.";
    const READ_ONLY: bool = true;

    fn run(self, workspace: &mut Workspace, _: Option<String>) -> Result<Answer<Value>> {
        let reach = Reach { depth: self.depth, limit: paging(self.limit.or(Some(ITEMS_MAX)), None).limit };
        data(workspace.trace(&self.id, self.direction.unwrap_or(Direction::Both), reach)?)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    text: String,
    limit: Option<usize>,
    cursor: Option<String>,
}

impl Action for Search {
    const NAME: &'static str = "search";
    const DESCRIPTION: &'static str = "Ranked full-text search of nodes, checkpoints and prompts.";
    const READ_ONLY: bool = true;

    fn run(self, workspace: &mut Workspace, _: Option<String>) -> Result<Answer<Value>> {
        data(workspace.search(&self.text, &paging(self.limit, self.cursor))?)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Activity {
    limit: Option<usize>,
    cursor: Option<String>,
}

impl Action for Activity {
    const NAME: &'static str = "activity";
    const DESCRIPTION: &'static str = "Who is at work now, and who did what on which lanes.";
    const READ_ONLY: bool = true;

    fn run(self, workspace: &mut Workspace, _: Option<String>) -> Result<Answer<Value>> {
        data(workspace.activity(&paging(self.limit, self.cursor))?)
    }
}
