//! Working out every write of a restore before any is made, so that a refusal changes nothing.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use bstr::{BStr, BString, ByteSlice};
use leftoff_ledger::{BlobId, Record, Result, View};
use leftoff_work::snapshot::{Entry, FileStatus, GitFile, Skip, Snapshot, Tree, Work, restore_elsewhere};
use leftoff_work::text;

use super::target::{self, OnDisk};
use super::{COMMAND, Restore, Restored, merge};
use crate::actions::snapshots::is_purged;
use crate::codes;
use crate::git::Status;
use crate::local::Local;
use crate::paths::Pathspecs;
use crate::site::Site;

/// Hooks may take snapshots while a restore is writing.
const FOLLOWERS_MAX: usize = 4;

pub(super) struct Plan {
    /// Deletions come first, since a deleted file may be where a folder is needed.
    pub changes: Vec<Change>,
    /// The ignored files among them, which later snapshots go on saving.
    pub ignored: Vec<BString>,
    pub report: Restored,
}

pub(super) struct Change {
    pub path: BString,
    /// `None` deletes the file.
    pub file: Option<NewFile>,
}

pub(super) struct NewFile {
    pub content: Source,
    pub is_symlink: bool,
    pub permissions: u32,
}

pub(super) enum Source {
    Stored(BlobId),
    Made(Vec<u8>),
}

impl NewFile {
    pub fn of_git(file: &GitFile, content: Source) -> Self {
        Self { content, is_symlink: file.mode == GitFile::SYMLINK, permissions: file.mode & 0o777 }
    }

    fn is(&self, on_disk: &OnDisk) -> bool {
        let OnDisk::File { blob, is_symlink, permissions } = on_disk else { return false };
        let own = match &self.content {
            Source::Stored(blob) => *blob,
            Source::Made(content) => BlobId::of(content),
        };
        *blob == Some(own)
            && *is_symlink == self.is_symlink
            && (*is_symlink || *permissions == self.permissions)
    }
}

