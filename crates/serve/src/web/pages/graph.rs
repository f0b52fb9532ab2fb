//! A picture of the graph around one node, by default the newest goal.

use askama::Template;
use leftoff_host::Workspace;
use leftoff_ledger::{Id, Result};
use leftoff_work::Named;
use leftoff_work::graph::list::Filter;
use leftoff_work::graph::neighbourhood::{Neighbourhood, Scope};
use leftoff_work::graph::{NodeKind, NodeSummary};
use leftoff_work::text;

use super::{Context, Page, first, record};
use crate::web::html;
use crate::web::layout::{Layout, Shape};

const SHAPE: Shape = Shape { width: 208, height: 62, spacing: 44, runs_across: true };
const GOALS_MAX: usize = 100;
const DISCARDED: &str = "discarded";
/// What each reach is called, with the most links and nodes that it takes in.
const REACHES: [(&str, usize, usize); 3] = [("near", 6, 40), ("wider", 10, 80), ("widest", 24, 160)];

#[derive(Template)]
#[template(path = "graph.html")]
struct Graph<'a> {
    at: &'a Context,
    goals: Vec<NodeSummary>,
    reach: &'a str,
    found: Neighbourhood,
    layout: Layout,
    selected: Option<Id>,
    detail: String,
}

impl Graph<'_> {
    fn hides(&self, name: &str) -> bool {
        self.at.asked.all("hide").any(|hidden| hidden == name)
    }

    fn is_on_goal(&self) -> bool {
        self.goals.iter().any(|goal| self.is_focus(&goal.id))
    }

    fn is_focus(&self, id: &Id) -> bool {
        self.found.nodes.first().is_some_and(|first| first.node.id == *id)
    }
}

pub fn page(workspace: &mut Workspace, at: &Context) -> Result<Page> {
    let mut newest = |kind, limit| {
        workspace.list(&Filter { kind, ..Filter::default() }, &first(limit)).map(|page| page.items)
    };
    let (goals, latest) = (newest(Some(NodeKind::Goal), GOALS_MAX)?, newest(None, 1)?);
    let usual = goals.first().or(latest.first()).map(|node| node.id.to_string());
    let (reach, depth_max, nodes_max) =
        REACHES.into_iter().find(|(name, ..)| at.asked.get("reach") == Some(name)).unwrap_or(REACHES[0]);
    let scope = Scope {
        nodes_max,
        depth_max,
        goes_sideways: reach != REACHES[0].0,
        hidden_kinds: at.asked.all("hide").filter_map(NodeKind::parse).collect(),
        hides_discarded: at.asked.all("hide").any(|hidden| hidden == DISCARDED),
    };
    let focus = at.asked.get("focus").or(usual.as_deref());
    let found = focus.map(|focus| workspace.neighbourhood(focus, &scope)).transpose()?.unwrap_or_default();
    let (selected, detail) =
        at.asked.get("node").or(focus).map(|id| record::pane(workspace, at, id)).transpose()?.unzip();
    let layout = Layout::new(SHAPE, found.nodes.len(), found.edges.iter().map(|edge| (edge.from, edge.to)));
    Ok(Page::new(
        "Graph",
        "graph",
        &Graph { at, goals, reach, found, layout, selected, detail: detail.unwrap_or_default() },
    ))
}
