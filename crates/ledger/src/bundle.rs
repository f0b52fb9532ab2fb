//! Moving ops between stores. Sync, restore and salvage are all a union through an [`Intake`].
//!
//! `magic (8) | frames | end mark (4) | count (8) | SHA-256 of the ops' digests (32)`. It ends by
//! itself, so bundles can follow each other in one stream.

use std::collections::HashSet;
use std::io::{Read, Write};

use sha2::{Digest, Sha256};

use crate::frame::{self, END_MARK, Next};
use crate::purge::Purges;
use crate::{Batch, BlobId, Id, Intake, LoggedOp, Op, Parcel, Result, View, codes};

const MAGIC: &[u8; 8] = b"\xf1lobndl1";

/// What the end of a bundle must say of the frames before it.
#[derive(Default)]
struct Tally {
    ops: u64,
    digests: Sha256,
}

impl Tally {
    fn add(&mut self, op: &Op) {
        self.ops += 1;
        self.digests.update(op.digest());
    }

    fn bytes(&self) -> Vec<u8> {
        [&self.ops.to_le_bytes()[..], &self.digests.clone().finalize()].concat()
    }
}

/// What a finished bundle holds.
#[derive(Clone, Debug, Default)]
pub struct Written {
    pub ops: u64,
    /// Blobs that its ops name and that this store no longer has.
    pub lost_blobs: Vec<BlobId>,
}

pub struct Writer<'a, W> {
    view: View<'a>,
    output: W,
    offset: u64,
    checks_blobs: bool,
    tally: Tally,
    purges: Option<Purges>,
    sent_purges: HashSet<Id>,
    sent_blobs: HashSet<BlobId>,
    lost_blobs: Vec<BlobId>,
}

impl<'a, W: Write> Writer<'a, W> {
    pub fn new(view: &View<'a>, output: W) -> Result<Self> {
        let mut writer = Self {
            view: *view,
            output,
            offset: 0,
            checks_blobs: false,
            tally: Tally::default(),
            purges: None,
            sent_purges: HashSet::new(),
            sent_blobs: HashSet::new(),
            lost_blobs: Vec::new(),
        };
        writer.write(MAGIC)?;
        Ok(writer)
    }

    /// Leaves out, as lost, each blob that fails its hash. One such blob would make the receiver refuse everything.
    pub fn checking_blobs(self) -> Self {
        Self { checks_blobs: true, ..self }
    }

    /// The size so far, for a caller that cuts a transfer into bundles of a bounded size.
    pub fn bytes(&self) -> u64 {
        self.offset
    }

    /// Adds the op with its blobs. A purged op is led by its purges, so that every bundle stands alone.
    pub fn add(&mut self, logged: LoggedOp) -> Result<()> {
        if logged.op.is_purged() {
            let purges = self.purges.take().map_or_else(|| Purges::load(&self.view), Ok)?;
            for key in purges.keys_for(&logged.op) {
                self.view.logged_with_key(key)?.into_iter().try_for_each(|purge| self.add(purge))?;
            }
            self.purges = Some(purges);
        }
        if logged.op.is_purge() && !self.sent_purges.insert(logged.op.identity()) {
            return Ok(());
        }
        let roots = &logged.op.body.blobs;
        let unsent: Vec<_> = roots.iter().filter(|id| !self.sent_blobs.contains(id)).copied().collect();
        let is_sound = |id: &BlobId| {
            !self.checks_blobs || !self.view.blob(*id).is_err_and(|error| error.code != codes::PURGED)
        };
        let sound: Vec<_> = unsent.iter().copied().filter(is_sound).collect();
        let (blobs, lost) =
            self.view.portable(self.view.blobs_under(&sound, |id, _| self.sent_blobs.insert(id))?);
        self.lost_blobs.extend(unsent.into_iter().filter(|id| self.sent_blobs.insert(*id)).chain(lost));
        self.tally.add(&logged.op);
        let frame = frame::encode(logged, blobs, self.offset)?;
        self.write(&frame)
    }

    pub fn finish(mut self) -> Result<Written> {
        self.write(&[&END_MARK[..], &self.tally.bytes()].concat())?;
        Ok(Written { ops: self.tally.ops, lost_blobs: self.lost_blobs })
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.offset += bytes.len() as u64;
        self.output
            .write_all(bytes)
            .map_err(|error| codes::IO.error(format!("cannot write the bundle: {error}")))
    }
}

/// Yields a bundle's ops, and an error if it is cut or altered. It reads nothing past the bundle's end.
pub struct Reader<R> {
    input: R,
    offset: u64,
    tally: Tally,
    ended: bool,
}

impl<R: Read> Reader<R> {
    pub fn new(input: R) -> Self {
        Self { input, offset: 0, tally: Tally::default(), ended: false }
    }

    fn expect(&mut self, wanted: &[u8], otherwise: &str) -> Result<()> {
        let mut found = vec![0; wanted.len()];
        self.offset += wanted.len() as u64;
        match self.input.read_exact(&mut found) {
            Ok(()) if found == wanted => Ok(()),
            _ => Err(codes::BAD_BUNDLE.error(otherwise)),
        }
    }

    fn read(&mut self) -> Result<Option<Parcel>> {
        if self.offset == 0 {
            self.expect(MAGIC, "this is not a bundle of ops")?;
        }
        match frame::read(&mut self.input, &mut self.offset)? {
            Next::Frame(parcel) => {
                self.tally.add(&parcel.op);
                Ok(Some(*parcel))
            }
            Next::EndMark => {
                self.expect(&self.tally.bytes(), "the bundle's end does not match its ops").map(|()| None)
            }
            Next::Nothing => {
                Err(codes::BAD_BUNDLE.error(format!("the bundle is cut at byte {}", self.offset)))
            }
        }
    }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = Result<Parcel>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = if self.ended { None } else { self.read().transpose() };
        self.ended = !matches!(item, Some(Ok(_)));
        item
    }
}

/// Writes the ops after `seq` that `wanted` accepts, and returns how many. Tombstones stay behind:
/// what one machine prunes, another may want to keep.
pub fn export(
    view: &View<'_>,
    seq: i64,
    mut wanted: impl FnMut(&Op) -> bool,
    output: impl Write,
) -> Result<u64> {
    let mut writer = Writer::new(view, output)?;
    view.each_op_after(seq, |logged| {
        if !logged.op.is_tombstone() && wanted(&logged.op) { writer.add(logged) } else { Ok(()) }
    })?;
    Ok(writer.finish()?.ops)
}

/// Adds the bundle's ops that the store lacks, and returns how many were new. One of them may be a
/// purge, so call [`Ledger::finish_purges`](crate::Ledger::finish_purges) after the commit.
pub fn ingest(batch: &mut Batch<'_>, input: impl Read) -> Result<u64> {
    let (mut intake, mut added) = (Intake::new(batch.view())?, 0);
    for parcel in Reader::new(input) {
        added += u64::from(intake.take(batch, parcel?)?);
    }
    intake.finish(batch.view())?;
    Ok(added)
}
