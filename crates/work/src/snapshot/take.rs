//! Taking a snapshot: who changed what, what was lost, and whether there is anything to store.

use leftoff_ledger::{BlobId, Id, NewBlobs, Record, Result, Scope, Tx, View};

use super::loss::{self, Findings, Loss};
use super::{Maker, Present, Snapshot, Tree, Worktree};
use crate::Machine;
use crate::session::{Run, Seat, Status};
use crate::shell::Impact;
use crate::text;
use crate::trace::{Action, Call};

/// How many unsettled runs are looked at for calls that overlap.
const PEERS_MAX: usize = 32;

/// When a snapshot is taken.
#[derive(Clone, Copy, Debug)]
pub enum Moment<'a> {
    Before(&'a Action),
    After(&'a Action),
    /// Any other time, with the words for it.
    At(&'a str),
}

/// A scan and what follows from it, worked out before the writer lock is taken.
pub struct Capture {
    pub seat: Seat,
    pub tree: Tree,
    reason: String,
    previous: Option<Record<Snapshot>>,
    /// `None` for a tree that is the same as the previous snapshot's.
    manifest: Option<BlobId>,
    blobs: NewBlobs,
    /// Whether the scan was slow, if it was a whole one.
    pub slow: Option<bool>,
    findings: Findings,
    /// The files that the capturing session alone has changed since the previous snapshot.
    pub own_files: Vec<String>,
}

pub struct Taken {
    pub snapshot: Id,
    /// False if the tree was as that snapshot already had it.
    pub is_new: bool,
    /// Losses that this snapshot is the first to notice.
    pub losses: Vec<Loss>,
}

impl Capture {
    /// `blobs` hold the content of the present tree's files.
    pub fn new(
        view: &View<'_>,
        machine: &dyn Machine,
        (seat, session, moment): (Seat, Option<Id>, Moment<'_>),
        present: Present,
        mut blobs: NewBlobs,
    ) -> Result<Self> {
        let Present { mut tree, previous, .. } = present;
        let unchanged = previous.as_ref().is_some_and(|(_, old)| tree.same_as(old));
        let actors =
            if unchanged { Vec::new() } else { actors(view, machine, seat.worktree, session, moment)? };
        let sole = match &actors[..] {
            [(first, action), rest @ ..] if rest.iter().all(|(session, _)| session == first) => Some((
                *first,
                rest.iter()
                    .map(|(_, action)| action)
                    .fold(action, |a, b| if b.impact > a.impact { b } else { a }),
            )),
            _ => None,
        };
        let own_files = attribute(&mut tree, previous.as_ref().map(|(_, old)| old), sole);
        // With calls of several sessions open, the one that is reporting is the likeliest cause.
        let own_call = if let Moment::After(action) = moment {
            Some((session.unwrap_or_default(), action))
        } else {
            None
        };
        let findings = loss::find(view, machine, seat.worktree, previous.as_ref(), &tree, sole.or(own_call))?;
        let manifest =
            (!unchanged).then(|| blobs.add(view, &postcard::to_stdvec(&tree.entries)?)).transpose()?;
        Ok(Self {
            reason: match moment {
                Moment::Before(action) => format!("before {}", text::code(&action.label(), 200)),
                Moment::After(action) => format!("after {}", text::code(&action.label(), 200)),
                Moment::At(words) => words.to_owned(),
            },
            previous: previous.map(|(snapshot, _)| snapshot),
            own_files: if sole.map(|(session, _)| session) == session { own_files } else { Vec::new() },
            slow: None,
            seat,
            tree,
            manifest,
            blobs,
            findings,
        })
    }

    pub fn is_new(&self) -> bool {
        self.manifest.is_some()
    }
}

/// The calls that can have changed the checkout since its last snapshot. Each call's start and end
/// is a scan, so they are the ones that are open now.
fn actors(
    view: &View<'_>,
    machine: &dyn Machine,
    worktree: Id,
    session: Option<Id>,
    moment: Moment<'_>,
) -> Result<Vec<(Id, Action)>> {
    let mut actors = Vec::new();
    if let (Some(session), Moment::After(action)) = (session, moment) {
        actors.push((session, action.clone()));
    }
    for run in Run::unsettled(view, PEERS_MAX, |run| run.worktree() == Some(worktree))? {
        let mut open = Call::open(view, run.session)?;
        open.retain(|call| call.start.action.can_write());
        // A call that is beginning has been recorded already if the hook is registered twice.
        open.retain(|call| !matches!(moment, Moment::Before(action) if call.start.action == *action));
        if !open.is_empty() && matches!(run.status(machine), Status::Live | Status::Unknown) {
            actors.extend(open.into_iter().map(|call| (run.session, call.value.start.action)));
        }
    }
    Ok(actors)
}

/// Marks who made each changed file, and returns the files that `sole` changed.
fn attribute(tree: &mut Tree, previous: Option<&Tree>, sole: Option<(Id, &Action)>) -> Vec<String> {
    let mut changed = Vec::new();
    for entry in tree.entries.iter_mut().filter(|entry| entry.is_dirty()) {
        let old = previous.and_then(|previous| previous.entry(entry.path.as_ref()));
        entry.maker = match (old, sole) {
            (Some(old), _) if old.same_work(entry) => old.maker,
            (_, Some((_, action))) if action.is_edit() && !action.paths.contains(&entry.name()) => None,
            // With no earlier snapshot, a command may have found the file already changed.
            (_, Some((session, action))) if previous.is_some() || action.is_edit() => {
                changed.push(entry.name());
                let edited = action.impact == Impact::Edits
                    || old.and_then(|old| old.maker).is_some_and(|maker| maker.edited);
                Some(Maker { session, edited })
            }
            _ => None,
        };
    }
    changed
}

/// Stores the capture, unless the tree is as it was. Either way it returns the snapshot that holds the tree.
pub fn store(tx: &mut Tx<'_>, lane_id: Id, capture: Capture) -> Result<Taken> {
    let Capture { seat, tree, reason, previous, manifest, blobs, slow, findings, .. } = capture;
    let known = tx.get::<Worktree>(seat.worktree)?.map(|worktree| worktree.value);
    let slow_scans = known.as_ref().map_or(0, |worktree| worktree.slow_scans);
    let worktree = Worktree {
        dir: seat.dir,
        slow_scans: slow.map_or(slow_scans, |slow| {
            if slow { (slow_scans + 1).min(Worktree::SLOW_AFTER_SCANS) } else { 0 }
        }),
        stashed: findings.stashed.clone(),
        gone: false,
    };
    tx.put(seat.worktree, &worktree)?;
    let losses = loss::store(tx, findings)?;

    let Some(manifest) = manifest else {
        let snapshot = previous.map(|snapshot| snapshot.id).unwrap_or_default();
        return Ok(Taken { snapshot, is_new: false, losses });
    };
    // Another hook may have stored the same tree since this one looked.
    if let Some(latest) = Snapshot::latest(tx, seat.worktree)?
        && (latest.manifest, &latest.checkout) == (manifest, &tree.checkout)
    {
        return Ok(Taken { snapshot: latest.id, is_new: false, losses });
    }
    tx.attach(Scope::Local, blobs);
    let snapshot = Snapshot {
        worktree: seat.worktree,
        lane_id,
        session: tx.author().session,
        // The latest snapshot is found by time, so a clock that was set back must not reorder them.
        at: previous.map_or(tx.now(), |previous| previous.at.next().max(tx.now())),
        reason,
        before: None,
        messages: Vec::new(),
        manifest,
        digest: tree.digest(),
        changed: tree.dirty().count(),
        checkout: tree.checkout,
        commits: None,
    };
    Ok(Taken { snapshot: tx.create(&snapshot)?.id, is_new: true, losses })
}

/// Notes on a snapshot the command that ran on it, if that is what someone would look for it by.
pub fn label_before(tx: &mut Tx<'_>, snapshot: Id, action: &Action, changed_it: bool) -> Result<()> {
    let Some(command) = &action.command else { return Ok(()) };
    let destructive = action.impact >= Impact::Removes;
    if let Some(mut snapshot) = tx.get::<Snapshot>(snapshot)?
        && (changed_it || (destructive && snapshot.changed > 0))
    {
        snapshot.before = Some(text::clip(command, 200).into_owned());
        tx.put(snapshot.id, &snapshot.value)?;
    }
    Ok(())
}
