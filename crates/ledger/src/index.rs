//! Ordered indexes. All kinds share one table, so that a new index costs an open nothing.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::ops::ControlFlow;

use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::BASE32;
use crate::record::Row;
use crate::{Id, Kind, Record, Result, Time, View, codes};

/// An index key, built so that its bytes sort as its parts do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(Vec<u8>);

impl Key {
    /// Starts a key in the named index. The name is stored in every entry, so keep it short.
    pub fn new(index: &str) -> Self {
        Self(Vec::with_capacity(48)).text(index)
    }

    pub(crate) fn conflicts() -> Self {
        Self::new("!")
    }

    pub fn text(mut self, text: &str) -> Self {
        self.0.extend(text.bytes().map(|byte| byte.max(1)).chain([0]));
        self
    }

    pub fn id(mut self, id: Id) -> Self {
        self.0.extend_from_slice(id.as_bytes());
        self
    }

    pub fn byte(mut self, byte: u8) -> Self {
        self.0.push(byte);
        self
    }

    pub fn time(mut self, time: Time) -> Self {
        self.0.extend_from_slice(&(time.micros() ^ i64::MIN).to_be_bytes());
        self
    }

    /// Whether `cursor` came from a page of this key's entries.
    pub fn holds_cursor(&self, cursor: &str) -> bool {
        BASE32.decode(cursor.as_bytes()).is_ok_and(|key| key.starts_with(&self.0))
    }

    /// Every entry that starts with this key, lowest first.
    pub fn ascending(self) -> Range {
        let high = self.0.iter().copied().chain([u8::MAX; 32]).collect();
        Range { prefix_len: self.0.len(), low: self.0, high, descending: false, among: None }
    }

    /// Every entry that starts with this key, highest first: newest first, where a time comes next.
    pub fn descending(self) -> Range {
        Range { descending: true, ..self.ascending() }
    }
}

/// Takes a stored key apart, in the order in which it was built.
pub struct KeyParts<'a>(&'a [u8]);

impl<'a> KeyParts<'a> {
    pub fn id(&mut self) -> Option<Id> {
        let (id, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(Id::from_bytes(*id))
    }

    pub fn text(&mut self) -> Option<&'a str> {
        let text = CStr::from_bytes_until_nul(self.0).ok()?;
        self.0 = &self.0[text.count_bytes() + 1..];
        text.to_str().ok()
    }
}

/// A stretch of an index, and the direction in which to read it.
#[derive(Clone, Debug)]
pub struct Range {
    prefix_len: usize,
    low: Vec<u8>,
    high: Vec<u8>,
    descending: bool,
    among: Option<BTreeSet<Id>>,
}

impl Range {
    fn at(&self, time: Time) -> Vec<u8> {
        Key(self.low[..self.prefix_len].to_vec()).time(time).0
    }

    /// Where a time follows the prefix: leaves out what came before `time`.
    pub fn since(mut self, time: Time) -> Self {
        self.low = self.at(time);
        self
    }

    /// Where a time follows the prefix: leaves out `time` and what came after.
    pub fn before(mut self, time: Time) -> Self {
        self.high = self.at(time);
        self
    }

    /// Where records are read: passes over all but these without decoding them.
    pub fn among(self, ids: impl IntoIterator<Item = Id>) -> Self {
        Self { among: Some(ids.into_iter().collect()), ..self }
    }

    fn after_cursor(mut self, cursor: &str) -> Result<Self> {
        let key = BASE32.decode(cursor.as_bytes()).ok().filter(|key| (&self.low..&self.high).contains(&key));
        let key = key.ok_or_else(bad_cursor)?;
        *if self.descending { &mut self.high } else { &mut self.low } = key;
        Ok(self)
    }
}

pub(crate) fn bad_cursor() -> crate::Error {
    codes::BAD_CURSOR
        .error("that cursor is not from this listing")
        .hint("Pass the `next` value of the previous page unchanged, with the same filters.")
}

