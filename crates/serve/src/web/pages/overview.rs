//! One project: what needs attention, its lanes and flows, and who is at work.

use askama::Template;
use leftoff_host::Workspace;
use leftoff_ledger::Result;
use leftoff_work::flow::FlowReport;
use leftoff_work::graph::activity::Activity;
use leftoff_work::lane::{LaneStatus, LaneSummary, OnLane};
use leftoff_work::text;

use super::needs::Needs;
use super::{Context, Page, first};
use crate::web::html;

const NEEDS_MAX: usize = 40;
const LANES_MAX: usize = 30;
const DEEDS_MAX: usize = 10;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview<'a> {
    at: &'a Context,
    name: String,
    needs: Needs,
    lanes: leftoff_ledger::Page<LaneSummary>,
    flows: Vec<OnLane<FlowReport>>,
    activity: Activity,
}

pub fn page(workspace: &mut Workspace, at: &Context) -> Result<Page> {
    let flows = workspace.live_flows()?;
    let mut needs = super::needs::gather(workspace, &flows, &at.links, NEEDS_MAX)?;
    needs.can_dismiss = at.can_write();
    let overview = Overview {
        at,
        name: workspace.project.name.clone(),
        needs,
        lanes: workspace.lanes(&at.asked.paging(LANES_MAX))?,
        activity: workspace.activity(&first(DEEDS_MAX))?,
        flows,
    };
    Ok(Page::new("Overview", "", &overview))
}
