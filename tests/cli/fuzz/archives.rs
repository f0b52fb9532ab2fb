//! Bundles and backups. A change would only meet a checksum, so they are sealed again as docs/storage.md lays them out.

use fastrand::Rng;
use leftoff_host::{Environment, repair};
use leftoff_ledger::{Body, Header, Ledger, Progress, Scope, bundle};
use leftoff_work::SCHEMA;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{assert_readable, files, fuzz, is_accepted, mutate, saved};
use crate::support::Place;

const BACKUP_MAGIC: &[u8] = b"leftoff backup 1\n";
const BUNDLE_MAGIC: &[u8] = b"\xf1lobndl1";
const TRAILER_BYTES: usize = 28;

#[derive(Clone)]
struct Frame {
    header: Header,
    body: Body,
    blobs: Vec<u8>,
}

#[derive(Clone)]
pub struct Backup {
    /// The cover, and the one project's section.
    descriptions: [Value; 2],
    frames: Vec<Frame>,
}

fn hash(bytes: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update((bytes.len() as u64).to_le_bytes()).chain_update(bytes).finalize().into()
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

/// Takes a length and that many bytes. The end of a bundle gives `None`.
fn take<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, after) = rest.split_first_chunk()?;
    let (taken, after) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    *rest = after;
    Some(taken)
}

impl Backup {
    pub fn read() -> Self {
        let file = std::fs::read("../backup").unwrap();
        let content = zstd::decode_all(&file[BACKUP_MAGIC.len()..file.len() - 32]).unwrap();
        let mut rest = &content[..];
        let descriptions = [(); 2].map(|()| serde_json::from_slice(take(&mut rest).unwrap()).unwrap());
        let (whole, mut frames) = (rest, Vec::new());
        rest = &rest[BUNDLE_MAGIC.len()..];
        while let Some(payload) = take(&mut rest) {
            let ((header, body), blobs): ((&[u8], &[u8]), _) = postcard::take_from_bytes(payload).unwrap();
            let (header, body) = (postcard::from_bytes(header).unwrap(), postcard::from_bytes(body).unwrap());
            frames.push(Frame { header, body, blobs: blobs.to_vec() });
            rest = &rest[TRAILER_BYTES..];
        }
        let backup = Self { descriptions, frames };
        assert!(backup.bundle() == whole, "the format is not the one that this test writes");
        backup
    }

    /// What a hub holds of it.
    pub fn shared(mut self) -> Self {
        self.frames.retain(|frame| frame.header.scope == Scope::Shared);
        self
    }

    pub fn bundle(&self) -> Vec<u8> {
        let (mut bundle, mut digests) = (BUNDLE_MAGIC.to_vec(), Sha256::new());
        for (seq, frame) in (1_u64..).zip(&self.frames) {
            let body = postcard::to_stdvec(&frame.body).unwrap();
            let header = Header { body_hash: hash(&body)[..20].try_into().unwrap(), ..frame.header.clone() };
            let header = postcard::to_stdvec(&header).unwrap();
            let payload = [postcard::to_stdvec(&(&header, &body)).unwrap(), frame.blobs.clone()].concat();
            let payload_crc = crc32fast::hash(&payload).to_le_bytes();
            let fields = [&b"\xf1lo1"[..], &seq.to_le_bytes(), &hash(&header)[..8], &payload_crc].concat();
            bundle.extend(with_length(&payload));
            let end = (bundle.len() + TRAILER_BYTES) as u64;
            let crc = crc32fast::hash(&[&fields[..], &end.to_le_bytes()].concat());
            bundle.extend(fields.into_iter().chain(crc.to_le_bytes()));
            digests.update(hash(&header));
        }
        [&bundle[..], &[0xff; 4], &(self.frames.len() as u64).to_le_bytes(), &digests.finalize()].concat()
    }

    fn content(&self) -> Vec<u8> {
        let descriptions = self.descriptions.iter().flat_map(|json| with_length(json.to_string().as_bytes()));
        descriptions.chain(self.bundle()).collect()
    }

    pub fn with_changed_op(&self, rng: &mut Rng) -> Self {
        let mut changed = self.clone();
        let (at, other) = (rng.usize(..self.frames.len()), rng.choice(&self.frames).unwrap());
        let Frame { header, body, blobs } = &mut changed.frames[at];
        match rng.u8(..10) {
            0 => *blobs = mutate::bytes(rng, blobs),
            1 => header.key = other.header.key,
            2 => drop(changed.frames.remove(at)),
            3 => rng.shuffle(&mut changed.frames),
            4..6 => {
                let bytes = mutate::bytes(rng, &postcard::to_stdvec(header).unwrap());
                *header = postcard::from_bytes(&bytes).unwrap_or(other.header.clone());
            }
            _ => {
                let field = rng.usize(..body.values.len().max(1));
                if let Some(value) = body.values.get_mut(field) {
                    let mut json = serde_json::from_str(value.as_deref().unwrap_or("null")).unwrap();
                    mutate::json(rng, &mut json);
                    *value = (!json.is_null()).then(|| json.to_string());
                }
            }
        }
        let shown = changed.frames.get(at).map(|frame| (&frame.header, &frame.body));
        saved(format!("{shown:?}").as_bytes());
        changed
    }
}

pub fn back_up(place: &Place) {
    files::fill(place);
    place.ok("remote add team ../team");
    place.ok("store backup ../backup");
}

fuzz!(bundles, 100, back_up, |fuzzer| {
    let backup = Backup::read();
    fuzzer.run(|rng| {
        let whole = backup.with_changed_op(rng).bundle();
        let input = if rng.u8(..5) == 0 { mutate::bytes(rng, &whole) } else { whole };
        is_accepted(Ledger::in_memory(SCHEMA).unwrap().write(|batch| bundle::ingest(batch, &input[..])))
    })
});

fuzz!(backups, 30, back_up, |fuzzer| {
    let (backup, environment) = (Backup::read(), Environment::read().unwrap());
    fuzzer.run(|rng| {
        let content = match rng.u8(..5) {
            0 => mutate::bytes(rng, &backup.content()),
            1 => {
                let (mut changed, at) = (backup.clone(), rng.usize(..2));
                mutate::json(rng, &mut changed.descriptions[at]);
                saved(changed.descriptions[at].to_string().as_bytes());
                changed.content()
            }
            _ => backup.with_changed_op(rng).content(),
        };
        let sealed = [BACKUP_MAGIC, &zstd::encode_all(&content[..], 1).unwrap()].concat();
        std::fs::write("../changed", [&sealed[..], &Sha256::digest(&sealed)].concat()).unwrap();
        let _ = std::fs::remove_dir_all(&environment.home);
        match repair::restore(&environment, "../changed".as_ref(), None, &Progress::default()) {
            Ok(_) => assert_readable(),
            Err(error) if error.code == leftoff_ledger::codes::STORE_NEWER => return false,
            refused => return is_accepted(refused),
        }
        true
    })
});
