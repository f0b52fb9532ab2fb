//! Telling what a purge has left of a text from asterisks that were always there.

use crate::purge::Purges;
use crate::record::Row;
use crate::{Body, Kind, Op, Record, Result, SECRET_BYTES_MIN, View, apply};

const BLANK: &[u8] = &[b'*'; SECRET_BYTES_MIN];

/// Whether a purge may have changed the text. [`View::is_purged`] knows.
pub fn looks_purged(text: &str) -> bool {
    text.contains('*') && memchr::memmem::find(text.as_bytes(), BLANK).is_some()
}

fn without_asterisks(json: &Option<String>) -> Option<String> {
    json.as_ref().map(|json| json.replace('*', "x"))
}

impl View<'_> {
    /// Whether a purge has changed any of these texts of a record. Nothing is read unless one looks so.
    pub fn is_purged<T: Kind>(&self, record: &Record<T>, texts: impl Fn(&T) -> Vec<&str>) -> Result<bool> {
        let any_blank = |value: &T| texts(value).into_iter().any(looks_purged);
        if !any_blank(record) {
            return Ok(false);
        }
        let mut row = Row::load(self.connection, T::NAME, record.id)?;
        let (purges, mut marked) = (Purges::load(self)?, Vec::new());
        for op in apply::history(self, &row, None)?.into_iter().filter(Op::is_purged) {
            // Purged once more, a copy with no asterisks has them only where a purge writes.
            let values = op.body.values.iter().map(without_asterisks).collect();
            let again = purges.blanked(&op.with_purged_body(Body { values, ..op.body.clone() })?)?;
            marked.extend(op.body.values.clone().into_iter().zip(again.unwrap_or(op).body.values));
        }
        // Matched by value, since ending a conflict writes a purged value anew.
        for live in row.state.cells.values_mut().flat_map(|cell| &mut cell.live) {
            let found = marked.iter().find(|(value, _)| *value == live.value);
            live.value = found.map_or_else(|| without_asterisks(&live.value), |(_, marks)| marks.clone());
        }
        // A record that has changed since it was read cannot be vouched for.
        let marks = row.typed_even_if_removed::<T>().filter(|marks| marks.version == record.version);
        Ok(marks.is_none_or(|marks| any_blank(&marks)))
    }
}
