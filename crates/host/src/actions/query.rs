//! Reading the work graph.

use leftoff_ledger::{Id, Kind, Page, Paging, Record, Result, View, codes};
use leftoff_work::checkpoint::{Checkpoint, CodeState};
use leftoff_work::graph::activity::{self, Activity};
use leftoff_work::graph::draw::Graph;
use leftoff_work::graph::list::{self, Bounds, Filter};
use leftoff_work::graph::search::{self, Results};
use leftoff_work::graph::show::{self, NodeDetail};
use leftoff_work::graph::walk::{self, Direction, Step, Walk};
use leftoff_work::graph::{self, Attachment, Link, NodeSummary, Note};
use leftoff_work::lane::LaneNames;
use leftoff_work::session::Session;
use leftoff_work::snapshot::{Comparison, Snapshot};
use leftoff_work::text;
use schemars::JsonSchema;
use serde::Serialize;

use super::closeout::{Closed, typed_time};
use super::stretch::{Stretch, limit_or};
use super::{SessionTrace, SnapshotDetail};
use crate::Workspace;

/// Whatever an id names.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "record", rename_all = "snake_case")]
pub enum Shown {
    Node(Box<NodeDetail>),
    Checkpoint(Box<CheckpointDetail>),
    Session(Box<SessionTrace>),
    Snapshot(Box<SnapshotDetail>),
    Attachment(Record<Attachment>),
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CheckpointDetail {
    #[serde(flatten)]
    pub checkpoint: Closed,
    /// Whether the code is still what it was about.
    pub code_since: Option<Comparison>,
}

/// How far to go from a node.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    pub depth: Option<usize>,
    /// 0 for no limit.
    pub limit: Option<usize>,
}

const GRAPH_NODES_DEFAULT: usize = 1000;

fn resolve(view: &View<'_>, id: &str) -> Result<(&'static str, Id)> {
    if let Some(node) = graph::aliased(view, id)? {
        return Ok((graph::Node::NAME, node));
    }
    let kinds = [
        graph::Node::NAME,
        Checkpoint::NAME,
        Session::NAME,
        Snapshot::NAME,
        Attachment::NAME,
        Note::NAME,
        Link::NAME,
    ];
    let found = if Id::bounds(id).is_ok() { view.resolve(id, &kinds)? } else { None };
    // A note or a link is shown with its node.
    let owner = match found {
        Some((Note::NAME, note)) => view.get::<Note>(note)?.map(|note| (graph::Node::NAME, note.node)),
        Some((Link::NAME, link)) => view.get::<Link>(link)?.map(|link| (graph::Node::NAME, link.from)),
        found => found,
    };
    owner.ok_or_else(|| missing(id))
}

fn missing(id: &str) -> leftoff_ledger::Error {
    codes::NOT_FOUND
        .error(format!("no node, checkpoint, session, snapshot or attachment has the id {}", text::line(id, 80)))
        .hint("Find it with `leftoff list` or `leftoff search TEXT`. Other ids go to `leftoff log`, `flow show` or `effect show`.")
}

impl Workspace {
    /// `paging` is for a session's turns.
    pub fn show(&mut self, id: &str, paging: &Paging) -> Result<Shown> {
        let found = self.read(|workspace, view| {
            Ok(match resolve(view, id)? {
                (graph::Node::NAME, node) => {
                    let (node, removed) =
                        graph::get_even_if_removed(view, node)?.ok_or_else(|| missing(id))?;
                    let cycles = workspace.merged_cycles(view)?;
                    let cycles = cycles.iter().filter(|cycle| cycle.nodes.contains(&node.id));
                    let cycles = cycles
                        .map(|cycle| show::MergedCycle { id: cycle.id(), text: cycle.describe() })
                        .collect();
                    let detail = show::detail(view, &workspace.machine(), node, removed)?;
                    Ok(Shown::Node(Box::new(show::NodeDetail { cycles, ..detail })))
                }
                (Checkpoint::NAME, checkpoint) => {
                    let checkpoint = view.require::<Checkpoint>(checkpoint)?;
                    let checkpoint = LaneNames::default().label(view, checkpoint.lane_id, checkpoint)?;
                    Ok(Shown::Checkpoint(Box::new(CheckpointDetail { checkpoint, code_since: None })))
                }
                (Attachment::NAME, attachment) => Ok(Shown::Attachment(view.require(attachment)?)),
                elsewhere => Err(elsewhere),
            })
        })?;
        let mut shown = match found {
            Ok(shown) => shown,
            Err((Session::NAME, session)) => {
                Shown::Session(Box::new(self.session(Some(&session.to_string()), paging)?))
            }
            Err((_, snapshot)) => Shown::Snapshot(Box::new(self.snapshot(&snapshot.to_string())?)),
        };
        match &mut shown {
            Shown::Node(node) => node.code_since = self.code_since(&node.code)?,
            Shown::Checkpoint(detail) => detail.code_since = self.code_since(&detail.checkpoint.code)?,
            _ => {}
        }
        Ok(shown)
    }

