//! The records that the ledger itself writes: purges, tombstones and the reports of salvages.

use serde::Serialize;

use crate::blob::Packed;
use crate::{
    Batch, BlobId, Body, Change, FieldWrite, Id, Key, Op, Parcel, Rebuild, Request, Result, Scope, View,
};

pub(crate) const OWN_KINDS: [&str; 3] = [crate::purge::KIND, crate::prune::KIND, crate::salvage::KIND];

/// One field's new value in an op that the ledger itself makes.
pub(crate) struct Edit {
    pub kind: String,
    pub record: Id,
    pub field: String,
    pub replaces: Vec<Id>,
    pub value: Option<String>,
}

impl Edit {
    pub fn first(kind: &str, record: Id, field: &str, value: &impl Serialize) -> Result<Self> {
        let value = Some(serde_json::to_string(value)?);
        Ok(Self { kind: kind.to_owned(), record, field: field.to_owned(), replaces: Vec::new(), value })
    }
}

/// The index of one of the ledger's own kinds of record, each of which has its op's key for an id.
pub(crate) fn own_index(kind: &str) -> Key {
    Key::new("!!").text(kind)
}

impl View<'_> {
    pub(crate) fn own_ops(&self, kind: &str) -> Result<Vec<Op>> {
        let mut ops = Vec::new();
        for key in self.ids(own_index(kind).ascending(), usize::MAX)? {
            ops.extend(self.ops_with_key(key)?);
        }
        Ok(ops)
    }
}

impl Op {
    /// The value of an op that writes one of the ledger's own records.
    pub(crate) fn own_value<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.body.values.first()?.as_ref()?).ok()
    }
}

impl Batch<'_> {
    /// An op for the ledger's own records, which is then taken in like any other. `edits` are grouped by record.
    pub(crate) fn compose(
        &self,
        request: &Request,
        key: Id,
        scope: Scope,
        edits: Vec<Edit>,
        blobs: Vec<BlobId>,
    ) -> Result<Parcel> {
        let changes = edits.chunk_by(|a, b| (&a.kind, a.record) == (&b.kind, b.record)).map(|edits| {
            let field =
                |edit: &Edit| FieldWrite { name: edit.field.clone(), replaces: edit.replaces.clone() };
            Change {
                kind: edits[0].kind.clone(),
                record: edits[0].record,
                fields: edits.iter().map(field).collect(),
            }
        });
        let header = request.header(key, self.head.clock + 1, scope, changes.collect());
        let values = edits.into_iter().map(|edit| edit.value).collect();
        let body = Body { salt: Id::random(), fingerprint: Id::default(), values, blobs, reply: None };
        Ok(Parcel { seq: 0, op: Op::seal(header, body)?, blobs: Vec::new() })
    }
}

impl Rebuild {
    /// Adds a local op that the ledger itself makes.
    pub(crate) fn add_own(
        &mut self,
        request: &Request,
        key: Id,
        edits: Vec<Edit>,
        roots: Vec<BlobId>,
        blobs: Vec<(BlobId, Packed)>,
    ) -> Result<()> {
        let parcel = self.batch().compose(request, key, Scope::Local, edits, roots)?;
        self.take(Parcel { blobs, ..parcel }).map(drop)
    }
}
