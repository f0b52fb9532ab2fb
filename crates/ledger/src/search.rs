//! The full-text index.

use rusqlite::Connection;

use crate::Result;

/// What search finds a record by. A match in the title ranks higher.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    pub title: String,
    pub body: String,
}

pub(crate) fn update(
    connection: &Connection,
    number: i64,
    old: Option<Text>,
    new: Option<Text>,
) -> Result<()> {
    if old == new {
        return Ok(());
    }
    if old.is_some() {
        connection.prepare_cached("DELETE FROM search WHERE rowid = ?")?.execute([number])?;
    }
    if let Some(text) = new {
        let sql = "INSERT INTO search (rowid, title, body) VALUES (?, ?, ?)";
        connection.prepare_cached(sql)?.execute((number, text.title, text.body))?;
    }
    Ok(())
}
