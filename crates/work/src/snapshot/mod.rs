//! Snapshots: a base commit, and the bytes of every file that differs from it.

mod compare;
mod loss;
mod take;
mod tree;

pub use compare::{Comparer, Comparison, Freshness, globs};
use leftoff_ledger::{BlobId, Id, Key, Kind, Page, Paging, Record, Result, Scope, Time, Tx, View};
pub use loss::{Loss, LossReport, losses, notice_gone, rescued_files};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use take::{Capture, Moment, Taken, label_before, store};
pub use tree::{
    Checkout, Entry, FileStatus, GitFile, Maker, Saved, Skip, SkipReason, Staged, Stat, Tree, Work,
};

use crate::lane::{LaneNames, OnLane};
use crate::session::Seat;
use crate::{Machine, is_default};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Snapshot {
    pub worktree: Id,
    pub lane_id: Id,
    pub session: Option<Id>,
    pub at: Time,
    /// Why it was taken, such as "after `./build.sh`".
    pub reason: String,
    /// The command that ran on this tree next, and changed it or could have destroyed it.
    pub before: Option<String>,
    /// What it was called when it was saved by hand.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<String>,
    pub checkout: Checkout,
    /// The blob that lists its files.
    pub manifest: BlobId,
    /// Equal for two snapshots with the same uncommitted content.
    pub digest: Id,
    /// How many files differ from the base commit.
    pub changed: usize,
    /// Only a copy that `sync --with-work` made has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commits: Option<Commits>,
}

/// The commits up to a snapshot's base that no git remote held.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Commits {
    pub count: usize,
    /// A git bundle.
    pub bundle: BlobId,
}

impl Kind for Snapshot {
    const NAME: &'static str = "snapshot";
    const SCOPE: Scope = Scope::Local;

    fn index(snapshot: &Record<Self>) -> Vec<Key> {
        vec![Self::everywhere().time(snapshot.at), Self::in_worktree(snapshot.worktree).time(snapshot.at)]
    }
}

impl Snapshot {
    /// Whether leftoff took it unasked, and nobody has saved its tree by hand since. A prune may drop such a one.
    pub fn is_routine(&self) -> bool {
        let is_unasked =
            ["after `", "before `", "at ", "when "].iter().any(|start| self.reason.starts_with(start));
        is_unasked && self.messages.is_empty()
    }

    pub(crate) fn everywhere() -> Key {
        Key::new("s")
    }

    fn in_worktree(worktree: Id) -> Key {
        Key::new("sw").id(worktree)
    }

    pub fn latest(view: &View<'_>, worktree: Id) -> Result<Option<Record<Self>>> {
        view.first(Self::in_worktree(worktree).descending())
    }

    /// The latest of any checkout.
    pub fn newest(view: &View<'_>) -> Result<Option<Record<Self>>> {
        view.first(Self::everywhere().descending())
    }

    /// Those of a session's that are among the last few of its time, newest first.
    pub fn of_session(view: &View<'_>, session: Id, since: Time, until: Time) -> Result<Vec<Record<Self>>> {
        // The snapshot that follows a call is stored a moment after it.
        let until = Time::from_micros(until.micros() + 60_000_000);
        let mut found = view.list::<Self>(Self::everywhere().descending().since(since).before(until), 100)?;
        found.retain(|snapshot| snapshot.session == Some(session));
        Ok(found)
    }

    /// The last one taken at or before `at`.
    pub fn as_of(view: &View<'_>, worktree: Id, at: Time) -> Result<Option<Record<Self>>> {
        view.first(Self::in_worktree(worktree).descending().before(at.next()))
    }

    /// The next few of its checkout, oldest first.
    pub fn followers(&self, view: &View<'_>, limit: usize) -> Result<Vec<Record<Self>>> {
        view.list(Self::in_worktree(self.worktree).ascending().since(self.at.next()), limit)
    }

