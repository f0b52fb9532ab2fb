//! Work that is sent by hand: a copy of a snapshot, with its unpushed commits, and without its secrets or commands.

use std::collections::BTreeSet;

use leftoff_ledger::codes::PURGED;
use leftoff_ledger::redact::redact;
use leftoff_ledger::{
    Batch, BlobId, Id, Kind, NewBlobs, Op, Record, Request, Result, Scope, Sightings, Time, Tx, View,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::snapshot::{Checkout, Commits, Entry, Present, Snapshot, Tree};

/// Marks the only local ops that a remote which is not personal may bring.
pub const VERB: &str = "sync --with-work";
/// The same for a purge of such ops. Any other local purge would tell of what never left its machine.
const PURGE_VERB: &str = "store purge, of sent work";
const REASON: &str = "sent with `sync --with-work`";
/// How many of the newest snapshots the packet looks through.
const RECENT_MAX: usize = 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SentWork {
    /// The copy. A dry run makes none.
    pub snapshot: Option<Id>,
    pub files: Vec<String>,
    /// Files that stay here, because their names or their content look like credentials, or they were purged.
    pub withheld: Vec<String>,
    /// How many commits are unpushed.
    pub commits: usize,
    /// Why they stay here, if they do.
    pub commits_withheld: Option<String>,
}

/// A tree that has passed the secret scan.
pub struct Scanned {
    /// The snapshot that holds it. A dry run may have none.
    original: Option<Record<Snapshot>>,
    tree: Tree,
    /// The unpushed commits, once they have passed it too.
    pub bundle: Option<Vec<u8>>,
    pub work: SentWork,
}

/// Work that another checkout has, and this one lacks.
#[derive(Clone, Copy, Debug)]
pub struct Elsewhere {
    pub snapshot: Id,
    pub has_commits: bool,
}

/// Whether it is a copy, or a purge of copies.
pub fn is_sent_work(op: &Op) -> bool {
    match op.header.verb.as_str() {
        VERB => op.header.changes.iter().all(|change| change.kind == Snapshot::NAME),
        verb => verb == PURGE_VERB && op.is_purge(),
    }
}

pub fn purge_verb(op: &Op) -> Option<&'static str> {
    is_sent_work(op).then_some(PURGE_VERB)
}

/// The keys of the purges that must follow a copy which names these purged `blobs`. If they were purged
/// while the copy was pruned here or yet to come, no purge can travel, so one is written now.
pub fn purges_to_follow(
    batch: &mut Batch<'_>,
    request: &Request,
    blobs: &BTreeSet<BlobId>,
) -> Result<Vec<Id>> {
    let (mut keys, mut left) = (Vec::new(), blobs.clone());
    for purge in
        batch.view().purges()?.iter().filter(|op| op.header.scope == Scope::Shared || is_sent_work(op))
    {
        let erased = purge.erased_blobs();
        keys.extend((is_sent_work(purge) && !erased.is_disjoint(blobs)).then_some(purge.header.key));
        left.retain(|blob| !erased.contains(blob));
    }
    Ok([keys, batch.purge(request, &Sightings::of_blobs(PURGE_VERB, left))?].concat())
}

/// A copy belongs to no checkout, so it never counts as one's latest snapshot.
fn stand_in(worktree: Id) -> Id {
    worktree.child("sent")
}

pub fn restore_command(snapshot: Id, with_commits: bool) -> String {
    format!("leftoff snapshot restore {}{}", snapshot.short(), if with_commits { " --commits" } else { "" })
}

pub fn holds_secret(content: &[u8]) -> bool {
    let text = String::from_utf8_lossy(content);
    redact(&text) != text
}

/// The lane's latest snapshot that is not a copy.
pub fn latest(view: &View<'_>, lane: Id) -> Result<Option<Record<Snapshot>>> {
    let own = |snapshot: Record<Snapshot>| {
        Ok((snapshot.lane_id == lane && snapshot.reason != REASON).then_some(snapshot))
    };
    Ok(view.pick(Snapshot::everywhere().descending(), 1, own)?.pop())
}

