//! Merging a snapshot's files with what was committed or edited since.

use std::collections::HashMap;

use bstr::{BStr, BString, ByteSlice};
use leftoff_ledger::{Result, View};
use leftoff_work::machine::{Ancestry, BaseChange};
use leftoff_work::snapshot::{GitFile, Snapshot};

use super::plan::{NewFile, Source};
use crate::scan;
use crate::site::Site;

/// How the checkout's commit differs from the one that the snapshot's files were based on.
pub(super) struct Moved {
    pub changes: HashMap<BString, BaseChange>,
    /// The checkout lacks the snapshot's unpushed commits, so their files are wanted too.
    pub wants_unpushed: bool,
}

pub(super) fn moved(site: &Site, snapshot: &Snapshot, base_missing: bool) -> Moved {
    let head = site.commit();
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

/// The snapshot's changes on top of the newer commit's version. `None` if they conflict.
pub(super) fn with_commits(
    view: &View<'_>,
    site: &Site,
    newer: &BaseChange,
    file: NewFile,
) -> Result<Option<NewFile>> {
    let Some(new) = newer.new.as_ref().filter(|new| new.mode != GitFile::SUBMODULE) else { return Ok(None) };
    let ours = site.git.checked_out(new, newer.path.as_ref())?;
    let merged = three_way(view, site, (newer.path.as_ref(), newer.old.as_ref()), ours, file)?;
    let mode_moved = newer.old.as_ref().is_some_and(|old| old.mode != new.mode);
    Ok(merged.map(|merged| if mode_moved { NewFile::of_git(new, merged.content) } else { merged }))
}

/// `file` and the file on disk, both as changes to the checkout's commit. `None` if they conflict.
pub(super) fn with_disk(
    view: &View<'_>,
    site: &Site,
    (path, committed): (&BStr, Option<&GitFile>),
    file: NewFile,
) -> Result<Option<NewFile>> {
    let at = site.root().join(path.to_os_str_lossy());
    let ours = scan::read(&at, file.is_symlink).ok().filter(|ours| ours.len() as u64 <= scan::FILE_BYTES_MAX);
    ours.map_or(Ok(None), |ours| three_way(view, site, (path, committed), ours, file))
}

fn three_way(
    view: &View<'_>,
    site: &Site,
    (path, ancestor): (&BStr, Option<&GitFile>),
    ours: Vec<u8>,
    file: NewFile,
) -> Result<Option<NewFile>> {
    let ancestor =
        ancestor.map(|version| site.git.checked_out(version, path)).transpose()?.unwrap_or_default();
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
    Ok(merged.map(|merged| NewFile { content: Source::Made(merged), ..file }))
}
