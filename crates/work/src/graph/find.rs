//! Finding a node by what someone typed.

use leftoff_ledger::{Id, Kind, Record, Result, View};

use super::Node;
use crate::text;

/// The node with this imported id, or whose id starts with it.
pub fn find(view: &View<'_>, id: &str) -> Result<Record<Node>> {
    match find_even_if_removed(view, id)? {
        Some((node, false)) => Ok(node),
        found => {
            let (what, hint) = match found {
                Some(_) => {
                    ("was removed", format!("`leftoff show {}` names the op to undo.", text::shell_word(id)))
                }
                None => {
                    ("does not exist", "Find it with `leftoff list` or `leftoff search TEXT`.".to_owned())
                }
            };
            Err(leftoff_ledger::codes::NOT_FOUND
                .error(format!("node {} {what}", text::line(id, 80)))
                .hint(hint))
        }
    }
}

/// For an edit, which is refused if the node is no longer at `if_version`.
pub(crate) fn find_at(view: &View<'_>, id: &str, if_version: Option<&str>) -> Result<Record<Node>> {
    let node = find(view, id)?;
    node.expect_version(if_version)?;
    Ok(node)
}

/// The node that an imported file called `alias`.
pub fn aliased(view: &View<'_>, alias: &str) -> Result<Option<Id>> {
    let ids = view.ids(Node::aliased(alias).ascending(), 10)?;
    let candidates = Vec::from_iter(ids.iter().map(Id::to_string)).join(", ");
    leftoff_ledger::only(alias, ids, |id| *id).map_err(|mut error| {
        error.message = format!("several nodes were imported as {}: {candidates}", text::line(alias, 80));
        error.hint("Give one of those ids instead.")
    })
}

fn find_even_if_removed(view: &View<'_>, id: &str) -> Result<Option<(Record<Node>, bool)>> {
    let id = match aliased(view, id)? {
        None if Id::bounds(id).is_ok() => view.resolve(id, &[Node::NAME])?.map(|(_, id)| id),
        found => found,
    };
    id.map_or(Ok(None), |id| get_even_if_removed(view, id))
}

/// Also says whether it is removed.
pub fn get_even_if_removed(view: &View<'_>, id: Id) -> Result<Option<(Record<Node>, bool)>> {
    match view.get(id)? {
        Some(node) => Ok(Some((node, false))),
        None => Ok(view.get_even_if_removed(id)?.map(|node| (node, true))),
    }
}
