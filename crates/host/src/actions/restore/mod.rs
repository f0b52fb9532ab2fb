//! Putting a snapshot's files back, in the checkout or in another folder.

mod commits;
mod merge;
mod plan;
mod target;

use std::collections::HashSet;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use leftoff_ledger::{Answer, Id, Outcome, Request, Result, Scope};
use leftoff_work::shell::Impact;
use leftoff_work::snapshot::{Loss, Moment, Snapshot, rescued_files};
use leftoff_work::text;
use leftoff_work::trace::Action;
use plan::Plan;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::snapshots::{find, is_unsaved};
use crate::scan::Extent;
use crate::{Workspace, Write, codes, now};

/// Names the snapshot that follows a restore, which an undo looks for.
const COMMAND: &str = "leftoff snapshot restore";

#[derive(Clone, Debug, Default, Serialize)]
pub struct Restore {
    pub id: String,
    /// Files or folders. None means all of it.
    #[serde(serialize_with = "lossy_paths")]
    pub paths: Vec<PathBuf>,
    pub to: Option<PathBuf>,
    /// Also delete the files that the snapshot has as deleted.
    pub delete: bool,
    /// Where the index held another version than the working file, take that one.
    pub staged: bool,
    /// Keep other uncommitted changes: merge with them, and leave a file alone where that fails.
    pub merge: bool,
    /// The snapshot is one that a restore took. Take back exactly what that restore did.
    pub undo: bool,
    /// Only the files whose work was destroyed, and none that has been worked on since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lost: bool,
    /// First bring back the unpushed commits that were sent with it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub commits: bool,
}

fn lossy_paths<S: serde::Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Restored {
    pub id: Id,
    pub version: Id,
    pub dir: String,
    pub restored: Vec<String>,
    /// Merged with newer commits or, if asked, with uncommitted changes.
    pub merged: Vec<String>,
    /// Of those written or deleted, the ones that held other uncommitted changes. `undo` brings those back.
    pub replaced: Vec<String>,
    /// Left alone, because their uncommitted changes do not merge with the snapshot's.
    pub not_merged: Vec<String>,
    /// Deleted in the snapshot, and so not in the folder that it was restored into.
    pub absent: Vec<String>,
    pub unchanged: Vec<String>,
    pub deleted: Vec<String>,
    /// Deleted in the snapshot, and left in place because `--delete` was not given.
    pub not_deleted: Vec<String>,
    /// Files that got the index's version rather than the working one.
    pub from_staged: Vec<String>,
    /// Files whose staged version differs. `--staged` restores that one.
    pub other_staged: Vec<String>,
    /// What the snapshot does not hold, each with the reason.
    pub not_saved: Vec<String>,
    /// The commit that all other files come from.
    pub base: Option<String>,
    /// No repository here holds that commit.
    pub base_missing: bool,
    /// The newest commit below the base that a remote had.
    pub pushed: Option<String>,
    /// The command that puts back what this one replaced.
    pub undo: Option<String>,
    /// Where its unpushed commits are now, if they were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commits: Option<String>,
}