/// `only` narrows `paths` to the files with these names.
pub(super) fn make(
    view: &View<'_>,
    site: Option<&Site>,
    snapshot: &Record<Snapshot>,
    restore: &Restore,
    (paths, only): (&Pathspecs, Option<&HashSet<String>>),
    into: Option<&Path>,
) -> Result<Plan> {
    let tree = snapshot.tree(view)?;
    let base = snapshot.checkout.commit.clone();
    let base_missing = base.as_deref().is_some_and(|base| site.is_none_or(|site| !site.git.has_commit(base)));
    let checkout = site.filter(|_| into.is_none());
    let root = into.or(checkout.map(Site::root)).unwrap_or(Path::new(""));
    let moved = checkout.map(|site| merge::moved(site, snapshot, base_missing));
    let mut report = Restored {
        id: snapshot.id,
        version: snapshot.version,
        dir: root.to_string_lossy().into_owned(),
        base,
        base_missing,
        pushed: snapshot.checkout.pushed.clone(),
        ..Restored::default()
    };
    report.not_saved.extend(
        snapshot
            .checkout
            .skipped
            .iter()
            .filter(|skip| paths.matches(skip.path.as_bytes()))
            .map(Skip::describe),
    );

    if restore.undo && !tree.entries.iter().any(|entry| entry.pinned) {
        return Err(leftoff_work::codes::BAD_INPUT
            .error(format!(
                "snapshot {} was not taken by a restore, so there is nothing to undo",
                snapshot.id.short()
            ))
            .hint("Give the id that the restore printed, or leave out --undo."));
    }
    let all_of_it = !paths.0.is_empty() || moved.as_ref().is_none_or(|moved| moved.wants_unpushed);
    let is_wanted = |entry: &&Entry| {
        paths.matches(&entry.path)
            && only.is_none_or(|only| only.contains(&entry.name()))
            && (entry.pinned || (!restore.undo && (all_of_it || entry.is_dirty())))
    };
    let status = checkout.map(|site| site.git.start_status(&[])?.finish()).transpose()?;
    let dirty = Status::parse(&status.unwrap_or_default()).files;
    let mut wanted: Vec<(BString, Option<NewFile>)> = Vec::new();
    for entry in tree.entries.iter().filter(is_wanted) {
        if into.is_some() && entry.status == FileStatus::Deleted {
            report.absent.push(entry.name());
        }
        let staged = entry.staged.as_ref().and_then(|staged| Some((&staged.file, staged.blob?)));
        if let Some((file, blob)) = staged.filter(|_| !restore.undo) {
            let is_in_index =
                dirty.get(&entry.path).is_some_and(|listed| listed.index.as_ref() == Some(file));
            if restore.staged || (!is_in_index && is_only_staged(&tree, entry)) {
                report.from_staged.push(entry.name());
                wanted.push((entry.path.clone(), Some(NewFile::of_git(file, Source::Stored(blob)))));
                continue;
            }
            report.other_staged.push(entry.name());
        }
        wanted.extend(working_version(entry).map(|file| (entry.path.clone(), file)));
    }
    let covered: HashSet<&BString> =
        tree.entries.iter().flat_map(|entry| paths.covering(&entry.path)).collect();
    for spec in paths.0.iter().filter(|spec| !covered.contains(spec)).collect::<BTreeSet<_>>() {
        wanted.extend(from_base(site.filter(|_| !base_missing), snapshot, spec.as_ref())?);
    }

    let undone = restore.undo.then(|| left_by_restore(view, snapshot)).transpose()?.flatten();
    let (mut changes, mut unmergeable) = (Vec::new(), Vec::new());
    for (path, mut file) in wanted {
        let name = path.to_str_lossy().into_owned();
        let on_disk = target::examine(root, path.as_ref())?;
        let exists = matches!(on_disk, OnDisk::File { .. });
        let is_there = |file: &Option<NewFile>| file.as_ref().is_some_and(|file| file.is(&on_disk));
        if file.is_none() && !(exists && (restore.delete || restore.undo) && into.is_none()) {
            report.not_deleted.extend((exists && into.is_none()).then_some(name));
            continue;
        }
        if let Some(NewFile { content: Source::Stored(blob), .. }) = &file
            && !is_there(&file)
            && is_purged(view, *blob)
        {
            report.from_staged.retain(|staged| *staged != name);
            report.not_saved.push(format!("{name} (it held a secret, and was purged)"));
            continue;
        }
        let newer = moved.as_ref().and_then(|moved| moved.changes.get(&path));
        let mut merged = false;
        if let Some((site, newer)) = checkout.zip(newer).filter(|_| !is_there(&file)) {
            file = file.map(|file| merge::with_commits(view, site, newer, file)).transpose()?.flatten();
            merged = true;
            if file.is_none() {
                unmergeable.push(name);
                continue;
            }
        }
        // Git says nothing of a file that it ignores, so one that no commit has is taken to hold work.
        let never_committed = || {
            newer.is_none()
                && tree.entry(path.as_ref()).is_some_and(|entry| entry.is_dirty() && entry.base.is_none())
        };
        let left = undone.as_ref().and_then(|tree| working_version(tree.entry(path.as_ref())?)).flatten();
        let holds_work = exists
            && !is_there(&file)
            && !is_there(&left)
            && (dirty.contains_key(&path) || never_committed());
        if let Some(site) = checkout.filter(|_| holds_work && restore.merge) {
            let committed = (path.as_bstr(), dirty.get(&path).and_then(|listed| listed.base.as_ref()));
            file = file.map(|file| merge::with_disk(view, site, committed, file)).transpose()?.flatten();
            merged = true;
            if file.is_none() {
                report.not_merged.push(name);
                continue;
            }
        } else if holds_work {
            report.replaced.push(name.clone());
        }
        match &file {
            _ if is_there(&file) => {
                report.unchanged.push(name);
                continue;
            }
            None => report.deleted.push(name),
            Some(_) if merged => report.merged.push(name),
            Some(_) => report.restored.push(name),
        }
        changes.push(Change { path, file });
    }

    let elsewhere = restore_elsewhere(&Local(site, Default::default()), snapshot.id);
    if !unmergeable.is_empty() {
        return Err(codes::BASE_MOVED
            .error(format!("commits made since the snapshot conflict with it in: {}. Nothing was restored.", text::some_of(&unmergeable, unmergeable.len(), 10)))
            .hint(format!("Name the other paths to restore only those, or get the saved files to merge by hand: {elsewhere}")));
    }
    changes.sort_by_key(|change| change.file.is_some());
    if let Some(blocked) = target::first_blocked(root, &changes, into.is_none())? {
        return Err(codes::IN_THE_WAY
            .error(format!(
                "{} is in the way in {}. Nothing was restored.",
                text::code(&blocked.to_str_lossy(), 300),
                root.display()
            ))
            .hint(format!("Move it away, or restore into a new folder: {elsewhere}")));
    }
    let ignored = tree.entries.iter().filter(|entry| into.is_none() && entry.status == FileStatus::Ignored);
    let ignored = ignored.filter(is_wanted).map(|entry| entry.path.clone()).collect();
    Ok(Plan { changes, ignored, report })
}

