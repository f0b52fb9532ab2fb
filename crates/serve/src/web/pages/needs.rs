//! What waits for a person in a project: its review, approvals, and work that has gone stale.

use askama::Template;
use leftoff_host::Workspace;
use leftoff_ledger::{Id, Result, Time};
use leftoff_work::flow::FlowReport;
use leftoff_work::graph::Status;
use leftoff_work::graph::list::Filter;
use leftoff_work::lane::OnLane;
use leftoff_work::review::{Concern, Item};
use leftoff_work::text::code;

use super::first;
use crate::web::address::Links;
use crate::web::html;

const STALE_MAX: usize = 10;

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
pub struct Needs {
    items: Vec<Need>,
    left_out: usize,
    pub can_dismiss: bool,
}

impl Needs {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }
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
pub fn gather(
    workspace: &mut Workspace,
    flows: &[OnLane<FlowReport>],
    links: &Links,
    limit: usize,
) -> Result<Needs> {
    let (urgent, calm): (Vec<_>, Vec<_>) =
        workspace.review_sparingly("")?.into_iter().partition(|item| item.kind <= Concern::Interrupted);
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
