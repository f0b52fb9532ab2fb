//! What a prune may drop: old traces and snapshots that nothing unfinished depends on.

use std::collections::{HashMap, HashSet};

use leftoff_ledger::{BlobId, Id, Pruning, Record, Result, Time, View};
use schemars::JsonSchema;
use serde::Serialize;

use crate::checkpoint::Checkpoint;
use crate::lane::{self, LaneStatus};
use crate::machine::Machine;
use crate::session::{Run, Session};
use crate::snapshot::{Loss, Snapshot, Tree, Worktree};
use crate::trace::{self, Call, Turn};

#[derive(Clone, Debug, Default)]
pub struct Rule {
    /// What was last active before this is old.
    pub before: Time,
    /// Snapshots to drop whatever they hold.
    pub named: Vec<Id>,
    /// Bounds one step: the oldest sessions and snapshots go first.
    pub at_most: Option<(usize, usize)>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Plan {
    /// Sessions whose trace goes. Their identities and checkpoints stay.
    pub sessions: usize,
    pub calls: usize,
    pub snapshots: usize,
    /// Old snapshots that stay, because they may hold the only copy of some work.
    pub spared: Vec<Spared>,
    #[serde(skip)]
    pub pruning: Pruning,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Spared {
    pub id: Id,
    pub at: Time,
    pub why: &'static str,
}

impl Plan {
    pub fn new(view: &View<'_>, machine: &dyn Machine, rule: &Rule) -> Result<Self> {
        // What the packet of each open lane is built from.
        let (mut in_use, mut checks) = (HashSet::new(), Vec::new());
        for lane in lane::all(view)?.iter().filter(|lane| lane.status == LaneStatus::Open) {
            if let Some(last) = view.first::<Checkpoint>(Checkpoint::on_lane(lane.id).descending())? {
                in_use.extend(last.session.into_iter().chain(last.code.snapshot));
            }
            checks.extend(trace::latest_checks(view, lane.id)?);
        }
        let mut plan = Self::default();
        plan.add_traces(view, machine, rule, &in_use)?;
        checks.retain(|check| !plan.pruning.records.contains(&check.id));
        let ends =
            |check: &Call| [check.start.snapshot, check.result.as_ref().and_then(|result| result.snapshot)];
        let checked = checks.iter().flat_map(|check| ends(check)).flatten().collect();
        plan.add_snapshots(view, rule, &in_use, &checked)?;
        Ok(plan)
    }

    fn add_traces(
        &mut self,
        view: &View<'_>,
        machine: &dyn Machine,
        rule: &Rule,
        in_use: &HashSet<Id>,
    ) -> Result<()> {
        let mut old = Vec::new();
        view.each(|session: Record<Session>, _| {
            if let Some(run) = Run::of(view, session.id)?
                && run.status(machine).is_over()
                && !in_use.contains(&session.id)
                && !run.needs_account(view)?
            {
                old.extend(Some((run.last_active(view)?, session.id)).filter(|(at, _)| *at < rule.before));
            }
            Ok(())
        })?;
        old.sort();
        for (_, session) in old {
            if rule.at_most.is_some_and(|(sessions, _)| self.sessions == sessions) {
                break;
            }
            let is_settled = |call: &Call| !(call.is_unknown() && call.start.action.can_write());
            let settled = |call: Record<Call>| Ok(is_settled(&call).then_some(call.id));
            let calls = view.pick(Call::of_session(session).ascending(), usize::MAX, settled)?;
            let turns = view.record_ids(Turn::of_session(session).ascending())?;
            self.sessions += usize::from(!calls.is_empty() || !turns.is_empty());
            self.calls += calls.len();
            self.pruning.records.extend(calls.into_iter().chain(turns));
        }
        Ok(())
    }

    fn add_snapshots(
        &mut self,
        view: &View<'_>,
        rule: &Rule,
        in_use: &HashSet<Id>,
        checked: &HashSet<Id>,
    ) -> Result<()> {
        let (mut all, mut latest, mut stashed) = (Vec::new(), HashMap::new(), HashSet::new());
        view.each(|snapshot: Record<Snapshot>, _| {
            let last = latest.entry((snapshot.worktree, snapshot.lane_id)).or_insert(snapshot.at);
            *last = snapshot.at.max(*last);
            all.push((snapshot.at, snapshot.id));
            Ok(())
        })?;
        view.each(|worktree: Record<Worktree>, _| {
            stashed.extend(worktree.stashed.iter().map(|stashed| stashed.snapshot));
            Ok(())
        })?;
        all.sort();
        for (at, id) in all {
            let (snapshot, loss) = (view.require::<Snapshot>(id)?, Loss::id(id));
            let why = if view.get::<Loss>(loss)?.is_some_and(|loss| !loss.paths.is_empty()) {
                Some("holds work that was removed from the checkout")
            } else if stashed.contains(&id) {
                Some("holds work that went into a stash")
            } else if latest[&(snapshot.worktree, snapshot.lane_id)] == at || in_use.contains(&id) {
                Some("is where its lane left off")
            } else if checked.contains(&id) {
                Some("tells whether a check is still fresh")
            } else {
                (!snapshot.is_routine()).then_some("was saved by hand, or before a restore")
            };
            let is_due =
                at < rule.before && rule.at_most.is_none_or(|(_, snapshots)| self.snapshots < snapshots);
            if rule.named.contains(&id) || (is_due && why.is_none()) {
                self.snapshots += 1;
                self.pruning.records.extend([id, loss]);
                continue;
            }
            self.spared.extend(why.filter(|_| at < rule.before).map(|why| Spared { id, at, why }));
            // A snapshot's op names only the blobs that were new to it.
            self.pruning.needed_blobs.insert(snapshot.manifest);
            if view.has_blob(snapshot.manifest)? {
                self.pruning.needed_blobs.extend(contents(&snapshot.tree(view)?).map(|(_, blob)| blob));
            }
        }
        Ok(())
    }
}

/// Each stored file of a snapshot, by name.
pub fn contents(tree: &Tree) -> impl Iterator<Item = (String, BlobId)> {
    tree.entries.iter().flat_map(|entry| entry.blobs().map(|blob| (entry.name(), blob)))
}
