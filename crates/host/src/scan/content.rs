//! Reading the files that a scan lists, without reading what has not changed.

use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Instant;

use bstr::{BStr, BString, ByteSlice};
use leftoff_ledger::{BlobId, NewBlobs, Result, View};
use leftoff_work::snapshot::{Entry, FileStatus, GitFile, Saved, SkipReason, Staged, Stat, Tree, Work};
use rustix::fs::OFlags;

use super::conversion::Conversions;
use super::looks_secret;
use crate::files::born_ns;
use crate::git::{Git, Listed};
use crate::site::Site;

pub(crate) const FILE_BYTES_MAX: u64 = 32 * 1024 * 1024;
const IGNORED_BYTES_MAX: u64 = 1024 * 1024;
const UNPUSHED_BYTES_MAX: u64 = 64 * 1024 * 1024;
/// New content that one scan reads. What is left over waits for the next scan.
const SCAN_BYTES_MAX: u64 = 256 * 1024 * 1024;
/// Files are read in groups, with at most one git process to hash each group.
const GROUP_FILES_MAX: usize = 200;
const GROUP_BYTES_MAX: u64 = 8 * 1024 * 1024;
/// File times advance in ticks, so a write right after a read can leave them as they were.
const FINE_TICK_NS: i64 = 10_000_000;
const COARSE_TICK_NS: i64 = 2_000_000_000;

pub(crate) fn stat(metadata: &Metadata) -> Stat {
    let nanos = |seconds: i64, nanos: i64| seconds.saturating_mul(1_000_000_000).saturating_add(nanos);
    let changed_ns = nanos(metadata.ctime(), metadata.ctime_nsec());
    let tick_ns = if metadata.ctime_nsec() == 0 { COARSE_TICK_NS } else { FINE_TICK_NS };
    Stat {
        size: metadata.len(),
        modified_ns: nanos(metadata.mtime(), metadata.mtime_nsec()),
        changed_ns,
        inode: metadata.ino(),
        born_ns: born_ns(metadata),
        settled: crate::now().micros() * 1000 - changed_ns > tick_ns,
    }
}

/// A file's bytes, or a symlink's target. A symlink is never followed.
pub(crate) fn read(path: &Path, is_symlink: bool) -> std::io::Result<Vec<u8>> {
    if is_symlink {
        return Ok(std::fs::read_link(path)?.into_os_string().into_encoded_bytes());
    }
    let file = std::fs::File::options()
        .read(true)
        .custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32)
        .open(path)?;
    let mut content = Vec::with_capacity(file.metadata()?.len().min(FILE_BYTES_MAX) as usize + 1);
    file.take(2 * FILE_BYTES_MAX).read_to_end(&mut content)?;
    Ok(content)
}

fn is_behind_symlink(root: &Path, path: &Path) -> bool {
    path.ancestors().skip(1).take_while(|folder| *folder != root).any(Path::is_symlink)
}

/// A file whose content has to be read.
struct Unread {
    /// Its place among the entries.
    index: usize,
    path: PathBuf,
    stat: Stat,
    mode: u32,
    permissions: u32,
    /// Git's id for it, where the index already gives that.
    oid: Option<String>,
}

/// The last snapshot's tree.
pub(super) struct Earlier<'a> {
    tree: &'a Tree,
    /// Those of its files that were found unchanged at the start of this scan.
    unchanged: HashMap<&'a BStr, Metadata>,
}

impl<'a> Earlier<'a> {
    pub fn new(site: &Site, tree: &'a Tree, looks_ahead: bool) -> Self {
        let unchanged = |entry: &'a Entry| {
            let metadata = site.root().join(entry.path.to_os_str_lossy()).symlink_metadata().ok()?;
            is_unchanged(entry, &stat(&metadata)).then_some((entry.path.as_bstr(), metadata))
        };
        let files = tree.entries.iter().filter(|entry| looks_ahead && entry.saved().is_some());
        Self { tree, unchanged: files.filter_map(unchanged).collect() }
    }
}

fn is_unchanged(old: &Entry, stat: &Stat) -> bool {
    old.stat.is_some_and(|seen| seen.settled && seen.same_content(stat))
}

struct Reader<'a> {
    site: &'a Site,
    view: &'a View<'a>,
    old: &'a Tree,
    unchanged: HashMap<&'a BStr, Metadata>,
    conversions: Conversions<'a>,
    /// `None` for a scan that stores nothing.
    blobs: Option<&'a mut NewBlobs>,
}

