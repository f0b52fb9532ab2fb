//! A set of places in the log, kept as stretches so that its size does not follow the log's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Each stretch's first place, and its last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Places(BTreeMap<i64, i64>);

impl Places {
    pub fn stretches(&self) -> impl Iterator<Item = (i64, i64)> {
        self.0.iter().map(|(first, last)| (*first, *last))
    }

    fn last_overlap(&self, first: i64, last: i64) -> Option<(i64, i64)> {
        self.0
            .range(..=last)
            .next_back()
            .map(|(first, last)| (*first, *last))
            .filter(|(_, end)| *end >= first)
    }

    pub fn holds(&self, place: i64) -> bool {
        self.last_overlap(place, place).is_some()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        other.stretches().any(|(first, last)| self.last_overlap(first, last).is_some())
    }

    /// Adds a stretch, and any gap of up to `slack` places between it and a neighbour.
    pub fn add(&mut self, (mut first, mut last): (i64, i64), slack: i64) {
        while let Some((start, end)) = self.last_overlap(first - slack - 1, last + slack + 1) {
            self.0.remove(&start);
            (first, last) = (first.min(start), last.max(end));
        }
        self.0.insert(first, last);
    }

    pub fn remove(&mut self, (first, last): (i64, i64)) {
        while let Some((start, end)) = self.last_overlap(first, last) {
            self.0.remove(&start);
            self.0.extend(
                [(start, first - 1), (last + 1, end)].into_iter().filter(|(start, end)| start <= end),
            );
        }
    }

    /// The stretches from 1 to `head` that are not in the set.
    pub fn gaps(&self, head: i64) -> Vec<(i64, i64)> {
        let firsts = [1].into_iter().chain(self.stretches().map(|(_, last)| last + 1));
        let lasts = self.stretches().map(|(first, _)| (first - 1).min(head)).chain([head]);
        firsts.zip(lasts).filter(|(first, last)| first <= last).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Places;

    #[test]
    fn stretches_join_and_split() {
        let mut places = Places::default();
        [(5, 6), (1, 2), (3, 3), (9, 9)].into_iter().for_each(|stretch| places.add(stretch, 0));
        assert_eq!(places.gaps(10), [(4, 4), (7, 8), (10, 10)]);
        places.add((7, 7), 1);
        places.remove((2, 5));
        assert_eq!(places.gaps(9), [(2, 5)]);
    }
}
