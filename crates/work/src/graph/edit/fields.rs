//! The fields that a new node and an edit have in common, and their rules.

use leftoff_ledger::{Id, Result, Tx};

use crate::graph::{Label, Node, NodeKind};
use crate::{codes, text};

pub const TITLE_BYTES_MAX: usize = 2000;

pub(super) fn title(what: &str, title: &str) -> Result<String> {
    let title = text::required(what, title)?;
    if title.len() > TITLE_BYTES_MAX {
        return Err(leftoff_ledger::codes::TOO_LARGE
            .error(format!("the {what} has {} bytes, and the limit is {TITLE_BYTES_MAX}", title.len()))
            .hint("Keep it short, and put the rest in the body."));
    }
    Ok(title)
}

pub(super) fn check_priority(kind: NodeKind, priority: u8) -> Result<u8> {
    if kind != NodeKind::Task || priority > Node::PRIORITY_MAX {
        return Err(codes::BAD_INPUT
            .error(format!("{} cannot have priority {priority}", kind.with_article()))
            .hint(format!("Only tasks have a priority, from 0 (most urgent) to {}.", Node::PRIORITY_MAX)));
    }
    Ok(priority)
}

pub(super) fn label(tx: &mut Tx<'_>, node: Id, names: &[String]) -> Result<()> {
    for name in text::fields("--label", names)? {
        let label = Label { node, name: text::name("label", &name)? };
        tx.put(label.id(), &label)?;
    }
    Ok(())
}
