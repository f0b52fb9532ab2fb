//! Content-addressed bytes, compressed and cut into chunks so that an edit stores only what changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fmt;
use std::io::Write;
use std::path::PathBuf;

use rusqlite::OptionalExtension;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::id::{BASE32, hash};
use crate::{Error, IoContext, Result, View, create_private_dir, sync_dir};

const CHUNK_BYTES_MIN: usize = 2 * 1024;
const CHUNK_BYTES_AVERAGE: usize = 4 * 1024;
const CHUNK_BYTES_MAX: usize = 16 * 1024;
/// Larger blobs are files of their own, so that they do not pass through the WAL and the mirror.
const INLINE_BYTES_MAX: usize = 1024 * 1024;
pub(crate) const BLOB_BYTES_MAX: usize = 256 * 1024 * 1024;
const ZSTD_LEVEL: i32 = 1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlobId([u8; 20]);

impl BlobId {
    pub fn of(content: &[u8]) -> Self {
        Self(hash(&[content]))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

/// How a blob is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Packed {
    Zstd(#[serde(with = "serde_bytes")] Vec<u8>),
    /// Chunks, each of them `Zstd`.
    Chunks(Vec<BlobId>),
    /// Compressed, in the project's `blobs` folder.
    File,
    /// Erased by a purge. The mark keeps the content from being stored again.
    Purged,
}

/// Blobs that are ready for a write. They are packed before the writer lock is taken.
#[derive(Clone, Debug, Default)]
pub struct NewBlobs {
    pub(crate) roots: Vec<BlobId>,
    pub(crate) packed: BTreeMap<BlobId, Packed>,
}

impl NewBlobs {
    /// Packs whatever part of `content` the store lacks. A large blob is synced to its file at once.
    pub fn add(&mut self, view: &View<'_>, content: &[u8]) -> Result<BlobId> {
        if content.len() > BLOB_BYTES_MAX {
            let megabytes = BLOB_BYTES_MAX >> 20;
            return Err(
                crate::codes::TOO_LARGE.error(format!("a stored file can be at most {megabytes} MiB"))
            );
        }
        let id = self.pack(view, content)?;
        self.roots.push(id);
        Ok(id)
    }

    fn pack(&mut self, view: &View<'_>, content: &[u8]) -> Result<BlobId> {
        let id = BlobId::of(content);
        if self.packed.contains_key(&id) || view.has_blob(id)? {
            return Ok(id);
        }
        let packed = if content.len() <= CHUNK_BYTES_MAX {
            Packed::Zstd(compress(view, content)?)
        } else if content.len() <= INLINE_BYTES_MAX {
            let chunks =
                fastcdc::v2020::FastCDC::new(content, CHUNK_BYTES_MIN, CHUNK_BYTES_AVERAGE, CHUNK_BYTES_MAX);
            let ids = chunks.map(|chunk| self.pack(view, &content[chunk.offset..][..chunk.length]));
            Packed::Chunks(ids.collect::<Result<_>>()?)
        } else {
            view.write_blob_file(id, &compress(view, content)?)?;
            Packed::File
        };
        self.packed.insert(id, packed);
        Ok(id)
    }
}

fn lost(id: BlobId) -> Error {
    Error::damaged(format!("blob {id} is missing or altered"))
}

fn purged(id: BlobId) -> Error {
    crate::codes::PURGED
        .error(format!("the content of a file (blob {id}) held a secret, and was purged"))
        .hint("Other files are not affected: name the ones that you want.")
}

fn compress(view: &View<'_>, content: &[u8]) -> Result<Vec<u8>> {
    zstd::bulk::compress(content, ZSTD_LEVEL).in_store("compress a blob for", view.dir)
}

impl View<'_> {
    /// The blob's content, checked against its id.
    pub fn blob(&self, id: BlobId) -> Result<Vec<u8>> {
        self.unpack(id, &self.packed_blob(id)?.ok_or_else(|| lost(id))?.1, &HashMap::new())
    }

    /// `unstored` are chunks that are not in the store yet.
    pub(crate) fn unpack(
        &self,
        id: BlobId,
        packed: &Packed,
        unstored: &HashMap<BlobId, Packed>,
    ) -> Result<Vec<u8>> {
        let lost = || lost(id);
        let mut content = Vec::new();
        let mut inflate = |compressed: &[u8]| {
            let size = zstd::zstd_safe::get_frame_content_size(compressed).ok().flatten().ok_or_else(lost)?;
            if size > (BLOB_BYTES_MAX - content.len()) as u64 {
                return Err(lost());
            }
            let mut part = zstd::bulk::decompress(compressed, size as usize).map_err(|_| lost())?;
            if content.is_empty() {
                content = part
            } else {
                content.append(&mut part)
            }
            Ok::<(), Error>(())
        };
        match packed {
            Packed::Zstd(compressed) => inflate(compressed)?,
            Packed::File => inflate(&std::fs::read(self.blob_path(id)).map_err(|_| lost())?)?,
            Packed::Chunks(chunks) => {
                for chunk in chunks {
                    let stored = self.packed_blob(*chunk)?.map(|(_, packed)| packed);
                    match stored.as_ref().or_else(|| unstored.get(chunk)) {
                        Some(Packed::Zstd(compressed)) => inflate(compressed)?,
                        Some(Packed::Purged) => return Err(purged(id)),
                        _ => return Err(lost()),
                    }
                }
            }
            Packed::Purged => return Err(purged(id)),
        }
        if BlobId::of(&content) == id { Ok(content) } else { Err(lost()) }
    }

    pub fn has_blob(&self, id: BlobId) -> Result<bool> {
        Ok(self.connection.prepare_cached("SELECT 1 FROM blobs WHERE id = ?")?.exists([id.0])?)
    }

    /// Whether a purge has erased the blob. Nothing is unpacked.
    pub fn is_blob_purged(&self, id: BlobId) -> Result<bool> {
        Ok(matches!(self.packed_blob(id)?, Some((_, Packed::Purged))))
    }

    /// The blob as stored, and the op that brought it.
    pub(crate) fn packed_blob(&self, id: BlobId) -> Result<Option<(i64, Packed)>> {
        let mut statement = self.connection.prepare_cached("SELECT seq, packed FROM blobs WHERE id = ?")?;
        let row =
            statement.query_row([id.0], |row| Ok((row.get(0)?, row.get::<_, Vec<u8>>(1)?))).optional()?;
        row.map(|(seq, bytes)| Ok((seq, postcard::from_bytes(&bytes)?))).transpose()
    }

    /// The blobs at and under `roots` that `wanted` accepts, given the op that brought each.
    pub(crate) fn blobs_under(
        &self,
        roots: &[BlobId],
        mut wanted: impl FnMut(BlobId, i64) -> bool,
    ) -> Result<Vec<(BlobId, Packed)>> {
        let mut pending = roots.to_vec();
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        while let Some(id) = pending.pop() {
            if seen.insert(id)
                && let Some((seq, packed)) = self.packed_blob(id)?
                && wanted(id, seq)
            {
                if let Packed::Chunks(chunks) = &packed {
                    pending.extend(chunks);
                }
                found.push((id, packed));
            }
        }
        Ok(found)
    }

    /// The blobs with their bytes, as they can leave this store, and those whose files are lost.
    pub(crate) fn portable(&self, mut blobs: Vec<(BlobId, Packed)>) -> (Vec<(BlobId, Packed)>, Vec<BlobId>) {
        let mut lost = Vec::new();
        blobs.retain_mut(|(id, packed)| {
            if let Packed::File = packed {
                match std::fs::read(self.blob_path(*id)) {
                    Ok(compressed) => *packed = Packed::Zstd(compressed),
                    Err(_) => lost.push(*id),
                }
            }
            matches!(packed, Packed::Zstd(_) | Packed::Chunks(_))
        });
        (blobs, lost)
    }

    /// Returns whether the blob is new.
    pub(crate) fn insert_blob(&self, id: BlobId, seq: i64, packed: &Packed) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO blobs (id, seq, packed) VALUES (?, ?, ?)";
        Ok(self.connection.prepare_cached(sql)?.execute((id.0, seq, postcard::to_stdvec(packed)?))? == 1)
    }

