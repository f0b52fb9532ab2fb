//! The table of ops, in the order in which this store received them.

use rusqlite::{Connection, OptionalExtension};

use crate::index::bad_cursor;
use crate::view::only;
use crate::{Id, Kind, Op, Page, Paging, Result, Scope, View};

/// Odd, so that no op ever drops out of the trail.
const TRAIL_FACTOR: i64 = 0x5851_f42d_4c95_7f2d;

/// The last op in a store.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Head {
    pub seq: i64,
    /// The highest clock of any op so far.
    pub clock: u64,
    /// Sums up every op so far, in order.
    pub trail: i64,
}

#[derive(Clone, Debug)]
pub struct LoggedOp {
    /// Its place in this store's log, from 1, with no gaps. Other replicas number it differently.
    pub seq: i64,
    pub op: Op,
}

impl LoggedOp {
    /// Reads the columns `seq, header, body`.
    fn read(row: &rusqlite::Row<'_>) -> Result<Self> {
        Ok(Self { seq: row.get(0)?, op: Op::open(row.get(1)?, row.get(2)?)? })
    }
}

pub(crate) fn head(connection: &Connection) -> Result<Head> {
    let mut statement =
        connection.prepare_cached("SELECT seq, top_clock, trail FROM ops ORDER BY seq DESC LIMIT 1")?;
    let head = statement.query_row([], |row| {
        Ok(Head { seq: row.get(0)?, clock: row.get::<_, i64>(1)? as u64, trail: row.get(2)? })
    });
    Ok(head.optional()?.unwrap_or_default())
}

pub(crate) fn append(connection: &Connection, head: &mut Head, op: &Op) -> Result<()> {
    // A body's hash is salted, so it tells any two ops apart, and a purge leaves it as it is.
    let step = i64::from_le_bytes(std::array::from_fn(|index| op.header.body_hash[index]));
    let trail = head.trail.wrapping_mul(TRAIL_FACTOR).wrapping_add(step);
    let next = Head { seq: head.seq + 1, clock: head.clock.max(op.header.clock), trail };
    connection
        .prepare_cached(
            "INSERT INTO ops (seq, key, top_clock, trail, shared, header, body) VALUES (?, ?, ?, ?, ?, ?, ?)",
        )?
        .execute((
            next.seq,
            op.header.key,
            next.clock as i64,
            next.trail,
            op.header.scope == Scope::Shared,
            &op.header_bytes,
            &op.body_bytes,
        ))?;
    *head = next;
    Ok(())
}

pub(crate) fn header_bytes(connection: &Connection, seq: i64) -> Result<Option<Vec<u8>>> {
    let mut statement = connection.prepare_cached("SELECT header FROM ops WHERE seq = ?")?;
    Ok(statement.query_row([seq], |row| row.get(0)).optional()?)
}

impl View<'_> {
    /// How many ops the store holds.
    pub fn op_count(&self) -> Result<i64> {
        Ok(head(self.connection)?.seq)
    }

    /// Usually one or none. Two machines that were sent one request id make two.
    pub fn ops_with_key(&self, key: Id) -> Result<Vec<Op>> {
        Ok(self.logged_with_key(key)?.into_iter().map(|logged| logged.op).collect())
    }

    pub fn logged_with_key(&self, key: Id) -> Result<Vec<LoggedOp>> {
        let mut statement =
            self.connection.prepare_cached("SELECT seq, header, body FROM ops WHERE key = ?")?;
        statement.query_and_then([key], LoggedOp::read)?.collect()
    }

    /// The op at a place in this store's log. A prune or a salvage renumbers the log, so a cursor
    /// should hold the op's identity too, and check it with this.
    pub fn op_at(&self, seq: i64) -> Result<Option<LoggedOp>> {
        let mut statement =
            self.connection.prepare_cached("SELECT seq, header, body FROM ops WHERE seq = ?")?;
        statement.query_and_then([seq], LoggedOp::read)?.next().transpose()
    }

    /// The same in two logs only if they hold the same ops up to `seq`, in the same order. The op at `seq`
    /// would not show that: a log that was put back can come to hold it there again, after other ops.
    pub fn trail_at(&self, seq: i64) -> Result<Option<i64>> {
        let mut statement = self.connection.prepare_cached("SELECT trail FROM ops WHERE seq = ?")?;
        Ok(statement.query_row([seq], |row| row.get(0)).optional()?)
    }

    /// The key that starts with `prefix`.
    pub fn resolve_op(&self, prefix: &str) -> Result<Option<Id>> {
        let sql = "SELECT DISTINCT key FROM ops WHERE key BETWEEN ? AND ? LIMIT 10";
        let mut statement = self.connection.prepare_cached(sql)?;
        let keys = statement.query_map(Id::bounds(prefix)?, |row| row.get(0))?.collect::<Result<_, _>>()?;
        only(prefix, keys, |key| *key)
    }

    /// Visits the ops after `seq`, in order, in flat memory.
    pub fn each_op_after(&self, seq: i64, mut visit: impl FnMut(LoggedOp) -> Result<()>) -> Result<()> {
        let sql = "SELECT seq, header, body FROM ops WHERE seq > ? ORDER BY seq";
        self.connection
            .prepare_cached(sql)?
            .query_and_then([seq], LoggedOp::read)?
            .try_for_each(|op| visit(op?))
    }

    /// No op that knew of the record has a lower clock than this.
    pub fn clock_before<T: Kind>(&self, id: Id) -> Result<u64> {
        // A salvage may have lost the op that first made it.
        if !self.own_ops(crate::salvage::KIND)?.is_empty() {
            return Ok(0);
        }
        // One request's local op can be begun just before its shared one.
        Ok(self.history(T::NAME, id)?.first().map_or(0, |op| op.header.clock.saturating_sub(1)))
    }

    /// One page of the ops that `pick` keeps, newest first. It ends where no earlier op reaches `clock_min`.
    pub fn log<U>(
        &self,
        paging: &Paging,
        clock_min: u64,
        pick: impl FnMut(Op) -> Result<Option<U>>,
    ) -> Result<Page<U>> {
        let sql = "SELECT seq, header, body, top_clock FROM ops WHERE seq < ? ORDER BY seq DESC";
        self.page_of_ops(sql, paging, clock_min, pick)
    }

    /// As [`Self::log`], without passing over the local ops, which are most of them.
    pub fn shared_log<U>(
        &self,
        paging: &Paging,
        clock_min: u64,
        pick: impl FnMut(Op) -> Result<Option<U>>,
    ) -> Result<Page<U>> {
        let sql = "SELECT seq, header, body, top_clock FROM ops INDEXED BY shared_ops
                   WHERE shared AND seq < ? ORDER BY seq DESC";
        self.page_of_ops(sql, paging, clock_min, pick)
    }

    fn page_of_ops<U>(
        &self,
        sql: &str,
        paging: &Paging,
        clock_min: u64,
        mut pick: impl FnMut(Op) -> Result<Option<U>>,
    ) -> Result<Page<U>> {
        let mut before =
            paging.cursor.as_deref().map_or(Ok(i64::MAX), str::parse).map_err(|_| bad_cursor())?;
        let mut page = Page::default();
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query([before])?;
        while let Some(row) = rows.next()?
            && row.get::<_, i64>(3)? as u64 >= clock_min
        {
            let logged = LoggedOp::read(row)?;
            let Some(item) = pick(logged.op)? else { continue };
            if page.items.len() == paging.limit() {
                page.next = Some(before.to_string());
                break;
            }
            page.items.push(item);
            before = logged.seq;
        }
        Ok(page)
    }
}
