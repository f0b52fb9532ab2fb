//! Tasks under their parents.

use std::collections::HashSet;

use leftoff_ledger::{Id, Key, Record, Result, View};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Machine;
use crate::graph::{Node, NodeSummary, Status};
use crate::lane::LaneNames;

/// However few are asked for, this many tasks of each status are put in order.
const RANKED_MIN: usize = 200;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Branch {
    #[serde(flatten)]
    pub node: NodeSummary,
    pub depth: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Tree {
    /// Each parent, then its parts.
    pub items: Vec<Branch>,
    pub truncated: bool,
}

/// With no `root`, the trees that hold an unfinished task.
pub fn tree(
    view: &View<'_>,
    machine: &dyn Machine,
    root: Option<Record<Node>>,
    lane: Option<Id>,
    limit: usize,
) -> Result<Tree> {
    let mut pending: Vec<(Record<Node>, usize)> = root
        .map_or_else(|| roots(view, lane, limit), |root| Ok(vec![root]))?
        .into_iter()
        .rev()
        .map(|root| (root, 0))
        .collect();
    let (mut items, mut seen, mut lanes) = (Vec::new(), HashSet::new(), LaneNames::default());
    while items.len() < limit
        && let Some((node, depth)) = pending.pop()
    {
        if seen.insert(node.id) {
            let children = view.list::<Node>(Node::children(node.id).ascending(), limit - items.len())?;
            pending.extend(children.into_iter().rev().map(|child| (child, depth + 1)));
            items.push(Branch { node: lanes.summarize_on(view, machine, node)?, depth });
        }
    }
    Ok(Tree { items, truncated: !pending.is_empty() })
}

/// By priority, then oldest first.
fn roots(view: &View<'_>, lane: Option<Id>, limit: usize) -> Result<Vec<Record<Node>>> {
    let first = |key: Key| {
        let on_lane = |task: Record<Node>| Ok(lane.is_none_or(|lane| lane == task.lane_id).then_some(task));
        view.pick(key.ascending(), limit.max(RANKED_MIN).saturating_add(1), on_lane)
    };
    let mut tasks = Vec::new();
    for status in [Status::InProgress, Status::Stale, Status::Open] {
        tasks.extend(first(Node::with_status(status))?);
    }
    // Some were left out, and only the ready ones are indexed by priority.
    if tasks.len() > limit.max(RANKED_MIN) {
        tasks.extend(first(Node::maybe_ready())?);
    }
    let (mut roots, mut climbed) = (Vec::new(), HashSet::new());
    'tasks: for mut node in tasks {
        let mut line = HashSet::new();
        while line.insert(node.id) {
            if !climbed.insert(node.id) {
                continue 'tasks;
            }
            let Some(parent) = view.follow::<Node>(node.parent)? else { break };
            node = parent;
        }
        roots.push(node);
    }
    roots.sort_by_key(|root| (root.priority, root.made.at));
    Ok(roots)
}