impl Scanned {
    /// `allowed` are paths to send whatever they look like, unless they were purged.
    pub fn of(
        original: Option<Record<Snapshot>>,
        mut tree: Tree,
        allowed: &[String],
        content: impl Fn(&Entry, BlobId) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let mut work = SentWork::default();
        for entry in std::mem::take(&mut tree.entries) {
            let mut is_secret = entry.saved().is_some_and(|saved| saved.secret);
            let mut is_purged = false;
            for blob in entry.blobs() {
                match content(&entry, blob) {
                    Err(error) if error.code == PURGED => is_purged = true,
                    content => is_secret |= holds_secret(&content?),
                }
            }
            if is_purged || (is_secret && !allowed.contains(&entry.name())) {
                work.withheld.push(entry.name());
            } else if entry.is_dirty() || entry.unpushed {
                work.files.push(entry.name());
                tree.entries.push(Entry { stat: None, maker: None, pinned: false, ..entry });
            }
        }
        Ok(Self { original, tree, bundle: None, work })
    }

    pub fn checkout(&self) -> &Checkout {
        &self.tree.checkout
    }

    /// Stores the copy in one op that names all of its files. The same work gives the same copy.
    pub fn store(&self, tx: &mut Tx<'_>) -> Result<Option<Id>> {
        let Some(original) = &self.original else { return Ok(None) };
        let mut files = NewBlobs::default();
        let manifest = files.add(tx, &postcard::to_stdvec(&self.tree.entries)?)?;
        let count = if self.bundle.is_some() { self.work.commits } else { 0 };
        let id = original.id.child(&format!("{manifest} {count}"));
        if tx.get::<Snapshot>(id)?.is_some() {
            return Ok(Some(id));
        }
        for blob in self.tree.entries.iter().flat_map(Entry::blobs) {
            files.add(tx, &tx.blob(blob)?)?;
        }
        let bundle = self.bundle.as_ref().map(|bundle| files.add(tx, bundle)).transpose()?;
        tx.attach(Scope::Local, files);
        let copy = Snapshot {
            worktree: stand_in(original.worktree),
            at: tx.now(),
            reason: REASON.to_owned(),
            before: None,
            messages: Vec::new(),
            manifest,
            digest: self.tree.digest(),
            changed: self.tree.dirty().count(),
            commits: bundle.map(|bundle| Commits { count, bundle }),
            ..original.value.clone()
        };
        tx.put(id, &copy).map(|()| Some(id))
    }
}

/// Another checkout's latest snapshot of the lane, if it is from `since` on and holds what this one lacks.
pub fn elsewhere(
    view: &View<'_>,
    (lane, since): (Id, Time),
    here: &Present,
    has_commit: impl Fn(&str) -> bool,
) -> Result<Option<Elsewhere>> {
    let ours = [here.worktree, stand_in(here.worktree)];
    let recent = view.list::<Snapshot>(Snapshot::everywhere().descending().since(since), RECENT_MAX)?;
    let theirs =
        recent.iter().find(|snapshot| snapshot.lane_id == lane && !ours.contains(&snapshot.worktree));
    let Some(theirs) = theirs else { return Ok(None) };
    // Once the work has been here, later edits to it are no reason to restore it again.
    let own = || recent.iter().filter(|own| own.worktree == here.worktree);
    let was_restored = own().any(|own| own.reason.contains(&restore_command(theirs.id, false)));
    let was_here = theirs.digest == here.tree.digest() || own().any(|own| own.digest == theirs.digest);
    let is_unpushed = theirs.commits.is_some() || theirs.checkout.pushed.is_some();
    let lacks_commits = is_unpushed && theirs.checkout.commit.as_deref().is_some_and(|tip| !has_commit(tip));
    let is_lacking = !was_restored && (lacks_commits || (theirs.changed > 0 && !was_here));
    Ok(is_lacking
        .then(|| Elsewhere { snapshot: theirs.id, has_commits: lacks_commits && theirs.commits.is_some() }))
}
