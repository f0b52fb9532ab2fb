use leftoff_ledger::{Paging, Result};
use serde_json::Value;

use crate::context::Context;
use crate::output::BOLD;
use crate::table::{CELL_BYTES_MAX, Table};

#[derive(clap::Args)]
#[command(after_help = "Views:
  items   id, kind, version, removed, conflicted, value    each record as it stands; `value` is JSON
  log     seq, id, at, clock, scope, actor, session, verb, purged    each op
  writes  seq, op, kind, record, field, value    each field that an op wrote")]
pub struct Arguments {
    /// One SELECT, in SQLite's dialect
    sql: String,
    /// How many rows at most; 0 for all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 1000)]
    limit: usize,
}

pub fn run(Arguments { sql, limit }: Arguments, context: &mut Context) -> Result<()> {
    let found = context.reader()?.query_store(&sql, Paging { limit: Some(limit), cursor: None }.limit())?;
    context.output.data(&found, |found| {
        let mut table = Table::default();
        found.columns.iter().fold(table.row(), |table, name| table.styled(name, BOLD));
        for row in &found.rows {
            row.iter().fold(table.row(), |table, value| match value {
                Value::String(text) => table.text(text),
                other => table.text(other.to_string()),
            });
        }
        table.to_string()
    })?;
    if found.cut {
        context.output.note("There are more rows: --limit 0 for all.");
    }
    let is_long = |value: &Value| value.as_str().is_some_and(|text| text.len() > CELL_BYTES_MAX);
    if found.rows.iter().flatten().any(is_long) {
        context.output.note("Long values are cut: --json gives them whole.");
    }
    Ok(())
}