    fn code_since(&mut self, code: &CodeState) -> Result<Option<Comparison>> {
        code.tree.map(|_| self.read_comparing(|_, _, comparer| comparer.code_with_present(code))).transpose()
    }

    pub fn attachment(&mut self, id: &str) -> Result<Vec<u8>> {
        self.read(|_, view| view.blob(view.find::<Attachment>(id, "leftoff show NODE")?.blob))
    }

    pub fn list(&mut self, filter: &Filter, paging: &Paging) -> Result<Page<NodeSummary>> {
        let filter = Filter { file: self.file_names(filter.file.as_slice())?.pop(), ..filter.clone() };
        let (since, until) = (
            filter.since.as_deref().map(typed_time).transpose()?,
            filter.until.as_deref().map(typed_time).transpose()?,
        );
        self.read(|workspace, view| {
            list::list(
                view,
                &workspace.machine(),
                &filter,
                Bounds { lane: workspace.lane_filter(view)?, since, until },
                paging,
            )
        })
    }

    pub fn trace(&mut self, id: &str, direction: Direction, reach: Reach) -> Result<Walk> {
        self.read(|workspace, view| {
            walk::walk(
                view,
                &workspace.machine(),
                graph::find(view, id)?,
                direction,
                reach.depth.unwrap_or(usize::MAX),
                limit_or(reach.limit, walk::DEFAULT_LIMIT),
            )
        })
    }

    /// As [`Self::trace`], a page at a time.
    pub fn trace_page(
        &mut self,
        id: &str,
        direction: Direction,
        depth: Option<usize>,
        paging: &Paging,
    ) -> Result<Stretch<Step>> {
        Stretch::of(
            paging,
            walk::DEFAULT_LIMIT,
            |step: &Step| step.node.id,
            |limit| {
                self.trace(id, direction, Reach { depth, limit: Some(limit) })
                    .map(|walk| (walk.items, walk.truncated))
            },
        )
    }

    /// What is connected to `id`, or else the newest nodes.
    pub fn graph(&mut self, id: Option<&str>, reach: Reach) -> Result<Graph> {
        let limit = limit_or(reach.limit, GRAPH_NODES_DEFAULT);
        self.read(|workspace, view| match id {
            Some(id) => {
                let walk = walk::walk(
                    view,
                    &workspace.machine(),
                    graph::find(view, id)?,
                    Direction::Both,
                    reach.depth.unwrap_or(usize::MAX),
                    limit,
                )?;
                Graph::of(view, walk.items.into_iter().map(|step| step.node).collect(), walk.truncated)
            }
            None => {
                let bounds = Bounds { lane: workspace.lane_filter(view)?, ..Bounds::default() };
                let page = list::list(
                    view,
                    &workspace.machine(),
                    &Filter::default(),
                    bounds,
                    &Paging { limit: Some(limit), cursor: None },
                )?;
                Graph::of(view, page.items.into_iter().rev().collect(), page.next.is_some())
            }
        })
    }

    pub fn search(&mut self, query: &str, paging: &Paging) -> Result<Results> {
        self.read(|workspace, view| search::search(view, query, workspace.lane_filter(view)?, paging))
    }

    pub fn activity(&mut self, paging: &Paging) -> Result<Activity> {
        self.read(|workspace, view| {
            activity::activity(view, &workspace.machine(), workspace.lane_filter(view)?, paging)
        })
    }
}
