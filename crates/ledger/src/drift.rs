//! Comparing the derived tables with what a replay of the log gives.

use std::collections::BTreeSet;
use std::path::Path;

use rusqlite::OptionalExtension;
use serde::Serialize;

use crate::cell::{DERIVED, State};
use crate::log::{self, Head};
use crate::{Id, Progress, Result, View, apply, database};

const NAMED_MAX: usize = 50;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Drifts {
    pub count: usize,
    /// The first of them.
    pub items: Vec<Drift>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Drift {
    pub table: &'static str,
    pub key: String,
    pub field: String,
    pub stored: Option<String>,
    pub replayed: Option<String>,
}

impl Drifts {
    fn add(&mut self, table: &'static str, key: &str, field: &str, [stored, replayed]: [Option<String>; 2]) {
        self.count += 1;
        if self.items.len() < NAMED_MAX {
            self.items.push(Drift { table, key: key.to_owned(), field: field.to_owned(), stored, replayed });
        }
    }
}

pub(crate) fn replay_and_compare(stored: &View<'_>, progress: &Progress) -> Result<Drifts> {
    let connection = database::create_for_bulk(Path::new(""))?;
    let (replayed, mut head) = (View { connection: &connection, ..*stored }, Head::default());
    let total = stored.op_count()? as u64;
    stored.each_op_after(0, |logged| {
        progress.step("replaying", logged.seq as u64, total);
        let twins = replayed.ops_with_key(logged.op.header.key)?;
        log::append(&connection, &mut head, &logged.op)?;
        apply::apply(&replayed, &logged.op, &twins)
    })?;
    connection.execute_batch("COMMIT; BEGIN")?;
    progress.step("comparing", 0, 0);
    let mut drifts = Drifts::default();
    let numbers = compare_records(stored, &replayed, &mut drifts)?;
    let renumbered =
        |number| numbers.binary_search_by_key(&number, |pair| pair.0).map_or(-1, |at| numbers[at].1);
    let entries = "SELECT key, number FROM entries ORDER BY key";
    compare_sorted([stored, &replayed], entries, renumbered, |key, values| {
        drifts.add("entries", &key.escape_ascii().to_string(), "number", values);
    })?;
    for view in [stored, &replayed] {
        let sql = "CREATE VIRTUAL TABLE IF NOT EXISTS temp.terms USING fts5vocab (main, search, row)";
        view.connection.execute_batch(sql)?;
    }
    let terms = "SELECT CAST(term AS BLOB), cnt FROM temp.terms WHERE cnt > 0";
    compare_sorted(
        [stored, &replayed],
        terms,
        |count| count,
        |term, values| {
            drifts.add("search", &String::from_utf8_lossy(term), "occurrences", values);
        },
    )?;
    Ok(drifts)
}

/// Returns each record's number in the store and in the replay, ordered by the first.
fn compare_records(stored: &View<'_>, replayed: &View<'_>, drifts: &mut Drifts) -> Result<Vec<(i64, i64)>> {
    let mut numbers = Vec::new();
    each_with_counterpart(stored, replayed, |key, (number, state), counterpart| {
        match counterpart {
            Some((other_number, other)) => {
                numbers.push((number, other_number));
                if state != other {
                    compare_states(&key(), state, &other, drifts);
                }
            }
            None => drifts.add("records", &key(), "*", [Some("a record".to_owned()), None]),
        };
    })?;
    let count: i64 = replayed.connection.query_row("SELECT count(*) FROM records", [], |row| row.get(0))?;
    if count as usize != numbers.len() {
        each_with_counterpart(replayed, stored, |key, _, counterpart| {
            if counterpart.is_none() {
                drifts.add("records", &key(), "*", [None, Some("a record".to_owned())]);
            }
        })?;
    }
    Ok(numbers)
}

fn each_with_counterpart(
    view: &View<'_>,
    other: &View<'_>,
    mut visit: impl FnMut(&dyn Fn() -> String, (i64, &[u8]), Option<(i64, Vec<u8>)>),
) -> Result<()> {
    let mut all = view.connection.prepare("SELECT number, id, kind, state FROM records ORDER BY number")?;
    let mut one = other
        .connection
        .prepare("SELECT number, CAST(state AS BLOB) FROM records WHERE id = ? AND kind = ?")?;
    let mut rows = all.query([])?;
    while let Some(row) = rows.next()? {
        let (id, kind): (Id, String) = (row.get(1)?, row.get(2)?);
        let counterpart = one.query_row((id, &kind), |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
        let state = row.get_ref(3)?.as_blob().unwrap_or_default();
        visit(&|| format!("{kind} {id}"), (row.get(0)?, state), counterpart);
    }
    Ok(())
}

/// The bytes can differ with no drift, since a state also remembers the order in which writes came.
fn compare_states(key: &str, stored: &[u8], replayed: &[u8], drifts: &mut Drifts) {
    let states = [stored, replayed].map(|bytes| postcard::from_bytes::<State>(bytes).unwrap_or_default());
    for field in states.iter().flat_map(|state| state.cells.keys()).collect::<BTreeSet<_>>() {
        let cells = states.each_ref().map(|state| state.cells.get(field));
        let [ours, theirs] = cells.map(|cell| cell.map_or(&[][..], |cell| &cell.live));
        if ours != theirs {
            drifts.add("records", key, field, cells.map(|cell| Some(cell?.value()?.to_owned())));
        }
    }
    if states[0].derived != states[1].derived {
        drifts.add("records", key, DERIVED, states.map(|state| state.derived));
    }
}

/// `sql` gives keys in order, each with a number. `translate` turns a stored number into the replay's.
fn compare_sorted(
    [stored, replayed]: [&View<'_>; 2],
    sql: &str,
    translate: impl Fn(i64) -> i64,
    mut differs: impl FnMut(&[u8], [Option<String>; 2]),
) -> Result<()> {
    let read = |row: &rusqlite::Row<'_>| Ok((row.get::<_, Vec<u8>>(0)?, row.get::<_, i64>(1)?));
    let (mut ours, mut theirs) = (stored.connection.prepare(sql)?, replayed.connection.prepare(sql)?);
    let (mut ours, mut theirs) = (ours.query_map([], read)?, theirs.query_map([], read)?);
    let (mut our, mut their) = (ours.next().transpose()?, theirs.next().transpose()?);
    while let Some(key) = our.iter().chain(&their).map(|(key, _)| key).min().cloned() {
        let values = [&our, &their].map(|row| row.as_ref().filter(|row| row.0 == key).map(|row| row.1));
        if values[0].map(&translate) != values[1] {
            differs(&key, values.map(|value| Some(value?.to_string())));
        }
        if values[0].is_some() {
            our = ours.next().transpose()?;
        }
        if values[1].is_some() {
            their = theirs.next().transpose()?;
        }
    }
    Ok(())
}
