//! Ending a conflict in a record of any kind, by choosing one of its sides.

use crate::cell::REMOVED;
use crate::record::Row;
use crate::{Conflict, Id, Result, Side, Tx, View, codes};

impl Conflict {
    /// Whether an edit met a removal. A side's value then says whether it removes the record.
    pub fn is_removal(&self) -> bool {
        self.field == "removed"
    }
}

impl View<'_> {
    /// A record's conflicts. Against a removal, each edit that the remover did not see is a side too.
    pub fn conflicts_in(&self, kind: &str, id: Id) -> Result<Vec<Conflict>> {
        let row = Row::load(self.connection, kind, id)?;
        let mut conflicts = row.conflicts();
        if let Some(removal) = conflicts.iter_mut().find(|conflict| conflict.is_removal()) {
            let marks = row.state.cells[REMOVED].live.iter().filter_map(|mark| mark.value.as_ref());
            let seen: Vec<Id> =
                marks.filter_map(|json| serde_json::from_str::<Vec<Id>>(json).ok()).flatten().collect();
            for op in row.state.content_keys().filter(|key| !seen.contains(key)) {
                if removal.sides.iter().all(|side| side.op != op) {
                    removal.sides.push(Side { op, value: false.into() });
                }
            }
        }
        Ok(conflicts)
    }
}

impl Tx<'_> {
    /// Writes one side's value in place of all that stand in `conflict`.
    pub fn choose(
        &mut self,
        kind: &str,
        id: Id,
        conflict: &Conflict,
        value: &serde_json::Value,
    ) -> Result<()> {
        let kind = self.schema.iter().find(|known| known.name == kind).ok_or_else(|| {
            codes::STORE_NEWER
                .error(format!("a newer leftoff wrote record {}", id.short()))
                .hint("Upgrade with `leftoff update`.")
        })?;
        let row = Row::load(self.connection, kind.name, id)?;
        let write = match value {
            removes if conflict.is_removal() && *removes == true => {
                return self.remove_row(kind.name, kind.scope, row);
            }
            _ if conflict.is_removal() => (REMOVED.to_owned(), None),
            value => (conflict.field.clone(), (!value.is_null()).then(|| value.to_string())),
        };
        self.write(kind.name, kind.scope, row, vec![write])
    }
}