    pub fn tree(&self, view: &View<'_>) -> Result<Tree> {
        Ok(Tree {
            checkout: self.checkout.clone(),
            entries: postcard::from_bytes(&view.blob(self.manifest)?)?,
        })
    }

    /// What it is a snapshot of, for a person who looks for lost work.
    pub fn label(&self) -> String {
        let before =
            self.before.as_ref().map(|command| format!("before {}", crate::text::code(command, 200)));
        let parts: Vec<String> = self.messages.iter().cloned().chain(before).collect();
        if parts.is_empty() { self.reason.clone() } else { parts.join("; ") }
    }
}

/// A checkout as it is now, beside its latest snapshot.
pub struct Present {
    pub worktree: Id,
    pub tree: Tree,
    pub previous: Option<(Record<Snapshot>, Tree)>,
}

/// One checkout of the project on this machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    pub dir: String,
    /// How many scans in a row were slow. From two on, hooks scan only where work is most at risk.
    #[serde(default, skip_serializing_if = "is_default")]
    pub slow_scans: u8,
    /// Work that left the tree for a stash, so that dropping the stash is noticed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stashed: Vec<Stashed>,
    /// The checkout no longer exists, and what was lost with it is on record.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gone: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stashed {
    pub stash: String,
    pub snapshot: Id,
    pub paths: Vec<String>,
}

impl Kind for Worktree {
    const NAME: &'static str = "worktree";
    const SCOPE: Scope = Scope::Local;

    fn index(worktree: &Record<Self>) -> Vec<Key> {
        if worktree.gone { Vec::new() } else { vec![Key::new("w")] }
    }
}

impl Worktree {
    pub const SLOW_AFTER_SCANS: u8 = 2;

    pub fn is_slow(&self) -> bool {
        self.slow_scans >= Self::SLOW_AFTER_SCANS
    }

    /// After a scan that failed or ran out of time, hooks must not try again on every call.
    pub fn mark_slow(tx: &mut Tx<'_>, seat: Seat) -> Result<()> {
        let stashed =
            tx.get::<Self>(seat.worktree)?.map(|worktree| worktree.value.stashed).unwrap_or_default();
        tx.put(
            seat.worktree,
            &Self { dir: seat.dir, slow_scans: Self::SLOW_AFTER_SCANS, stashed, gone: false },
        )
    }

    pub fn of_snapshot(view: &View<'_>, snapshot: Option<Id>) -> Result<Option<Record<Self>>> {
        view.follow(view.follow::<Snapshot>(snapshot)?.map(|snapshot| snapshot.worktree))
    }

    /// Those not yet known to be gone.
    pub fn known(view: &View<'_>) -> Result<Vec<Record<Self>>> {
        view.all(Key::new("w").ascending())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SnapshotSummary {
    #[serde(flatten)]
    pub snapshot: OnLane<Record<Snapshot>>,
    pub label: String,
}

impl SnapshotSummary {
    pub fn of(view: &View<'_>, lanes: &mut LaneNames, snapshot: Record<Snapshot>) -> Result<Self> {
        Ok(Self { label: snapshot.label(), snapshot: lanes.label(view, snapshot.lane_id, snapshot)? })
    }
}

/// The command that puts a snapshot's files into a new folder.
pub fn restore_elsewhere(machine: &dyn Machine, snapshot: Id) -> String {
    let id = snapshot.short();
    format!("leftoff snapshot restore {id} --to {}", machine.outside_checkout(&format!("rescued-{id}")))
}

pub fn list(view: &View<'_>, lane: Option<Id>, paging: &Paging) -> Result<Page<SnapshotSummary>> {
    let mut lanes = LaneNames::default();
    view.page(Snapshot::everywhere().descending(), paging, |snapshot: Record<Snapshot>| {
        lane.is_none_or(|lane| lane == snapshot.lane_id)
            .then(|| SnapshotSummary::of(view, &mut lanes, snapshot))
            .transpose()
    })
}
