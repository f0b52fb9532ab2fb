//! Uncommitted work that was destroyed: its record, and what is still to be told of it.

mod cause;
mod find;
mod held;

use std::cell::LazyCell;
use std::collections::HashSet;

use cause::Cause;
pub(super) use find::{Findings, find};
use held::{Held, differs, unkept};
use leftoff_ledger::{Id, Key, Kind, Record, Result, Scope, Time, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Entry, Snapshot, Tree, Worktree};
use crate::dismissal::Dismissal;
use crate::machine::Machine;
use crate::text;

const REPORTED_MAX: usize = 20;

/// Work that now exists only in a snapshot.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Loss {
    /// The snapshot that holds the work.
    pub snapshot: Id,
    pub lane_id: Id,
    /// When the work was last seen.
    pub at: Time,
    /// The command that destroyed it, if a hook saw one.
    pub cause: Option<String>,
    /// The checkout, if all of it is gone.
    pub gone_dir: Option<String>,
    /// What has not been restored.
    pub paths: Vec<String>,
    /// How many files make up all the work in the snapshot, if that is only uncommitted files.
    pub out_of: Option<usize>,
    /// The work was done in a rebase, and went as that ended.
    pub in_rebase: bool,
}

impl Kind for Loss {
    const NAME: &'static str = "loss";
    const SCOPE: Scope = Scope::Local;

    fn index(loss: &Record<Self>) -> Vec<Key> {
        if loss.paths.is_empty() { Vec::new() } else { vec![Key::new("o").time(loss.at)] }
    }
}

impl Loss {
    fn new(snapshot: &Record<Snapshot>, cause: Cause<'_>, paths: Vec<String>) -> Self {
        let cause = cause
            .and_then(|(_, action)| action.command.as_deref())
            .map(|command| text::clip(command, 200).into_owned());
        Self {
            snapshot: snapshot.id,
            lane_id: snapshot.lane_id,
            at: snapshot.at,
            cause,
            gone_dir: None,
            paths,
            out_of: snapshot.checkout.pushed.is_none().then_some(snapshot.changed),
            in_rebase: snapshot.checkout.operation.as_deref() == Some("rebase"),
        }
    }

    pub(crate) fn id(snapshot: Id) -> Id {
        snapshot.child(Self::NAME)
    }

    /// Leaves out the files whose content a purge has erased, since nothing brings them back.
    fn forget_purged(&mut self, view: &View<'_>, saved: &Tree) -> Result<()> {
        let mut purged = HashSet::new();
        for entry in self.paths.iter().filter_map(|path| saved.entry(path.as_str().into())) {
            let erased = entry.blobs().map(|blob| view.is_blob_purged(blob)).collect::<Result<Vec<_>>>()?;
            purged.extend((erased.contains(&true) && !erased.contains(&false)).then(|| entry.name()));
        }
        self.paths.retain(|path| !purged.contains(path));
        Ok(())
    }

    /// Takes `paths` off what was lost from `snapshot`.
    pub fn restored(tx: &mut Tx<'_>, snapshot: Id, paths: &HashSet<String>) -> Result<()> {
        let Some(mut loss) = tx.get::<Self>(Self::id(snapshot))? else { return Ok(()) };
        loss.paths.retain(|path| !paths.contains(path));
        tx.put(loss.id, &loss.value)
    }

    /// "`git reset --hard` removed changes in 7 files".
    pub fn describe(&self) -> String {
        let files = text::count(self.paths.len(), "file");
        match (&self.cause, &self.gone_dir) {
            (Some(command), _) => format!("{} removed changes in {files}", text::code(command, 200)),
            (None, Some(dir)) => {
                format!("The checkout {} is gone, with changes in {files}", text::code(dir, 200))
            }
            (None, None) => format!("Changes in {files} were removed outside any recorded call"),
        }
    }

    /// "…removed changes in 7 files; `leftoff snapshot restore k7m2qd4x` brings them back."
    pub fn alarm(&self, machine: &dyn Machine) -> String {
        format!("{}; `{}` brings them back.", self.describe(), self.command(machine))
    }

    /// Restoring in place would put work from another checkout, or from a rebase that is over, into this one.
    fn is_foreign(&self) -> bool {
        self.gone_dir.is_some() || self.in_rebase
    }

    fn command(&self, machine: &dyn Machine) -> String {
        if self.is_foreign() {
            return super::restore_elsewhere(machine, self.snapshot);
        }
        // The snapshot's other files may since have been changed on purpose.
        let only = if self.out_of == Some(self.paths.len()) { "" } else { " --lost" };
        format!("leftoff snapshot restore {}{only}", self.snapshot.short())
    }
}

/// Records the loss of whole checkouts, for a hook that has none left to scan.
pub fn notice_gone(tx: &mut Tx<'_>, machine: &dyn Machine, cause: Cause<'_>) -> Result<Vec<Loss>> {
    let findings = find(tx, machine, Id::default(), None, &Tree::default(), cause)?;
    store(tx, findings)
}

