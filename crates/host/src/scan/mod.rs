//! Scanning a checkout: git says what differs, and only files whose metadata moved are read.

mod content;
mod conversion;
mod crowding;
mod secret;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use bstr::{BString, ByteSlice};
use content::Earlier;
pub(crate) use content::{FILE_BYTES_MAX, read, stat};
use leftoff_ledger::{Error, Id, NewBlobs, Result, View};
use leftoff_work::snapshot::{
    Capture, Checkout, Entry, FileStatus, Moment, Present, Skip, SkipReason, Snapshot, Tree, Work,
};
pub(crate) use secret::looks_secret;

use crate::codes;
use crate::git::{Job, Listed, Status};
use crate::local::Local;
use crate::setup::Limits;
use crate::site::Site;

/// From here on a scan counts as slow. `leftoff.slowScanMs` changes it.
const SLOW_SCAN: Duration = Duration::from_millis(250);
/// How long a hook or a reader spends on file contents. The next scan goes on where it stopped.
pub(crate) const HURRIED: Duration = Duration::from_secs(2);
const UNPUSHED_FILES_MAX: usize = 2000;
const UNPUSHED_COMMITS: &str = "unpushed commits";
const SKIPS_NAMED_MAX: usize = 20;

/// How much a scan looks at.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent<'a> {
    /// Files that an edit tool names. They are saved even if ignored, and the rest is taken as it was last seen.
    pub only: &'a [String],
    /// Files to save even if they are clean, because they are about to be replaced.
    pub pinned: &'a [BString],
    /// Ignored files to save from now on.
    pub ignored: &'a [BString],
    pub time_limit: Option<Duration>,
    /// Ask again which commits are unpushed, though the base is the same.
    pub recheck_unpushed: bool,
}

/// A `git status` that runs while the store is being opened.
pub(crate) struct Begun {
    job: Job,
    started: Instant,
}

/// Whether an error only means that the checkout cannot be looked at, which must not stop a reader or a write.
pub(crate) fn cannot_look(error: &Error) -> bool {
    [codes::GIT, codes::BAD_FILE, leftoff_ledger::codes::IO].contains(&error.code)
}

pub(crate) fn begin(site: &Site, only: &[String]) -> Result<Begun> {
    let pathspecs: Vec<String> = only.iter().map(|path| format!(":(literal){path}")).collect();
    Ok(Begun { started: Instant::now(), job: site.git.start_status(&pathspecs)? })
}

/// The checkout as it is, for a reader. Nothing is stored.
pub(crate) fn look(site: &Site, view: &View<'_>, begun: Begun) -> Result<Present> {
    Ok(scan(site, view, begun, Extent { time_limit: Some(HURRIED), ..Extent::default() }, None)?.0)
}

/// All that a snapshot would hold now. Nothing is stored.
pub(crate) fn survey(site: &Site, view: &View<'_>) -> Result<Tree> {
    let extent = Extent { recheck_unpushed: true, ..Extent::default() };
    Ok(scan(site, view, begin(site, &[])?, extent, None)?.0.tree)
}

