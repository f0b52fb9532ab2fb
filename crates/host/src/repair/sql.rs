//! Asking the store in SQL.

use leftoff_ledger::{Access, Ledger, Result};
use leftoff_work::SCHEMA;
use serde::Serialize;

use crate::Workspace;

#[derive(Clone, Debug, Serialize)]
pub struct Rows {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<serde_json::Value>>,
    /// There were more rows than the limit.
    pub cut: bool,
}

impl Workspace {
    pub fn query_store(&mut self, sql: &str, limit: usize) -> Result<Rows> {
        let (mut rows, mut cut) = (Vec::new(), false);
        let ledger = Ledger::open(&self.store_dir(), SCHEMA, Access::Read, self.patience)?;
        let columns = ledger.query(sql, |row| {
            cut = rows.len() == limit;
            rows.extend((!cut).then_some(row));
            !cut
        })?;
        Ok(Rows { columns, rows, cut })
    }
}