pub(super) fn entries<'a>(
    site: &'a Site,
    view: &'a View<'a>,
    files: BTreeMap<BString, Listed>,
    Earlier { tree: old, unchanged }: Earlier<'a>,
    deadline: Option<Instant>,
    blobs: Option<&'a mut NewBlobs>,
) -> Result<Vec<Entry>> {
    let mut reader = Reader { site, view, old, unchanged, conversions: Conversions::of(site), blobs };
    let (mut entries, mut unread) = (Vec::with_capacity(files.len()), Vec::new());
    let mut unpushed_bytes = 0;
    for (path, listed) in files {
        let (mut entry, mut to_read) = reader.examine(path, listed, entries.len());
        unpushed_bytes += entry.stat.filter(|_| !entry.is_dirty()).map_or(0, |stat| stat.size);
        if unpushed_bytes > UNPUSHED_BYTES_MAX && !entry.is_dirty() && to_read.take().is_some() {
            entry.work = Work::Skipped(SkipReason::UnpushedTooLarge);
        }
        if entry.status != FileStatus::Ignored || entry.work != Work::Absent {
            unread.extend(to_read);
            entries.push(entry);
        }
    }

    // If time runs out, it is on what matters least: tracked files come first, and small before large.
    unread.sort_by_key(|file| {
        (entries[file.index].base.is_none(), !entries[file.index].is_dirty(), file.stat.size)
    });
    let (mut rest, mut bytes_read) = (&unread[..], 0);
    while !rest.is_empty()
        && bytes_read < SCAN_BYTES_MAX
        && deadline.is_none_or(|deadline| Instant::now() < deadline)
    {
        let limit = bytes_read + GROUP_BYTES_MAX;
        let mut count = 0;
        while count < rest.len().min(GROUP_FILES_MAX) && bytes_read < limit {
            bytes_read += rest[count].stat.size;
            count += 1;
        }
        let group = rest.split_off(..count).unwrap_or_default();
        reader.read_group(group, &mut entries)?;
    }
    reader.read_staged(&mut entries)?;
    Ok(entries)
}