/// Which part of a list to return.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Paging {
    /// How many items at most: 20 by default, 0 for all.
    pub limit: Option<usize>,
    /// The `next` of the previous page.
    pub cursor: Option<String>,
}

impl Paging {
    pub fn limit(&self) -> usize {
        match self.limit {
            None => 20,
            Some(0) => usize::MAX,
            Some(limit) => limit,
        }
    }

    fn slice_start(&self) -> Result<usize> {
        self.cursor.as_deref().map_or(Ok(0), str::parse).map_err(|_| bad_cursor())
    }

    /// How many items [`Self::slice`] needs in order to fill its page.
    pub fn slice_end(&self) -> Result<usize> {
        Ok(self.slice_start()?.saturating_add(self.limit()))
    }

    /// Pages a list that is already in memory.
    pub fn slice<T>(&self, items: Vec<T>) -> Result<Page<T>> {
        let (skip, end) = (self.slice_start()?, self.slice_end()?);
        let next = (end < items.len()).then(|| end.to_string());
        Ok(Page { items: items.into_iter().take(end).skip(skip).collect(), next })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The cursor of the next page, if there is one.
    pub next: Option<String>,
}

impl<T> Default for Page<T> {
    fn default() -> Self {
        Self { items: Vec::new(), next: None }
    }
}

impl<T> Page<T> {
    pub fn try_map<U>(self, show: impl FnMut(T) -> Result<U>) -> Result<Page<U>> {
        Ok(Page { items: self.items.into_iter().map(show).collect::<Result<_>>()?, next: self.next })
    }
}

impl View<'_> {
    /// Where a time follows `prefix`: the latest one, read from the index alone.
    pub fn last_time(&self, prefix: Key) -> Result<Option<Time>> {
        let range = prefix.descending();
        let sql = "SELECT key FROM entries WHERE key > ? AND key < ? ORDER BY key DESC LIMIT 1";
        let mut statement = self.connection.prepare_cached(sql)?;
        let key: Option<Vec<u8>> =
            statement.query_row((range.low, range.high), |row| row.get(0)).optional()?;
        let bytes = key.and_then(|key| key[range.prefix_len..].first_chunk().copied());
        Ok(bytes.map(|bytes| Time::from_micros(i64::from_be_bytes(bytes) ^ i64::MIN)))
    }

