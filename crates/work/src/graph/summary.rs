//! Nodes as they are listed.

use leftoff_ledger::{Id, Record, Result, Time, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Node, NodeKind, Status};
use crate::lane::{LaneNames, OnLane};
use crate::task::Hold;
use crate::{Machine, is_default};

/// A node as lists and answers give it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NodeFacts {
    pub kind: NodeKind,
    pub title: String,
    pub status: Status,
    pub at: Time,
    pub actor: String,
    /// A person made or confirmed it.
    pub confirmed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<u8>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Id>,
    /// How many of a task's prerequisites are unfinished, counted no further than 100.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waiting_for: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holder: Option<String>,
    /// In lists and trees: the claim's session is over.
    #[serde(default, skip_serializing_if = "is_default")]
    pub holder_gone: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
}

pub type NodeSummary = OnLane<Record<NodeFacts>>;

impl LaneNames {
    pub fn summarize(&mut self, view: &View<'_>, node: Record<Node>) -> Result<NodeSummary> {
        let lane = node.lane_id;
        let facts = node.map(|node| NodeFacts {
            status: node.shown_status(),
            confirmed: node.is_by_person(),
            holder: node.claim().map(|claim| claim.actor.clone()),
            holder_gone: false,
            kind: node.kind,
            title: node.title,
            at: node.made.at,
            actor: node.made.actor,
            priority: node.priority,
            labels: node.derived.labels,
            parent: node.parent,
            waiting_for: node.derived.waiting_for,
            aliases: node.imported.map(|imported| imported.aliases).unwrap_or_default(),
        });
        self.label(view, lane, facts)
    }

    /// With whether its holder is gone. That differs by machine, so the reply to a write leaves it out.
    pub fn summarize_on(
        &mut self,
        view: &View<'_>,
        machine: &dyn Machine,
        node: Record<Node>,
    ) -> Result<NodeSummary> {
        let holder_gone = matches!(Hold::on(view, machine, &node)?, Hold::Dead(_));
        let mut summary = self.summarize(view, node)?;
        summary.item.holder_gone = holder_gone;
        Ok(summary)
    }
}

impl Node {
    /// The node as it now stands.
    pub fn summary(view: &View<'_>, id: Id) -> Result<NodeSummary> {
        LaneNames::default().summarize(view, view.require(id)?)
    }
}
