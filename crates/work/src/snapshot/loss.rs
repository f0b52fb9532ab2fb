//! Noticing that uncommitted work was destroyed, and telling that apart from ordinary work.

use std::cell::LazyCell;
use std::collections::HashSet;

use leftoff_ledger::{BlobId, Id, Key, Kind, Record, Result, Scope, Time, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tree::Content;
use super::{Entry, FileStatus, Snapshot, Stashed, Tree, Work, Worktree};
use crate::dismissal::Dismissal;
use crate::machine::{Kept, Machine};
use crate::shell::{self, Impact};
use crate::text;
use crate::trace::Action;

const STASHES_WATCHED_MAX: usize = 16;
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
        }
    }

    fn id(snapshot: Id) -> Id {
        snapshot.child(Self::NAME)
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

    pub fn command(&self) -> String {
        let id = self.snapshot.short();
        match self.gone_dir {
            // Restoring in place would put another checkout's work into this one.
            Some(_) => format!("leftoff snapshot restore {id} --to ../rescued-{id}"),
            None => format!("leftoff snapshot restore {id}"),
        }
    }
}

/// The session and call that changed the tree, if one is known to have.
type Cause<'a> = Option<(Id, &'a Action)>;

pub(super) struct Findings {
    losses: Vec<Loss>,
    pub stashed: Vec<Stashed>,
    gone: Vec<Id>,
}

/// The contents that a tree still holds, under whatever name.
struct Held<'a> {
    blobs: HashSet<BlobId>,
    oids: HashSet<&'a str>,
}

impl<'a> Held<'a> {
    fn by(tree: &'a Tree) -> Self {
        let saved = || tree.entries.iter().filter_map(Entry::saved);
        let staged = tree.entries.iter().filter_map(|entry| Some(entry.staged.as_ref()?.file.oid.as_str()));
        Self {
            blobs: saved().map(|saved| saved.blob).collect(),
            oids: saved().filter_map(|saved| saved.oid.as_deref()).chain(staged).collect(),
        }
    }

    /// Whether the entry's uncommitted work, if it has any, is still here.
    fn holds(&self, entry: &Entry) -> bool {
        let Some(oid) = unsaved_oid(entry) else { return true };
        self.oids.contains(oid)
            || entry.saved().is_some_and(|saved| self.blobs.contains(&saved.blob) && differs(entry))
    }
}

fn differs(entry: &Entry) -> bool {
    let base = entry.base.as_ref().map(|base| base.oid.as_str());
    entry.is_dirty() && entry.saved().is_some_and(|saved| base.is_none() || saved.oid.as_deref() != base)
}

/// Git's id of the work in an entry: that of the working file, or else of the staged version.
fn unsaved_oid(entry: &Entry) -> Option<&str> {
    match entry.saved().filter(|_| differs(entry)) {
        Some(saved) => Some(saved.oid.as_deref().unwrap_or_default()),
        None => entry.staged.as_ref().map(|staged| staged.file.oid.as_str()),
    }
}

/// What was lost between the previous snapshot and `now`, from dropped stashes, and with checkouts that are gone.
pub(super) fn find(
    view: &View<'_>,
    machine: &dyn Machine,
    worktree: Id,
    previous: Option<&(Record<Snapshot>, Tree)>,
    now: &Tree,
    cause: Cause<'_>,
) -> Result<Findings> {
    let held = LazyCell::new(|| Held::by(now));
    let watched = view.get::<Worktree>(worktree)?.map(|worktree| worktree.value.stashed).unwrap_or_default();
    let mut findings = Findings { losses: Vec::new(), stashed: Vec::new(), gone: Vec::new() };

    let stashes = LazyCell::new(|| machine.stashes());
    for stashed in watched {
        if stashes.contains(&stashed.stash) {
            findings.stashed.push(stashed);
        } else if let Some(snapshot) = view.get::<Snapshot>(stashed.snapshot)? {
            // A popped stash may have been merged with newer commits, so any change to the path is the work.
            let tree = snapshot.tree(view)?;
            let popped = |entry: &Entry| now.entry(entry.path.as_ref()).is_some_and(Entry::is_dirty);
            let dropped =
                tree.entries.iter().filter(|entry| stashed.paths.contains(&entry.name()) && !popped(entry));
            findings.add(
                machine,
                &snapshot,
                dropped.filter(|entry| !held.holds(entry)).collect(),
                cause,
                false,
            );
        }
    }

    if let Some((snapshot, old)) = previous.filter(|(_, old)| !now.same_as(old)) {
        let suspects = old
            .entries
            .iter()
            .filter(|entry| !held.holds(entry) && looks_destroyed(machine, entry, old, now, cause));
        let exact = cause.is_some_and(|(_, action)| action.impact >= Impact::Removes);
        findings.add(machine, snapshot, suspects.collect(), cause, exact);
    }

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
    let mut paths: Vec<String> = unkept(machine, &snapshot, dirty, false).0;
    let unpushed: Vec<&Entry> = tree
        .entries
        .iter()
        .filter(|entry| entry.unpushed && !entry.is_dirty() && entry.saved().is_some())
        .collect();
    let commit = snapshot.checkout.commit.as_deref();
    if !unpushed.is_empty() && machine.base_changes(commit, commit).is_none() {
        paths.extend(unpushed.into_iter().map(Entry::name));
    }
    Ok((!paths.is_empty())
        .then(|| Loss { gone_dir: Some(gone.dir.clone()), ..Loss::new(&snapshot, cause, paths) }))
}

