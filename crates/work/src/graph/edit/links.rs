//! Making and removing links.

use leftoff_ledger::{Id, Record, Result, Tx};

use crate::graph::{Link, LinkType, Node, cycle, find};
use crate::{Named, codes, text};

/// A task is not superseded by a link: it would go on being handed out.
fn check_supersedable(old: &Record<Node>) -> Result<()> {
    if old.is_task() && !old.is_finished() {
        return Err(codes::TASK_STATE
            .error(format!(
                "task {} is {}, and would still be handed out",
                Node::mention(old),
                old.shown_status().name()
            ))
            .hint(format!("Drop it first: leftoff edit {} --status dropped", old.id.short())));
    }
    Ok(())
}

pub(crate) fn store_link(tx: &mut Tx<'_>, mut link: Link, lane: Id) -> Result<()> {
    if let Some(old) = tx.get::<Link>(link.id())? {
        return tx.update(old.id, |old: &mut Link| old.why = link.why.or(old.why.take())).map(drop);
    }
    if link.link_type == LinkType::Supersedes {
        check_supersedable(&tx.require(link.to)?)?;
    }
    if let Some((prerequisite, _)) = link.dependency() {
        link.epoch = tx.get::<Node>(prerequisite)?.and_then(|node| Some(node.progress.as_ref()?.epoch?.id));
    }
    if link.link_type == LinkType::TookFrom {
        (link.lane_id, link.at) =
            (Some(lane), Some(tx.get::<Node>(link.from)?.map_or(tx.now(), |node| node.made.at)));
    }
    tx.put(link.id(), &link)
}

pub fn link(
    tx: &mut Tx<'_>,
    from: &str,
    to: &str,
    link_type: LinkType,
    why: Option<&str>,
) -> Result<Record<Link>> {
    let (from, to) = (find(tx, from)?, find(tx, to)?);
    let link = Link { why: text::field("reason", why)?, ..Link::new(from.id, link_type, to.id) };
    cycle::check_link(tx, &link)?;
    let id = link.id();
    store_link(tx, link, from.lane_id)?;
    tx.require(id)
}

/// With no type, every link from `from` to `to` goes. Returns those that went.
pub fn unlink(
    tx: &mut Tx<'_>,
    from: &str,
    to: &str,
    link_type: Option<LinkType>,
) -> Result<Vec<Record<Link>>> {
    let (from, to) = (find(tx, from)?, find(tx, to)?);
    let types = LinkType::ALL.iter().filter(|candidate| link_type.is_none_or(|wanted| wanted == **candidate));
    let links: Vec<Record<Link>> = types
        .filter_map(|link_type| tx.get(Link::new(from.id, *link_type, to.id).id()).transpose())
        .collect::<Result<_>>()?;
    if links.is_empty() {
        return Err(leftoff_ledger::codes::NOT_FOUND
            .error(format!("there is no such link from {} to {}", from.id.short(), to.id.short()))
            .hint(format!("A link has a direction. See them with `leftoff show {}`.", from.id.short())));
    }
    links.iter().try_for_each(|link| tx.remove::<Link>(link.id))?;
    if to.parent == Some(from.id) && links.iter().any(|link| link.link_type == LinkType::LeadsTo) {
        tx.update(to.id, |node: &mut Node| node.parent = None)?;
        cycle::check_detached(tx, to.id)?;
    }
    Ok(links)
}
