//! Which tasks can be started.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use leftoff_ledger::{Id, Page, Paging, Range, Record, Result, View};

use super::Hold;
use crate::Machine;
use crate::graph::{Link, Node, NodeSummary};
use crate::lane::LaneNames;

/// Also ends the walk where a merge has made a cycle of parents.
const ANCESTORS_MAX: usize = 32;
const FEW_BLOCKERS: usize = 16;
const FEW_NODES: usize = 500;

#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub lane: Option<Id>,
    pub label: Option<String>,
}

fn ancestors(view: &View<'_>, mut parent: Option<Id>) -> Result<Vec<Record<Node>>> {
    let mut ancestors = Vec::new();
    while ancestors.len() < ANCESTORS_MAX
        && let Some(node) = view.follow::<Node>(parent)?
    {
        parent = node.parent;
        ancestors.push(node);
    }
    Ok(ancestors)
}

fn unfinished_prerequisites(view: &View<'_>, task: &Record<Node>) -> Result<Vec<Id>> {
    if task.derived.waiting_for == 0 {
        return Ok(Vec::new());
    }
    Link::unfinished_prerequisites(view, task.id, usize::MAX)
}

/// A part waits for what its whole waits for, but not for the whole's own parts.
fn inherited_blockers(view: &View<'_>, parent: Option<Id>) -> Result<Vec<Id>> {
    let mut blockers = Vec::new();
    for ancestor in ancestors(view, parent)?.iter().filter(|ancestor| !ancestor.is_finished()) {
        let awaited = unfinished_prerequisites(view, ancestor)?;
        // A whole that waits for many mostly waits for its own parts, and none of those needs to be read.
        let parts = (awaited.len() > FEW_BLOCKERS).then(|| Node::parts(view, ancestor.id)).transpose()?;
        let parts: HashSet<Id> = parts.into_iter().flatten().collect();
        for blocker in awaited.into_iter().filter(|blocker| !parts.contains(blocker)) {
            let parent = view.require::<Node>(blocker)?.parent;
            if ancestors(view, parent)?.iter().all(|above| above.id != ancestor.id) {
                blockers.push(blocker);
            }
        }
    }
    Ok(blockers)
}

/// What has to be finished before the task can start.
pub fn blockers(view: &View<'_>, task: &Record<Node>) -> Result<Vec<Id>> {
    let mut blockers = unfinished_prerequisites(view, task)?;
    blockers.extend(inherited_blockers(view, task.parent)?);
    let mut seen = HashSet::new();
    blockers.retain(|blocker| seen.insert(*blocker));
    Ok(blockers)
}

/// Whether a task's parents hold it up, worked out once for each parent.
#[derive(Default)]
pub(crate) struct WaitingParents(HashMap<Option<Id>, bool>);

impl WaitingParents {
    pub(crate) fn hold_up(&mut self, view: &View<'_>, task: &Node) -> Result<bool> {
        Ok(match self.0.entry(task.parent) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => *slot.insert(!inherited_blockers(view, task.parent)?.is_empty()),
        })
    }
}

/// The tasks that may be ready. Where few nodes have the wanted label or lane, no other is decoded.
fn candidates(view: &View<'_>, wanted: &Wanted) -> Result<Range> {
    let all = Node::maybe_ready().ascending();
    for key in wanted.label.as_deref().map(Node::labelled).into_iter().chain(wanted.lane.map(Node::on_lane)) {
        if view.count(key.clone().ascending(), FEW_NODES)? < FEW_NODES {
            return Ok(all.among(view.record_ids(key.ascending())?));
        }
    }
    Ok(all)
}

/// Finishes what the index cannot know: liveness, and what a task inherits from its parents.
fn sieve<'a>(
    view: &'a View<'a>,
    machine: &'a dyn Machine,
    wanted: &'a Wanted,
) -> impl FnMut(Record<Node>) -> Result<Option<Record<Node>>> + 'a {
    let (mut parents, mut live_holders) = (WaitingParents::default(), HashSet::new());
    move |task| {
        let is_wanted = wanted.lane.is_none_or(|lane| lane == task.lane_id)
            && wanted.label.as_ref().is_none_or(|label| task.derived.labels.contains(label));
        let holder = task.claim().and_then(|claim| claim.session);
        if !is_wanted
            || holder.is_some_and(|holder| live_holders.contains(&holder))
            || Node::has_claim_conflict(&task)
        {
            return Ok(None);
        }
        let hold = Hold::on(view, machine, &task)?;
        if hold.in_force().is_some() {
            live_holders.extend(holder.filter(|_| matches!(hold, Hold::Live(_))));
            return Ok(None);
        }
        Ok((!parents.hold_up(view, &task)?).then_some(task))
    }
}

pub fn ready_nodes(
    view: &View<'_>,
    machine: &dyn Machine,
    wanted: &Wanted,
    limit: usize,
) -> Result<Vec<Record<Node>>> {
    view.pick(candidates(view, wanted)?, limit, sieve(view, machine, wanted))
}

/// By priority, then oldest first.
pub fn ready(
    view: &View<'_>,
    machine: &dyn Machine,
    wanted: &Wanted,
    paging: &Paging,
) -> Result<Page<NodeSummary>> {
    let mut lanes = LaneNames::default();
    view.page(candidates(view, wanted)?, paging, sieve(view, machine, wanted))?
        .try_map(|task| lanes.summarize_on(view, machine, task))
}
