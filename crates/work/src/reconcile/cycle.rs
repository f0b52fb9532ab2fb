//! Cycles that no machine made by itself: each added a link, and the union closed the ring.

use std::collections::{BTreeSet, HashMap};

use leftoff_ledger::{Id, Kind, Op, Result, View};

use crate::graph::{Link, LinkType, Node, depths, with_wholes};

const SHOWN_MAX: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    Blocks,
    Supersedes,
    PartOf,
    /// What blocks a task blocks its parts too.
    HasPart,
}

#[derive(Clone, Debug)]
pub struct Cycle {
    /// Each leads to the next, and the last to the first, which has the lowest id.
    pub nodes: Vec<Id>,
    /// How each leads to the next.
    relations: Vec<Relation>,
}

/// A place in the search. What holds up a whole holds up its parts, but a whole that waits does not hold them up.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Stop {
    id: Id,
    with_parts: bool,
}

impl Stop {
    fn alone(id: Id) -> Self {
        Self { id, with_parts: false }
    }

    fn whole(id: Id) -> Self {
        Self { id, with_parts: true }
    }
}

/// A task that waits for one of its own parts does not pass that on to them.
fn held_up_by(view: &View<'_>, prerequisite: Id) -> Result<Vec<Stop>> {
    let dependants = Link::dependants(view, prerequisite)?;
    let parent = match view.follow::<Node>((!dependants.is_empty()).then_some(prerequisite))? {
        Some(node) => node.parent,
        None => return Ok(Vec::new()),
    };
    let mut above = parent.map(|parent| with_wholes(view, parent)).transpose()?.unwrap_or_default();
    above.insert(prerequisite);
    Ok(dependants.into_iter().map(|id| Stop { id, with_parts: !above.contains(&id) }).collect())
}

impl Relation {
    pub fn words(self) -> &'static str {
        match self {
            Self::Blocks => "blocks",
            Self::Supersedes => "supersedes",
            Self::PartOf => "is part of",
            Self::HasPart => "has the part",
        }
    }

    /// The search takes them from the end. A node is read only where an index says that it leads somewhere.
    fn next(self, view: &View<'_>, Stop { id, with_parts }: Stop) -> Result<Vec<Stop>> {
        let if_present = |ids: Vec<Id>| match ids.is_empty() {
            true => Ok(ids),
            false => view.get::<Node>(id).map(|node| node.map_or(Vec::new(), |_| ids)),
        };
        let mut next: Vec<Stop> = match self {
            Self::Blocks | Self::HasPart if with_parts => {
                let parts = if_present(Node::parts(view, id)?)?;
                return Ok(parts.into_iter().map(Stop::whole).chain([Stop::alone(id)]).collect());
            }
            Self::Blocks | Self::HasPart => held_up_by(view, id)?,
            Self::Supersedes => {
                let superseded = Link::targets(view, id, LinkType::Supersedes, usize::MAX)?;
                if_present(superseded)?.into_iter().map(Stop::alone).collect()
            }
            // Only a node that has parts can be in a ring of parts.
            Self::PartOf if !Node::has_parts(view, id)? => Vec::new(),
            Self::PartOf => {
                view.get::<Node>(id)?.and_then(|node| node.parent).into_iter().map(Stop::alone).collect()
            }
        };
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
            Self::HasPart => return Ok(vec![(Node::NAME, to, "parent")]),
        };
        let stored = links.iter().filter_map(|link| view.get::<Link>(link.id()).transpose());
        stored.map(|link| Ok((Link::NAME, link?.id, "type"))).collect()
    }
}

impl Cycle {
    /// `None` for a ring of parts alone, which the search among parents gives.
    fn through(stops: &[Stop], searched: Relation) -> Option<Self> {
        let following = stops.iter().cycle().skip(1);
        let step = |(from, to): (&Stop, &Stop)| match (from.with_parts, to.with_parts) {
            (true, true) => Some((from.id, Relation::HasPart)),
            (true, false) => None,
            (false, _) => Some((from.id, searched)),
        };
        let mut steps: Vec<(Id, Relation)> = stops.iter().zip(following).filter_map(step).collect();
        let lowest = (0..steps.len()).min_by_key(|index| steps[*index])?;
        steps.rotate_left(lowest);
        let (nodes, relations): (_, Vec<_>) = steps.into_iter().unzip();
        relations.contains(&searched).then_some(Self { nodes, relations })
    }

    pub fn id(&self) -> Id {
        let parts: Vec<&[u8]> = self.nodes.iter().map(Id::as_bytes).collect();
        Id::derive(&parts).child(self.relations[0].words())
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = (Id, Relation, Id)> {
        let following = self.nodes.iter().cycle().skip(1);
        self.nodes
            .iter()
            .zip(&self.relations)
            .zip(following)
            .map(|((from, relation), to)| (*from, *relation, *to))
    }

    /// "a blocks b blocks a", by id.
    pub fn describe(&self) -> String {
        let said =
            |(from, relation, _): (Id, Relation, Id)| format!("{} {} ", from.short(), relation.words());
        let more = if self.nodes.len() > SHOWN_MAX { "… " } else { "" };
        self.steps().take(SHOWN_MAX).map(said).collect::<String>() + more + &self.nodes[0].short()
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
        starts.extend(view.get::<Link>(id)?.map_or(Some(id), |link| link.ordering().map(|_| link.from)));
    }
    search(view, &starts)
}

/// Most graphs have none, which their indexes show. Only what those cannot put in order is searched.
pub fn all_cycles(view: &View<'_>) -> Result<Vec<Cycle>> {
    let mut edges = Link::orderings(view)?;
    edges.extend(Node::wholes_and_parts(view)?);
    let starts = || edges.iter().map(|(from, _)| *from);
    let in_order = depths(starts(), edges.iter().copied());
    search(view, &starts().filter(|id| !in_order.contains_key(id)).collect())
}

/// Depth first. Of cycles that share a node, one is given; the next shows once that is broken.
fn search(view: &View<'_>, starts: &BTreeSet<Id>) -> Result<Vec<Cycle>> {
    let mut cycles = Vec::new();
    for relation in [Relation::Blocks, Relation::Supersedes, Relation::PartOf] {
        // A node's depth while it is on the path, and `None` after.
        let mut on_path = HashMap::<Stop, Option<usize>>::new();
        let first = starts.iter().rev().map(|&id| Stop { id, with_parts: relation == Relation::Blocks });
        let mut path = vec![(Stop::default(), first.collect::<Vec<_>>())];
        // The path up to this depth is not to be part of another cycle.
        let mut reported = 0;
        while let Some((from, pending)) = path.last_mut() {
            let Some(stop) = pending.pop() else {
                on_path.insert(*from, None);
                path.pop();
                reported = reported.min(path.len());
                continue;
            };
            match on_path.get(&stop) {
                None => {
                    on_path.insert(stop, Some(path.len()));
                    path.push((stop, relation.next(view, stop)?));
                }
                Some(&Some(depth)) if depth >= reported => {
                    let stops: Vec<Stop> = path[depth..].iter().map(|(stop, _)| *stop).collect();
                    if let Some(cycle) = Cycle::through(&stops, relation) {
                        cycles.push(cycle);
                        reported = path.len();
                    }
                }
                Some(_) => {}
            }
        }
    }
    Ok(cycles)
}
