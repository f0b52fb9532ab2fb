//! What needs attention and who is at work: in one project, and in all of them.

use askama::Template;
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::StreamExt;
use leftoff_host::Workspace;
use leftoff_ledger::{Id, Paging, Result, Time};
use leftoff_work::flow::FlowReport;
use leftoff_work::graph::Status;
use leftoff_work::graph::activity::Activity;
use leftoff_work::graph::list::Filter;
use leftoff_work::lane::{LaneStatus, LaneSummary, OnLane};
use leftoff_work::review::{Concern, Item};
use leftoff_work::text::{self, code};

use super::{Context, Page};
use crate::web::address::Links;
use crate::web::{App, Visitor, html};

/// Each mostly waits for its `git status`.
const PROJECTS_AT_ONCE: usize = 4;
const NEEDS_SHOWN_MAX: usize = 40;
const NEEDS_PER_PROJECT_MAX: usize = 5;
const LANES_MAX: usize = 30;
const STALE_MAX: usize = 10;
const DEEDS_MAX: usize = 10;

/// Something that waits for a person.
struct Need {
    label: &'static str,
    /// With code spans.
    text: String,
    lane: Option<String>,
    at: Option<Time>,
    page: String,
    dismiss: Option<Id>,
}

#[derive(Template)]
#[template(path = "needs.html")]
struct Needs {
    items: Vec<Need>,
    left_out: usize,
    can_dismiss: bool,
}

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

struct Project {
    name: String,
    links: Links,
    /// Or why it cannot be read.
    standing: Result<(Needs, Activity, Vec<LaneSummary>)>,
}

#[derive(Template)]
#[template(path = "home.html")]
struct Home {
    is_hub: bool,
    projects: Vec<Project>,
}

fn first(limit: usize) -> Paging {
    Paging { limit: Some(limit), cursor: None }
}

fn reviewed(item: Item, links: &Links) -> Need {
    let lane = item.lane.as_deref().map_or_else(|| links.to("lane"), |lane| links.lane(lane));
    let (label, page) = match item.kind {
        Concern::Unreadable => ("unreadable", lane),
        Concern::UnknownEffect => ("unknown", links.to("effects")),
        Concern::LostWork => ("lost work", links.show(&item.id)),
        Concern::UnknownOutcome => ("no result", lane),
        Concern::Conflict => ("conflict", links.to("conflicts")),
        Concern::Interrupted => ("interrupted", lane),
        Concern::Unseen => ("unseen", lane),
        Concern::Blocked => ("blocked", lane),
        Concern::Unfinished => ("unfinished", lane),
        Concern::Unmerged => ("unmerged", lane),
        Concern::Gap => ("gap", lane),
    };
    let needs_answer = matches!(item.kind, Concern::UnknownEffect | Concern::Conflict);
    Need {
        label,
        page,
        text: item
            .text
            .strip_prefix(label)
            .and_then(|text| text.strip_prefix(": "))
            .unwrap_or(&item.text)
            .to_owned(),
        lane: item.lane,
        at: (item.kind != Concern::Conflict).then_some(item.at),
        dismiss: (!needs_answer).then_some(item.id),
    }
}

/// Most urgent first.
fn needs(
    workspace: &mut Workspace,
    flows: &[OnLane<FlowReport>],
    links: &Links,
    limit: usize,
) -> Result<Needs> {
    let (urgent, calm): (Vec<_>, Vec<_>) =
        workspace.review("")?.into_iter().partition(|item| item.kind <= Concern::Interrupted);
    let mut items: Vec<Need> = urgent.into_iter().map(|item| reviewed(item, links)).collect();
    for flow in flows {
        for step in &flow.steps {
            let (label, what) = match step.status {
                _ if step.proposal.is_some() => ("approval", "waits for an approval"),
                Some(Status::Done) if !step.unmet.is_empty() => {
                    ("stale", "is done, but its gates no longer hold")
                }
                _ => continue,
            };
            let name = format!("{} ({})", flow.summary.flow, flow.summary.name);
            let text = format!("step {} of {} {what}", code(&step.plan.name, 80), code(&name, 120));
            items.push(Need {
                label,
                text,
                lane: Some(flow.lane.clone()),
                at: None,
                page: links.flow(&flow.summary.id),
                dismiss: None,
            });
        }
    }
    let stale =
        workspace.list(&Filter { status: Some(Status::Stale), ..Filter::default() }, &first(STALE_MAX))?;
    items.extend(stale.items.into_iter().map(|task| Need {
        label: "stale",
        text: format!("task {} rests on work that was reopened", code(&task.title, 160)),
        page: links.show(&task.id),
        lane: Some(task.lane),
        at: None,
        dismiss: None,
    }));
    items.extend(calm.into_iter().map(|item| reviewed(item, links)));
    let left_out = items.len().saturating_sub(limit);
    items.truncate(limit);
    Ok(Needs { items, left_out, can_dismiss: false })
}

pub fn page(workspace: &mut Workspace, at: &Context) -> Result<Page> {
    let flows = workspace.live_flows()?;
    let overview = Overview {
        at,
        name: workspace.project.name.clone(),
        needs: Needs { can_dismiss: at.can_write(), ..needs(workspace, &flows, &at.links, NEEDS_SHOWN_MAX)? },
        lanes: workspace.lanes(&at.asked.paging(LANES_MAX))?,
        activity: workspace.activity(&first(DEEDS_MAX))?,
        flows,
    };
    Ok(Page::new("Overview", "", &overview))
}

impl App {
    pub(in crate::web) async fn home(&self, visitor: &Visitor) -> Result<Response> {
        let one = |name: String| async move {
            let links = self.links(&name);
            let own = links.clone();
            let read = move |workspace: &mut Workspace| {
                let flows = workspace.live_flows()?;
                let needs = needs(workspace, &flows, &own, NEEDS_PER_PROJECT_MAX)?;
                Ok((needs, workspace.activity(&first(1))?, workspace.lanes(&first(6))?.items))
            };
            Project { standing: self.backend.read(visitor.visit(&name), None, read).await, name, links }
        };
        let names: Vec<String> = visitor.viewer.projects.iter().map(|project| project.name.clone()).collect();
        let mut projects: Vec<Project> =
            futures_util::stream::iter(names).map(one).buffered(PROJECTS_AT_ONCE).collect().await;
        projects.sort_by_key(|project| match &project.standing {
            Ok((needs, activity, _)) => (
                1 + u8::from(needs.items.is_empty()),
                std::cmp::Reverse(activity.page.items.first().map(|deed| deed.at)),
            ),
            Err(_) => (0, std::cmp::Reverse(None)),
        });
        let home = Home { is_hub: self.backend.is_hub(), projects };
        Ok(self.frame(StatusCode::OK, Some(visitor), None, Page::new("Projects", "", &home)))
    }
}
