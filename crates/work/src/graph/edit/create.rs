//! Adding a node, or a decision with its options.

use leftoff_ledger::{Id, Result, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::{check_priority, label, title};
use super::links::store_link;
use crate::checkpoint::CodeState;
use crate::graph::{Link, LinkType, Made, Node, NodeKind, NodeSummary, Status, find};
use crate::{codes, text};

/// What is filled in for a new node.
pub struct Setting {
    pub lane_id: Id,
    pub code: CodeState,
    pub by_agent: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Add {
    pub kind: NodeKind,
    pub title: String,
    pub body: Option<String>,
    /// The node that leads to this one.
    pub parent: Option<String>,
    pub status: Option<Status>,
    /// The files that it is about. By default, those that are changed.
    #[serde(default)]
    pub files: Vec<String>,
    #[serde(default)]
    pub labels: Vec<String>,
    /// For a task: 0 (most urgent) to 4.
    pub priority: Option<u8>,
    /// For a task: what must be finished first.
    #[serde(default)]
    pub after: Vec<String>,
    /// The nodes that it was taken from.
    #[serde(default)]
    pub took_from: Vec<String>,
    /// The nodes that it replaces.
    #[serde(default)]
    pub supersedes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Decide {
    pub title: String,
    pub chose: String,
    #[serde(default)]
    pub rejected: Vec<String>,
    pub why: Option<String>,
    pub parent: Option<String>,
    #[serde(default)]
    pub files: Vec<String>,
    #[serde(default)]
    pub supersedes: Vec<String>,
}

impl Add {
    pub fn new(kind: NodeKind, title: impl Into<String>) -> Self {
        let (files, labels, after, took_from, supersedes) = Default::default();
        Self {
            kind,
            title: title.into(),
            body: None,
            parent: None,
            status: None,
            files,
            labels,
            priority: None,
            after,
            took_from,
            supersedes,
        }
    }
}

fn find_all(view: &View<'_>, what: &str, ids: &[String]) -> Result<Vec<Id>> {
    text::fields(what, ids)?.iter().map(|id| Ok(find(view, id)?.id)).collect()
}

pub fn add(tx: &mut Tx<'_>, add: &Add, setting: &Setting) -> Result<NodeSummary> {
    let mut node =
        Node::new(add.kind, title("title", &add.title)?, setting.lane_id, Made::now(tx, setting.by_agent));
    node.body = text::field("body", add.body.as_deref())?;
    node.code = setting.code.clone();
    node.priority =
        add.priority.map(|priority| check_priority(add.kind, priority)).transpose()?.or(node.priority);
    if let Some(status) = add.status {
        add.kind.check_status(status)?;
        if node.is_task() && status != Status::Open {
            return Err(codes::BAD_INPUT
                .error("a new task is open")
                .hint("Add it, then use `leftoff task claim` or `leftoff task done`."));
        }
        node.status = node.status.and(Some(status));
    }
    let parent = add.parent.as_deref().map(|parent| find(tx, parent)).transpose()?.map(|parent| parent.id);
    node.parent = parent.filter(|_| node.is_task());

    // The links come first, so that the node's cache is worked out once.
    let id = tx.new_id();
    let mut links: Vec<Link> =
        parent.into_iter().map(|parent| Link::new(parent, LinkType::LeadsTo, id)).collect();
    links.extend(
        find_all(tx, "--after", &add.after)?
            .into_iter()
            .map(|before| Link::new(before, LinkType::Blocks, id)),
    );
    links.extend(
        find_all(tx, "--supersedes", &add.supersedes)?
            .into_iter()
            .map(|old| Link::new(id, LinkType::Supersedes, old)),
    );
    links.extend(
        find_all(tx, "--took-from", &add.took_from)?
            .into_iter()
            .map(|source| Link::new(id, LinkType::TookFrom, source)),
    );
    links.into_iter().try_for_each(|link| store_link(tx, link, setting.lane_id))?;
    label(tx, id, &add.labels)?;
    tx.put(id, &node)?;
    Node::summary(tx, id)
}

/// A decision, with an option for what was chosen and for each thing that was not.
pub fn decide(tx: &mut Tx<'_>, decide: &Decide, setting: &Setting) -> Result<NodeSummary> {
    let chosen = (title("choice", &decide.chose)?, Status::Completed, LinkType::Chosen);
    let rejected = text::fields("--rejected", &decide.rejected)?;
    let decision = Add {
        body: decide.why.clone(),
        parent: decide.parent.clone(),
        status: Some(Status::Active),
        supersedes: decide.supersedes.clone(),
        ..Add::new(NodeKind::Decision, &decide.title)
    };
    let decision = add(tx, &decision, setting)?;
    let code = CodeState {
        branch: setting.code.branch.clone(),
        commit: setting.code.commit.clone(),
        ..CodeState::default()
    };
    for (option, status, link_type) in [chosen]
        .into_iter()
        .chain(rejected.into_iter().map(|option| (option, Status::Rejected, LinkType::Rejected)))
    {
        let node = Node::new(
            NodeKind::Option,
            title("option", &option)?,
            setting.lane_id,
            Made::now(tx, setting.by_agent),
        );
        let id = tx.new_id();
        tx.put(id, &Node { status: Some(status), code: code.clone(), ..node })?;
        store_link(tx, Link::new(decision.id, link_type, id), setting.lane_id)?;
    }
    Ok(decision)
}
