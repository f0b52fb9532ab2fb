//! How a feature tells the ledger about a kind of record.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::record::Row;
use crate::{Id, Key, Record, Result, Text, View};

/// Who may get a record. An op never mixes the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Goes to every remote.
    Shared,
    /// Stays on this machine unless the user sends it.
    Local,
}

/// A kind of record. Each top-level field merges by itself, so fields that must change together
/// belong in one nested value.
///
/// Every function here must be pure: state has to come out the same on every replica.
pub trait Kind: Serialize + DeserializeOwned {
    const NAME: &'static str;
    const SCOPE: Scope;

    /// The keys under which the record is found.
    fn index(_record: &Record<Self>) -> Vec<Key> {
        Vec::new()
    }

    /// What full-text search finds it by.
    fn text(&self) -> Option<Text> {
        None
    }

    /// Computes the record's `derived` field from other records, so that reads need not.
    fn refresh(_view: &View<'_>, _record: &Record<Self>) -> Result<Option<serde_json::Value>> {
        Ok(None)
    }

    /// The records to refresh now that this one has changed.
    fn dependents(
        _view: &View<'_>,
        _old: Option<&Record<Self>>,
        _new: Option<&Record<Self>>,
    ) -> Result<Vec<(&'static str, Id)>> {
        Ok(Vec::new())
    }
}

/// What follows from a change to one record.
#[derive(Default)]
pub(crate) struct Projection {
    pub old_keys: Vec<Key>,
    pub new_keys: Vec<Key>,
    pub old_text: Option<Text>,
    pub new_text: Option<Text>,
    pub dependents: Vec<(&'static str, Id)>,
}

/// A [`Kind`] with its type erased.
pub struct KindDef {
    pub name: &'static str,
    pub scope: Scope,
    pub(crate) project: fn(&View<'_>, &Row, &mut Row) -> Result<Projection>,
    pub(crate) is_readable: fn(&Row) -> bool,
}

/// Every kind that this program knows. Records of other kinds are kept, but not indexed.
pub type Schema = &'static [KindDef];

impl KindDef {
    pub const fn of<T: Kind>() -> Self {
        Self {
            name: T::NAME,
            scope: T::SCOPE,
            project: project::<T>,
            is_readable: |row| row.typed_even_if_removed::<T>().is_some(),
        }
    }
}

fn project<T: Kind>(view: &View<'_>, old_row: &Row, new_row: &mut Row) -> Result<Projection> {
    let old = old_row.typed::<T>();
    new_row.state.derived = None;
    let mut new = new_row.typed::<T>();
    if let Some(derived) = new.as_ref().map(|record| T::refresh(view, record)).transpose()?.flatten() {
        new_row.state.derived = Some(derived.to_string());
        new = new_row.typed();
    }
    Ok(Projection {
        old_keys: old.as_ref().map(T::index).unwrap_or_default(),
        new_keys: new.as_ref().map(T::index).unwrap_or_default(),
        old_text: old.as_ref().and_then(|record| record.text()),
        new_text: new.as_ref().and_then(|record| record.text()),
        dependents: T::dependents(view, old.as_ref(), new.as_ref())?,
    })
}
