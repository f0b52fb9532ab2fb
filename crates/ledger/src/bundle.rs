//! Moving ops between stores. Sync, restore and salvage are all a union through [`ingest`].
//!
//! A bundle is a run of frames, so a mirror is one too.

use std::collections::HashSet;
use std::io::{Read, Write};

use crate::blob::Packed;
use crate::{Batch, IoContext, Op, Outcome, Result, View, codes, frame};

/// Writes the ops after `seq` that `wanted` accepts, with every blob that they name. Returns how many.
pub fn export(
    view: &View<'_>,
    seq: i64,
    mut wanted: impl FnMut(&Op) -> bool,
    mut output: impl Write,
) -> Result<u64> {
    let mut sent = HashSet::new();
    let (mut offset, mut count) = (0, 0);
    view.each_op_after(seq, |logged| {
        if !wanted(&logged.op) {
            return Ok(());
        }
        let mut blobs = view.blobs_under(&logged.op.body.blobs, |id, _| sent.insert(id))?;
        for (id, packed) in blobs.iter_mut().filter(|(_, packed)| matches!(packed, Packed::File)) {
            let path = view.blob_path(*id);
            *packed = Packed::Zstd(std::fs::read(&path).in_store("read", &path)?);
        }
        let frame = frame::encode(logged, blobs, offset)?;
        offset += frame.len() as u64;
        count += 1;
        output.write_all(&frame).map_err(|error| codes::IO.error(format!("cannot write the bundle: {error}")))
    })?;
    Ok(count)
}

/// Adds the bundle's ops that the store lacks. Returns how many were new.
pub fn ingest(batch: &mut Batch<'_>, mut input: impl Read) -> Result<u64> {
    let (mut offset, mut count) = (0, 0);
    while let Some(payload) = frame::read(&mut input, &mut offset)? {
        let op = Op::open(payload.header, payload.body).map_err(|_| {
            codes::BAD_BUNDLE.error(format!("the op that ends at byte {offset} fails its own hash"))
        })?;
        let mut blobs = payload.blobs;
        // A mirror only names its large blobs. One that is not here must stay free to be stored again.
        blobs.retain(|(id, packed)| !matches!(packed, Packed::File) || batch.view().blob_path(*id).exists());
        let brought: Vec<_> =
            blobs.iter().filter(|(_, packed)| !matches!(packed, Packed::File)).map(|(id, _)| *id).collect();
        if batch.ingest(&op, blobs)? {
            count += 1;
            // A blob is never stored twice, so a wrong one would stand for its id for good.
            for id in brought {
                batch.view().blob(id).map_err(|error| match error.outcome() {
                    Outcome::RecoveryRequired => {
                        codes::BAD_BUNDLE.error(format!("blob {id} fails its own hash"))
                    }
                    _ => error,
                })?;
            }
        }
    }
    Ok(count)
}
