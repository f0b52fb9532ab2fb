//! Edits that depend on a record's history, for any kind: undoing an op, and merging in an import.

use crate::cell::{Cell, REMOVED, Removal};
use crate::record::Row;
use crate::tx::differences;
use crate::{Change, Id, Kind, Op, Result, Tx, codes};

/// What undoing did to one record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reverted {
    /// The op had created it.
    Removed,
    Restored,
}

/// What merging did to one record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merged {
    Added,
    Updated,
    Unchanged,
    /// Something differs, and was left as it has been edited here.
    KeptOurs,
}

impl Tx<'_> {
    /// Writes back what `change`, a part of `op`, replaced. It refuses if any of its values has changed since.
    pub fn revert(&mut self, op: &Op, change: &Change) -> Result<Reverted> {
        let refuse = |why: String| {
            codes::CANNOT_UNDO.error(format!("op {} cannot be undone: {why}", op.header.key.short()))
        };
        let known = self.schema.iter().find(|kind| kind.name == change.kind);
        let kind = known.ok_or_else(|| refuse(format!("this leftoff does not know a {}", change.kind)))?;
        let row = Row::load(self.connection, kind.name, change.record)?;
        let ours = |op: &Op, field: &str| {
            let write = op.writes().find(|write| write.change.record == row.id && write.field.name == field);
            write.map(|write| write.value.map(str::to_owned))
        };
        let history = self.history(kind.name, row.id)?;
        let created = history.first().is_some_and(|first| first.header.key == op.header.key);
        for (field, cell) in &row.state.cells {
            let written = ours(op, field).or((created || field == REMOVED).then_some(None));
            if written.is_some_and(|written| cell.live.iter().any(|live| live.value != written)) {
                let later = cell.live.last().map(|live| live.key.short()).unwrap_or_default();
                let hint = match self.is_by_same_verb(Some(cell))? {
                    true => {
                        format!("That was an undo, so this one may be undone already: leftoff log {later}")
                    }
                    false => format!("Look at it with `leftoff log {later}`, and undo it first."),
                };
                return Err(refuse(format!("op {later} has since changed {} {}", kind.name, row.id.short()))
                    .hint(hint));
            }
        }
        let unremoved = ours(op, REMOVED) == Some(None);
        let mut writes = Vec::new();
        for field in change.fields.iter().filter(|field| !(created || unremoved && field.name == REMOVED)) {
            let earlier = history.iter().rev().filter(|earlier| field.replaces.contains(&earlier.header.key));
            writes.push((
                field.name.clone(),
                earlier.filter_map(|earlier| ours(earlier, &field.name)).next().flatten(),
            ));
        }
        self.write(kind.name, kind.scope, row, writes)?;
        if created || unremoved {
            self.remove_row(kind.name, kind.scope, Row::load(self.connection, kind.name, change.record)?)?;
            return Ok(Reverted::Removed);
        }
        Ok(Reverted::Restored)
    }

    /// Whether only requests with this one's verb wrote what the cell holds.
    fn is_by_same_verb(&self, cell: Option<&Cell>) -> Result<bool> {
        for live in cell.into_iter().flat_map(|cell| &cell.live) {
            if self.ops_with_key(live.key)?.iter().any(|op| op.header.verb != self.request.verb) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// As [`Tx::put`], but it leaves alone each field, and each removal, that another kind of request has written.
    pub fn merge<T: Kind>(&mut self, id: Id, value: &T) -> Result<Merged> {
        let row = Row::load(self.connection, T::NAME, id)?;
        let mut writes = differences(&row, value)?;
        if row.state.removal() == Removal::Removed {
            if !self.is_by_same_verb(row.state.cells.get(REMOVED))? {
                return Ok(Merged::KeptOurs);
            }
            writes.push((REMOVED.to_owned(), None));
        }
        let (differing, mut free) = (writes.len(), Vec::new());
        for write in writes {
            free.extend(self.is_by_same_verb(row.state.cells.get(&write.0))?.then_some(write));
        }
        let merged = match free.len() {
            _ if row.state.cells.is_empty() => Merged::Added,
            count if count < differing => Merged::KeptOurs,
            0 => Merged::Unchanged,
            _ => Merged::Updated,
        };
        self.write(T::NAME, T::SCOPE, row, free)?;
        Ok(merged)
    }

    /// As [`Tx::remove`], unless another kind of request has written to the record.
    pub fn merge_removal<T: Kind>(&mut self, id: Id) -> Result<Merged> {
        let row = Row::load(self.connection, T::NAME, id)?;
        if row.state.cells.is_empty() || row.state.removal() == Removal::Removed {
            return Ok(Merged::Unchanged);
        }
        for cell in row.state.cells.values() {
            if !self.is_by_same_verb(Some(cell))? {
                return Ok(Merged::KeptOurs);
            }
        }
        self.remove_row(T::NAME, T::SCOPE, row).map(|()| Merged::Updated)
    }
}
