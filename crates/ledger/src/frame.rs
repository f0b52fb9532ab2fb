//! A checksummed frame holding one op and its blobs. Mirrors and bundles are both runs of frames.
//!
//! `length (4) | payload | trailer (28)`, where the trailer is
//! `magic (4) | seq (8) | op digest (8) | payload CRC (4) | trailer CRC (4)`, all little-endian.
//! The trailer alone says where a mirror ends. Its CRC also covers its offset in the file, so a
//! frame that lies inside a stored file is never taken for a real one.

use std::io::Read;

use serde::{Deserialize, Serialize};

use crate::blob::{BLOB_BYTES_MAX, Packed};
use crate::{BlobId, LoggedOp, Op, Parcel, Result, codes, op};

pub(crate) const TRAILER_BYTES: usize = 28;
const MAGIC: &[u8; 4] = b"\xf1lo1";
/// Stands in place of a length at the end of a bundle.
pub(crate) const END_MARK: [u8; 4] = [0xff; 4];
const PAYLOAD_BYTES_MAX: usize = 4 * BLOB_BYTES_MAX;

#[derive(Serialize, Deserialize)]
struct Payload {
    #[serde(with = "serde_bytes")]
    header: Vec<u8>,
    #[serde(with = "serde_bytes")]
    body: Vec<u8>,
    blobs: Vec<(BlobId, Packed)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Trailer {
    pub seq: i64,
    pub digest: [u8; 8],
    payload_crc: u32,
}

fn trailer_crc(fields: &[u8], end_offset: u64) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(fields);
    hasher.update(&end_offset.to_le_bytes());
    hasher.finalize().to_le_bytes()
}

impl Trailer {
    /// `None` unless `bytes` are a whole trailer that was written to end at `end_offset`.
    pub fn decode(bytes: &[u8], end_offset: u64) -> Option<Self> {
        let (fields, crc) = bytes.split_last_chunk::<4>()?;
        let (seq, rest) = fields.strip_prefix(MAGIC)?.split_first_chunk()?;
        let (digest, payload_crc) = rest.split_first_chunk()?;
        let payload_crc = u32::from_le_bytes(payload_crc.try_into().ok()?);
        (*crc == trailer_crc(fields, end_offset)).then(|| Self {
            seq: i64::from_le_bytes(*seq),
            digest: *digest,
            payload_crc,
        })
    }
}

/// The frame's bytes, for a file in which it starts at `offset`.
pub(crate) fn encode(logged: LoggedOp, blobs: Vec<(BlobId, Packed)>, offset: u64) -> Result<Vec<u8>> {
    let digest: [u8; 8] = op::digest(&logged.op.header_bytes);
    let payload = Payload { header: logged.op.header_bytes, body: logged.op.body_bytes, blobs };
    let mut frame = postcard::to_extend(&payload, vec![0; 4])?;
    let (length, payload_crc) = (frame.len() - 4, crc32fast::hash(&frame[4..]));
    if length > PAYLOAD_BYTES_MAX {
        let limit = PAYLOAD_BYTES_MAX >> 20;
        return Err(codes::TOO_LARGE.error(format!("op {} and its files are over {limit} MiB", logged.seq)));
    }
    frame[..4].copy_from_slice(&(length as u32).to_le_bytes());
    let fields = [&MAGIC[..], &logged.seq.to_le_bytes(), &digest, &payload_crc.to_le_bytes()].concat();
    let crc = trailer_crc(&fields, offset + (frame.len() + TRAILER_BYTES) as u64);
    frame.extend(fields.into_iter().chain(crc));
    Ok(frame)
}

pub(crate) enum Next {
    Frame(Box<Parcel>),
    EndMark,
    /// The input ends here.
    Nothing,
}

/// Reads the frame at `offset` and moves the offset past it.
pub(crate) fn read(input: &mut impl Read, offset: &mut u64) -> Result<Next> {
    let bad = |what: &str| codes::BAD_BUNDLE.error(format!("the frame at byte {offset} {what}"));
    let mut take = |count: usize| {
        let mut bytes = Vec::with_capacity(count.min(1 << 16));
        let read = input.by_ref().take(count as u64).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(|error| bad(&format!("cannot be read: {error}")))
    };
    let length = match take(4)?[..] {
        [] => return Ok(Next::Nothing),
        ref mark if mark == END_MARK => return Ok(Next::EndMark),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]) as usize,
        _ => return Err(bad("is cut short")),
    };
    if length > PAYLOAD_BYTES_MAX {
        return Err(bad("claims an impossible length"));
    }
    let bytes = take(length + TRAILER_BYTES)?;
    let (payload, trailer) = bytes.split_at_checked(length).ok_or_else(|| bad("is cut short"))?;
    let end_offset = *offset + (4 + length + TRAILER_BYTES) as u64;
    let trailer = Trailer::decode(trailer, end_offset)
        .filter(|trailer| trailer.payload_crc == crc32fast::hash(payload))
        .ok_or_else(|| bad("is cut short or altered"))?;
    let Payload { header, body, blobs } =
        postcard::from_bytes(payload).map_err(|_| bad("cannot be decoded"))?;
    if header.len() > op::HEADER_BYTES_MAX {
        return Err(bad("holds an op whose header is over 1 MiB"));
    }
    let op = Op::open(header, body).map_err(|_| bad("holds an op that fails its own hash"))?;
    *offset = end_offset;
    Ok(Next::Frame(Box::new(Parcel { seq: trailer.seq, op, blobs })))
}
