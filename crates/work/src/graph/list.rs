//! Listing nodes.

use leftoff_ledger::{Id, Key, Page, Paging, Record, Result, Time, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Node, NodeKind, NodeSummary, Status};
use crate::Machine;
use crate::lane::LaneNames;

/// How far each candidate index is counted when choosing the narrowest.
const PROBE_MAX: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Filter {
    pub kind: Option<NodeKind>,
    pub status: Option<Status>,
    pub branch: Option<String>,
    /// From the top of the checkout.
    pub file: Option<String>,
    pub actor: Option<String>,
    pub label: Option<String>,
    /// A time as people type it, such as `yesterday` or `2026-12-30`.
    pub since: Option<String>,
    pub until: Option<String>,
}

/// The parts of a filter that the host has resolved.
#[derive(Clone, Copy, Default)]
pub struct Bounds {
    pub lane: Option<Id>,
    pub since: Option<Time>,
    pub until: Option<Time>,
}

impl Filter {
    fn accepts(&self, node: &Node, lane: Option<Id>) -> bool {
        self.kind.is_none_or(|kind| kind == node.kind)
            && self.status.is_none_or(|status| status == node.shown_status())
            && lane.is_none_or(|lane| lane == node.lane_id)
            && (self.branch.is_none() || self.branch == node.code.branch)
            && self.file.as_ref().is_none_or(|file| node.code.files.contains(file))
            && self.actor.as_ref().is_none_or(|actor| *actor == node.made.actor)
            && self.label.as_ref().is_none_or(|label| node.derived.labels.contains(label))
    }

    /// The indexes that hold every match, the likeliest to be narrow first.
    fn indexes(&self, lane: Option<Id>) -> Vec<Key> {
        let keys = [
            self.file.as_deref().map(Node::on_file),
            self.label.as_deref().map(Node::labelled),
            self.status.map(Node::with_status),
            self.kind.map(Node::of_kind),
            self.branch.as_deref().map(Node::on_branch),
            lane.map(Node::on_lane),
            self.actor.as_deref().map(Node::by_actor),
        ];
        keys.into_iter().flatten().collect()
    }
}

/// Newest first.
pub fn list(
    view: &View<'_>,
    machine: &dyn Machine,
    filter: &Filter,
    bounds: Bounds,
    paging: &Paging,
) -> Result<Page<NodeSummary>> {
    if let Some((kind, status)) = filter.kind.zip(filter.status) {
        kind.check_status(status)?;
    }
    let mut candidates = filter.indexes(bounds.lane);
    // A cursor belongs to one index, so a later page must not choose anew.
    let resumed =
        paging.cursor.as_ref().and_then(|cursor| candidates.iter().position(|key| key.holds_cursor(cursor)));
    let mut chosen = resumed.unwrap_or(0);
    if candidates.len() > 1 && resumed.is_none() {
        let sizes = candidates
            .iter()
            .map(|key| view.count(key.clone().ascending(), PROBE_MAX))
            .collect::<Result<Vec<_>>>()?;
        chosen = (0..sizes.len()).min_by_key(|index| sizes[*index]).unwrap_or(0);
    }
    let mut range =
        if candidates.is_empty() { Node::everything() } else { candidates.swap_remove(chosen) }.descending();
    if let Some(since) = bounds.since {
        range = range.since(since);
    }
    if let Some(until) = bounds.until {
        range = range.before(until);
    }
    let mut lanes = LaneNames::default();
    view.page(range, paging, |node: Record<Node>| {
        filter.accepts(&node, bounds.lane).then(|| lanes.summarize_on(view, machine, node)).transpose()
    })
}
