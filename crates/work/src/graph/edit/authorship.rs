//! Whether a person stands behind a decision.

use leftoff_ledger::{Id, Result, Tx};

use crate::graph::{Confirmation, Link, LinkType, Node, NodeKind, NodeSummary, find_at};

/// A person stands behind the node. The caller has checked that it is one.
pub fn confirm(tx: &mut Tx<'_>, id: &str, if_version: Option<&str>) -> Result<NodeSummary> {
    let node = find_at(tx, id, if_version)?;
    if !node.is_by_person() {
        let confirmation = Confirmation { person: tx.author().person.clone(), at: tx.now() };
        tx.update(node.id, |node: &mut Node| node.confirmed = Some(confirmation))?;
    }
    Node::summary(tx, node.id)
}

/// A person stood behind the old words and options, and not behind what an agent has made of them.
pub(super) fn disown(decision: &mut Node) {
    if decision.kind == NodeKind::Decision {
        (decision.confirmed, decision.made.by_agent) = (None, true);
    }
}

/// Call it when an agent has made or removed the link.
pub fn disown_through(tx: &mut Tx<'_>, link: &Link) -> Result<()> {
    if matches!(link.link_type, LinkType::Chosen | LinkType::Rejected) && tx.get::<Node>(link.from)?.is_some()
    {
        tx.update(link.from, disown)?;
    }
    Ok(())
}

/// Call it when an agent has reworded or removed the node, which may be one of a decision's options.
pub fn disown_above(tx: &mut Tx<'_>, option: Id) -> Result<()> {
    tx.all::<Link>(Link::into(option).ascending())?.iter().try_for_each(|link| disown_through(tx, link))
}
