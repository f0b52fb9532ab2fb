//! Putting nodes in order, in memory.

use std::collections::HashMap;

use leftoff_ledger::Id;

/// The longest chain of `edges` that leads to each node. Those in or behind a cycle have none.
/// An edge counts only if both its ends are among `nodes`.
pub(crate) fn depths(
    nodes: impl Iterator<Item = Id>,
    edges: impl Iterator<Item = (Id, Id)>,
) -> HashMap<Id, i64> {
    let mut waiting: HashMap<Id, usize> = nodes.map(|id| (id, 0)).collect();
    let mut following = HashMap::<Id, Vec<Id>>::new();
    for (from, to) in edges {
        if waiting.contains_key(&from)
            && let Some(count) = waiting.get_mut(&to)
        {
            *count += 1;
            following.entry(from).or_default().push(to);
        }
    }
    let mut free: Vec<Id> = waiting.iter().filter(|(_, count)| **count == 0).map(|(id, _)| *id).collect();
    let (mut depths, mut depth) = (HashMap::new(), 0);
    while !free.is_empty() {
        depths.extend(free.iter().map(|id| (*id, depth)));
        let is_freed =
            |id: &Id| waiting.get_mut(id).is_some_and(|count| std::mem::replace(count, *count - 1) == 1);
        free = free.iter().flat_map(|id| following.remove(id).unwrap_or_default()).filter(is_freed).collect();
        depth += 1;
    }
    depths
}