impl Workspace {
    pub fn restore(&mut self, restore: &Restore, request_id: Option<String>) -> Result<Answer<Restored>> {
        let write = |request_id| Write { verb: "snapshot restore", request_id, fields: restore };
        let paths = self.pathspecs(&restore.paths)?;
        let into = restore.to.as_ref().map(|dir| self.path(dir));
        if let Some(file) =
            into.iter().flat_map(|dir| dir.ancestors()).find(|path| path.exists() && !path.is_dir())
        {
            return Err(codes::IN_THE_WAY
                .error(format!("{} is a file, so nothing can be restored into it", file.display()))
                .hint("Give --to a folder. It is created if need be."));
        }
        if into.is_none() {
            self.require_site().map_err(|error| {
                error.hint(format!(
                    "Restore into a folder: leftoff snapshot restore {} --to DIR",
                    text::shell_word(&restore.id)
                ))
            })?;
        }
        // A retry must not put the files back a second time, over what has been done since.
        let receipt = self.read(|workspace, view| {
            let request: Request = workspace.request(view, &write(request_id.clone()), now())?;
            view.receipt::<Restored>(&request)
        })?;
        if let Some(answer) = receipt {
            return Ok(answer);
        }

        let commits = restore.commits.then(|| self.restore_commits(&restore.id)).transpose()?;
        let only = restore.lost.then(|| {
            self.read_present(|_, view, reader| {
                rescued_files(view, reader.machine, reader.present, &find(view, &restore.id)?)
            })
        });
        let only = only.transpose()?;
        let Plan { changes, ignored, mut report } = self.read(|workspace, view| {
            plan::make(
                view,
                workspace.site.as_ref(),
                &find(view, &restore.id)?,
                restore,
                (&paths, only.as_ref()),
                into.as_deref(),
            )
        })?;
        report.commits = commits;
        let root = PathBuf::from(&report.dir);
        let touched: Vec<BString> = changes.iter().map(|change| change.path.clone()).collect();
        let in_place = into.is_none() && !changes.is_empty();
        if in_place {
            report.undo = Some(self.keep_present(report.id, &touched)?);
        }
        self.read(|_, view| {
            changes
                .iter()
                .try_for_each(|change| target::apply(view, into.as_deref().unwrap_or(&root), change))
        })
        .map_err(|error| match &report.undo {
            Some(undo) => error
                .hint(format!("Some files may be restored. Fix that and restore again, or go back: {undo}")),
            None => error,
        })?;

        let back: HashSet<String> =
            [&report.restored, &report.merged, &report.unchanged].into_iter().flatten().cloned().collect();
        let action = Action::tool(&format!("{COMMAND} {}", report.id.short()), Impact::Edits, []);
        // Any restore scans, since a loss that only a reader has seen must be on record to be settled.
        let moment = if in_place { Moment::After(&action) } else { Moment::At("at a restore") };
        let scan = Some((moment, Extent { ignored: &ignored, ..Extent::default() }));
        report.dir = root.canonicalize().unwrap_or(root).to_string_lossy().into_owned();
        let keep_receipt = request_id.is_some();
        let recorded = self.write_on_tree(write(request_id), scan, |workspace, tx, _| {
            if keep_receipt {
                tx.keep_receipt(Scope::Local);
            }
            leftoff_work::snapshot::notice_gone(tx, &workspace.machine(), None)?;
            Loss::restored(tx, report.id, &back)?;
            Ok(report.clone())
        });
        match recorded {
            // The files are back, which is what was asked for, even where the store is full or read-only.
            Err(error) if error.outcome() == Outcome::NotSaved => {
                self.warnings.push(format!("the restore is not on record: {error}"));
                Ok(Answer::new(report))
            }
            recorded => recorded,
        }
    }

    /// Snapshots the files that are about to be replaced, and returns the command that brings them back.
    fn keep_present(&mut self, restoring: Id, touched: &[BString]) -> Result<String> {
        let reason = format!("before restoring {}", restoring.short());
        let scan = (Moment::At(&reason), Extent { pinned: touched, ..Extent::default() });
        let kept = self.write_on_tree(
            Write { verb: "snapshot save", request_id: None, fields: &() },
            Some(scan),
            |_, tx, taken| {
                let snapshot = tx.follow::<Snapshot>(taken.map(|taken| taken.snapshot))?;
                let snapshot = snapshot.ok_or_else(|| {
                    codes::GIT
                        .error("the checkout cannot be scanned, so nothing was restored")
                        .hint("Restore into a folder with --to DIR.")
                })?;
                let tree = snapshot.tree(tx)?;
                let unsaved =
                    |path: &&BString| tree.entry(path.as_bstr()).is_some_and(|entry| is_unsaved(tx, entry));
                match touched.iter().find(unsaved) {
                    Some(path) => Err(codes::IN_THE_WAY
                        .error(format!(
                            "{} cannot be saved first, so nothing was restored",
                            text::code(&path.to_str_lossy(), 300)
                        ))
                        .hint("Move that file away, or restore into a folder with --to DIR.")),
                    None => Ok(snapshot.id),
                }
            },
        )?;
        Ok(format!("leftoff snapshot restore {} --undo", kept.data.short()))
    }
}
