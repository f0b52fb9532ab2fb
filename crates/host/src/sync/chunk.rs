//! A chunk: bundles in one compressed file, named `DIGEST-OPS-UNPACKED_BYTES-BYTES.bundle`.
//! So a listing alone shows a partial file, and how much work a whole one is.

use std::io::{BufRead, BufReader, Read};

use data_encoding::HEXLOWER;
use leftoff_ledger::{Error, Parcel, Result, bundle, codes};
use sha2::{Digest, Sha256};

use super::Transport;

pub(super) const MANIFEST_ENDING: &str = ".manifest";
const ENDING: &str = ".bundle";
const DIGEST_BYTES: usize = 16;
/// An op is never split, and one can bring 1 GiB of files.
const BYTES_MAX: u64 = 1100 << 20;
const ZSTD_LEVEL: i32 = 1;

#[derive(Clone, Debug)]
pub(super) struct Chunk {
    pub name: String,
    pub ops: u64,
    pub unpacked_bytes: u64,
    pub bytes: u64,
}

pub(super) fn digest(content: &[u8]) -> String {
    HEXLOWER.encode(&Sha256::digest(content)[..DIGEST_BYTES])
}

pub(super) fn is_digest(text: &str) -> bool {
    text.len() == 2 * DIGEST_BYTES && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn unreadable(error: std::io::Error) -> Error {
    codes::BAD_BUNDLE.error(format!("it cannot be unpacked: {error}"))
}

impl Chunk {
    /// `None` for any other file, such as a copy that a file-sync service has renamed.
    pub fn named(name: &str) -> Option<Self> {
        let (digest, numbers) = name.strip_suffix(ENDING)?.split_once('-')?;
        let mut numbers = numbers.split('-').map(|number| number.parse::<u32>().ok().map(u64::from));
        let (ops, unpacked_bytes, bytes) = (numbers.next()??, numbers.next()??, numbers.next()??);
        (is_digest(digest) && numbers.next().is_none()).then(|| Self {
            name: name.to_owned(),
            ops,
            unpacked_bytes,
            bytes,
        })
    }

    pub fn pack(bundles: &[u8], ops: u64) -> Result<(Self, Vec<u8>)> {
        let packed = zstd::bulk::compress(bundles, ZSTD_LEVEL)
            .map_err(|error| codes::INTERNAL.error(format!("cannot compress a bundle: {error}")))?;
        let (unpacked_bytes, bytes) = (bundles.len() as u64, packed.len() as u64);
        let name = format!("{}-{ops}-{unpacked_bytes}-{bytes}{ENDING}", digest(&packed));
        Ok((Self { name, ops, unpacked_bytes, bytes }, packed))
    }

    /// Its bytes, checked against its name.
    pub fn fetch(&self, transport: &mut dyn Transport) -> Result<Vec<u8>> {
        if self.bytes.max(self.unpacked_bytes) > BYTES_MAX {
            return Err(codes::BAD_BUNDLE.error(format!("it is over the limit of {} MiB", BYTES_MAX >> 20)));
        }
        let packed = transport.get(&self.name, self.bytes)?;
        if !self.name.starts_with(&digest(&packed)) {
            return Err(codes::BAD_BUNDLE.error("its content does not match its name"));
        }
        Ok(packed)
    }

    /// Visits each bundle, which `visit` reads to its end. No more is unpacked than the name says.
    pub fn each_bundle(
        &self,
        packed: &[u8],
        mut visit: impl FnMut(&mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        let decoder = zstd::Decoder::with_buffer(packed).map_err(unreadable)?;
        let mut input = BufReader::new(decoder.take(self.unpacked_bytes));
        while !input.fill_buf().map_err(unreadable)?.is_empty() {
            visit(&mut input)?;
        }
        Ok(())
    }

    pub fn each_parcel(&self, packed: &[u8], mut visit: impl FnMut(Parcel) -> Result<()>) -> Result<()> {
        self.each_bundle(packed, |input| bundle::Reader::new(input).try_for_each(|parcel| visit(parcel?)))
    }

    /// `None` if it cannot be read. Reading it in earnest then says why.
    pub fn first_clock(&self, transport: &mut dyn Transport) -> Option<u64> {
        let packed = self.fetch(transport).ok()?;
        let input = zstd::Decoder::with_buffer(&packed[..]).ok()?.take(self.unpacked_bytes);
        Some(bundle::Reader::new(input).next()?.ok()?.op.header.clock)
    }

    pub fn unpack(&self, packed: &[u8]) -> Result<Vec<u8>> {
        zstd::bulk::decompress(packed, self.unpacked_bytes as usize).map_err(unreadable)
    }
}

/// Visits each bundle of an unpacked chunk, with its bytes and its ops.
pub(super) fn split<'a>(
    mut unpacked: &'a [u8],
    mut visit: impl FnMut(&'a [u8], &[Parcel]) -> Result<()>,
) -> Result<()> {
    while !unpacked.is_empty() {
        let start = unpacked;
        let parcels = bundle::Reader::new(&mut unpacked).collect::<Result<Vec<_>>>()?;
        visit(&start[..start.len() - unpacked.len()], &parcels)?;
    }
    Ok(())
}

/// What a remote shows.
#[derive(Default)]
pub(super) struct Listing {
    /// By name.
    pub chunks: Vec<Chunk>,
    /// Chunks whose size is not yet, or no longer, what their names say.
    pub partial: Vec<String>,
    pub manifests: Vec<(String, u64)>,
}

impl Listing {
    pub fn of(transport: &mut dyn Transport) -> Result<Self> {
        let (mut listing, mut files) = (Self::default(), transport.list()?);
        files.sort();
        for (name, bytes) in files {
            match Chunk::named(&name) {
                Some(chunk) if chunk.bytes == bytes => listing.chunks.push(chunk),
                Some(_) => listing.partial.push(name),
                None if name.strip_suffix(MANIFEST_ENDING).is_some_and(is_digest) => {
                    listing.manifests.push((name, bytes))
                }
                None => {}
            }
        }
        Ok(listing)
    }

    pub fn has(&self, name: &str) -> bool {
        self.chunks.binary_search_by(|chunk| chunk.name.as_str().cmp(name)).is_ok()
    }
}