    /// The blobs that are files of their own.
    pub(crate) fn blob_files(&self) -> Result<BTreeSet<BlobId>> {
        let mut statement =
            self.connection.prepare("SELECT id FROM blobs WHERE length(packed) = 1 AND packed = ?")?;
        let ids = statement.query_map([postcard::to_stdvec(&Packed::File)?], |row| row.get(0).map(BlobId))?;
        Ok(ids.collect::<Result<_, _>>()?)
    }

    /// Whether the blob and all its chunks are stored.
    pub(crate) fn has_whole_blob(&self, id: BlobId) -> Result<bool> {
        match self.packed_blob(id)? {
            Some((_, Packed::Chunks(chunks))) => {
                chunks.into_iter().try_fold(true, |all, chunk| Ok(all && self.has_blob(chunk)?))
            }
            Some((_, Packed::File)) => Ok(self.blob_path(id).exists()),
            found => Ok(found.is_some()),
        }
    }

    pub(crate) fn blob_path(&self, id: BlobId) -> PathBuf {
        self.dir.join("blobs").join(id.to_string())
    }

    /// The files of these blobs, with those that a killed writer left unfinished.
    pub(crate) fn files_of_blobs(&self, ids: &BTreeSet<BlobId>) -> Vec<PathBuf> {
        let names: HashSet<OsString> = ids.iter().map(|id| id.to_string().into()).collect();
        let files = std::fs::read_dir(self.dir.join("blobs")).into_iter().flatten().flatten();
        let is_one = |path: &PathBuf| path.file_stem().is_some_and(|stem| names.contains(stem));
        files.map(|file| file.path()).filter(is_one).collect()
    }

    /// Syncs the file before any op names it.
    pub(crate) fn write_blob_file(&self, id: BlobId, compressed: &[u8]) -> Result<()> {
        let dir = self.dir.join("blobs");
        let path = self.blob_path(id);
        create_private_dir(&dir)?;
        let write = || {
            let mut file = tempfile::NamedTempFile::with_prefix_in(format!("{id}."), &dir)?;
            file.write_all(compressed)?;
            file.as_file().sync_all()?;
            crate::crash_point("blob-written");
            Ok(file.persist(&path).map(drop)?)
        };
        write().in_store("write", &path)?;
        sync_dir(&dir)
    }
}

impl fmt::Display for BlobId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        BASE32.encode_write(&self.0, formatter)
    }
}

impl fmt::Debug for BlobId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Serialize for BlobId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for BlobId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return Deserialize::deserialize(deserializer).map(Self);
        }
        let bytes = BASE32.decode(String::deserialize(deserializer)?.as_bytes()).ok();
        bytes
            .and_then(|bytes| bytes.try_into().ok())
            .map(Self)
            .ok_or_else(|| serde::de::Error::custom("not a blob id"))
    }
}
