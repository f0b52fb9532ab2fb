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

/// Takes the old row, the new one, and whether that was written to. `None` if a refresh changes nothing.
type Project = fn(&View<'_>, &Row, &mut Row, bool) -> Result<Option<Projection>>;

/// A [`Kind`] with its type erased.
pub struct KindDef {
    pub name: &'static str,
    pub scope: Scope,
    pub(crate) project: Project,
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

fn project<T: Kind>(
    view: &View<'_>,
    old_row: &Row,
    new_row: &mut Row,
    written: bool,
) -> Result<Option<Projection>> {
    new_row.state.derived = None;
    let bare = new_row.typed::<T>();
    let derived = bare.as_ref().map(|record| T::refresh(view, record)).transpose()?.flatten();
    new_row.state.derived = derived.map(|derived| derived.to_string());
    // Parsing is most of what a long run of refreshes costs, so `bare` stands for a side that it equals.
    let (old, new) = match (&old_row.state.derived, &new_row.state.derived) {
        (was, is) if !written && was == is => return Ok(None),
        (_, None) => (old_row.typed(), bare),
        (None, _) if !written => (bare, new_row.typed()),
        _ => (old_row.typed(), new_row.typed()),
    };
    Ok(Some(Projection {
        old_keys: old.as_ref().map(T::index).unwrap_or_default(),
        new_keys: new.as_ref().map(T::index).unwrap_or_default(),
        old_text: old.as_ref().and_then(|record| record.text()),
        new_text: new.as_ref().and_then(|record| record.text()),
        dependents: T::dependents(view, old.as_ref(), new.as_ref())?,
    }))
}
