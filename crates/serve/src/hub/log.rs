//! Each project's durable, ordered log, and the row that says where it ends.

use std::ops::RangeInclusive;

use leftoff_host::hub::wire::Cursor;
use leftoff_ledger::{Error, Id, Result, codes};
use leftoff_work::text;

use super::database::{Db, Value, values};

/// How much of the log is fetched at once, unless one entry is larger.
const PAGE_BYTES: i64 = 8 << 20;
const PAGE_ENTRIES: i64 = 4096;

#[derive(Clone)]
pub(super) struct Head {
    pub project: Id,
    pub edition: Id,
    pub cursor: Cursor,
    /// By its own pause, or by the whole hub's.
    pub is_paused: bool,
    pub is_hub_paused: bool,
    pub epoch: String,
}

/// An op that is about to be appended.
pub(super) struct Entry {
    pub seq: i64,
    pub sender: String,
    pub bytes: Vec<u8>,
}

pub(super) fn no_project(name: &str) -> Error {
    codes::NOT_FOUND
        .error(format!("this hub has no project {}", text::code(name, 80)))
        .hint("Check the name, or create it with `leftoff publish URL`.")
}

/// With `lock`, other nodes wait with writing to the project until the transaction ends.
pub(super) fn head(db: &mut dyn Db, name: &str, lock: bool) -> Result<Option<Head>> {
    let sql = "SELECT id, edition, head, mark, projects.paused + hub.paused, hub.paused, epoch FROM projects CROSS JOIN hub WHERE name = $1";
    let sql = [sql, if lock { db.dialect().locking } else { "" }].concat();
    let Some(mut row) = db.first(&sql, values![name])? else { return Ok(None) };
    let (project, edition, cursor) =
        (row.take()?, row.take()?, Cursor { seq: row.take()?, mark: row.take()? });
    Ok(Some(Head {
        project,
        edition,
        cursor,
        is_paused: row.take()?,
        is_hub_paused: row.take()?,
        epoch: row.take()?,
    }))
}

/// Where the logs of these projects end.
pub(super) fn cursors(db: &mut dyn Db, names: &[String]) -> Result<Vec<(String, Cursor)>> {
    let sql = format!("SELECT name, head, mark FROM projects WHERE name IN {}", db.dialect().listed);
    let rows = db.query(&sql, values![serde_json::to_string(names)?])?.into_iter();
    rows.map(|mut row| Ok((row.take()?, Cursor { seq: row.take()?, mark: row.take()? }))).collect()
}

impl Head {
    pub fn append(&mut self, db: &mut dyn Db, mark: Id, entries: Vec<Entry>) -> Result<()> {
        let Some(seq) = entries.last().map(|entry| entry.seq) else { return Ok(()) };
        let (project, marked) = (Value::from(self.project), Value::from(mark));
        let row = |entry: Entry| {
            vec![project.clone(), entry.seq.into(), marked.clone(), entry.sender.into(), entry.bytes.into()]
        };
        db.insert_all("log", &Vec::from_iter(entries.into_iter().map(row)))?;
        db.execute(
            "UPDATE projects SET head = $1, mark = $2 WHERE id = $3",
            values![seq, mark, self.project],
        )?;
        self.cursor = Cursor { seq, mark };
        Ok(())
    }

    /// Some entries after `seq`, and the cursor of the last.
    pub fn entries_after(&self, db: &mut dyn Db, seq: i64) -> Result<(Vec<Vec<u8>>, Cursor)> {
        let sql = "SELECT entry, seq, mark FROM log WHERE project = $1 AND seq > $2 AND seq <= (
                       SELECT max(seq) FROM (
                           SELECT seq, sum(length(entry)) OVER (ORDER BY seq) - length(entry) AS before
                           FROM log WHERE project = $1 AND seq > $2 AND seq <= $3
                       ) AS sizes WHERE before < CAST($4 AS BIGINT)
                   ) ORDER BY seq";
        let last = self.cursor.seq.min(seq + PAGE_ENTRIES);
        let (mut entries, mut cursor) = (Vec::new(), None);
        for mut row in db.query(sql, values![self.project, seq, last, PAGE_BYTES])? {
            entries.push(row.take()?);
            cursor = Some(Cursor { seq: row.take()?, mark: row.take()? });
        }
        Ok((
            entries,
            cursor
                .ok_or_else(|| codes::STORE_DAMAGED.error(format!("the hub's log lacks op {}", seq + 1)))?,
        ))
    }

    /// The cursor of each of these places, and who sent its op.
    pub fn senders(&self, db: &mut dyn Db, places: RangeInclusive<i64>) -> Result<Vec<(Cursor, String)>> {
        let sql =
            "SELECT seq, mark, sender FROM log WHERE project = $1 AND seq BETWEEN $2 AND $3 ORDER BY seq";
        let rows = db.query(sql, values![self.project, *places.start(), *places.end()])?.into_iter();
        rows.map(|mut row| Ok((Cursor { seq: row.take()?, mark: row.take()? }, row.take()?))).collect()
    }

    pub fn cursor_at(&self, db: &mut dyn Db, seq: i64) -> Result<Option<Cursor>> {
        Ok(match seq {
            0 => Some(Cursor::default()),
            _ if seq == self.cursor.seq => Some(self.cursor),
            _ if seq > self.cursor.seq => None,
            _ => self.senders(db, seq..=seq)?.pop().map(|(cursor, _)| cursor),
        })
    }

    /// False for a cursor from before a restore that lost its op, or from another project of the same name.
    pub fn holds(&self, db: &mut dyn Db, cursor: Cursor) -> Result<bool> {
        Ok(self.cursor_at(db, cursor.seq)? == Some(cursor))
    }

    /// Stores an entry as a purge has left it.
    pub fn rewrite(&self, db: &mut dyn Db, seq: i64, bytes: Vec<u8>) -> Result<()> {
        let sql = "UPDATE log SET entry = $3 WHERE project = $1 AND seq = $2 AND entry <> $3";
        db.execute(sql, values![self.project, seq, bytes]).map(drop)
    }
}
