//! As much of the graph around one node as a picture can hold. Its cost does not depend on the graph's size.

use std::collections::{HashMap, HashSet, VecDeque};

use leftoff_ledger::{Id, Record, Result, View};

use super::{Link, LinkType, Node, NodeKind, Status};

/// In each direction.
const LINKS_LOOKED_AT_MAX: usize = 100;
/// Hidden nodes that are walked through, for each one that may be shown.
const HIDDEN_PER_SHOWN: usize = 3;

pub struct Scope {
    pub nodes_max: usize,
    pub depth_max: usize,
    /// From what led to a node, it goes on to what else followed from that.
    pub goes_sideways: bool,
    pub hidden_kinds: Vec<NodeKind>,
    pub hides_discarded: bool,
}

pub struct Seen {
    pub node: Record<Node>,
    pub status: Status,
    /// It has neighbours that are left out for want of room.
    pub more: bool,
}

/// Between places in the list of nodes, from the one that comes first.
#[derive(Clone, Copy, PartialEq)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// `None` where hidden nodes lie between the two.
    pub link_type: Option<LinkType>,
}

#[derive(Default)]
pub struct Neighbourhood {
    /// Nearest first.
    pub nodes: Vec<Seen>,
    pub edges: Vec<Edge>,
}

struct Adjacent {
    id: Id,
    link_type: LinkType,
    comes_after: bool,
}

impl Seen {
    /// Hardly anyone keeps statuses up, so a pending node that decisions only rejected counts as rejected.
    fn new(view: &View<'_>, node: Record<Node>) -> Result<Self> {
        let is =
            |link_type| Link::sources(view, node.id, link_type, 1).map(|decisions| !decisions.is_empty());
        let status = match node.shown_status() {
            Status::Pending if is(LinkType::Rejected)? && !is(LinkType::Chosen)? => Status::Rejected,
            status => status,
        };
        Ok(Self { node, status, more: false })
    }
}

impl Adjacent {
    fn is_choice(&self) -> bool {
        matches!(self.link_type, LinkType::Chosen | LinkType::Rejected)
    }
}

/// Also says whether there are more. Options come first, since a decision means little without them.
fn adjacent(view: &View<'_>, id: Id) -> Result<(Vec<Adjacent>, bool)> {
    let (mut found, mut more) = (Vec::new(), false);
    for (key, outgoing) in [(Link::into(id), false), (Link::out_of(id), true)] {
        let links = view.list::<Link>(key.ascending(), LINKS_LOOKED_AT_MAX)?;
        more |= links.len() == LINKS_LOOKED_AT_MAX;
        found.extend(links.into_iter().map(|link| Adjacent {
            id: link.other_end(id),
            link_type: link.link_type,
            // What was superseded hangs from its successor, as a rejected option does.
            comes_after: (link.link_type.points_down() || link.link_type == LinkType::Supersedes) == outgoing,
        }));
    }
    found.sort_by_key(|next| !next.is_choice());
    Ok((found, more))
}

pub fn neighbourhood(view: &View<'_>, start: Record<Node>, scope: &Scope) -> Result<Neighbourhood> {
    let mut found = Neighbourhood::default();
    let (mut places, mut passed) = (HashMap::from([(start.id, 0)]), HashSet::new());
    // Each node to look beyond, with its depth, the place of the shown node that stands for it, and
    // whether it was reached from what followed it.
    let mut pending = VecDeque::from([(start.id, 0, 0, false)]);
    found.nodes.push(Seen::new(view, start)?);
    let mut links = Vec::new();
    while let Some((id, depth, place, is_above)) = pending.pop_front() {
        let (neighbours, more) = adjacent(view, id)?;
        found.nodes[place].more |= more;
        let (is_shown, mut reached) = (places.contains_key(&id), Vec::new());
        // One node with very many links must leave room for the others' too.
        let room = scope.nodes_max.saturating_sub(found.nodes.len()).min(scope.nodes_max.div_ceil(3));
        let mut looked_at = HashSet::new();
        for next in &neighbours {
            if places.contains_key(&next.id) || passed.contains(&next.id) || !looked_at.insert(next.id) {
                continue;
            }
            let is_aside = is_above && next.comes_after && !next.is_choice() && !scope.goes_sideways;
            if is_aside || depth >= scope.depth_max || reached.len() >= room {
                found.nodes[place].more = found.nodes[place].more || view.get::<Node>(next.id)?.is_some();
            } else if let Some(node) = view.get::<Node>(next.id)? {
                let seen = Seen::new(view, node)?;
                if !(scope.hidden_kinds.contains(&seen.node.kind)
                    || (scope.hides_discarded && seen.status.is_discarded()))
                {
                    reached.push((seen, next.comes_after));
                } else if passed.len() < scope.nodes_max * HIDDEN_PER_SHOWN {
                    passed.insert(next.id);
                    pending.push_back((next.id, depth, place, !next.comes_after));
                } else {
                    found.nodes[place].more = true;
                }
            }
        }
        reached.sort_by_key(|(seen, _)| seen.node.made.at);
        for (seen, comes_after) in reached {
            let new = found.nodes.len();
            let (from, to) = if comes_after { (place, new) } else { (new, place) };
            found.edges.extend((!is_shown).then_some(Edge { from, to, link_type: None }));
            places.insert(seen.node.id, new);
            pending.push_back((seen.node.id, depth + 1, new, !comes_after));
            found.nodes.push(seen);
        }
        links.extend(neighbours.into_iter().filter(|_| is_shown).map(|next| (place, next)));
    }
    let mut known = HashSet::new();
    for (place, next) in links {
        let Some(&other) = places.get(&next.id) else { continue };
        let (from, to) = if next.comes_after { (place, other) } else { (other, place) };
        if known.insert((from, to)) {
            found.edges.push(Edge { from, to, link_type: Some(next.link_type) });
        }
    }
    Ok(found)
}
