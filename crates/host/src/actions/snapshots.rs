//! Saving, listing and showing snapshots.

use std::collections::HashMap;

use leftoff_ledger::{Access, Answer, BlobId, Page, Paging, Record, Result, View};
use leftoff_work::lane::LaneNames;
use leftoff_work::snapshot::{self, Entry, FileStatus, Moment, SkipReason, Snapshot, SnapshotSummary, Work};
use leftoff_work::text;
use schemars::JsonSchema;
use serde::Serialize;

use crate::project::Registry;
use crate::scan::Extent;
use crate::setup::Limits;
use crate::{Environment, Target, Workspace, Write, codes};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SavedSnapshot {
    #[serde(flatten)]
    pub summary: SnapshotSummary,
    /// False if the tree was as this snapshot already had it.
    pub is_new: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SnapshotDetail {
    #[serde(flatten)]
    pub summary: SnapshotSummary,
    pub files: Vec<SnapshotFile>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SnapshotFile {
    pub path: String,
    pub status: FileStatus,
    /// The deleted file that had the same content.
    pub renamed_from: Option<String>,
    /// In git's octal notation.
    pub mode: Option<String>,
    pub size: Option<u64>,
    pub secret: bool,
    /// The index held another version, which is saved too.
    pub staged: bool,
    /// Only unpushed commits hold the base's version.
    pub unpushed: bool,
    pub skipped: Option<SkipReason>,
}

/// `deleted` has the deleted files by their blob id.
fn describe(entry: &Entry, deleted: &mut HashMap<&str, &Entry>) -> SnapshotFile {
    let saved = entry.saved();
    let added = saved.filter(|saved| entry.base.is_none() && entry.is_seen_by_git() && saved.size > 0);
    SnapshotFile {
        path: entry.name(),
        status: entry.status,
        renamed_from: added.and_then(|saved| deleted.remove(saved.oid.as_deref()?)).map(Entry::name),
        mode: saved.map(|saved| format!("{:o}", saved.mode)),
        size: saved.map(|saved| saved.size),
        secret: saved.is_some_and(|saved| saved.secret),
        staged: entry.staged.is_some(),
        unpushed: entry.unpushed,
        skipped: if let Work::Skipped(reason) = entry.work { Some(reason) } else { None },
    }
}

pub(super) fn find(view: &View<'_>, id: &str) -> Result<Record<Snapshot>> {
    view.find(id, "leftoff snapshot list")
}

pub(super) fn is_purged(view: &View<'_>, blob: BlobId) -> bool {
    view.blob(blob).is_err_and(|error| error.code == leftoff_ledger::codes::PURGED)
}

/// Whether the snapshot cannot give the file back. Content that was purged is never stored again.
pub(crate) fn is_unsaved(view: &View<'_>, entry: &Entry) -> bool {
    matches!(entry.work, Work::Skipped(_)) || entry.saved().is_some_and(|saved| is_purged(view, saved.blob))
}

/// The workspace to read snapshot `id` in. The repository may be gone, so outside a project every project is searched.
pub fn workspace_of_snapshot(environment: Environment, target: &Target, id: &str) -> Result<Workspace> {
    let here = Workspace::open(environment.clone(), target, Access::Read);
    if here.as_ref().map_or_else(|error| error.code != codes::NO_PROJECT, Workspace::exists) {
        return here;
    }
    let dir = target.dir()?;
    let mut holders = Vec::new();
    for project in Registry(&environment.home).all() {
        let mut workspace =
            Workspace::at(environment.clone(), None, Some(project), dir.clone(), Access::Read);
        if workspace.read(|_, view| find(view, id)).is_ok() {
            holders.push(workspace.project);
        }
    }
    match &holders[..] {
        [] if here.is_ok() => here,
        [] => Err(leftoff_ledger::codes::NOT_FOUND
            .error(format!("no project has a snapshot {id}"))
            .hint("List them: leftoff -p NAME snapshot list")),
        [project] => Ok(Workspace::of_project(environment, project.clone(), dir, Access::Read)),
        several => {
            let names: Vec<String> = several.iter().map(|project| project.name.clone()).collect();
            Err(leftoff_ledger::codes::AMBIGUOUS_ID
                .error(format!(
                    "{id} fits snapshots of several projects: {}",
                    text::some_of(&names, names.len(), 10)
                ))
                .hint("Give more of the id, or name the project with -p."))
        }
    }
}

const BY_HAND: &str = "saved by hand";

impl Workspace {
    /// An unchanged tree gives the snapshot that already holds it, which a prune spares from then on.
    pub fn save_snapshot(
        &mut self,
        message: Option<&str>,
        request_id: Option<String>,
    ) -> Result<Answer<SavedSnapshot>> {
        self.require_site()?;
        Limits::read(&self.environment.home)?;
        let name = text::field("message", message)?.map(|message| text::head(&message, 200));
        let scan = (Moment::At(BY_HAND), Extent { recheck_unpushed: true, ..Extent::default() });
        let keep_receipt = request_id.is_some();
        let saved = self.write_on_tree(
            Write { verb: "snapshot save", request_id, fields: &message },
            Some(scan),
            |_, tx, taken| {
                if keep_receipt {
                    tx.keep_receipt(leftoff_ledger::Scope::Local);
                }
                if let Some(taken) = taken {
                    tx.update(taken.snapshot, |snapshot: &mut Snapshot| {
                        let name = name.clone().or_else(|| snapshot.is_routine().then(|| BY_HAND.to_owned()));
                        snapshot.messages.retain(|known| Some(known) != name.as_ref());
                        snapshot.messages.extend(name);
                    })?;
                }
                Ok(taken.map(|taken| (taken.snapshot, taken.is_new)))
            },
        )?;
        saved.try_map(|taken| {
            let (id, is_new) = taken.ok_or_else(|| {
                codes::GIT
                    .error(self.warnings.pop().unwrap_or_default())
                    .hint("Check that `git status` works in the checkout, and fix what it reports.")
            })?;
            let summary =
                self.read(|_, view| SnapshotSummary::of(view, &mut LaneNames::default(), view.require(id)?))?;
            Ok(SavedSnapshot { summary, is_new })
        })
    }

    pub fn snapshots(&mut self, paging: &Paging) -> Result<Page<SnapshotSummary>> {
        self.read(|workspace, view| snapshot::list(view, workspace.lane_filter(view)?, paging))
    }

    pub fn snapshot(&mut self, id: &str) -> Result<SnapshotDetail> {
        self.read(|_, view| {
            let snapshot = find(view, id)?;
            let entries = snapshot.tree(view)?.entries;
            let deleted = entries.iter().filter(|entry| entry.status == FileStatus::Deleted);
            let mut deleted = deleted.filter_map(|entry| Some((&*entry.base.as_ref()?.oid, entry))).collect();
            let listed = entries.iter().filter(|entry| entry.is_dirty() || entry.work != Work::Absent);
            let files = listed.map(|entry| describe(entry, &mut deleted)).collect();
            Ok(SnapshotDetail {
                files,
                summary: SnapshotSummary::of(view, &mut LaneNames::default(), snapshot)?,
            })
        })
    }
}
