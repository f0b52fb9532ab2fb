//! Working out every write of a restore before any is made, so that a refusal changes nothing.

use std::collections::HashMap;
use std::path::Path;

use bstr::{BStr, BString, ByteSlice};
use leftoff_ledger::{BlobId, Record, Result, View};
use leftoff_work::machine::{Ancestry, BaseChange};
use leftoff_work::snapshot::{Entry, GitFile, Skip, Snapshot, Work};
use leftoff_work::text;

use super::target::{self, OnDisk};
use super::{Restore, Restored};
use crate::actions::snapshots::Pathspecs;
use crate::codes;
use crate::site::Site;

pub(super) struct Plan {
    /// Deletions come first, since a deleted file may be where a folder is needed.
    pub changes: Vec<Change>,
    pub report: Restored,
}

pub(super) struct Change {
    pub path: BString,
    /// `None` deletes the file.
    pub file: Option<NewFile>,
    /// A file is there now.
    pub replaces: bool,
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
    fn of_git(file: &GitFile, content: Source) -> Self {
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

/// How the checkout's commit differs from the one that the snapshot's files were based on.
struct Moved {
    changes: HashMap<BString, BaseChange>,
    /// The checkout lacks the snapshot's unpushed commits, so their files are wanted too.
    wants_unpushed: bool,
}

fn moved(site: &Site, snapshot: &Snapshot, base_missing: bool) -> Moved {
    let head = site
        .repository
        .as_ref()
        .and_then(|_| site.git.lines(&["rev-parse", "--verify", "--quiet", "HEAD"]).pop());
    let (base, pushed) = (snapshot.checkout.commit.as_deref(), snapshot.checkout.pushed.as_deref());
    let from = if base_missing { pushed.filter(|pushed| site.git.has_commit(pushed)) } else { base };
    let changes = if from == head.as_deref() { None } else { site.git.base_changes(from, head.as_deref()) };
    let is_behind = || {
        base.zip(head.as_deref())
            .is_some_and(|(base, head)| matches!(site.git.ancestry(base, head), Ancestry::Behind { .. }))
    };
    if !base_missing && changes.is_some() && is_behind() {
        // Nothing newer can be reverted, so the files go back as they were.
        return Moved { changes: HashMap::new(), wants_unpushed: true };
    }
    Moved {
        changes: changes.into_iter().flatten().map(|change| (change.path.clone(), change)).collect(),
        wants_unpushed: base_missing,
    }
}

pub(super) fn make(
    view: &View<'_>,
    site: Option<&Site>,
    snapshot: &Record<Snapshot>,
    restore: &Restore,
    paths: &Pathspecs,
    into: Option<&Path>,
) -> Result<Plan> {
    let tree = snapshot.tree(view)?;
    let base = snapshot.checkout.commit.clone();
    let base_missing = base.as_deref().is_some_and(|base| site.is_none_or(|site| !site.git.has_commit(base)));
    let checkout = site.filter(|_| into.is_none());
    let root = into.or(checkout.map(Site::root)).unwrap_or(Path::new(""));
    let moved = checkout.map(|site| moved(site, snapshot, base_missing));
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

    let all_of_it = !paths.0.is_empty() || moved.as_ref().is_none_or(|moved| moved.wants_unpushed);
    let mut wanted: Vec<(BString, Option<NewFile>)> = Vec::new();
    for entry in tree
        .entries
        .iter()
        .filter(|entry| paths.matches(&entry.path) && (all_of_it || entry.is_dirty() || !entry.unpushed))
    {
        wanted.extend(version(entry, restore.staged, &mut report).map(|file| (entry.path.clone(), file)));
    }
    for spec in
        paths.0.iter().filter(|spec| !tree.entries.iter().any(|entry| Pathspecs::covers(spec, &entry.path)))
    {
        wanted.extend(from_base(site.filter(|_| !base_missing), snapshot, spec.as_ref())?);
    }

    let mut changes = Vec::new();
    let mut unmergeable = Vec::new();
    for (path, file) in wanted {
        let name = path.to_str_lossy().into_owned();
        let on_disk = target::examine(root, path.as_ref())?;
        let replaces = matches!(on_disk, OnDisk::File { .. });
        let newer = checkout.zip(moved.as_ref().and_then(|moved| moved.changes.get(&path)));
        let (file, list) = match (file, newer) {
            (None, _) if !replaces => continue,
            (None, _) if !restore.delete || into.is_some() => {
                report.not_deleted.push(name);
                continue;
            }
            (Some(file), _) if file.is(&on_disk) => {
                report.unchanged.push(name);
                continue;
            }
            (None, None) => (None, &mut report.deleted),
            (Some(file), None) => (Some(file), &mut report.restored),
            (file, Some((site, newer))) => {
                match file.map(|file| merge(view, site, newer, file)).transpose()?.flatten() {
                    Some(merged) if merged.is(&on_disk) => {
                        report.unchanged.push(name);
                        continue;
                    }
                    Some(merged) => (Some(merged), &mut report.merged),
                    None => {
                        unmergeable.push(name);
                        continue;
                    }
                }
            }
        };
        list.push(name);
        changes.push(Change { path, file, replaces });
    }

    let elsewhere = format!("leftoff snapshot restore {0} --to ../restored-{0}", snapshot.id.short());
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
    Ok(Plan { changes, report })
}

/// What the path should become. The outer `None` is for content that the snapshot does not hold.
fn version(entry: &Entry, prefer_staged: bool, report: &mut Restored) -> Option<Option<NewFile>> {
    let staged = entry
        .staged
        .as_ref()
        .and_then(|staged| Some(NewFile::of_git(&staged.file, Source::Stored(staged.blob?))));
    // Where the working file has no work of its own, the staged version is all that there is to bring back.
    let only_staged = entry.saved().map_or(entry.base.is_none(), |saved| {
        saved.oid.as_ref() == entry.base.as_ref().map(|base| &base.oid)
    });
    if staged.is_some() && (prefer_staged || only_staged) {
        return Some(staged);
    }
    report.other_staged.extend(staged.map(|_| entry.name()));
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

/// The snapshot's changes on top of the newer commit's version. `None` if they conflict.
fn merge(view: &View<'_>, site: &Site, newer: &BaseChange, file: NewFile) -> Result<Option<NewFile>> {
    let Some(new) = newer.new.as_ref().filter(|new| new.mode != GitFile::SUBMODULE) else { return Ok(None) };
    let read = |version: &GitFile| site.git.checked_out(version, newer.path.as_ref());
    let (ancestor, ours) = (newer.old.as_ref().map(read).transpose()?.unwrap_or_default(), read(new)?);
    let theirs = match file.content {
        Source::Stored(blob) => view.blob(blob)?,
        Source::Made(content) => content,
    };
    let is_text = !file.is_symlink && [&ancestor, &ours, &theirs].iter().all(|content| !content.contains(&0));
    let merged = match () {
        () if theirs == ours || theirs == ancestor => Some(ours),
        () if ours == ancestor => Some(theirs),
        () => is_text.then(|| diffy::merge_bytes(&ancestor, &ours, &theirs).ok()).flatten(),
    };
    let mode_moved = newer.old.as_ref().is_some_and(|old| old.mode != new.mode);
    Ok(merged.map(|merged| {
        if mode_moved {
            NewFile::of_git(new, Source::Made(merged))
        } else {
            NewFile { content: Source::Made(merged), ..file }
        }
    }))
}