/// Returns the losses that were not yet on record.
pub(super) fn store(tx: &mut Tx<'_>, findings: Findings) -> Result<Vec<Loss>> {
    for id in findings.gone {
        tx.update(id, |worktree: &mut Worktree| worktree.gone = true)?;
    }
    let mut new = Vec::new();
    for mut loss in findings.losses {
        if let Some(snapshot) = tx.get::<Snapshot>(loss.snapshot)? {
            loss.forget_purged(tx, &snapshot.tree(tx)?)?;
        }
        let known =
            tx.get::<Loss>(Loss::id(loss.snapshot))?.map(|known| known.value.paths).unwrap_or_default();
        let mut paths: HashSet<&String> = known.iter().collect();
        paths.extend(&loss.paths);
        if paths.len() > known.len() {
            let mut paths: Vec<String> = paths.into_iter().cloned().collect();
            paths.sort();
            new.push(loss.clone());
            loss.paths = paths;
            tx.put(Loss::id(loss.snapshot), &loss)?;
        }
    }
    Ok(new)
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LossReport {
    #[serde(flatten)]
    pub loss: Loss,
    /// The command that brings the work back.
    pub command: String,
}

/// The losses that nobody has restored or dismissed, newest first, with those that only `present` reveals.
pub fn losses(
    view: &View<'_>,
    machine: &dyn Machine,
    present: Option<&super::Present>,
) -> Result<Vec<LossReport>> {
    let nothing = Tree::default();
    let (worktree, previous, tree) = match present {
        Some(present) => (present.worktree, present.previous.as_ref(), &present.tree),
        None => (Id::default(), None, &nothing),
    };
    let mut found = find(view, machine, worktree, previous, tree, None)?.losses;
    let held = LazyCell::new(|| Held::by(tree));
    let stored = view.pick(Key::new("o").descending(), REPORTED_MAX, |loss: Record<Loss>| {
        Ok((!Dismissal::covers(view, loss.snapshot, loss.at)?).then_some(loss.value))
    })?;
    for loss in stored {
        // A checkout that seemed gone may only have been moved.
        if loss.gone_dir.is_none()
            || Worktree::of_snapshot(view, Some(loss.snapshot))?.is_none_or(|worktree| worktree.gone)
        {
            found.push(loss);
        }
    }
    let mut reports = Vec::new();
    for mut loss in found {
        let mut must_merge = false;
        if Dismissal::covers(view, loss.snapshot, loss.at)? {
            continue;
        }
        if let Some(snapshot) = view.get::<Snapshot>(loss.snapshot)? {
            let saved = snapshot.tree(view)?;
            // The work may have come back by other means, such as an editor's undo, and then been committed.
            let (mut back, missing): (Vec<&Entry>, Vec<&Entry>) =
                saved.entries.iter().filter(|entry| differs(entry)).partition(|entry| held.holds(entry));
            if tree.checkout.commit != snapshot.checkout.commit {
                back.extend(unkept(machine, &snapshot, missing, |_| true).committed);
            }
            let back: HashSet<String> = back.into_iter().map(Entry::name).collect();
            loss.paths.retain(|path| !back.contains(path));
            loss.forget_purged(view, &saved)?;
            let has_newer_work = |entry: &Entry| {
                tree.entry(entry.path.as_ref()).is_some_and(|now| differs(now) && !now.same_work(entry))
            };
            let lost: HashSet<&String> = loss.paths.iter().collect();
            must_merge = !loss.is_foreign()
                && saved.entries.iter().any(|entry| has_newer_work(entry) && lost.contains(&entry.name()));
        }
        if !loss.paths.is_empty() {
            let command = loss.command(machine) + if must_merge { " --merge" } else { "" };
            reports.push(LossReport { command, loss });
        }
    }
    Ok(reports)
}

/// The files that a rescue restores: the lost ones, and others that went with them, such as those of unpushed
/// commits, unless they have been worked on since.
pub fn rescued_files(
    view: &View<'_>,
    machine: &dyn Machine,
    present: Option<&super::Present>,
    snapshot: &Record<Snapshot>,
) -> Result<HashSet<String>> {
    let reports = losses(view, machine, present)?.into_iter();
    let mut files: HashSet<String> = reports
        .filter(|report| report.loss.snapshot == snapshot.id)
        .flat_map(|report| report.loss.paths)
        .collect();
    let after = snapshot.followers(view, 1)?.pop().map(|next| next.tree(view)).transpose()?;
    let trees = || after.iter().chain(present.map(|present| &present.tree));
    let has_file =
        |tree: &Tree, entry: &Entry| tree.entry(entry.path.as_ref()).and_then(Entry::saved).is_some();
    let saved = snapshot.tree(view)?;
    files.extend(
        saved.entries.iter().filter(|entry| !trees().any(|tree| has_file(tree, entry))).map(Entry::name),
    );
    Ok(files)
}