/// The checkout as it is, ready to be stored.
pub(crate) fn capture(
    site: &Site,
    view: &View<'_>,
    begun: Begun,
    (session, moment): (Option<Id>, Moment<'_>),
    extent: Extent<'_>,
) -> Result<Capture> {
    let mut blobs = NewBlobs::default();
    let (present, took) = scan(site, view, begun, extent, Some(&mut blobs))?;
    let mut capture = Capture::new(
        view,
        &Local(Some(site), Default::default()),
        (site.seat(), session, moment),
        present,
        blobs,
    )?;
    let slow_from = site.config().number("leftoff.slowScanMs").map_or(SLOW_SCAN, Duration::from_millis);
    capture.slow = extent.only.is_empty().then_some(took > slow_from);
    Ok(capture)
}

/// Also returns how long git took.
fn scan(
    site: &Site,
    view: &View<'_>,
    begun: Begun,
    extent: Extent<'_>,
    blobs: Option<&mut NewBlobs>,
) -> Result<(Present, Duration)> {
    let previous = Snapshot::latest(view, site.id)?
        .map(|snapshot| snapshot.tree(view).map(|tree| (snapshot, tree)))
        .transpose()?;
    let nothing = Tree::default();
    let old = previous.as_ref().map_or(&nothing, |(_, tree)| tree);
    // Git is still at work, so the files that were dirty last time are looked at meanwhile.
    let earlier = Earlier::new(site, old, extent.only.is_empty());
    let mut status = Status::parse(&begun.job.finish()?);
    let took = begun.started.elapsed();
    let same_base = previous.is_some() && old.checkout.commit == status.commit;
    let narrow = !extent.only.is_empty() && same_base;
    let is_named = |path: &BString| extent.only.iter().any(|named| path == named);
    if !extent.only.is_empty() && !narrow {
        let ignored = std::mem::take(&mut status.files)
            .into_iter()
            .filter(|(_, listed)| listed.status == FileStatus::Ignored);
        status = Status::parse(&site.git.start_status(&[])?.finish()?);
        status.files.extend(ignored);
    }

    let Status { commit, branch, mut files } = status;
    let mut skipped = Vec::new();
    if narrow {
        skipped.extend(
            old.checkout.skipped.iter().filter(|skip| skip.reason == SkipReason::CrowdedFolder).cloned(),
        );
    } else {
        add_included(site, &mut files)?;
        let is_wanted = |path: &BString| is_named(path) || old.entry(path.as_ref()).is_some();
        skipped.extend(crowding::thin(&mut files, is_wanted));
    }
    let too_many_unpushed = old.checkout.skipped.iter().find(|skip| skip.path == UNPUSHED_COMMITS);
    let had_unpushed = || too_many_unpushed.is_some() || old.entries.iter().any(|entry| entry.unpushed);
    let (pushed, unpushed) = match &commit {
        _ if same_base && !(extent.recheck_unpushed && had_unpushed()) => {
            skipped.extend(too_many_unpushed.cloned());
            (
                old.checkout.pushed.clone(),
                old.entries.iter().filter(|entry| entry.unpushed).map(|entry| entry.path.clone()).collect(),
            )
        }
        Some(commit) if blobs.is_some() || extent.recheck_unpushed => {
            unpushed_paths(site, commit, &mut skipped)
        }
        _ => Default::default(),
    };

    let was_ignored = old.entries.iter().filter(|entry| entry.status == FileStatus::Ignored);
    let mut ignored: BTreeSet<&BString> =
        was_ignored.map(|entry| &entry.path).chain(extent.ignored).collect();
    if let Some(commit) = commit.as_deref().filter(|_| !same_base && !ignored.is_empty()) {
        // `git add --force` may have made one an ordinary file.
        let paths: Vec<_> = ignored.iter().map(|path| path.as_bstr()).collect();
        for (path, _) in site.git.files_in(commit, &paths).unwrap_or_default() {
            ignored.remove(&path);
        }
    }
    let still_ignored = ignored.into_iter().map(|path| (path, FileStatus::Ignored));
    for (path, status) in
        still_ignored.chain(unpushed.iter().chain(extent.pinned).map(|path| (path, FileStatus::Clean)))
    {
        if !narrow || is_named(path) {
            files.entry(path.clone()).or_insert_with(|| Listed::untracked(status));
        }
    }
    leave_out_store(site, &mut files);
    skipped.extend(leave_out_excluded(site, &mut files, extent.pinned)?);
    let deadline = extent.time_limit.map(|limit| begun.started + took + limit);
    let mut entries = content::entries(site, view, files, earlier, deadline, blobs)?;
    if narrow {
        let seen: BTreeSet<BString> = entries.iter().map(|entry| entry.path.clone()).collect();
        entries.extend(
            old.entries.iter().filter(|entry| !is_named(&entry.path) && !seen.contains(&entry.path)).cloned(),
        );
        entries.sort_by(|a, b| a.path.cmp(&b.path));
    }
    let pinned: BTreeSet<&BString> = extent.pinned.iter().collect();
    for entry in &mut entries {
        (entry.unpushed, entry.pinned) = (unpushed.contains(&entry.path), pinned.contains(&entry.path));
    }
    entries.retain(|entry| entry.is_dirty() || entry.unpushed || entry.pinned);
    skipped.extend(skips(&entries));

    let repository = site.repository.as_ref();
    let checkout = Checkout {
        commit,
        branch: repository.and(branch),
        operation: repository.and_then(|repository| repository.operation()),
        pushed,
        skipped,
    };
    Ok((Present { worktree: site.id, tree: Tree { checkout, entries }, previous }, took))
}

/// A `LEFTOFF_HOME` inside the checkout holds tokens and other projects' records, and no work.
fn leave_out_store(site: &Site, files: &mut BTreeMap<BString, Listed>) {
    let home = site.home.as_ref().and_then(|home| home.canonicalize().ok());
    let inside = home.as_ref().and_then(|home| home.strip_prefix(site.root()).ok());
    if let Some(inside) = inside.filter(|dir| !dir.as_os_str().is_empty()) {
        files.retain(|path, _| !path.to_path_lossy().starts_with(inside));
    }
}

/// Drops the files in folders that set-up excluded, but for those that a restore is about to replace.
fn leave_out_excluded(
    site: &Site,
    files: &mut BTreeMap<BString, Listed>,
    pinned: &[BString],
) -> Result<Vec<Skip>> {
    let limits = site.home.as_deref().map(Limits::read).transpose()?.unwrap_or_default();
    let inside = limits.exclude.iter().filter_map(|dir| dir.strip_prefix(site.root()).ok());
    let inside: Vec<_> = inside.filter(|dir| !dir.as_os_str().is_empty()).collect();
    if !inside.is_empty() {
        files.retain(|path, _| {
            !limits.excludes(&site.root().join(path.to_os_str_lossy())) || pinned.contains(path)
        });
    }
    Ok(inside
        .iter()
        .map(|dir| Skip { path: format!("{}/", dir.display()), reason: SkipReason::Excluded, files: 1 })
        .collect())
}

/// Adds the ignored files that `leftoff.include` names.
fn add_included(site: &Site, files: &mut BTreeMap<BString, Listed>) -> Result<()> {
    let pathspecs = site.config().texts("leftoff.include");
    if !pathspecs.is_empty() {
        let listed = Status::parse(&site.git.start_status(&pathspecs)?.finish()?).files;
        files.extend(listed.into_iter().filter(|(_, listed)| listed.status == FileStatus::Ignored));
    }
    Ok(())
}

/// The newest pushed commit, and the paths that only unpushed commits hold. With no remote, there are none.
fn unpushed_paths(site: &Site, commit: &str, skipped: &mut Vec<Skip>) -> (Option<String>, BTreeSet<BString>) {
    let Some(pushed) = site.config().remote_url().and_then(|_| site.git.pushed_base(commit)) else {
        return Default::default();
    };
    let changes = site.git.base_changes(pushed.as_deref(), Some(commit)).unwrap_or_default();
    if changes.len() > UNPUSHED_FILES_MAX {
        skipped.push(Skip {
            path: UNPUSHED_COMMITS.to_owned(),
            reason: SkipReason::UnpushedTooLarge,
            files: changes.len(),
        });
        return (pushed, BTreeSet::new());
    }
    (pushed, changes.into_iter().map(|change| change.path).collect())
}

/// Names the first files that were not saved, and counts the rest by reason.
fn skips(entries: &[Entry]) -> Vec<Skip> {
    let mut skips = Vec::new();
    let mut unnamed = BTreeMap::<SkipReason, usize>::new();
    for entry in entries {
        let staged_too_large = entry.staged.as_ref().is_some_and(|staged| staged.blob.is_none());
        let (reason, path) = match entry.work {
            Work::Skipped(reason) => (reason, entry.path.to_str_lossy().into_owned()),
            _ if staged_too_large => (SkipReason::TooLarge, format!("the staged {}", entry.name())),
            _ => continue,
        };
        if skips.len() < SKIPS_NAMED_MAX {
            skips.push(Skip { path, reason, files: 1 })
        } else {
            *unnamed.entry(reason).or_default() += 1
        }
    }
    skips.extend(unnamed.into_iter().map(|(reason, files)| Skip {
        path: "others".to_owned(),
        reason,
        files,
    }));
    skips
}
