//! Where work still is: in the tree, in a commit or in a stash.

use std::collections::{BTreeMap, HashMap, HashSet};

use leftoff_ledger::BlobId;

use crate::machine::{Kept, Machine};
use crate::snapshot::{Entry, Snapshot, Tree};

/// The contents that a tree still holds, under whatever name.
pub(super) struct Held<'a> {
    blobs: HashSet<BlobId>,
    oids: HashSet<&'a str>,
}

impl<'a> Held<'a> {
    pub fn by(tree: &'a Tree) -> Self {
        let saved = || tree.entries.iter().filter_map(Entry::saved);
        let staged = tree.entries.iter().filter_map(|entry| Some(entry.staged.as_ref()?.file.oid.as_str()));
        Self {
            blobs: saved().map(|saved| saved.blob).collect(),
            oids: saved().filter_map(|saved| saved.oid.as_deref()).chain(staged).collect(),
        }
    }

    /// Whether the entry's uncommitted work, if it has any, is still here.
    pub fn holds(&self, entry: &Entry) -> bool {
        let Some(oid) = unsaved_oid(entry) else { return true };
        self.oids.contains(oid)
            || entry.saved().is_some_and(|saved| self.blobs.contains(&saved.blob) && differs(entry))
    }
}

pub(super) fn differs(entry: &Entry) -> bool {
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

#[derive(Default)]
pub(super) struct Whereabouts<'a> {
    pub lost: Vec<&'a Entry>,
    pub committed: Vec<&'a Entry>,
    /// The paths that only a stash holds, by stash.
    pub stashed: BTreeMap<String, Vec<String>>,
}

/// Asks git where the work of `suspects` is.
///
/// Unless `is_exact`, any new commit to the path counts: the file may have been edited again before it.
pub(super) fn unkept<'a>(
    machine: &dyn Machine,
    snapshot: &Snapshot,
    suspects: Vec<&'a Entry>,
    is_exact: impl Fn(&Entry) -> bool,
) -> Whereabouts<'a> {
    let mut found = Whereabouts::default();
    if suspects.is_empty() {
        return found;
    }
    let mut kept = machine.kept_since(snapshot.checkout.commit.as_deref(), snapshot.at);
    // Collected into maps, the last of equal keys wins, and a commit is a safer home than a stash.
    kept.sort_by_key(|kept| kept.stash.is_none());
    let by_oid: HashMap<&str, &Kept> = kept.iter().map(|kept| (kept.oid.as_str(), kept)).collect();
    let by_path: HashMap<_, &Kept> =
        kept.iter().filter(|kept| kept.recent).map(|kept| (&kept.path, kept)).collect();
    for entry in suspects {
        let same_content = unsaved_oid(entry).and_then(|oid| by_oid.get(oid));
        match same_content.or_else(|| by_path.get(&entry.path).filter(|_| !is_exact(entry))) {
            None => found.lost.push(entry),
            Some(Kept { stash: None, .. }) => found.committed.push(entry),
            Some(Kept { stash: Some(stash), .. }) => {
                found.stashed.entry(stash.clone()).or_default().push(entry.name())
            }
        }
    }
    found
}
