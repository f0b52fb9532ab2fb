//! What is cached on a node: supersession, readiness, staleness and labels.
//!
//! Each dependency caches how its prerequisite stands. So a task with thousands of them reads only
//! the few that matter when one changes.

use leftoff_ledger::{Id, Kind, Record, Result, View};
use serde::{Deserialize, Serialize};

use super::{Derived, Label, Link, LinkType, Node, Status};
use crate::flow::Step;
use crate::is_default;
use crate::task::Epoch;

pub const WAITING_COUNTED_MAX: usize = 100;

/// All that a dependant's cache reads of a prerequisite. A new title, say, refreshes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    #[serde(skip_serializing_if = "is_default")]
    pub unfinished: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<Epoch>,
    /// The reopened task that made it stale, and its own rank.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale: Option<(Id, i64)>,
}

impl Standing {
    /// A node that is not here holds nothing up.
    pub(super) fn of(node: Option<&Record<Node>>) -> Self {
        let Some(node) = node else { return Self::default() };
        let progress = node.progress.as_ref();
        Self {
            unfinished: !node.is_finished(),
            epoch: progress.and_then(|progress| progress.epoch),
            stale: node.derived.stale_from.zip(progress.map(|progress| progress.rank)),
        }
    }
}

pub(super) fn derive(view: &View<'_>, node: &Record<Node>) -> Result<Derived> {
    let labels = view.pick(Label::on(node.id).ascending(), usize::MAX, |label: Record<Label>| {
        Ok(Some(label.value.name))
    })?;
    let mut derived = Derived { labels, ..Derived::default() };
    if !node.is_task() {
        for successor in Link::sources(view, node.id, LinkType::Supersedes, usize::MAX)? {
            if view.get::<Node>(successor)?.is_some() {
                derived.superseded_by = Some(successor);
                break;
            }
        }
        return Ok(derived);
    }
    derived.waiting_for = Link::unfinished_prerequisites(view, node.id, WAITING_COUNTED_MAX)?.len();
    let begun =
        node.progress.as_ref().filter(|progress| matches!(progress.state, Status::InProgress | Status::Done));
    if let Some(progress) = begun {
        let cause = |link: Record<Link>| {
            let Some((prerequisite, _)) = link.dependency() else { return Ok(None) };
            let Standing { epoch, stale, .. } = link.derived;
            let unseen =
                epoch.filter(|epoch| link.epoch != Some(epoch.id) && !progress.basis.contains(&epoch.id));
            // Staleness only passes upwards in rank, so a cycle that a merge made cannot keep itself stale.
            let passed = stale.filter(|(_, rank)| (*rank, prerequisite) < (progress.rank, node.id));
            Ok(unseen.map(|epoch| epoch.reopened).or(passed.map(|(from, _)| from)))
        };
        derived.stale_from = view.pick(Link::disturbing(node.id).ascending(), 1, cause)?.pop();
    }
    Ok(derived)
}

pub(super) fn dependents(
    view: &View<'_>,
    old: Option<&Record<Node>>,
    new: Option<&Record<Node>>,
) -> Result<Vec<(&'static str, Id)>> {
    let Some(id) = old.or(new).map(|node| node.id) else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    if Standing::of(old) != Standing::of(new) {
        let blocked = Link::targets(view, id, LinkType::Blocks, usize::MAX)?;
        let requiring = Link::sources(view, id, LinkType::Requires, usize::MAX)?;
        let links = (blocked.into_iter().map(|to| Link::new(id, LinkType::Blocks, to)))
            .chain(requiring.into_iter().map(|from| Link::new(from, LinkType::Requires, id)));
        found.extend(links.map(|link| (Link::NAME, link.id())));
    }
    let is_finished =
        |node: Option<&Record<Node>>| node.is_some_and(|node| node.is_task() && node.is_finished());
    if is_finished(old) != is_finished(new) {
        found.push((Step::NAME, Step::id(id)));
    }
    if old.is_some() != new.is_some() {
        let superseded = Link::targets(view, id, LinkType::Supersedes, usize::MAX)?;
        found.extend(superseded.into_iter().map(|id| (Node::NAME, id)));
    }
    Ok(found)
}
