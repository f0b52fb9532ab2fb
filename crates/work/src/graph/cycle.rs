//! Refusing what would leave work waiting for itself, or a node superseded by itself.

use std::collections::{HashMap, HashSet, VecDeque};

use leftoff_ledger::{Id, Result, View};

use super::{Link, LinkType, Node};
use crate::{Named, codes};

const SHOWN_MAX: usize = 12;

/// The shortest chain from one of `starts` to a goal, with both ends, along the nodes that `next` gives.
/// Where that gives `None`, there is no chain.
fn path(
    view: &View<'_>,
    starts: Vec<Id>,
    is_goal: impl Fn(Id) -> bool,
    mut next: impl FnMut(Id) -> Result<Option<Vec<Id>>>,
) -> Result<Option<Vec<Id>>> {
    let mut came_from = HashMap::<Id, Option<Id>>::new();
    let mut pending: VecDeque<_> = starts.into_iter().map(|id| (id, None)).collect();
    while let Some((id, from)) = pending.pop_front() {
        if came_from.contains_key(&id) || view.get::<Node>(id)?.is_none() {
            continue;
        }
        came_from.insert(id, from);
        if is_goal(id) {
            let mut path: Vec<Id> = std::iter::successors(Some(id), |id| came_from[id]).collect();
            path.reverse();
            return Ok(Some(path));
        }
        let Some(next) = next(id)? else { break };
        pending.extend(next.into_iter().map(|following| (following, Some(id))));
    }
    Ok(None)
}

fn refuse(view: &View<'_>, path: Option<Vec<Id>>, relation: &str) -> Result<()> {
    let Some(mut path) = path else { return Ok(()) };
    path.push(path[0]);
    let shown = path.iter().take(SHOWN_MAX).map(|id| Ok(Node::mention(&view.require(*id)?)));
    let mut shown = shown.collect::<Result<Vec<_>>>()?;
    shown.extend((path.len() > SHOWN_MAX).then(|| format!("… ({} in all)", path.len() - 1)));
    let hint = match relation {
        _ if path.len() == 2 => "Give two different nodes.",
        "blocks" => {
            "Remove one of those links first, with `leftoff unlink FROM TO`. What blocks a task blocks its parts too."
        }
        _ => "Remove one of those links first, with `leftoff unlink FROM TO`.",
    };
    Err(codes::CYCLE
        .error(format!("that would make a cycle: {}", shown.join(&format!(" {relation} "))))
        .hint(hint)
        .data(serde_json::json!({ "cycle": path })))
}

/// `whole`, then its parts at any depth.
fn with_parts(view: &View<'_>, whole: Id) -> Result<Vec<Id>> {
    let (mut found, mut visited) = (vec![whole], 0);
    while let Some(&id) = found.get(visited) {
        // A node has one parent, so only the start can come round again.
        found.extend(Node::parts(view, id)?.into_iter().filter(|part| *part != whole));
        visited += 1;
    }
    Ok(found)
}

/// `node`, then its parents upwards.
pub(crate) fn with_wholes(view: &View<'_>, node: Id) -> Result<HashSet<Id>> {
    let (mut found, mut next) = (HashSet::new(), Some(node));
    while let Some(id) = next.filter(|id| found.insert(*id)) {
        next = view.get::<Node>(id)?.and_then(|node| node.parent);
    }
    Ok(found)
}

/// What is held up by what. A part waits for what its whole waits for, but not for the whole's own parts.
struct Waiting<'a> {
    view: &'a View<'a>,
    /// The wholes whose parts were given already.
    opened: HashSet<Id>,
}

impl<'a> Waiting<'a> {
    fn new(view: &'a View<'a>) -> Self {
        Self { view, opened: HashSet::new() }
    }

    fn through(&mut self, prerequisite: Id, dependants: Vec<Id>) -> Result<Vec<Id>> {
        let (mut held, mut wholes) = (dependants.clone(), None);
        for dependant in dependants {
            if self.opened.contains(&dependant) || !Node::has_parts(self.view, dependant)? {
                continue;
            }
            let above = wholes.take().map_or_else(|| with_wholes(self.view, prerequisite), Ok)?;
            if !wholes.insert(above).contains(&dependant) {
                let parts = with_parts(self.view, dependant)?;
                self.opened.extend(&parts);
                held.extend(parts);
            }
        }
        Ok(held)
    }

