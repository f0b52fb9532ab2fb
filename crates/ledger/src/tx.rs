//! Turning one request's edits to records into ops.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde_json::{Map, Value};

use crate::cell::{DERIVED, LiveWrite, REMOVED, Removal};
use crate::log::{self, Head};
use crate::record::Row;
use crate::redact::redact_json;
use crate::{
    Author, Body, Change, FieldWrite, Id, Kind, NewBlobs, Op, Record, Request, Result, Scope, Time, View,
    apply,
};

/// A request that touches more records than this, such as an import, is stored as several ops in one commit.
pub(crate) const RECORDS_PER_OP_MAX: usize = 256;

/// The keys that a write replaces, and its value.
type Pending = (Vec<Id>, Option<String>);

/// An op that is being built.
struct Draft {
    key: Id,
    clock: u64,
    scope: Scope,
    changes: BTreeMap<(&'static str, Id), BTreeMap<String, Pending>>,
    blobs: NewBlobs,
}

/// The store as one request sees it. Its edits are visible to its own reads at once.
pub struct Tx<'a> {
    view: View<'a>,
    head: &'a mut Head,
    pub(crate) request: &'a Request,
    /// At most one for each scope.
    drafts: Vec<Draft>,
    drafts_begun: u64,
    ids_made: u64,
    /// The first op of each scope. They are sealed last, since one of them carries the reply.
    firsts: Vec<Draft>,
    base_clock: u64,
}

impl<'a> Deref for Tx<'a> {
    type Target = View<'a>;

    fn deref(&self) -> &View<'a> {
        &self.view
    }
}

impl<'a> Tx<'a> {
    pub(crate) fn new(view: View<'a>, head: &'a mut Head, request: &'a Request) -> Self {
        let base_clock = head.clock;
        Self {
            view,
            head,
            request,
            drafts: Vec::new(),
            drafts_begun: 0,
            ids_made: 0,
            firsts: Vec::new(),
            base_clock,
        }
    }

    pub fn now(&self) -> Time {
        self.request.at
    }

