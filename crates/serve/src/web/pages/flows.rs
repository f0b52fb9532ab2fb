//! Flows: their list, and one as a diagram with its gates and what awaits approval.

use askama::Template;
use leftoff_host::Workspace;
use leftoff_ledger::Result;
use leftoff_work::Named;
use leftoff_work::flow::gate::Gate;
use leftoff_work::flow::{FlowReport, FlowSummary, StepReport};
use leftoff_work::graph::Status;
use leftoff_work::lane::OnLane;
use leftoff_work::text;

use super::{Context, Page};
use crate::web::html;
use crate::web::layout::{Layout, Shape};

const SHAPE: Shape = Shape { width: 216, height: 54, spacing: 28, runs_across: false };

#[derive(Template)]
#[template(path = "flows.html")]
struct List<'a> {
    at: &'a Context,
    flows: leftoff_ledger::Page<FlowSummary>,
}

#[derive(Template)]
#[template(path = "flow.html")]
struct Flow<'a> {
    at: &'a Context,
    flow: OnLane<FlowReport>,
    layout: Layout,
    lines: Vec<String>,
}

fn state(step: &StepReport) -> &'static str {
    match step.status {
        None => "removed",
        Some(Status::Done) if !step.unmet.is_empty() => "no longer holds",
        Some(Status::InProgress) if step.holder.is_none() => "holder gone",
        Some(Status::Open) if step.waiting_for.is_empty() => "next",
        Some(Status::Open) => "waiting",
        Some(status) => status.name(),
    }
}

/// Each gate that the step has, and whether it is known to be unmet.
fn gates(step: &StepReport) -> Vec<(&'static str, bool)> {
    let plan = &step.plan;
    let gates = [
        (Gate::Artifact, "files", !plan.artifacts.is_empty()),
        (Gate::Leftover, "leftovers", !plan.leftovers.is_empty()),
        (Gate::Check, "check", !plan.checks.is_empty()),
        (Gate::Review, "review", plan.review),
        (Gate::Approval, "approval", plan.approval),
        (Gate::Effect, "command", plan.run.is_some()),
    ];
    let is_unmet = |gate| step.unmet.iter().any(|unmet| unmet.gate == gate);
    gates.into_iter().filter(|(.., has)| *has).map(|(gate, name, _)| (name, is_unmet(gate))).collect()
}

pub fn list(workspace: &mut Workspace, at: &Context) -> Result<Page> {
    Ok(Page::new("Flows", "flows", &List { at, flows: workspace.flows(&at.asked.paging(30))? }))
}

pub fn page(workspace: &mut Workspace, at: &Context) -> Result<Page> {
    let flow = workspace.flow_on_lane(at.id())?;
    let mut edges = Vec::new();
    for (to, step) in flow.steps.iter().enumerate() {
        edges.extend(
            (0..to)
                .filter(|from| step.plan.after.contains(&flow.steps[*from].plan.name))
                .map(|from| (from, to)),
        );
    }
    let layout = Layout::new(SHAPE, flow.steps.len(), edges.iter().copied());
    let lines = edges.into_iter().map(|(from, to)| layout.line(from, to)).collect();
    Ok(Page::new(&flow.summary.flow.clone(), "flows", &Flow { at, flow, layout, lines }))
}