/// The tree that the restore which took `before` left, if that is still on record.
fn left_by_restore(view: &View<'_>, before: &Snapshot) -> Result<Option<Tree>> {
    let followers = before.followers(view, FOLLOWERS_MAX)?;
    let after = followers.iter().find(|snapshot| snapshot.reason.starts_with(&format!("after `{COMMAND} ")));
    after.map(|snapshot| snapshot.tree(view)).transpose()
}

/// Whether the working file has no work of its own, so that the staged version is all there is to bring back.
fn is_only_staged(tree: &Tree, entry: &Entry) -> bool {
    if let Some(saved) = entry.saved() {
        return saved.oid.as_ref() == entry.base.as_ref().map(|base| &base.oid);
    }
    // A file may have taken the place of its folder, or a folder its own.
    let folder = [&entry.path[..], b"/"].concat();
    let after = &tree.entries[tree.entries.partition_point(|other| other.path < folder)..];
    let below = after.iter().take_while(|other| other.path.starts_with(&folder));
    let mut around =
        target::folders(entry.path.as_ref()).filter_map(|folder| tree.entry(folder)).chain(below);
    entry.base.is_none() && entry.work == Work::Absent && around.all(|other| other.work == Work::Absent)
}

/// What the path should become. The outer `None` is for content that the snapshot does not hold.
fn working_version(entry: &Entry) -> Option<Option<NewFile>> {
    match &entry.work {
        Work::Absent => Some(None),
        Work::Skipped(_) => None,
        Work::Saved(saved) => Some(Some(NewFile {
            content: Source::Stored(saved.blob),
            is_symlink: saved.mode == GitFile::SYMLINK,
            permissions: saved.permissions,
        })),
    }
}

/// A path that was clean in the snapshot is what its base commit has.
fn from_base(
    site: Option<&Site>,
    snapshot: &Record<Snapshot>,
    spec: &BStr,
) -> Result<Vec<(BString, Option<NewFile>)>> {
    let mut found = Vec::new();
    if let Some((site, commit)) = site.zip(snapshot.checkout.commit.as_deref()).filter(|_| !spec.is_empty()) {
        for (path, file) in site
            .git
            .files_in(commit, &[spec])?
            .into_iter()
            .filter(|(_, file)| file.mode != GitFile::SUBMODULE)
        {
            let content = Source::Made(site.git.checked_out(&file, path.as_ref())?);
            found.push((path, Some(NewFile::of_git(&file, content))));
        }
    }
    if found.is_empty() && !spec.is_empty() {
        let id = snapshot.id.short();
        return Err(leftoff_ledger::codes::NOT_FOUND
            .error(format!("snapshot {id} has no {}", text::code(&spec.to_str_lossy(), 300)))
            .hint(format!("See its files: leftoff snapshot show {id} --stat")));
    }
    Ok(found)
}
