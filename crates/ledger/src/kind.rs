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

    /// What full-text search finds it by. Nothing in `derived` can be part of it.
    fn text(&self) -> Option<Text> {
        None
    }

    /// Works out the record's `derived` field from other records, so that reads need not. `None` if it stays.
    fn refresh(_view: &View<'_>, _record: &Record<Self>) -> Result<Option<Refreshed<Self>>> {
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

/// A value with a new `derived` field. It is given whole, since parsing it again would cost more.
pub struct Refreshed<T> {
    value: T,
    /// The field as JSON, or `None` for its default.
    derived: Option<String>,
}

impl<T> Refreshed<T> {
    /// `with` gives the value that holds the new field.
    pub fn if_changed<D: Default + PartialEq + Serialize>(
        old: &D,
        new: D,
        with: impl FnOnce(D) -> T,
    ) -> Result<Option<Self>> {
        if *old == new {
            return Ok(None);
        }
        let derived = (new != D::default()).then(|| serde_json::to_string(&new)).transpose()?;
        Ok(Some(Self { value: with(new), derived }))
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
    pub(crate) refresh: fn(&View<'_>, &mut Row) -> Result<Option<Projection>>,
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
            refresh: refresh::<T>,
            is_readable: |row| row.typed_even_if_removed::<T>().is_some(),
        }
    }
}

impl Projection {
    /// All but the text.
    fn between<T: Kind>(view: &View<'_>, old: Option<&Record<T>>, new: Option<&Record<T>>) -> Result<Self> {
        Ok(Self {
            old_keys: old.map(T::index).unwrap_or_default(),
            new_keys: new.map(T::index).unwrap_or_default(),
            dependents: T::dependents(view, old, new)?,
            ..Self::default()
        })
    }
}

/// For a row that was written to.
fn project<T: Kind>(view: &View<'_>, old_row: &Row, new_row: &mut Row) -> Result<Projection> {
    new_row.state.derived = None;
    let (old, mut new) = (old_row.typed::<T>(), new_row.typed::<T>());
    if let Some(new) = &mut new
        && let Some(Refreshed { value, derived }) = T::refresh(view, new)?
    {
        (new.value, new_row.state.derived) = (value, derived);
    }
    Ok(Projection {
        old_text: old.as_ref().and_then(|record| record.text()),
        new_text: new.as_ref().and_then(|record| record.text()),
        ..Projection::between(view, old.as_ref(), new.as_ref())?
    })
}

/// For a row that depends on one that changed. `None` if it stays as it is.
fn refresh<T: Kind>(view: &View<'_>, row: &mut Row) -> Result<Option<Projection>> {
    let Some(old) = row.typed::<T>() else { return Ok(None) };
    let Some(Refreshed { value, derived }) = T::refresh(view, &old)? else { return Ok(None) };
    let new = Record { id: old.id, version: old.version, value, conflicts: old.conflicts.clone() };
    row.state.derived = derived;
    Projection::between(view, Some(&old), Some(&new)).map(Some)
}