    /// It looks from both ends in turn, so that it costs about what the smaller side does.
    fn refuse_path(mut self, starts: Vec<Id>, goals: HashSet<Id>) -> Result<()> {
        let view = self.view;
        let mut upstream = Upstream::new(&goals, &starts);
        let next = |id| {
            let next = self.through(id, Link::dependants(view, id)?)?;
            Ok((!upstream.step(view)?).then_some(next))
        };
        refuse(view, path(view, starts, |id| goals.contains(&id), next)?, "blocks")
    }
}

/// All that might hold up the goals: what they wait for, what they are part of, and so on.
struct Upstream {
    starts: HashSet<Id>,
    pending: Vec<Id>,
    seen: HashSet<Id>,
    holds_a_start: bool,
}

impl Upstream {
    fn new(goals: &HashSet<Id>, starts: &[Id]) -> Self {
        let (starts, pending) = (starts.iter().copied().collect(), goals.iter().copied().collect());
        Self { starts, pending, seen: goals.clone(), holds_a_start: false }
    }

    /// Looks at one more node, and returns whether it is now sure that no start leads to a goal.
    fn step(&mut self, view: &View<'_>) -> Result<bool> {
        if let Some(id) = self.pending.pop_if(|_| !self.holds_a_start) {
            self.holds_a_start = self.starts.contains(&id);
            let parent = view.get::<Node>(id)?.and_then(|node| node.parent);
            let above = Link::awaited_by(view, id)?.into_iter().chain(parent);
            self.pending.extend(above.filter(|id| self.seen.insert(*id)));
        }
        Ok(self.pending.is_empty() && !self.holds_a_start)
    }
}

fn check_order(view: &View<'_>, prerequisite: Id, dependants: Vec<Id>) -> Result<()> {
    let mut waiting = Waiting::new(view);
    let starts = waiting.through(prerequisite, dependants)?;
    waiting.refuse_path(starts, HashSet::from([prerequisite]))
}

fn check_succession(view: &View<'_>, successor: Id, superseded: Vec<Id>) -> Result<()> {
    let next = |id| Link::targets(view, id, LinkType::Supersedes, usize::MAX).map(Some);
    refuse(view, path(view, superseded, |id| id == successor, next)?, LinkType::Supersedes.name())
}

pub(super) fn check_link(view: &View<'_>, link: &Link) -> Result<()> {
    match link.dependency() {
        Some((prerequisite, dependant)) => check_order(view, prerequisite, vec![dependant]),
        None if link.link_type == LinkType::Supersedes => check_succession(view, link.from, vec![link.to]),
        None => refuse(view, (link.from == link.to).then(|| vec![link.from]), link.link_type.name()),
    }
}

/// For a node that has come back with all its links.
pub(super) fn check_links_of(view: &View<'_>, node: Id) -> Result<()> {
    check_order(view, node, Link::dependants(view, node)?)?;
    check_succession(view, node, Link::targets(view, node, LinkType::Supersedes, usize::MAX)?)
}

/// For a task whose new parent is stored.
pub(super) fn check_parent(view: &View<'_>, task: Id) -> Result<()> {
    let above = |id: Id| view.get::<Node>(id).map(|node| Vec::from_iter(node.and_then(|node| node.parent)));
    let Some(parent) = above(task)?.pop() else { return Ok(()) };
    refuse(view, path(view, vec![parent], |id| id == task, |id| above(id).map(Some))?, "is part of")?;
    let mut inherited = HashSet::new();
    for whole in with_wholes(view, parent)? {
        for (prerequisite, _) in Link::prerequisites(view, whole)? {
            if !with_wholes(view, prerequisite.id)?.contains(&whole) {
                inherited.insert(prerequisite.id);
            }
        }
    }
    if inherited.is_empty() {
        return Ok(());
    }
    Waiting::new(view).refuse_path(with_parts(view, task)?, inherited)
}

/// For a task that has left its parent. A whole that waits for it, or for a part of it, now passes that
/// on to the parts that are left.
pub(super) fn check_detached(view: &View<'_>, task: Id) -> Result<()> {
    for part in with_parts(view, task)? {
        let mut wholes = Vec::new();
        for dependant in Link::dependants(view, part)? {
            wholes.extend(Node::has_parts(view, dependant)?.then_some(dependant));
        }
        if !wholes.is_empty() {
            check_order(view, part, wholes)?;
        }
    }
    Ok(())
}
