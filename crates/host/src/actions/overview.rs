//! What the web app's pages read. Each query is bounded, so that a page costs the same in a store of any size.

use std::path::{Path, PathBuf};

use leftoff_ledger::{Access, Id, Page, Paging, Record, Result, View};
use leftoff_work::flow::{self, Flow, FlowReport, Instance};
use leftoff_work::graph::board::{self, Column};
use leftoff_work::graph::neighbourhood::{self, Neighbourhood, Scope};
use leftoff_work::lane::{Lane, LaneNames, LaneRef, OnLane};
use leftoff_work::reconcile::{self, Dispute};
use leftoff_work::session::{self, Entry, SessionSummary};
use leftoff_work::snapshot::{Snapshot, Worktree};
use leftoff_work::{effect, graph};

use super::{Against, FileDiff};
use crate::site::Site;
use crate::{Workspace, scan};

const COUNTED_MAX: usize = 100;
const LIVE_FLOWS_MAX: usize = 10;

/// What waits for a person, counted no further than 100.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub conflicts: usize,
    pub unknown_effects: usize,
}

impl Workspace {
    /// The person whose request ids these are.
    pub fn whose(&self) -> String {
        self.person()
    }

    pub fn newest_op(&mut self) -> Result<Id> {
        self.read(|_, view| {
            Ok(view.op_at(view.op_count()?)?.map(|logged| logged.op.header.key).unwrap_or_default())
        })
    }

    /// The lane's name, and whether a request can give that name: a first write has yet to make some lanes.
    pub fn lane_name(&mut self) -> Result<(String, bool)> {
        self.read(|workspace, view| {
            let lane = workspace.lane(view)?;
            Ok(match lane.find(view)? {
                Some(found) => (found.value.name, true),
                None => (lane.label(), matches!(lane, LaneRef::Branch(_))),
            })
        })
    }

    /// The worktree that has the lane's branch checked out, if that is not the one at hand.
    pub fn checkout_of_lane(&mut self) -> Result<Option<PathBuf>> {
        self.read(|workspace, view| {
            let site = workspace.site_beside(view, workspace.lane(view)?.find(view)?)?;
            Ok(site.map(|site| site.root().to_owned()))
        })
    }

    fn site_beside(&self, view: &View<'_>, lane: Option<Record<Lane>>) -> Result<Option<Site>> {
        let branch = lane.and_then(|lane| lane.value.branch);
        if branch.is_none() || self.site.as_ref().is_none_or(|site| site.branch() == branch) {
            return Ok(None);
        }
        let site = |worktree: Record<Worktree>| {
            Site::in_repository(Path::new(&worktree.dir)).filter(|site| site.id == worktree.id)
        };
        Ok(Worktree::known(view)?.into_iter().filter_map(site).find(|site| site.branch() == branch))
    }

    /// With its gates as they stand in its own lane's checkout.
    fn report_on_lane(&self, view: &View<'_>, instance: &Instance) -> Result<OnLane<FlowReport>> {
        let lane = instance.flow.lane_id;
        let beside = self.site_beside(view, view.get(lane)?)?.map(|site| {
            let (project, dir) = (Some(self.project.clone()), site.root().to_owned());
            Self::at(self.environment.clone(), Some(site), project, dir, Access::Read)
        });
        LaneNames::default().label(view, lane, beside.as_ref().unwrap_or(self).report(view, instance, None)?)
    }

    pub fn flow_on_lane(&mut self, id: &str) -> Result<OnLane<FlowReport>> {
        self.read(|workspace, view| {
            workspace.report_on_lane(view, &Instance::of(view, view.find::<Flow>(id, "leftoff flow list")?)?)
        })
    }

    /// The newest few. Files that cannot be read must not cost the reader the rest of a page.
    pub fn live_flows(&mut self) -> Result<Vec<OnLane<FlowReport>>> {
        self.read(|workspace, view| {
            let report = |live: &Instance| match workspace.report_on_lane(view, live) {
                Err(error) if scan::cannot_look(&error) => LaneNames::default().label(
                    view,
                    live.flow.lane_id,
                    live.report(view, &workspace.machine(), None)?,
                ),
                report => report,
            };
            flow::live(view)?.iter().take(LIVE_FLOWS_MAX).map(report).collect()
        })
    }

    pub fn flow_of_task(&mut self, task: Id) -> Result<Option<Record<Flow>>> {
        self.read(|_, view| Ok(Instance::of_task(view, task)?.map(|(instance, _)| instance.flow)))
    }

    pub fn tally(&mut self) -> Result<Tally> {
        self.read(|workspace, view| {
            let unknown = effect::unknown(view, &workspace.machine(), COUNTED_MAX)?;
            Ok(Tally {
                conflicts: view.conflicts(COUNTED_MAX)?.len() + workspace.merged_cycles(view)?.len(),
                unknown_effects: unknown.iter().filter(|(_, effect)| !effect.running).count(),
            })
        })
    }

    /// As [`Self::disputes`], but only the first few, and only the cycles that a sync has come across.
    pub fn known_disputes(&mut self) -> Result<Vec<Dispute>> {
        self.read(|workspace, view| {
            reconcile::disputes_among(view, COUNTED_MAX, workspace.merged_cycles(view)?)
        })
    }

    pub fn timeline(&mut self, paging: &Paging) -> Result<Page<Entry>> {
        self.read(|workspace, view| match workspace.lane_id(view)? {
            Some(lane) => session::timeline(view, &workspace.machine(), lane, paging),
            None => Ok(Page::default()),
        })
    }

    pub fn board(&mut self) -> Result<Vec<Column>> {
        self.read(|workspace, view| board::board(view, &workspace.machine()))
    }

    pub fn neighbourhood(&mut self, id: &str, scope: &Scope) -> Result<Neighbourhood> {
        self.read(|_, view| neighbourhood::neighbourhood(view, graph::find(view, id)?, scope))
    }

    /// The newest few.
    pub fn snapshots_of(&mut self, session: &SessionSummary) -> Result<Vec<Record<Snapshot>>> {
        let (id, since) = (session.session.id, session.session.started_at);
        self.read(|_, view| Snapshot::of_session(view, id, since, session.last_active_at))
    }

    /// `paths` are from the top of the checkout. Secrets stay hidden.
    pub fn diff_of_files(
        &mut self,
        id: &str,
        against: Against<'_>,
        paths: &[PathBuf],
    ) -> Result<Vec<FileDiff>> {
        let top = self.site.as_ref().map_or(&*self.dir, Site::root).to_owned();
        let dir = std::mem::replace(&mut self.dir, top);
        let diffs = self.diff(id, against, paths, false, false);
        self.dir = dir;
        diffs
    }
}
