//! A record as features see it: a typed value with its id, version and conflicts.

use std::ops::{Deref, DerefMut};

use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cell::{REMOVED, Removal, State};
use crate::{Id, Kind, Result, codes};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Record<T> {
    pub id: Id,
    /// Hashes the live writes. Pass it as `--if-version` to edit only what you saw.
    pub version: Id,
    #[serde(flatten)]
    pub value: T,
    /// Fields that hold two live values. `value` shows one of them until someone chooses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<Conflict>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Conflict {
    /// The field, or `removed` for an edit that met a removal.
    pub field: String,
    pub sides: Vec<Side>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Side {
    pub op: Id,
    pub value: serde_json::Value,
}

impl<T> Record<T> {
    /// The same record, shown as something else.
    pub fn map<U>(self, show: impl FnOnce(T) -> U) -> Record<U> {
        Record { id: self.id, version: self.version, value: show(self.value), conflicts: self.conflicts }
    }

    /// Refuses an edit that was based on another version.
    pub fn expect_version(&self, expected: Option<&str>) -> Result<()> {
        match expected {
            Some(expected) if !self.version.starts_with(expected) => Err(codes::VERSION_CHANGED
                .error(format!("{} is at version {}, not {expected}", self.id.short(), self.version))
                .hint(format!(
                    "Read it again. If your edit still holds, send it with --if-version {}",
                    self.version
                ))),
            _ => Ok(()),
        }
    }
}

impl<T> Deref for Record<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Record<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// A record of any kind, as stored.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    /// Its place in this database, which index entries point at. `None` until it is first stored.
    pub number: Option<i64>,
    pub id: Id,
    pub kind: String,
    pub state: State,
}

impl Row {
    /// Reads the columns `number, id, kind, state`.
    pub fn read(row: &rusqlite::Row<'_>) -> Result<Self> {
        let state = postcard::from_bytes(row.get_ref(3)?.as_blob().unwrap_or_default())?;
        Ok(Self { number: row.get(0)?, id: row.get(1)?, kind: row.get(2)?, state })
    }

    /// An id can only be shared between kinds by a forged op, and then each kind keeps its own record.
    pub fn load(connection: &Connection, kind: &str, id: Id) -> Result<Self> {
        let sql = "SELECT number, id, kind, state FROM records WHERE id = ? AND kind = ?";
        let found =
            connection.prepare_cached(sql)?.query_row((id, kind), |row| Ok(Self::read(row))).optional()?;
        found.unwrap_or_else(|| Ok(Self { number: None, id, kind: kind.to_owned(), state: State::default() }))
    }

    /// `None` for a removed record, and for one whose edits arrived before its creation.
    pub fn typed<T: Kind>(&self) -> Option<Record<T>> {
        (self.state.removal() != Removal::Removed).then(|| self.typed_even_if_removed())?
    }

    pub fn typed_even_if_removed<T: Kind>(&self) -> Option<Record<T>> {
        if self.kind != T::NAME || self.state.cells.is_empty() {
            return None;
        }
        let value = serde_json::from_str(&self.state.json()).ok()?;
        Some(Record { id: self.id, version: self.state.version(), value, conflicts: self.conflicts() })
    }

    pub fn conflicts(&self) -> Vec<Conflict> {
        let conflict = |field: &str| {
            let sides = self.state.cells[field].live.iter().map(|live| Side {
                op: live.key,
                value: match &live.value {
                    _ if field == REMOVED => live.value.is_some().into(),
                    value => {
                        value.as_ref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
                    }
                },
            });
            Conflict {
                field: if field == REMOVED { "removed" } else { field }.to_owned(),
                sides: sides.collect(),
            }
        };
        self.state.conflicted_fields().into_iter().map(conflict).collect()
    }
}
