//! Cycles that no machine made by itself: each added a link, and the union closed the ring.

use std::collections::{BTreeSet, HashMap};

use leftoff_ledger::{Id, Kind, Op, Record, Result, View};

use crate::graph::{Link, LinkType, Node};

const SHOWN_MAX: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    Blocks,
    Supersedes,
    PartOf,
}

#[derive(Clone, Debug)]
pub struct Cycle {
    pub(super) relation: Relation,
    /// Each leads to the next, and the last to the first, which has the lowest id.
    pub nodes: Vec<Id>,
}

impl Relation {
    pub fn words(self) -> &'static str {
        match self {
            Self::Blocks => "blocks",
            Self::Supersedes => "supersedes",
            Self::PartOf => "is part of",
        }
    }

    fn next(self, view: &View<'_>, id: Id) -> Result<Vec<Id>> {
        let mut next = match self {
            Self::Blocks => Link::dependants(view, id)?,
            Self::Supersedes => Link::targets(view, id, LinkType::Supersedes, usize::MAX)?,
            Self::PartOf => {
                return Ok(view.get::<Node>(id)?.and_then(|node| node.parent).into_iter().collect());
            }
        };
        if !next.is_empty() && view.get::<Node>(id)?.is_none() {
            next.clear();
        }
        next.sort();
        next.dedup();
        Ok(next)
    }

    /// The records that make `from` lead to `to`, and the field that says so.
    pub fn records(self, view: &View<'_>, from: Id, to: Id) -> Result<Vec<(&'static str, Id, &'static str)>> {
        let links = match self {
            Self::Blocks => {
                vec![Link::new(from, LinkType::Blocks, to), Link::new(to, LinkType::Requires, from)]
            }
            Self::Supersedes => vec![Link::new(from, LinkType::Supersedes, to)],
            Self::PartOf => return Ok(vec![(Node::NAME, from, "parent")]),
        };
        let stored = links.iter().filter_map(|link| view.get::<Link>(link.id()).transpose());
        stored.map(|link| Ok((Link::NAME, link?.id, "type"))).collect()
    }
}

impl Cycle {
    pub fn id(&self) -> Id {
        let parts: Vec<&[u8]> = self.nodes.iter().map(Id::as_bytes).collect();
        Id::derive(&parts).child(self.relation.words())
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = (Id, Id)> {
        self.nodes.iter().copied().zip(self.nodes.iter().copied().cycle().skip(1))
    }

    /// "a blocks b blocks a", by id.
    pub fn describe(&self) -> String {
        let mut names: Vec<String> = self.nodes.iter().take(SHOWN_MAX).map(|id| id.short()).collect();
        names.extend((self.nodes.len() > SHOWN_MAX).then(|| "…".to_owned()));
        names.push(self.nodes[0].short());
        names.join(&format!(" {} ", self.relation.words()))
    }
}

/// The links and nodes through which a received op may have closed a cycle.
pub fn suspects(op: &Op) -> impl Iterator<Item = Id> {
    let reshapes = |field: &leftoff_ledger::FieldWrite| field.name == "parent" || field.name == "-";
    let changes = op.header.changes.iter().filter(move |change| {
        change.kind == Link::NAME || (change.kind == Node::NAME && change.fields.iter().any(reshapes))
    });
    changes.map(|change| change.record)
}

/// The cycles that can be reached from these nodes and links, in time linear in what can be reached.
pub fn cycles_from(view: &View<'_>, suspects: &BTreeSet<Id>) -> Result<Vec<Cycle>> {
    let mut starts = BTreeSet::new();
    for &id in suspects {
        starts.extend(view.get::<Link>(id)?.map_or(Some(id), |link| can_cycle(&link).then_some(link.from)));
    }
    search(view, &starts)
}

pub fn all_cycles(view: &View<'_>) -> Result<Vec<Cycle>> {
    let mut starts = BTreeSet::new();
    view.each(|link: Record<Link>, removed| {
        starts.extend((!removed && can_cycle(&link)).then_some(link.from));
        Ok(())
    })?;
    view.each(|node: Record<Node>, _| {
        starts.extend(node.parent);
        Ok(())
    })?;
    search(view, &starts)
}

fn can_cycle(link: &Link) -> bool {
    link.dependency().is_some() || link.link_type == LinkType::Supersedes
}

/// Depth first. Of cycles that share a node, one is given; the next shows once that is broken.
fn search(view: &View<'_>, starts: &BTreeSet<Id>) -> Result<Vec<Cycle>> {
    let mut cycles = Vec::new();
    for relation in [Relation::Blocks, Relation::Supersedes, Relation::PartOf] {
        // A node's depth while it is on the path, and `None` after.
        let mut depths = HashMap::<Id, Option<usize>>::new();
        let mut path = vec![(Id::default(), starts.iter().rev().copied().collect::<Vec<_>>())];
        // The path up to this depth is not to be part of another cycle.
        let mut reported = 0;
        while let Some((from, pending)) = path.last_mut() {
            let Some(id) = pending.pop() else {
                depths.insert(*from, None);
                path.pop();
                reported = reported.min(path.len());
                continue;
            };
            match depths.get(&id) {
                None => {
                    depths.insert(id, Some(path.len()));
                    path.push((id, relation.next(view, id)?));
                }
                Some(&Some(depth)) if depth >= reported => {
                    let mut nodes: Vec<Id> = path[depth..].iter().map(|(id, _)| *id).collect();
                    let lowest = (0..nodes.len()).min_by_key(|index| nodes[*index]).unwrap_or_default();
                    nodes.rotate_left(lowest);
                    cycles.push(Cycle { relation, nodes });
                    reported = path.len();
                }
                Some(_) => {}
            }
        }
    }
    Ok(cycles)
}
