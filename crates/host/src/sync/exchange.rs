//! One sync with one remote: take in the chunks that are new here, then send the ops that no chunk confirms.

use std::collections::BTreeSet;
use std::time::Instant;

use leftoff_ledger::{Id, Kind, Ledger, Op, Progress, Record, Result, Scope};
use leftoff_work::crew::Member;
use leftoff_work::reconcile::work::is_sent_work;
use leftoff_work::snapshot::Worktree;
use schemars::JsonSchema;
use serde::Serialize;

use super::State;
use super::chunk::{Chunk, Listing};
use crate::hub::wire::Refused;

/// Local ops with this verb are about this machine alone, so they go to no remote.
pub(super) const UNSENT_VERB: &str = "sync";

/// A place that holds files by name. It may show them late, in part, or again after their removal.
pub trait Transport {
    /// Whether it holds any chunk, found out with no large transfer.
    fn holds_a_record(&mut self) -> Result<bool> {
        Ok(self.list()?.iter().any(|(name, _)| Chunk::named(name).is_some()))
    }
    /// Where [`Self::list`] may have much to download: does that beforehand, in parts that an interruption leaves.
    fn prefetch(&mut self, _progress: &Progress) -> Result<()> {
        Ok(())
    }
    /// Each file's name and size.
    fn list(&mut self) -> Result<Vec<(String, u64)>>;
    /// A file that is gone or unreadable is a `bad_bundle`, which stops nothing else.
    fn get(&mut self, name: &str, bytes_max: u64) -> Result<Vec<u8>>;
    /// Returns once the file is stored for good.
    fn put(&mut self, name: &str, content: &[u8]) -> Result<()>;
    fn remove(&mut self, names: &[String]) -> Result<()>;
    /// Removes the unfinished files that were listed: those that nobody can still be writing, or `all`.
    fn sweep(&mut self, _all: bool) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Gets shared ops.
    Team,
    /// Gets local ops too.
    Personal,
}

impl Audience {
    pub fn gets(self, op: &Op) -> bool {
        let is_about_this_store = || {
            op.is_tombstone()
                || [UNSENT_VERB, "store salvage"].contains(&op.header.verb.as_str())
                || enlists(op)
        };
        op.header.scope == Scope::Shared || (self == Self::Personal && !is_about_this_store())
    }

    pub(super) fn may_bring(self, op: &Op) -> bool {
        self.gets(op) || is_sent_work(op)
    }
}

/// An agent of a crew belongs to the machine that started it. Without the op that says what it runs, its
/// record is incomplete, so no other machine can list it, close it or revive it.
fn enlists(op: &Op) -> bool {
    op.writes().any(|write| write.change.kind == Member::NAME && write.field.name == "program")
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// A chunk ends with the op that takes it past this, before compression.
    pub chunk_bytes: u64,
    /// For a sync that someone else waits for. It leaves bulk transfers and the clean-up after a purge alone.
    pub deadline: Option<Instant>,
}

impl Limits {
    pub(super) fn is_late(self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { chunk_bytes: 8 << 20, deadline: None }
    }
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Report {
    pub received: u64,
    pub sent: u64,
    /// Files that are partial, damaged or yet to come, each with the reason. The next sync tries them again.
    pub unread: Vec<String>,
    /// Ops that are left for a sync with no time limit.
    pub deferred: u64,
    /// Received ops with records that only a newer leftoff can show. They are kept and passed on.
    pub from_newer_version: u64,
    /// Received ops that are dated more than a day ahead.
    pub from_the_future: u64,
    /// Local ops that were not taken, because the remote is not marked personal here.
    pub passed_over: u64,
    /// Purges that came from another machine. They name only what that machine held.
    pub purges_received: u64,
    /// Chunks that held purged text, and were replaced.
    pub scrubbed: usize,
    /// Files that sent ops name and that this store has lost.
    pub lost_files: usize,
    /// Ops that a hub did not take. They stay here, and the next `leftoff sync` offers them again.
    pub refused: Vec<Refused>,
    /// The hub had lost ops, as after a restore from a backup, so everything was compared again.
    pub was_restored: bool,
    /// Links and nodes through which a cycle may have closed.
    #[serde(skip)]
    pub(super) suspects: BTreeSet<Id>,
    #[serde(skip)]
    pub(super) sent_a_purge: bool,
    /// A sync with a deadline leaves the store's files as they are.
    #[serde(skip)]
    pub(super) purge_waits: bool,
}

impl Report {
    /// Adds what one chunk brought.
    pub(super) fn add(&mut self, tally: Self) {
        self.received += tally.received;
        self.from_newer_version += tally.from_newer_version;
        self.from_the_future += tally.from_the_future;
        self.passed_over += tally.passed_over;
        self.purges_received += tally.purges_received;
        self.suspects.extend(tally.suspects);
    }
}

pub struct Exchange<'a, T: ?Sized = dyn Transport> {
    pub ledger: &'a mut Ledger,
    pub transport: &'a mut T,
    /// It is fit to be saved however the exchange ends, and safe to lose.
    pub state: &'a mut State,
    pub audience: Audience,
    pub limits: Limits,
    pub progress: Progress,
    pub report: &'a mut Report,
    /// Stores the state in the middle of a long transfer.
    pub save: &'a mut dyn FnMut(&Ledger, &State, &mut Report) -> Result<()>,
    /// Whether a checkout that a personal remote tells of is not on this machine.
    pub is_elsewhere: fn(&Record<Worktree>) -> bool,
}

impl<T: ?Sized> Exchange<'_, T> {
    pub(super) fn anchored(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.state.check(self.ledger)?;
        let result = work(self);
        self.ledger.read(|view| self.state.anchor(view))?;
        result
    }
}

impl Exchange<'_> {
    /// `work` is an op to send whatever the audience.
    pub fn sync(&mut self, work: Option<Op>) -> Result<()> {
        self.state.work.extend(work.filter(|op| !self.audience.gets(op)).map(|op| op.header.key));
        self.anchored(|exchange| {
            let (listing, outdated) = exchange.take_in()?;
            // Chunks that were left unread may hold what looks unsent.
            if exchange.state.healing {
                return Ok(());
            }
            let is_complete = exchange.push()?;
            // Half a chunk can hold the secret too.
            exchange.transport.sweep(exchange.report.sent_a_purge || exchange.report.purges_received > 0)?;
            if is_complete && !outdated.is_empty() {
                exchange.scrub(outdated, listing)?;
            }
            if is_complete && exchange.report.sent > 0 { exchange.merge() } else { Ok(()) }
        })
    }

    pub fn pull(&mut self) -> Result<()> {
        self.anchored(|exchange| exchange.take_in().map(drop))
    }

    /// Also returns the chunks that hold purged text.
    fn take_in(&mut self) -> Result<(Listing, Vec<String>)> {
        if self.limits.deadline.is_none() {
            self.transport.prefetch(&self.progress)?;
        }
        let listing = Listing::of(self.transport)?;
        let mut outdated = self.read_new(&listing)?;
        // A purge makes a new generation, and so every chunk is read again and held against it.
        if self.limits.deadline.is_none() && self.ledger.finish_purges(&self.progress)? {
            self.state.forget();
            self.state.check(self.ledger)?;
            outdated = self.read_new(&listing)?;
        }
        Ok((listing, outdated))
    }
}
