//! The one generic apply: an op's writes become records, index entries and cached values.

use std::collections::{BTreeSet, HashSet, VecDeque};

use crate::cell::LiveWrite;
use crate::kind::Projection;
use crate::op::Write;
use crate::own::{OWN_KINDS, own_index};
use crate::record::Row;
use crate::{Id, Key, Op, Result, Scope, View, database, index, search};

/// The pages that this many refreshes touch fit in the usual cache.
const FEW_REFRESHES: usize = 200;

/// Applies an op that came from elsewhere and is already in the log. `twins` are the other ops with its key.
pub(crate) fn apply(view: &View<'_>, op: &Op, twins: &[Op]) -> Result<()> {
    if twins.is_empty() {
        let mut writes = op.writes();
        for change in &op.header.changes {
            let old = Row::load(view.connection, &change.kind, change.record)?;
            let mut new = old.clone();
            writes.by_ref().take(change.fields.len()).for_each(|write| absorb(&mut new, op, &write));
            save(view, &old, new)?;
        }
        return Ok(());
    }
    let changes = twins.iter().chain([op]).flat_map(|op| &op.header.changes);
    let records: BTreeSet<_> = changes.map(|change| (&change.kind, change.record)).collect();
    records
        .into_iter()
        .try_for_each(|(kind, id)| replay(view, Row::load(view.connection, kind, id)?, op.header.key))
}

fn absorb(row: &mut Row, op: &Op, write: &Write<'_>) {
    let value = write.value.map(str::to_owned);
    row.state.absorb(write.field, LiveWrite { clock: op.header.clock, key: op.header.key, value });
}

/// Rebuilds a record from its history, because a twin may stand in for an op that was already applied.
fn replay(view: &View<'_>, old: Row, arrived: Id) -> Result<()> {
    let history = history(view, &old, Some(arrived))?;
    let mut new = Row { state: Default::default(), ..old.clone() };
    for op in &history {
        op.writes().filter(|write| writes_to(write, &old)).for_each(|write| absorb(&mut new, op, &write));
    }
    save(view, &old, new)
}

fn writes_to(write: &Write<'_>, row: &Row) -> bool {
    write.change.record == row.id && write.change.kind == row.kind
}

/// The ops that count towards a record, oldest first. Each is live or was replaced, so following
/// `replaces` from the live writes finds them all with no index.
pub(crate) fn history(view: &View<'_>, row: &Row, also: Option<Id>) -> Result<Vec<Op>> {
    let live = row.state.cells.values().flat_map(|cell| &cell.live).map(|live| live.key);
    let mut pending: Vec<Id> = live.chain(also).collect();
    let mut seen = HashSet::new();
    let mut ops = Vec::new();
    while let Some(key) = pending.pop() {
        if !seen.insert(key) {
            continue;
        }
        let twins = view.ops_with_key(key)?;
        for op in &twins {
            pending.extend(
                op.writes().filter(|write| writes_to(write, row)).flat_map(|write| &write.field.replaces),
            );
            if !twins.iter().any(|twin| twin.shadows(op)) {
                ops.push(op.clone());
            }
        }
    }
    ops.sort_by_key(|op| (op.header.clock, op.header.key));
    Ok(ops)
}

/// Stores a changed record, then refreshes whatever depends on it until nothing changes.
pub(crate) fn save(view: &View<'_>, old: &Row, mut new: Row) -> Result<()> {
    let projection = project(view, old, &mut new)?;
    let mut outdated = Outdated::default();
    outdated.extend(store(view, &new, projection)?);
    outdated.refresh(view, FEW_REFRESHES)?;
    if outdated.queue.is_empty() {
        return Ok(());
    }
    database::with_wide_cache(view.connection, || outdated.refresh(view, usize::MAX))
}

/// The records that are yet to be refreshed, each once.
#[derive(Default)]
struct Outdated {
    queue: VecDeque<(&'static str, Id)>,
    queued: HashSet<(&'static str, Id)>,
}

impl Outdated {
    fn extend(&mut self, records: Vec<(&'static str, Id)>) {
        self.queue.extend(records.into_iter().filter(|record| self.queued.insert(*record)));
    }

    fn refresh(&mut self, view: &View<'_>, records_max: usize) -> Result<()> {
        for _ in 0..records_max {
            let Some((name, id)) = self.queue.pop_front() else { break };
            self.queued.remove(&(name, id));
            let Some(kind) = view.schema.iter().find(|kind| kind.name == name) else { continue };
            let mut row = Row::load(view.connection, name, id)?;
            if let Some(projection) = (kind.refresh)(view, &mut row)? {
                self.extend(store(view, &row, projection)?);
            }
        }
        Ok(())
    }
}

fn project(view: &View<'_>, old: &Row, new: &mut Row) -> Result<Projection> {
    let kind = view.schema.iter().find(|kind| kind.name == new.kind);
    let mut projection = match kind {
        Some(kind) => (kind.project)(view, old, new)?,
        None if OWN_KINDS.contains(&new.kind.as_str()) => {
            let keys = vec![own_index(&new.kind)];
            Projection {
                old_keys: old.number.map_or(Vec::new(), |_| keys.clone()),
                new_keys: keys,
                ..Default::default()
            }
        }
        None => Projection::default(),
    };
    // A local record can reach another machine without the op that made it. Its conflicts are its owner's.
    let is_fragment =
        |row: &Row| kind.is_some_and(|kind| kind.scope == Scope::Local && !(kind.is_readable)(row));
    for (row, keys) in [(old, &mut projection.old_keys), (new, &mut projection.new_keys)] {
        if !row.state.conflicted_fields().is_empty() && !is_fragment(row) {
            keys.push(Key::conflicts());
        }
    }
    Ok(projection)
}

/// Returns the records that depend on the row.
fn store(view: &View<'_>, new: &Row, projection: Projection) -> Result<Vec<(&'static str, Id)>> {
    let connection = view.connection;
    let state = postcard::to_stdvec(&new.state)?;
    let number = match new.number {
        Some(number) => {
            connection
                .prepare_cached("UPDATE records SET state = ? WHERE number = ?")?
                .execute((state, number))?;
            number
        }
        None => connection
            .prepare_cached("INSERT INTO records (id, kind, state) VALUES (?, ?, ?)")?
            .insert((new.id, &new.kind, state))?,
    };
    index::update(connection, new.id, number, projection.old_keys, projection.new_keys)?;
    search::update(connection, number, projection.old_text, projection.new_text)?;
    Ok(projection.dependents)
}