/// Whether an entry whose content has left the tree went by destruction rather than by editing.
fn looks_destroyed(machine: &dyn Machine, entry: &Entry, old: &Tree, now: &Tree, cause: Cause<'_>) -> bool {
    let impact = cause.map(|(_, action)| action.impact);
    let discarding = impact == Some(Impact::Discards);
    // What a merge or a rebase wrote goes again when it ends, and while one starts, git holds the work aside.
    let from_git =
        entry.status == FileStatus::Conflicted || (old.checkout.operation.is_some() && entry.maker.is_none());
    if impact == Some(Impact::Edits) || from_git || (now.checkout.operation.is_some() && !discarding) {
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
        None => discarding || !is_own_cleanup(entry, cause),
    }
}

/// A session deleting a new file of its own: one that it names, or one that a command of its produced.
fn is_own_cleanup(entry: &Entry, cause: Cause<'_>) -> bool {
    let Some(((session, action), maker)) = cause.zip(entry.maker) else { return false };
    let name = entry.name();
    let file_name = name.rsplit('/').next().unwrap_or_default();
    let named = || {
        let commands = shell::analyze(action.command.as_deref().unwrap_or_default()).commands;
        commands.iter().flatten().any(|word| word.rsplit('/').next() == Some(file_name))
    };
    entry.base.is_none() && maker.session == session && (!maker.edited || named())
}

/// Splits `suspects` into the paths that git holds nowhere, and those that only a stash holds.
///
/// Unless `exact`, any new commit to the path counts: the file may have been edited again before it.
fn unkept(
    machine: &dyn Machine,
    snapshot: &Snapshot,
    suspects: Vec<&Entry>,
    exact: bool,
) -> (Vec<String>, Vec<(String, String)>) {
    if suspects.is_empty() {
        return Default::default();
    }
    let mut kept = machine.kept_since(snapshot.checkout.commit.as_deref(), snapshot.at);
    // Collected into maps, the last of equal keys wins, and a commit is a safer home than a stash.
    kept.sort_by_key(|kept| kept.stash.is_none());
    let by_oid: std::collections::HashMap<&str, &Kept> =
        kept.iter().map(|kept| (kept.oid.as_str(), kept)).collect();
    let by_path: std::collections::HashMap<_, &Kept> =
        kept.iter().filter(|kept| kept.recent).map(|kept| (&kept.path, kept)).collect();
    let (mut lost, mut stashed) = (Vec::new(), Vec::new());
    for entry in suspects {
        let same_content = unsaved_oid(entry).and_then(|oid| by_oid.get(oid));
        match same_content.or(by_path.get(&entry.path).filter(|_| !exact)) {
            None => lost.push(entry.name()),
            Some(kept) => stashed.extend(kept.stash.clone().map(|stash| (stash, entry.name()))),
        }
    }
    (lost, stashed)
}

impl Findings {
    fn add(
        &mut self,
        machine: &dyn Machine,
        snapshot: &Record<Snapshot>,
        suspects: Vec<&Entry>,
        cause: Cause<'_>,
        exact: bool,
    ) {
        let (lost, stashed) = unkept(machine, snapshot, suspects, exact);
        if !lost.is_empty() {
            self.losses.push(Loss::new(snapshot, cause, lost));
        }
        for (stash, path) in stashed {
            match self
                .stashed
                .iter_mut()
                .find(|known| (&known.stash, known.snapshot) == (&stash, snapshot.id))
            {
                Some(known) => known.paths.push(path),
                None => self.stashed.push(Stashed { stash, snapshot: snapshot.id, paths: vec![path] }),
            }
        }
        self.stashed.drain(..self.stashed.len().saturating_sub(STASHES_WATCHED_MAX));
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
    for mut loss in stored {
        // A checkout that seemed gone may only have been moved.
        if loss.gone_dir.is_some()
            && Worktree::of_snapshot(view, Some(loss.snapshot))?.is_some_and(|worktree| !worktree.gone)
        {
            continue;
        }
        // The work may have come back by other means, such as an editor's undo.
        if let Some(snapshot) = view.get::<Snapshot>(loss.snapshot)?
            && loss.paths.iter().any(|path| tree.entry(path.as_str().into()).is_some())
        {
            let back: HashSet<String> = snapshot
                .tree(view)?
                .entries
                .iter()
                .filter(|entry| differs(entry) && held.holds(entry))
                .map(Entry::name)
                .collect();
            loss.paths.retain(|path| !back.contains(path));
        }
        found.push(loss);
    }
    let mut reports = Vec::new();
    for loss in found {
        if !loss.paths.is_empty() && !Dismissal::covers(view, loss.snapshot, loss.at)? {
            reports.push(LossReport { command: loss.command(), loss });
        }
    }
    Ok(reports)
}
