//! Whatever an id names: a node, a checkpoint, a session or a snapshot.

use std::path::PathBuf;

use askama::Template;
use leftoff_host::Workspace;
use leftoff_host::actions::{Against, CheckpointDetail, FileDiff, SessionTrace, Shown, SnapshotDetail};
use leftoff_ledger::{Id, Record, Result};
use leftoff_work::Named;
use leftoff_work::checkpoint::Origin;
use leftoff_work::flow::Flow;
use leftoff_work::graph::show::{Neighbour, NodeDetail};
use leftoff_work::graph::{NodeKind, Status};
use leftoff_work::session::{self, SessionSummary};
use leftoff_work::snapshot::{FileStatus, Snapshot};
use leftoff_work::text;
use leftoff_work::trace::{CallLine, CallOutcome};

use super::{Context, Page};
use crate::web::{html, no_page};

const TURNS_MAX: usize = 8;
const DIFFS_MAX: usize = 20;
const FILES_LISTED_MAX: usize = 300;
const PATCH_LINES_MAX: usize = 1000;

#[derive(Template)]
#[template(path = "node.html")]
struct NodePage<'a> {
    at: &'a Context,
    node: Box<NodeDetail>,
    flow: Option<Record<Flow>>,
    /// It stands beside the graph.
    is_pane: bool,
}

#[derive(Template)]
#[template(path = "checkpoint.html")]
struct CheckpointPage<'a> {
    at: &'a Context,
    detail: Box<CheckpointDetail>,
}

#[derive(Template)]
#[template(path = "session.html")]
struct SessionPage<'a> {
    at: &'a Context,
    trace: Box<SessionTrace>,
    snapshots: Vec<Record<Snapshot>>,
}

#[derive(Template)]
#[template(path = "snapshot.html")]
struct SnapshotPage<'a> {
    at: &'a Context,
    detail: Box<SnapshotDetail>,
    diffs: Vec<FileDiff>,
}

/// A session on another machine is no fault, as an unknown effect is.
pub fn state(summary: &SessionSummary) -> &'static str {
    if summary.status == session::Status::Unknown { "elsewhere" } else { summary.status.describe() }
}

/// As seen from the node that is shown.
fn relation(link: &Neighbour) -> String {
    use leftoff_work::graph::LinkType::*;
    let words = match link.link_type {
        _ if link.outgoing => link.link_type.name(),
        LeadsTo => "follows",
        Requires => "required by",
        Chosen => "chosen by",
        Rejected => "rejected by",
        Blocks => "waits for",
        Enables => "enabled by",
        TookFrom => "borrowed by",
        Supersedes => "superseded by",
    };
    words.replace('_', " ")
}

impl SessionPage<'_> {
    fn result(&self, call: &CallLine) -> String {
        match (call.exit_code, call.outcome) {
            (Some(code), _) => format!("exit {code}"),
            (None, None) if self.trace.summary.status.is_over() => "unknown".to_owned(),
            (None, None) => "no result yet".to_owned(),
            (None, Some(outcome)) => outcome.name().to_owned(),
        }
    }
}

/// Each line with its class, from the first hunk on.
fn patch_lines(patch: &str) -> Vec<(&'static str, &str)> {
    let start = patch.find("\n@@").or_else(|| patch.find('\n')).map_or(0, |end| end + 1);
    let class = |line: &str| match line.as_bytes().first() {
        Some(b'+') => "added",
        Some(b'-') => "taken",
        Some(b' ') => "",
        _ => "hunk",
    };
    let mut lines: Vec<_> =
        patch[start..].lines().take(PATCH_LINES_MAX + 1).map(|line| (class(line), line)).collect();
    if let Some(last) = lines.get_mut(PATCH_LINES_MAX) {
        *last = ("hunk", "The rest is left out. `leftoff snapshot diff` prints it all.");
    }
    lines
}

fn node_page(workspace: &mut Workspace, at: &Context, node: Box<NodeDetail>, is_pane: bool) -> Result<Page> {
    let (title, tab) = (
        text::clip(&node.summary.title, 100).into_owned(),
        if node.task.is_some() { "tasks" } else { "graph" },
    );
    let flow = workspace.flow_of_task(node.summary.id)?;
    Ok(Page::new(&title, tab, &NodePage { at, node, flow, is_pane }))
}

pub fn pane(workspace: &mut Workspace, at: &Context, id: &str) -> Result<(Id, String)> {
    let Shown::Node(node) = workspace.show(id, &Default::default())? else { return Err(no_page()) };
    Ok((node.summary.id, node_page(workspace, at, node, true)?.body))
}

pub fn page(workspace: &mut Workspace, at: &Context) -> Result<Page> {
    Ok(match workspace.show(at.id(), &at.asked.paging(TURNS_MAX))? {
        Shown::Node(node) => node_page(workspace, at, node, false)?,
        Shown::Attachment(file) => {
            let Shown::Node(node) = workspace.show(&file.node.to_string(), &Default::default())? else {
                return Err(no_page());
            };
            node_page(workspace, at, node, false)?
        }
        Shown::Checkpoint(detail) => Page::new("Checkpoint", "lane", &CheckpointPage { at, detail }),
        Shown::Session(trace) => {
            let snapshots = workspace.snapshots_of(&trace.summary)?;
            Page::new("Session", "lane", &SessionPage { at, trace, snapshots })
        }
        Shown::Snapshot(mut detail) => {
            detail.files.retain(|file| file.status != FileStatus::Clean);
            let files =
                detail.files.iter().filter(|file| at.asked.get("path").is_none_or(|path| path == file.path));
            let paths = files.take(DIFFS_MAX).flat_map(|file| file.renamed_from.iter().chain([&file.path]));
            let paths: Vec<PathBuf> = paths.map(PathBuf::from).collect();
            let diffs = if paths.is_empty() {
                Vec::new()
            } else {
                workspace.diff_of_files(at.id(), Against::Base, &paths)?
            };
            Page::new("Snapshot", "lane", &SnapshotPage { at, detail, diffs })
        }
    })
}
