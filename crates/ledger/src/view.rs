//! Reading records by id, from one consistent moment of the store.

use std::ops::ControlFlow;
use std::path::Path;

use rusqlite::Connection;

use crate::record::Row;
use crate::{Id, Key, Kind, Op, Record, Result, Schema, apply, codes};

/// How many candidates an ambiguous prefix lists.
const CANDIDATES_MAX: usize = 10;

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) schema: Schema,
    /// The project's folder, which holds the large blobs.
    pub(crate) dir: &'a Path,
}

impl View<'_> {
    pub fn get<T: Kind>(&self, id: Id) -> Result<Option<Record<T>>> {
        Ok(Row::load(self.connection, T::NAME, id)?.typed())
    }

    /// Follows a reference that may be absent, or may dangle.
    pub fn follow<T: Kind>(&self, id: Option<Id>) -> Result<Option<Record<T>>> {
        id.map_or(Ok(None), |id| self.get(id))
    }

    pub fn get_even_if_removed<T: Kind>(&self, id: Id) -> Result<Option<Record<T>>> {
        Ok(Row::load(self.connection, T::NAME, id)?.typed_even_if_removed())
    }

    pub fn require<T: Kind>(&self, id: Id) -> Result<Record<T>> {
        self.get(id)?.ok_or_else(|| codes::NOT_FOUND.error(format!("there is no {} {}", T::NAME, id.short())))
    }

    /// The record whose id starts with `prefix`. `listing` is the command that lists such records.
    pub fn find<T: Kind>(&self, prefix: &str, listing: &str) -> Result<Record<T>> {
        let found = self.resolve(prefix, &[T::NAME])?.map(|(_, id)| id);
        self.follow(found)?.ok_or_else(|| {
            codes::NOT_FOUND
                .error(format!("there is no {} {prefix}", T::NAME))
                .hint(format!("List them: {listing}"))
        })
    }

    /// The kind and id of the one record, among `kinds`, whose id starts with `prefix`.
    pub fn resolve(&self, prefix: &str, kinds: &[&'static str]) -> Result<Option<(&'static str, Id)>> {
        let mut statement =
            self.connection.prepare_cached("SELECT id, kind FROM records WHERE id BETWEEN ? AND ?")?;
        let mut rows = statement.query(Id::bounds(prefix)?)?;
        let mut found = Vec::new();
        while found.len() < CANDIDATES_MAX
            && let Some(row) = rows.next()?
        {
            let kind = row.get_ref(1)?.as_str().unwrap_or_default();
            if let Some(kind) = kinds.iter().find(|wanted| **wanted == kind) {
                found.push((*kind, row.get(0)?));
            }
        }
        only(prefix, found, |(_, id)| *id)
    }

    /// One field of a record of any kind, as JSON.
    pub fn field(&self, kind: &str, id: Id, field: &str) -> Result<Option<String>> {
        Ok(Row::load(self.connection, kind, id)?
            .state
            .cells
            .get(field)
            .and_then(|cell| cell.value())
            .map(str::to_owned))
    }

    /// Whether a field that `op` writes holds more than one value.
    pub fn is_contested(&self, op: &Op) -> Result<bool> {
        for change in &op.header.changes {
            let row = Row::load(self.connection, &change.kind, change.record)?;
            if change.fields.iter().any(|field| row.state.conflicted_fields().contains(&field.name.as_str()))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The ops that made a record what it is, oldest first.
    pub fn history(&self, kind: &str, id: Id) -> Result<Vec<Op>> {
        apply::history(self, &Row::load(self.connection, kind, id)?, None)
    }

    /// Visits every record of one kind by id, in flat memory, with whether it is removed.
    pub fn each<T: Kind>(&self, mut visit: impl FnMut(Record<T>, bool) -> Result<()>) -> Result<()> {
        let sql = "SELECT number, id, kind, state FROM records WHERE kind = ? ORDER BY id";
        for row in self.connection.prepare(sql)?.query_and_then([T::NAME], Row::read)? {
            let row = row?;
            let removed = row.state.removal() == crate::cell::Removal::Removed;
            row.typed_even_if_removed().into_iter().try_for_each(|record| visit(record, removed))?;
        }
        Ok(())
    }

    /// Records that hold a conflict, each with its kind in place of its value.
    pub fn conflicts(&self, limit: usize) -> Result<Vec<Record<String>>> {
        let mut found = Vec::new();
        self.scan(&Key::conflicts().ascending(), |_, row| {
            found.push(Record {
                id: row.id,
                version: row.state.version(),
                conflicts: row.conflicts(),
                value: row.kind,
            });
            Ok(if found.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        Ok(found)
    }

    /// Every record and index entry as a line of text, in an order that does not depend on arrival.
    /// Two stores with the same ops give the same lines.
    pub fn dump(&self, mut line: impl FnMut(String)) -> Result<()> {
        let mut records =
            self.connection.prepare("SELECT number, id, kind, state FROM records ORDER BY id, kind")?;
        for row in records.query_and_then([], Row::read)? {
            let Row { id, kind, state, .. } = row?;
            for (field, cell) in state.cells.iter().filter(|(_, cell)| !cell.live.is_empty()) {
                line(format!("{kind} {id} {field} {:?}", cell.live));
            }
            state.derived.into_iter().for_each(|derived| line(format!("{kind} {id} derived {derived}")));
        }
        let mut entries = self.connection.prepare("SELECT 'entry ' || hex(key) FROM entries ORDER BY key")?;
        for entry in entries.query_map([], |row| row.get(0))? {
            line(entry?);
        }
        Ok(())
    }
}

/// The one item that a prefix found, or an error that lists the candidates.
pub fn only<T>(prefix: &str, mut found: Vec<T>, id: impl Fn(&T) -> Id) -> Result<Option<T>> {
    if found.len() <= 1 {
        return Ok(found.pop());
    }
    let candidates: Vec<String> =
        found.iter().take(CANDIDATES_MAX).map(|item| id(item).to_string()).collect();
    Err(codes::AMBIGUOUS_ID
        .error(format!("{prefix} is the start of several ids: {}", candidates.join(", ")))
        .hint("Give more of the id.")
        .data(serde_json::json!({ "candidates": candidates })))
}
