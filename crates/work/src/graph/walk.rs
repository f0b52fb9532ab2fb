//! Following links from a node. A walk is bounded, and visits no node twice.

use std::collections::{HashSet, VecDeque};

use leftoff_ledger::{Id, Record, Result, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Link, LinkType, Node, NodeSummary};
use crate::Machine;
use crate::lane::LaneNames;

pub const DEFAULT_LIMIT: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Towards what led to the node.
    Up,
    /// Towards what followed from it.
    Down,
    Both,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Step {
    #[serde(flatten)]
    pub node: NodeSummary,
    pub depth: usize,
    /// The node that it was reached from.
    pub via: Option<Id>,
    #[serde(rename = "type")]
    pub link_type: Option<LinkType>,
    /// Whether the link points from `via` to this node.
    pub outgoing: bool,
    pub why: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Walk {
    /// Nearest first, from the start.
    pub items: Vec<Step>,
    /// The limit or the depth stopped it.
    pub truncated: bool,
}

impl LinkType {
    /// Whether FROM comes before TO. A node comes after what it requires, took from or supersedes.
    pub(super) fn points_down(self) -> bool {
        !matches!(self, Self::Requires | Self::TookFrom | Self::Supersedes)
    }
}

pub fn walk(
    view: &View<'_>,
    machine: &dyn Machine,
    start: Record<Node>,
    direction: Direction,
    depth_max: usize,
    limit: usize,
) -> Result<Walk> {
    let mut lanes = LaneNames::default();
    let mut seen = HashSet::from([start.id]);
    let mut pending = VecDeque::from([(start.id, 0)]);
    let first = Step {
        node: lanes.summarize_on(view, machine, start)?,
        depth: 0,
        via: None,
        link_type: None,
        outgoing: true,
        why: None,
    };
    let mut walk = Walk { items: vec![first], truncated: false };
    while let Some((id, depth)) = pending.pop_front() {
        for (links, outgoing) in [(Link::out_of(id), true), (Link::into(id), false)] {
            let room = if depth < depth_max { limit.saturating_sub(walk.items.len()) } else { 0 };
            let mut reached =
                view.pick(links.ascending(), room.saturating_add(1), |link: Record<Link>| {
                    let other = link.other_end(id);
                    let goes = if link.link_type.points_down() == outgoing {
                        Direction::Down
                    } else {
                        Direction::Up
                    };
                    if ![goes, Direction::Both].contains(&direction) || !seen.insert(other) {
                        return Ok(None);
                    }
                    Ok(view.get::<Node>(other)?.map(|node| (node, link.value)))
                })?;
            walk.truncated |= reached.len() > room;
            reached.truncate(room);
            reached.sort_by_key(|(node, _)| node.made.at);
            for (node, link) in reached {
                pending.push_back((node.id, depth + 1));
                let node = lanes.summarize_on(view, machine, node)?;
                walk.items.push(Step {
                    node,
                    depth: depth + 1,
                    via: Some(id),
                    link_type: Some(link.link_type),
                    outgoing,
                    why: link.why,
                });
            }
        }
        if walk.truncated && walk.items.len() >= limit {
            break;
        }
    }
    Ok(walk)
}