    pub(crate) fn scan(
        &self,
        range: &Range,
        mut visit: impl FnMut(&[u8], Row) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        macro_rules! ordered {
            ($direction:literal) => {
                concat!(
                    "SELECT number, id, kind, state, key FROM entries CROSS JOIN records USING (number)
                     WHERE key > ? AND key < ? ORDER BY key ",
                    $direction
                )
            };
        }
        let sql = if range.descending { ordered!("DESC") } else { ordered!("ASC") };
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query((&range.low, &range.high))?;
        while let Some(row) = rows.next()? {
            if let Some(among) = &range.among
                && !among.contains(&row.get(1)?)
            {
                continue;
            }
            if visit(row.get_ref(4)?.as_blob().unwrap_or_default(), Row::read(row)?)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Up to `limit` of the records in `range` that `pick` keeps.
    pub fn pick<T: Kind, U>(
        &self,
        range: Range,
        limit: usize,
        mut pick: impl FnMut(Record<T>) -> Result<Option<U>>,
    ) -> Result<Vec<U>> {
        let mut items = Vec::new();
        self.scan(&range, |_, row| {
            items.extend(row.typed().map(&mut pick).transpose()?.flatten());
            Ok(if items.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        Ok(items)
    }

    pub fn list<T: Kind>(&self, range: Range, limit: usize) -> Result<Vec<Record<T>>> {
        self.pick(range, limit, |record| Ok(Some(record)))
    }

    pub fn all<T: Kind>(&self, range: Range) -> Result<Vec<Record<T>>> {
        self.list(range, usize::MAX)
    }

    pub fn first<T: Kind>(&self, range: Range) -> Result<Option<Record<T>>> {
        Ok(self.list(range, 1)?.pop())
    }

    /// One page of the records in `range` that `pick` keeps.
    pub fn page<T: Kind, U>(
        &self,
        mut range: Range,
        paging: &Paging,
        mut pick: impl FnMut(Record<T>) -> Result<Option<U>>,
    ) -> Result<Page<U>> {
        if let Some(cursor) = &paging.cursor {
            range = range.after_cursor(cursor)?;
        }
        let mut page = Page::default();
        let mut last_key = Vec::new();
        self.scan(&range, |key, row| {
            if let Some(item) = row.typed().map(&mut pick).transpose()?.flatten() {
                if page.items.len() == paging.limit() {
                    page.next = Some(BASE32.encode(&last_key));
                    return Ok(ControlFlow::Break(()));
                }
                page.items.push(item);
                key.clone_into(&mut last_key);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(page)
    }

    /// The ids that the entries in `range` hold right after its prefix, read from the index alone.
    pub fn ids(&self, range: Range, limit: usize) -> Result<Vec<Id>> {
        let sql = "SELECT substr(key, ?, 10) FROM entries WHERE key > ? AND key < ? ORDER BY key";
        let mut statement = self.connection.prepare_cached(sql)?;
        let ids =
            statement.query_map((range.prefix_len as i64 + 1, range.low, range.high), |row| row.get(0))?;
        Ok(ids.take(limit).collect::<Result<_, _>>()?)
    }

    /// The ids of the records in `range`, lowest key first, read from the index alone.
    pub fn record_ids(&self, range: Range) -> Result<Vec<Id>> {
        let sql = "SELECT substr(key, -10) FROM entries WHERE key > ? AND key < ? ORDER BY key";
        let mut statement = self.connection.prepare_cached(sql)?;
        let ids = statement.query_map((range.low, range.high), |row| row.get(0))?;
        Ok(ids.collect::<Result<_, _>>()?)
    }

    /// What `pick` makes of each key that starts with `prefix`, from there on. No record is read.
    pub fn pick_keys<U>(
        &self,
        prefix: Key,
        mut pick: impl FnMut(KeyParts<'_>) -> Option<U>,
    ) -> Result<Vec<U>> {
        let (range, mut picked) = (prefix.ascending(), Vec::new());
        let mut statement = self
            .connection
            .prepare_cached("SELECT key FROM entries WHERE key > ? AND key < ? ORDER BY key")?;
        let mut rows = statement.query((&range.low, &range.high))?;
        while let Some(row) = rows.next()? {
            let rest = row.get_ref(0)?.as_blob().unwrap_or_default().get(range.prefix_len..);
            picked.extend(rest.map(KeyParts).and_then(&mut pick));
        }
        Ok(picked)
    }

    /// Counts no further than `cap`, so that the cost stays flat.
    pub fn count(&self, range: Range, cap: usize) -> Result<usize> {
        let sql = "SELECT 1 FROM entries WHERE key > ? AND key < ?";
        let mut statement = self.connection.prepare_cached(sql)?;
        let rows = statement.query_map((range.low, range.high), |_| Ok(()))?;
        Ok(rows.take(cap).try_fold(0, |count, row| row.map(|()| count + 1))?)
    }
}

pub(crate) fn update(
    connection: &Connection,
    id: Id,
    number: i64,
    old: Vec<Key>,
    new: Vec<Key>,
) -> Result<()> {
    let entries = |keys: Vec<Key>| keys.into_iter().map(|key| key.id(id).0).collect::<BTreeSet<_>>();
    let (old, new) = (entries(old), entries(new));
    for key in old.difference(&new) {
        connection.prepare_cached("DELETE FROM entries WHERE key = ?")?.execute([key])?;
    }
    for key in new.difference(&old) {
        connection
            .prepare_cached("INSERT INTO entries (key, number) VALUES (?, ?)")?
            .execute((key, number))?;
    }
    Ok(())
}
