//! An op: one atomic write, as a header that gives its shape and a body that holds its text.

use serde::{Deserialize, Serialize};

use crate::id::hash;
use crate::{BlobId, Error, Id, Result, Scope, Time};

/// Decoding multiplies a header's size by about 25. An op of 256 records has some 50 KB of it.
pub(crate) const HEADER_BYTES_MAX: usize = 1 << 20;

/// Everything needed to order and merge an op. A later format may append fields, which are ignored here.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    /// Hashes the person and the request id, so one request sent from two machines has one key.
    pub key: Id,
    /// A Lamport clock: above that of every op that the writer had seen.
    pub clock: u64,
    pub at: Time,
    pub scope: Scope,
    pub actor: String,
    pub session: Option<Id>,
    pub verb: String,
    pub changes: Vec<Change>,
    pub body_hash: [u8; 20],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub kind: String,
    pub record: Id,
    pub fields: Vec<FieldWrite>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FieldWrite {
    pub name: String,
    /// The keys of the writes to this field that the writer saw.
    pub replaces: Vec<Id>,
}

/// The part of an op that can hold a secret, and so the part that a purge blanks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Body {
    /// Keeps the header's hash from confirming a guess at a purged body.
    pub salt: Id,
    /// Hashes the request as it was typed.
    pub fingerprint: Id,
    /// JSON for each field in the header, in order. `None` clears the field.
    pub values: Vec<Option<String>>,
    pub blobs: Vec<BlobId>,
    /// The answer that a retry gets, as JSON.
    pub reply: Option<String>,
}

/// An op with the bytes that it was decoded from, which are never encoded again.
#[derive(Clone, Debug)]
pub struct Op {
    pub header: Header,
    pub body: Body,
    pub(crate) header_bytes: Vec<u8>,
    pub(crate) body_bytes: Vec<u8>,
    purged: bool,
}

/// One field's new value in an op.
pub struct Write<'a> {
    pub change: &'a Change,
    pub field: &'a FieldWrite,
    pub value: Option<&'a str>,
}

impl Op {
    pub(crate) fn seal(mut header: Header, body: Body) -> Result<Self> {
        let body_bytes = postcard::to_stdvec(&body)?;
        header.body_hash = hash(&[&body_bytes]);
        let header_bytes = postcard::to_stdvec(&header)?;
        if header_bytes.len() > HEADER_BYTES_MAX {
            return Err(crate::codes::TOO_LARGE.error("an op's header can be at most 1 MiB"));
        }
        Ok(Self { header_bytes, body_bytes, header, body, purged: false })
    }

    /// Decodes stored bytes, and checks that the body is the one that the header names.
    pub(crate) fn open(header_bytes: Vec<u8>, body_bytes: Vec<u8>) -> Result<Self> {
        let header: Header = postcard::from_bytes(&header_bytes)?;
        let purged = header.body_hash != hash(&[&body_bytes]);
        if purged
            && body_bytes.split_last_chunk().is_none_or(|(body, seal)| *seal != purge_seal(&header, body))
        {
            return Err(Error::damaged(format!("the body of op {} is missing or altered", header.key)));
        }
        // Counted before they are decoded, since one byte can stand for a value.
        let (_salt, _fingerprint, values): (Id, Id, usize) = postcard::from_bytes(&body_bytes)?;
        if values != header.changes.iter().map(|change| change.fields.len()).sum::<usize>() {
            return Err(Error::damaged(format!("op {} has the wrong number of values", header.key)));
        }
        Ok(Self { header, body: postcard::from_bytes(&body_bytes)?, header_bytes, body_bytes, purged })
    }

    /// The same op with a body that a purge has blanked. The salt and the fingerprint go, as they would confirm a guess.
    pub(crate) fn with_purged_body(&self, body: Body) -> Result<Self> {
        let body = Body { salt: Id::default(), fingerprint: Id::default(), ..body };
        let mut body_bytes = postcard::to_stdvec(&body)?;
        body_bytes.extend(purge_seal(&self.header, &body_bytes));
        Ok(Self { body, body_bytes, purged: true, ..self.clone() })
    }

    /// Whether a purge has blanked some of its text.
    pub fn is_purged(&self) -> bool {
        self.purged
    }

    pub fn is_purge(&self) -> bool {
        self.header.changes.iter().any(|change| change.kind == crate::purge::KIND)
    }

    /// Whether it lists what this machine pruned. Only a backup carries such an op.
    pub fn is_tombstone(&self) -> bool {
        self.header.changes.iter().any(|change| change.kind == crate::prune::KIND)
    }

    /// The start of its digest. A purge does not change it.
    pub fn identity(&self) -> Id {
        Id::from_bytes(digest(&self.header_bytes))
    }

    /// Tells apart two ops with one key. It covers the body through the header's hash of it.
    pub fn digest(&self) -> [u8; 32] {
        digest(&self.header_bytes)
    }

    pub fn writes(&self) -> impl Iterator<Item = Write<'_>> {
        let fields = self
            .header
            .changes
            .iter()
            .flat_map(|change| change.fields.iter().map(move |field| (change, field)));
        fields.zip(&self.body.values).map(|((change, field), value)| Write {
            change,
            field,
            value: value.as_deref(),
        })
    }

    /// Whether its request was too large for one op, so that it holds only a part.
    pub fn is_one_of_several(&self) -> bool {
        self.body.reply.is_none() || self.header.changes.len() >= crate::tx::RECORDS_PER_OP_MAX
    }

    /// One request sent from two machines counts once: the earlier op stands for both.
    pub(crate) fn shadows(&self, twin: &Self) -> bool {
        self.header.key == twin.header.key
            && self.body.fingerprint == twin.body.fingerprint
            && (self.header.clock, &self.header_bytes) < (twin.header.clock, &twin.header_bytes)
    }
}

pub(crate) fn digest<const N: usize>(header_bytes: &[u8]) -> [u8; N] {
    hash(&[header_bytes])
}

/// Ends a purged body, which the header's hash no longer covers, so that damage to it still shows.
fn purge_seal(header: &Header, body_bytes: &[u8]) -> [u8; 20] {
    hash(&[b"purged", &header.body_hash, body_bytes])
}
