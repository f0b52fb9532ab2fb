//! Telling a rename from a deletion and an addition.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::patch::{Pair, Version};

/// As in git, half of a file must be the same.
const SIMILARITY_MIN: usize = 50;
/// Each deleted file is held against each added one, so past this many pairs only equal files are matched.
const COMPARISONS_MAX: usize = 10_000;

/// Joins deletions and additions of like content. Each of `changes` must be one or the other.
pub(super) fn paired(changes: Vec<Pair<'_>>) -> Vec<Pair<'_>> {
    let (deleted, added): (Vec<_>, Vec<_>) =
        changes.into_iter().partition(|pair| pair.after == Version::Absent);
    let matches = matches(deleted.iter().map(|pair| &pair.before), added.iter().map(|pair| &pair.after));
    let [mut deleted, mut added] =
        [deleted, added].map(|pairs| pairs.into_iter().map(Some).collect::<Vec<_>>());
    let mut pairs = Vec::new();
    for (percent, from, to) in matches {
        if deleted[from].is_some()
            && let Some(new) = added[to].take()
            && let Some(old) = deleted[from].take()
        {
            pairs.push(Pair { from: old.from, before: old.before, similarity: Some(percent), ..new });
        }
    }
    pairs.into_iter().chain(deleted.into_iter().chain(added).flatten()).collect()
}

/// The similarity and the two places of each possible rename, the best first.
fn matches<'a>(
    deleted: impl Iterator<Item = &'a Version>,
    added: impl Iterator<Item = &'a Version>,
) -> Vec<(usize, usize, usize)> {
    let has_content = |(_, version): &(usize, &Version)| !version.content().is_empty();
    let mut by_content = HashMap::<_, Vec<(usize, &Version)>>::new();
    for (from, old) in deleted.enumerate().filter(has_content) {
        by_content.entry((old.is_symlink(), old.content())).or_default().push((from, old));
    }
    let (mut found, mut added_left) = (Vec::new(), Vec::new());
    by_content.values_mut().for_each(|same| same.reverse());
    for (to, new) in added.enumerate().filter(has_content) {
        match by_content.get_mut(&(new.is_symlink(), new.content())).and_then(Vec::pop) {
            Some((from, _)) => found.push((100, from, to)),
            None => added_left.push((to, new)),
        }
    }
    let deleted_left: Vec<_> = by_content.into_values().flatten().collect();
    if (1..=COMPARISONS_MAX).contains(&(deleted_left.len() * added_left.len())) {
        let [deleted, added] = [deleted_left, added_left].map(|side| {
            let files = side.into_iter().filter(|(_, version)| !version.is_symlink());
            files
                .map(|(place, version)| (place, version.content().len(), lines(version.content())))
                .collect::<Vec<_>>()
        });
        for (from, old_size, old) in &deleted {
            for (to, new_size, new) in &added {
                let shared: usize =
                    old.iter().map(|(line, bytes)| *bytes.min(new.get(line).unwrap_or(&0))).sum();
                let percent = (shared * 100 / old_size.max(new_size)).min(99);
                found.extend((percent >= SIMILARITY_MIN).then_some((percent, *from, *to)));
            }
        }
    }
    found.sort_by_key(|&(percent, from, to)| (Reverse(percent), from, to));
    found
}

/// How many bytes each distinct line takes up.
fn lines(content: &[u8]) -> HashMap<&[u8], usize> {
    let mut bytes = HashMap::new();
    for line in content.split_inclusive(|byte| *byte == b'\n') {
        *bytes.entry(line).or_default() += line.len();
    }
    bytes
}