    pub fn author(&self) -> &'a Author {
        &self.request.author
    }

    /// An id for a new record. It follows from the request, so a request sent twice makes one record.
    pub fn new_id(&mut self) -> Id {
        self.ids_made += 1;
        Id::derive(&[self.request.key().as_bytes(), b"record", &self.ids_made.to_le_bytes()])
    }

    /// Stores `value` as a new record.
    pub fn create<T: Kind>(&mut self, value: &T) -> Result<Record<T>> {
        let id = self.new_id();
        self.put(id, value)?;
        self.require(id)
    }

    /// Creates or edits a record, writing only the fields that differ. Secrets are redacted here,
    /// so no feature can forget to.
    pub fn put<T: Kind>(&mut self, id: Id, value: &T) -> Result<()> {
        let row = Row::load(self.connection, T::NAME, id)?;
        let mut writes = differences(&row, value)?;
        if row.state.removal() == Removal::Removed {
            writes.push((REMOVED.to_owned(), None));
        }
        self.write(T::NAME, T::SCOPE, row, writes)
    }

    /// Writes a field again with the value that it shows, if that ends a conflict in it.
    pub fn affirm<T: Kind>(&mut self, id: Id, field: &str) -> Result<()> {
        let row = Row::load(self.connection, T::NAME, id)?;
        let writes =
            row.state.cells.get(field).filter(|cell| cell.is_conflicted()).map(|cell| cell.again(field));
        self.write(T::NAME, T::SCOPE, row, writes.into_iter().collect())
    }

    /// Stands by a record and its field: a removal or an edit that did not see this is then a conflict.
    pub fn uphold<T: Kind>(&mut self, id: Id, field: &str) -> Result<()> {
        let row = Row::load(self.connection, T::NAME, id)?;
        let mut writes = Vec::from_iter(row.state.cells.get(field).map(|cell| cell.again(field)));
        writes.extend((row.state.removal() == Removal::Contested).then(|| (REMOVED.to_owned(), None)));
        self.write(T::NAME, T::SCOPE, row, writes)
    }

    /// Edits a record and returns it as it now stands.
    pub fn update<T: Kind>(&mut self, id: Id, edit: impl FnOnce(&mut T)) -> Result<Record<T>> {
        let mut record = self.require::<T>(id)?;
        edit(&mut record.value);
        self.put(id, &record.value)?;
        self.require(id)
    }

    /// Hides a record. The removal names the writes that it saw, so an edit made elsewhere survives it.
    pub fn remove<T: Kind>(&mut self, id: Id) -> Result<()> {
        self.remove_row(T::NAME, T::SCOPE, Row::load(self.connection, T::NAME, id)?)
    }

    pub(crate) fn remove_row(&mut self, kind: &'static str, scope: Scope, row: Row) -> Result<()> {
        let mut seen: Vec<Id> = row.state.content_keys().collect();
        seen.sort();
        seen.dedup();
        self.write(kind, scope, row, vec![(REMOVED.to_owned(), Some(serde_json::to_string(&seen)?))])
    }

    /// Stores the reply even if no record changes, for a request whose effect lies outside the store.
    pub fn keep_receipt(&mut self, scope: Scope) {
        self.draft(scope);
    }

    /// Stores blobs along with the records of `scope` that name them.
    pub fn attach(&mut self, scope: Scope, blobs: NewBlobs) {
        if !blobs.roots.is_empty() {
            let attached = &mut self.draft(scope).blobs;
            attached.roots.extend(blobs.roots);
            attached.packed.extend(blobs.packed);
        }
    }

    pub(crate) fn write(
        &mut self,
        kind: &'static str,
        scope: Scope,
        old: Row,
        writes: Vec<(String, Option<String>)>,
    ) -> Result<()> {
        if writes.is_empty() {
            return Ok(());
        }
        let draft = self.draft(scope);
        let change = draft.changes.entry((kind, old.id)).or_default();
        let mut new = old.clone();
        for (name, value) in writes {
            new.state.retract(&name, draft.key);
            let live = new.state.cells.get(&name).into_iter().flat_map(|cell| &cell.live);
            let field = FieldWrite { replaces: live.map(|live| live.key).collect(), name };
            new.state.absorb(&field, LiveWrite { clock: draft.clock, key: draft.key, value: value.clone() });
            let (replaces, written) = change.entry(field.name).or_default();
            replaces.extend(field.replaces);
            *written = value;
        }
        let full = draft.changes.len() >= RECORDS_PER_OP_MAX;
        apply::save(&self.view, &old, new)?;
        if full { self.close_draft(scope) } else { Ok(()) }
    }

    fn draft(&mut self, scope: Scope) -> &mut Draft {
        let index = self.drafts.iter().position(|draft| draft.scope == scope).unwrap_or_else(|| {
            let mut key = self.request.key_for(scope);
            if self.firsts.iter().any(|first| first.scope == scope) {
                key = Id::derive(&[key.as_bytes(), b"part", &self.drafts_begun.to_le_bytes()]);
            }
            self.drafts_begun += 1;
            let clock = self.base_clock + self.drafts_begun;
            self.drafts.push(Draft {
                key,
                clock,
                scope,
                changes: BTreeMap::new(),
                blobs: NewBlobs::default(),
            });
            self.drafts.len() - 1
        });
        &mut self.drafts[index]
    }

    fn close_draft(&mut self, scope: Scope) -> Result<()> {
        let Some(draft) = self.drafts.extract_if(.., |draft| draft.scope == scope).next() else {
            return Ok(());
        };
        if draft.key == self.request.key_for(scope) {
            self.firsts.push(draft);
            return Ok(());
        }
        self.seal(draft, None)
    }

    /// The reply goes with the shared op where there is one, so a retry on another machine finds it.
    pub(crate) fn finish(mut self, mut reply: Option<String>) -> Result<()> {
        self.close_draft(Scope::Shared)?;
        self.close_draft(Scope::Local)?;
        let mut firsts = std::mem::take(&mut self.firsts);
        firsts.sort_by_key(|first| first.scope == Scope::Local);
        firsts.into_iter().try_for_each(|first| self.seal(first, reply.take()))
    }

    fn seal(&mut self, draft: Draft, reply: Option<String>) -> Result<()> {
        let mut values = Vec::new();
        let changes = draft.changes.into_iter().map(|((kind, record), fields)| {
            let fields = fields.into_iter().map(|(name, (replaces, value))| {
                values.push(value);
                FieldWrite { name, replaces }
            });
            Change { kind: kind.to_owned(), record, fields: fields.collect() }
        });
        let header = self.request.header(draft.key, draft.clock, draft.scope, changes.collect());
        let fingerprint = self.request.fingerprint;
        let body = Body { salt: Id::random(), fingerprint, values, blobs: draft.blobs.roots, reply };
        log::append(self.view.connection, self.head, &Op::seal(header, body)?)?;
        for (id, packed) in &draft.blobs.packed {
            self.view.insert_blob(*id, self.head.seq, packed)?;
        }
        Ok(())
    }
}

/// The writes that turn `row` into `value`.
pub(crate) fn differences<T: Kind>(row: &Row, value: &T) -> Result<Vec<(String, Option<String>)>> {
    let old = row.typed_even_if_removed::<T>().map(|record| fields(&record.value)).transpose()?;
    let mut old = old.unwrap_or_default();
    let mut writes = Vec::new();
    for (name, mut value) in fields(value)? {
        let before = old.remove(&name);
        if before.as_ref() != Some(&value) {
            redact_json(&mut value);
            if before.as_ref() != Some(&value) {
                writes.push((name, Some(value.to_string())));
            }
        }
    }
    writes.extend(old.into_iter().map(|(name, _)| (name, None)));
    Ok(writes)
}

/// A value's fields as they are stored: without `derived`, and without nulls, which are the same as absent.
fn fields<T: Kind>(value: &T) -> Result<Map<String, Value>> {
    fn drop_nulls(value: &mut Value) {
        match value {
            Value::Object(object) => object.retain(|_, value| {
                drop_nulls(value);
                !value.is_null()
            }),
            Value::Array(items) => items.iter_mut().for_each(drop_nulls),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(value)?;
    drop_nulls(&mut value);
    let Value::Object(mut fields) = value else {
        return Err(crate::codes::INTERNAL.error(format!("a {} is not a struct", T::NAME)));
    };
    fields.remove(DERIVED);
    Ok(fields)
}
