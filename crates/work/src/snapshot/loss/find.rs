//! Noticing that uncommitted work was destroyed, and telling that apart from ordinary work.

use std::cell::LazyCell;
use std::collections::HashSet;

use leftoff_ledger::{Id, Record, Result, View};

use super::Loss;
use super::cause::{Cause, Suspect};
use super::held::{Held, Whereabouts, differs, unkept};
use crate::machine::{Ancestry, Machine};
use crate::shell::Impact;
use crate::snapshot::tree::Content;
use crate::snapshot::{Entry, FileStatus, Snapshot, Stashed, Tree, Work, Worktree};

const STASHES_WATCHED_MAX: usize = 16;

#[derive(Default)]
pub(in crate::snapshot) struct Findings {
    pub(super) losses: Vec<Loss>,
    pub stashed: Vec<Stashed>,
    pub(super) gone: Vec<Id>,
}

/// What was lost between the previous snapshot and `now`, from dropped stashes, and with checkouts that are gone.
pub(in crate::snapshot) fn find(
    view: &View<'_>,
    machine: &dyn Machine,
    worktree: Id,
    previous: Option<&(Record<Snapshot>, Tree)>,
    now: &Tree,
    cause: Cause<'_>,
) -> Result<Findings> {
    let held = LazyCell::new(|| Held::by(now));
    let suspect = LazyCell::new(|| Suspect::of(cause));
    let watched = view.get::<Worktree>(worktree)?.map(|worktree| worktree.value.stashed).unwrap_or_default();
    let mut findings = Findings::default();

    let stashes = LazyCell::new(|| machine.stashes());
    // A stash that is put back may be merged with newer commits, so any new change to the path is its work.
    let is_put_back = |path: &String| {
        let old = previous.and_then(|(_, old)| old.entry(path.as_str().into()));
        let new = now.entry(path.as_str().into()).filter(|new| new.is_dirty());
        new.is_some_and(|new| old.is_none_or(|old| !old.same_work(new))) && suspect.may_unstash
    };
    for mut stashed in watched {
        stashed.paths.retain(|path| !is_put_back(path));
        if stashed.paths.is_empty() {
            continue;
        }
        if stashes.contains(&stashed.stash) {
            findings.stashed.push(stashed);
        } else if let Some(snapshot) = view.get::<Snapshot>(stashed.snapshot)? {
            let (tree, paths) = (snapshot.tree(view)?, HashSet::<String>::from_iter(stashed.paths));
            let dropped =
                tree.entries.iter().filter(|entry| paths.contains(&entry.name()) && !held.holds(entry));
            let found = unkept(machine, &snapshot, dropped.collect(), |_| !suspect.may_unstash);
            findings.add(&snapshot, found, cause);
        }
    }

    if let Some((snapshot, old)) = previous.filter(|(_, old)| !now.same_as(old)) {
        let destroyed = old
            .entries
            .iter()
            .filter(|entry| !held.holds(entry) && looks_destroyed(machine, entry, old, now, &suspect));
        let found = unkept(machine, snapshot, destroyed.collect(), |entry| suspect.discards(old, entry));
        findings.add(snapshot, found, cause);
    }

    findings.losses.iter_mut().for_each(|loss| loss.in_rebase &= now.checkout.operation.is_none());

    // Most hooks skip this look at the other checkouts: only a destructive call or a reader needs it.
    if cause.is_none_or(|(_, action)| action.impact >= Impact::Removes) {
        for other in
            Worktree::known(view)?.into_iter().filter(|other| other.id != worktree && machine.is_gone(other))
        {
            findings.gone.push(other.id);
            findings.losses.extend(lost_with(view, machine, &other, &held, cause)?);
        }
    }
    Ok(findings)
}

fn lost_with(
    view: &View<'_>,
    machine: &dyn Machine,
    gone: &Record<Worktree>,
    held: &Held<'_>,
    cause: Cause<'_>,
) -> Result<Option<Loss>> {
    let Some(snapshot) = Snapshot::latest(view, gone.id)? else { return Ok(None) };
    let tree = snapshot.tree(view)?;
    let dirty = tree.entries.iter().filter(|entry| !held.holds(entry)).collect();
    let commit = snapshot.checkout.commit.as_deref();
    // Unless its own branch moved on, a new commit to one of these files is someone else's work.
    let moved_on = LazyCell::new(|| {
        commit.zip(snapshot.checkout.branch.as_ref()).is_some_and(|(commit, branch)| {
            let ancestry = machine.ancestry(commit, &format!("refs/heads/{branch}"));
            matches!(ancestry, Ancestry::Ahead { commits: 1.. } | Ancestry::Diverged)
        })
    });
    let mut lost = unkept(machine, &snapshot, dirty, |_| !*moved_on).lost;
    let unpushed: Vec<&Entry> = tree
        .entries
        .iter()
        .filter(|entry| entry.unpushed && !entry.is_dirty() && entry.saved().is_some())
        .collect();
    if !unpushed.is_empty() && machine.base_changes(commit, commit).is_none() {
        lost.extend(unpushed);
    }
    let paths: Vec<String> = lost.into_iter().map(Entry::name).collect();
    Ok((!paths.is_empty())
        .then(|| Loss { gone_dir: Some(gone.dir.clone()), ..Loss::new(&snapshot, cause, paths) }))
}

/// Whether an entry whose content has left the tree went by destruction rather than by editing.
fn looks_destroyed(machine: &dyn Machine, entry: &Entry, old: &Tree, now: &Tree, suspect: &Suspect) -> bool {
    let discarding = suspect.discards(old, entry);
    // What a merge or a rebase wrote goes again when it ends, and while one starts, git holds the work aside.
    let from_git = (entry.status == FileStatus::Conflicted
        || (old.checkout.operation.is_some() && entry.in_index))
        && !entry.maker.is_some_and(|maker| maker.edited);
    let held_aside = old.checkout.operation.is_none() && now.checkout.operation.is_some() && !discarding;
    if from_git || held_aside {
        return false;
    }
    // Only the index held that version.
    if suspect.unstages && !differs(entry) && entry.work != Work::Absent {
        return true;
    }
    if suspect.impact == Some(Impact::Edits) {
        return false;
    }
    let reverted = now.entry(entry.path.as_ref()).filter(|new| new.is_dirty()).is_none_or(|new| {
        let staged = entry.staged.as_ref().map(|staged| &staged.file);
        new.work == Work::Absent
            || [new.base.as_ref(), staged]
                .into_iter()
                .any(|file| file.is_some() && new.content() == Content::of(file))
    });
    if !reverted && !discarding {
        return false;
    }
    match machine.stat(entry.path.as_ref()).zip(entry.stat) {
        Some((on_disk, seen)) => {
            !(on_disk.same_content(&seen) || on_disk.same_file(&seen)) || (!differs(entry) && discarding)
        }
        None => discarding || !suspect.cleans_up(entry),
    }
}

impl Findings {
    fn add(&mut self, snapshot: &Record<Snapshot>, found: Whereabouts<'_>, cause: Cause<'_>) {
        if !found.lost.is_empty() {
            self.losses.push(Loss::new(snapshot, cause, found.lost.into_iter().map(Entry::name).collect()));
        }
        let stashed = found.stashed.into_iter();
        self.stashed.extend(stashed.map(|(stash, paths)| Stashed { stash, snapshot: snapshot.id, paths }));
        self.stashed.drain(..self.stashed.len().saturating_sub(STASHES_WATCHED_MAX));
    }
}
