//! Uncommitted work that is sent by hand: a copy of a snapshot, without its secrets or its commands.

use leftoff_ledger::redact::redact;
use leftoff_ledger::{BlobId, Id, Key, Kind, NewBlobs, Op, Record, Result, Scope, Time, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::snapshot::{Entry, Present, Snapshot, Tree};

/// Marks the only local ops that a remote which is not personal may bring.
pub const VERB: &str = "sync --with-work";
const REASON: &str = "sent with `sync --with-work`";
/// How many of the newest snapshots the packet looks through.
const RECENT_MAX: usize = 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SentWork {
    /// The copy. A dry run makes none.
    pub snapshot: Option<Id>,
    pub files: Vec<String>,
    /// Files that stay here, because their names or their content look like credentials.
    pub withheld: Vec<String>,
}

/// A snapshot that has passed the secret scan.
pub struct Scanned {
    original: Record<Snapshot>,
    tree: Tree,
    pub work: SentWork,
}

pub fn is_sent_work(op: &Op) -> bool {
    op.header.verb == VERB && op.header.changes.iter().all(|change| change.kind == Snapshot::NAME)
}

fn newest_first() -> leftoff_ledger::Range {
    Key::new("s").descending()
}

/// A copy belongs to no checkout, so it never counts as one's latest snapshot.
fn stand_in(worktree: Id) -> Id {
    worktree.child("sent")
}

fn blobs(entry: &Entry) -> impl Iterator<Item = BlobId> {
    entry
        .saved()
        .map(|saved| saved.blob)
        .into_iter()
        .chain(entry.staged.as_ref().and_then(|staged| staged.blob))
}

/// The lane's latest snapshot, if it has one. `allowed` are paths to send whatever they look like.
pub fn scan(view: &View<'_>, lane: Id, allowed: &[String]) -> Result<Option<Scanned>> {
    let own = |snapshot: Record<Snapshot>| {
        Ok((snapshot.lane_id == lane && snapshot.reason != REASON).then_some(snapshot))
    };
    let Some(original) = view.pick(newest_first(), 1, own)?.pop() else { return Ok(None) };
    let (mut tree, mut work) = (original.tree(view)?, SentWork::default());
    for entry in std::mem::take(&mut tree.entries) {
        let mut is_secret = entry.saved().is_some_and(|saved| saved.secret);
        for blob in blobs(&entry) {
            let content = view.blob(blob)?;
            let text = String::from_utf8_lossy(&content);
            is_secret |= redact(&text) != text;
        }
        if is_secret && !allowed.contains(&entry.name()) {
            work.withheld.push(entry.name());
        } else if entry.is_dirty() || entry.unpushed {
            work.files.push(entry.name());
            tree.entries.push(Entry { stat: None, maker: None, pinned: false, ..entry });
        }
    }
    Ok(Some(Scanned { original, tree, work }))
}

impl Scanned {
    /// Stores the copy in one op that names all of its files. The same work gives the same copy.
    pub fn store(&self, tx: &mut Tx<'_>) -> Result<Id> {
        let mut files = NewBlobs::default();
        let manifest = files.add(tx, &postcard::to_stdvec(&self.tree.entries)?)?;
        let id = self.original.id.child(&manifest.to_string());
        if tx.get::<Snapshot>(id)?.is_some() {
            return Ok(id);
        }
        for blob in self.tree.entries.iter().flat_map(blobs) {
            files.add(tx, &tx.blob(blob)?)?;
        }
        tx.attach(Scope::Local, files);
        let copy = Snapshot {
            worktree: stand_in(self.original.worktree),
            at: tx.now(),
            reason: REASON.to_owned(),
            before: None,
            messages: Vec::new(),
            manifest,
            digest: self.tree.digest(),
            changed: self.tree.entries.iter().filter(|entry| entry.is_dirty()).count(),
            ..self.original.value.clone()
        };
        tx.put(id, &copy).map(|()| id)
    }
}

/// Another checkout's latest snapshot of the lane, if it is from `since` on and holds what this one lacks.
pub fn elsewhere(view: &View<'_>, lane: Id, since: Time, here: &Present) -> Result<Option<Id>> {
    let ours = [here.worktree, stand_in(here.worktree)];
    let recent = view.list::<Snapshot>(newest_first().since(since), RECENT_MAX)?;
    let theirs =
        recent.iter().find(|snapshot| snapshot.lane_id == lane && !ours.contains(&snapshot.worktree));
    let Some(theirs) = theirs else { return Ok(None) };
    // Once the work has been here, later edits to it are no reason to restore it again.
    let was_here = theirs.digest == here.tree.digest()
        || recent.iter().any(|own| own.worktree == here.worktree && own.digest == theirs.digest);
    Ok((theirs.changed > 0 && !was_here).then_some(theirs.id))
}
