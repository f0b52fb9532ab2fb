//! The merge rule, on one record: a write is live until an op replaces it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Id;
use crate::op::FieldWrite;

/// The field that marks a record as removed. Its value lists the keys of the writes that the remover saw.
pub(crate) const REMOVED: &str = "-";
/// The field that a kind's refresh function fills in. It is never written to an op.
pub(crate) const DERIVED: &str = "derived";

/// Ordered so that the last live write is the one shown while a conflict stands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct LiveWrite {
    pub clock: u64,
    pub key: Id,
    pub value: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Cell {
    pub live: Vec<LiveWrite>,
    /// Writes that were replaced before they arrived, each with the clock of its replacement.
    awaited: Vec<(Id, u64)>,
}

impl Cell {
    /// Only a later clock replaces, so the last write is always live, even where reused keys name each other.
    fn absorb(&mut self, write: LiveWrite, replaces: &[Id]) {
        for &key in replaces {
            if !self.live.iter().any(|live| live.key == key) {
                self.awaited.push((key, write.clock));
            }
            self.live.retain(|live| live.key != key || live.clock >= write.clock);
        }
        let replaced = self.awaited.iter().any(|&(key, clock)| key == write.key && clock > write.clock);
        if !replaced {
            self.live.push(write);
            self.live.sort();
        }
    }

    pub fn value(&self) -> Option<&str> {
        self.live.last()?.value.as_deref()
    }

    /// A write of the value that it shows.
    pub fn again(&self, field: &str) -> (String, Option<String>) {
        (field.to_owned(), self.value().map(str::to_owned))
    }

    pub fn is_conflicted(&self) -> bool {
        self.live.windows(2).any(|pair| pair[0].value != pair[1].value)
    }
}

/// What is stored for a record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub cells: BTreeMap<String, Cell>,
    pub derived: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Removal {
    Present,
    Removed,
    /// Someone edited the record without seeing its removal. It stays, as a conflict.
    Contested,
}

impl State {
    pub fn absorb(&mut self, field: &FieldWrite, write: LiveWrite) {
        self.cells.entry(field.name.clone()).or_default().absorb(write, &field.replaces);
    }

    /// Takes back a write of the op that is being built, to make way for a second one.
    pub fn retract(&mut self, field: &str, key: Id) {
        if let Some(cell) = self.cells.get_mut(field) {
            cell.live.retain(|live| live.key != key);
        }
    }

    /// The keys of the live writes to every field but the removal mark.
    pub fn content_keys(&self) -> impl Iterator<Item = Id> {
        self.content().flat_map(|(_, cell)| cell.live.iter().map(|live| live.key))
    }

    fn content(&self) -> impl Iterator<Item = (&String, &Cell)> {
        self.cells.iter().filter(|(name, _)| *name != REMOVED)
    }

    pub fn removal(&self) -> Removal {
        let marks = self.cells.get(REMOVED).map_or(&[][..], |cell| &cell.live);
        if marks.iter().all(|mark| mark.value.is_none()) {
            return Removal::Present;
        }
        let seen: Vec<Id> = marks
            .iter()
            .filter_map(|mark| serde_json::from_str::<Vec<Id>>(mark.value.as_ref()?).ok())
            .flatten()
            .collect();
        let agreed = marks.iter().all(|mark| mark.value.is_some());
        if agreed && self.content_keys().all(|key| seen.contains(&key)) {
            Removal::Removed
        } else {
            Removal::Contested
        }
    }

    pub fn conflicted_fields(&self) -> Vec<&str> {
        match self.removal() {
            Removal::Removed => Vec::new(),
            removal => {
                let fields =
                    self.content().filter(|(_, cell)| cell.is_conflicted()).map(|(name, _)| name.as_str());
                fields.chain((removal == Removal::Contested).then_some(REMOVED)).collect()
            }
        }
    }

    pub fn version(&self) -> Id {
        let mut bytes = Vec::with_capacity(512);
        for (name, cell) in &self.cells {
            for live in &cell.live {
                bytes.extend_from_slice(name.as_bytes());
                bytes.extend_from_slice(live.key.as_bytes());
            }
        }
        Id::derive(&[&bytes])
    }

    /// The record as one JSON object.
    pub fn json(&self) -> String {
        let values = self.content().map(|(name, cell)| (name.as_str(), cell.value()));
        let mut json = String::with_capacity(256);
        json.push('{');
        for (name, value) in values.chain([(DERIVED, self.derived.as_deref())]) {
            if let Some(value) = value {
                json.extend([if json.len() > 1 { ",\"" } else { "\"" }, name, "\":", value]);
            }
        }
        json.push('}');
        json
    }
}
