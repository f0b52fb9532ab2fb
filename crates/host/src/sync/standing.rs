//! What reads say of remotes and merges. They look only at this machine.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use leftoff_ledger::{Answer, Result, View};
use leftoff_work::packet::{Conflicted, Packet};
use leftoff_work::reconcile::{
    self, Choice, Cycle, Dispute, PENDING_COUNTED_MAX, RemoteView, Resolved, SyncStanding,
};
use leftoff_work::review::{self, Concern, Item};
use leftoff_work::snapshot::Present;
use leftoff_work::task::Caller;

use super::automatic::{note_cycles, noted_suspects};
use super::{Remote, State};
use crate::hub::wire::Refused;
use crate::{Workspace, Write, now};

impl Workspace {
    pub(super) fn remote_view(&self, view: &View<'_>, remote: &Remote) -> Result<RemoteView> {
        let mut state: State = self.remote_store().state(remote);
        let problem = state.problem.take();
        if !state.fits(view, self.generation_name().as_deref())? {
            state.forget();
        }
        let refusal = |(_, op): &(_, Refused)| format!("{} ({}): {}", op.id.short(), op.verb, op.reason);
        let (refused, mut pending) = (state.hub.refused.iter().map(refusal).collect(), 0);
        state.each_pending(view, remote.audience(), view.op_count()?, |_| {
            pending += 1;
            Ok(if pending < PENDING_COUNTED_MAX { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        Ok(RemoteView { name: remote.name.clone(), pulled_at: state.pulled_at, pending, problem, refused })
    }

    /// The cycles that syncs have found, and that still stand.
    pub(crate) fn merged_cycles(&self, view: &View<'_>) -> Result<Vec<Cycle>> {
        reconcile::cycles_from(view, &noted_suspects(&self.remote_store()))
    }

    /// For a hub, whose merged ops come by no sync of its own: notes the cycles that those after `seq` have closed.
    pub fn note_cycles_after(&mut self, seq: i64) -> Result<()> {
        let (remotes, mut suspects) = (self.remote_store(), BTreeSet::new());
        let ledger = self.hosted_ledger();
        ledger.read(|view| {
            view.each_op_after(seq, |logged| {
                suspects.extend(reconcile::suspects(&logged.op));
                Ok(())
            })
        })?;
        if suspects.is_empty() { Ok(()) } else { note_cycles(ledger, &remotes, suspects) }
    }

    pub(crate) fn add_sync_standing(
        &self,
        view: &View<'_>,
        present: Option<&Present>,
        packet: &mut Packet,
    ) -> Result<()> {
        let shown = |cycle: Cycle| Conflicted {
            id: cycle.id(),
            kind: "cycle".to_owned(),
            fields: Vec::new(),
            text: cycle.describe(),
        };
        packet.conflicts.extend(self.merged_cycles(view)?.into_iter().map(shown));
        let remotes = self.remote_store().all().unwrap_or_default();
        if remotes.is_empty() {
            return Ok(());
        }
        let remotes = remotes.iter().map(|remote| self.remote_view(view, remote)).collect::<Result<_>>()?;
        let mut standing = SyncStanding { remotes, ..SyncStanding::default() };
        if let Some(lane) = self.lane(view)?.find(view)? {
            standing.fork =
                Some(reconcile::open_ends(view, lane.id)?).filter(|ends| ends.len() > 1).unwrap_or_default();
            let since = packet
                .account
                .as_ref()
                .map(|account| account.started_at.unwrap_or(account.at))
                .unwrap_or_default();
            let has_commit = |tip: &str| self.site.as_ref().is_some_and(|site| site.git.has_commit(tip));
            let work =
                present.map(|here| reconcile::work::elsewhere(view, (lane.id, since), here, has_commit));
            if let Some(work) = work.transpose()?.flatten() {
                (standing.work_elsewhere, standing.commits_elsewhere) =
                    (Some(work.snapshot), work.has_commits);
            }
        }
        packet.sync = Some(standing);
        Ok(())
    }

    pub(crate) fn add_cycles(&self, view: &View<'_>, scope: &str, items: &mut Vec<Item>) -> Result<()> {
        items.extend(self.merged_cycles(view)?.into_iter().map(|cycle| Item {
            id: cycle.id(),
            project: self.project.name.clone(),
            lane: None,
            kind: Concern::Conflict,
            at: now(),
            text: format!("a merge made a cycle: {}", cycle.describe()),
            command: format!("leftoff {scope}reconcile {}", cycle.id().short()),
        }));
        review::sort(items);
        Ok(())
    }

    pub fn disputes(&mut self) -> Result<Vec<Dispute>> {
        self.read(|_, view| reconcile::disputes(view))
    }

    pub fn reconcile(&mut self, choice: &Choice, request_id: Option<String>) -> Result<Answer<Resolved>> {
        self.write(Write { verb: reconcile::VERB, request_id, fields: choice }, |workspace, tx| {
            reconcile::resolve(
                tx,
                &Caller { machine: &workspace.machine(), is_agent: workspace.is_agent() },
                choice,
            )
        })
    }
}
