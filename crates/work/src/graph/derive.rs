//! What is cached on a node: supersession, readiness, staleness and labels.

use leftoff_ledger::{Id, Record, Result, View};

use super::{Derived, Label, Link, LinkType, Node, Status};

pub(super) fn derive(view: &View<'_>, node: &Record<Node>) -> Result<Derived> {
    let labels = view.pick(Label::on(node.id).ascending(), usize::MAX, |label: Record<Label>| {
        Ok(Some(label.value.name))
    })?;
    let mut derived = Derived { labels, ..Derived::default() };
    if !node.is_task() {
        for successor in Link::sources(view, node.id, LinkType::Supersedes, usize::MAX)? {
            derived.superseded_by =
                derived.superseded_by.or(view.get::<Node>(successor)?.map(|successor| successor.id));
        }
        return Ok(derived);
    }
    let prerequisites = Link::prerequisites(view, node.id)?;
    derived.waiting_for =
        prerequisites.iter().filter(|(prerequisite, _)| !prerequisite.is_finished()).count();
    let begun =
        node.progress.as_ref().filter(|progress| matches!(progress.state, Status::InProgress | Status::Done));
    derived.stale_from = begun.and_then(|progress| {
        prerequisites.iter().find_map(|(prerequisite, link)| {
            let theirs = prerequisite.progress.as_ref()?;
            let unseen = theirs
                .epoch
                .filter(|epoch| link.epoch != Some(epoch.id) && !progress.basis.contains(&epoch.id));
            // Staleness only passes upwards in rank, so a cycle that a merge made cannot keep itself stale.
            let is_below = (theirs.rank, prerequisite.id) < (progress.rank, node.id);
            unseen.map(|epoch| epoch.reopened).or(prerequisite.derived.stale_from.filter(|_| is_below))
        })
    });
    Ok(derived)
}

pub(super) fn dependents(
    view: &View<'_>,
    old: Option<&Record<Node>>,
    new: Option<&Record<Node>>,
) -> Result<Vec<Id>> {
    let Some(id) = old.or(new).map(|node| node.id) else { return Ok(Vec::new()) };
    // All that a dependant's cache reads of this node. A new title, say, refreshes nothing.
    let seen = |node: &Record<Node>| {
        let progress = node.progress.as_ref();
        let stale = node.derived.stale_from.map(|from| (from, progress.map(|progress| progress.rank)));
        (node.is_finished(), progress.and_then(|progress| progress.epoch), stale)
    };
    let mut ids = if old.map(seen) == new.map(seen) { Vec::new() } else { Link::dependants(view, id)? };
    if old.is_some() != new.is_some() {
        ids.extend(Link::targets(view, id, LinkType::Supersedes, usize::MAX)?);
    }
    Ok(ids)
}