impl Reader<'_> {
    /// The entry as far as metadata tells. One whose content is needed stays marked as out of time until it is read.
    fn examine(&self, name: BString, listed: Listed, index: usize) -> (Entry, Option<Unread>) {
        let Listed { status, base, index: in_index, is_staged, mode } = listed;
        let path = self.site.root().join(name.to_os_str_lossy());
        let is_submodule = mode == Some(GitFile::SUBMODULE);
        let staged = in_index
            .clone()
            .filter(|file| !is_staged && file.mode != GitFile::SUBMODULE)
            .map(|file| Staged { file, blob: None });
        let mut entry = Entry {
            path: name,
            status,
            base,
            work: Work::Absent,
            staged,
            in_index: is_staged,
            pinned: false,
            unpushed: false,
            stat: None,
            maker: None,
        };
        let found =
            self.unchanged.get(entry.path.as_bstr()).cloned().map_or_else(|| path.symlink_metadata(), Ok);
        let metadata = match found {
            // Git calls a file missing when one of its folders has become a symlink.
            _ if mode == Some(0) => return (entry, None),
            _ if is_submodule => Err(SkipReason::DirtySubmodule),
            Ok(metadata) if metadata.is_file() || metadata.is_symlink() => Ok(metadata),
            Ok(_) if entry.path.ends_with(b"/") => Err(SkipReason::NestedRepository),
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Err(SkipReason::Unreadable)
            }
            _ => return (entry, None),
        };
        let metadata = match metadata {
            Ok(metadata) => metadata,
            Err(reason) => return (Entry { work: Work::Skipped(reason), ..entry }, None),
        };
        let (stat, permissions) = (stat(&metadata), metadata.mode() & 0o777);
        let is_executable =
            permissions & 0o100 != 0 && self.site.config().flag("core.fileMode") != Some(false);
        let mode = match mode {
            _ if metadata.is_symlink() => GitFile::SYMLINK,
            Some(mode) => mode,
            None if is_executable => GitFile::EXECUTABLE,
            None => GitFile::REGULAR,
        };
        let known =
            self.old.entry(entry.path.as_ref()).filter(|old| is_unchanged(old, &stat)).and_then(Entry::saved);
        entry.stat = Some(stat);
        entry.work = match known.filter(|saved| saved.oid.is_some() || !entry.is_seen_by_git()) {
            Some(saved) => Work::Saved(Saved { mode, ..saved.clone() }),
            // Git lists nothing behind a symlink, but it was not asked about these.
            None if !entry.is_seen_by_git() && is_behind_symlink(self.site.root(), &path) => Work::Absent,
            None if stat.size
                > if status == FileStatus::Ignored { IGNORED_BYTES_MAX } else { FILE_BYTES_MAX } =>
            {
                Work::Skipped(SkipReason::TooLarge)
            }
            None => {
                let oid = in_index.filter(|_| is_staged).map(|file| file.oid);
                entry.work = Work::Skipped(SkipReason::OutOfTime);
                return (entry, Some(Unread { index, path, stat, mode, permissions, oid }));
            }
        };
        (entry, None)
    }

    fn keep(&mut self, content: &[u8]) -> Result<BlobId> {
        self.blobs.as_mut().map_or_else(|| Ok(BlobId::of(content)), |blobs| blobs.add(self.view, content))
    }

    fn read_group(&mut self, group: &[Unread], entries: &mut [Entry]) -> Result<()> {
        let mut unhashed = Vec::new();
        for file in group {
            let entry = &mut entries[file.index];
            let is_symlink = file.mode == GitFile::SYMLINK;
            let content = match read(&file.path, is_symlink) {
                Ok(content) => content,
                Err(error) => {
                    entry.work = if error.kind() == ErrorKind::NotFound {
                        Work::Absent
                    } else {
                        Work::Skipped(SkipReason::Unreadable)
                    };
                    continue;
                }
            };
            let blob = self.keep(&content)?;
            let same_bytes =
                self.old.entry(entry.path.as_ref()).and_then(Entry::saved).filter(|saved| saved.blob == blob);
            let known = file.oid.clone().or_else(|| same_bytes.filter(|_| !is_symlink)?.oid.clone());
            let oid = known.or_else(|| {
                let is_as_stored = is_symlink
                    || (entry.is_seen_by_git() && !self.conversions.may_change(&file.path, &content));
                let sha256 = || {
                    self.site
                        .config()
                        .text("extensions.objectFormat")
                        .is_some_and(|format| format == "sha256")
                };
                is_as_stored.then(|| Git::blob_id(&content, sha256()))
            });
            if oid.is_none() && entry.is_seen_by_git() {
                unhashed.push(file);
            }
            let (mode, permissions, secret) =
                (file.mode, file.permissions, looks_secret(entry.path.as_ref(), &content));
            entry.work =
                Work::Saved(Saved { mode, permissions, oid, blob, size: content.len() as u64, secret });
        }
        self.hash(&unhashed, entries)
    }

    /// Only git can apply its filters, so it gives these files' ids.
    fn hash(&self, files: &[&Unread], entries: &mut [Entry]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let (oids, _) = self
            .site
            .git
            .start_hashing(files.iter().map(|file| entries[file.index].path.as_bstr()))?
            .finish_partly();
        for (file, oid) in files.iter().zip(oids.lines()) {
            // An id of other bytes than the ones that were read would be a false claim.
            let held_still =
                file.path.symlink_metadata().is_ok_and(|metadata| stat(&metadata).same_content(&file.stat));
            if let Work::Saved(saved) = &mut entries[file.index].work {
                saved.oid = held_still.then(|| oid.to_str_lossy().into_owned());
            }
        }
        Ok(())
    }

    /// Saves the index's versions, which `git reset` would otherwise leave to the garbage collector.
    fn read_staged(&mut self, entries: &mut [Entry]) -> Result<()> {
        let mut unread = Vec::new();
        for entry in entries {
            let Some(staged) = &mut entry.staged else { continue };
            match self
                .old
                .entry(entry.path.as_ref())
                .and_then(|old| old.staged.as_ref())
                .filter(|old| old.file == staged.file)
            {
                Some(old) => staged.blob = old.blob,
                None => unread.push(staged),
            }
        }
        for group in unread.chunks_mut(GROUP_FILES_MAX) {
            let oids: Vec<&str> = group.iter().map(|staged| staged.file.oid.as_str()).collect();
            let contents = self.site.git.blobs(&oids, FILE_BYTES_MAX)?;
            for (staged, content) in group.iter_mut().zip(contents) {
                staged.blob = content.map(|content| self.keep(&content)).transpose()?;
            }
        }
        Ok(())
    }
}
