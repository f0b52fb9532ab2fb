//! Finding flows.

use leftoff_ledger::{Id, Kind, Page, Paging, Record, Result, View};

use super::instance::FlowStatus;
use super::{Flow, FlowSummary, Instance, Step};
use crate::{codes, text};

const STEPS_LOOKED_AT_MAX: usize = 2000;

pub fn any_live(view: &View<'_>) -> Result<bool> {
    Ok(view.count(Step::unfinished().ascending(), 1)? > 0)
}

/// Newest first.
pub fn live(view: &View<'_>) -> Result<Vec<Instance>> {
    let mut ids = view.ids(Step::unfinished().ascending(), STEPS_LOOKED_AT_MAX)?;
    ids.dedup();
    let mut instances = Vec::new();
    for id in ids {
        instances.extend(view.get(id)?.map(|flow| Instance::of(view, flow)).transpose()?);
    }
    instances.retain(|instance| instance.status() == FlowStatus::Live);
    instances.sort_by_key(|instance| std::cmp::Reverse(instance.flow.made.at));
    Ok(instances)
}

pub fn list(view: &View<'_>, lane: Option<Id>, paging: &Paging) -> Result<Page<FlowSummary>> {
    let on_lane = |flow: Record<Flow>| Ok(lane.is_none_or(|lane| lane == flow.lane_id).then_some(flow));
    view.page(Flow::everything().descending(), paging, on_lane)?
        .try_map(|flow| Ok(Instance::of(view, flow)?.summary()))
}

/// The one live instance among those that `fits`, or the one on `lane` where there are several.
fn one_live(view: &View<'_>, lane: Option<Id>, fits: impl Fn(&Flow) -> bool) -> Result<Option<Instance>> {
    let mut found = live(view)?;
    found.retain(|instance| fits(&instance.flow));
    if found.iter().any(|instance| Some(instance.flow.lane_id) == lane) {
        found.retain(|instance| Some(instance.flow.lane_id) == lane);
    }
    if found.len() > 1 {
        let names: Vec<String> = found.iter().map(|instance| instance.summary().mention()).collect();
        return Err(codes::BAD_INPUT
            .error(format!("several flows are live: {}", text::some_of(&names, names.len(), 10)))
            .hint("Give the id of one."));
    }
    Ok(found.pop())
}

/// The live instance of a flow, or else its latest one.
pub fn named(
    view: &View<'_>,
    flow: &str,
    instance: Option<&str>,
    lane: Option<Id>,
) -> Result<Option<Instance>> {
    let fits =
        |found: &Flow| found.plan.name == flow && instance.is_none_or(|instance| instance == found.instance);
    if let Some(live) = one_live(view, lane, fits)? {
        return Ok(Some(live));
    }
    let key = instance.map_or_else(|| Flow::of_name(flow), |instance| Flow::of_instance(flow, instance));
    view.first(key.descending())?.map(|flow| Instance::of(view, flow)).transpose()
}

/// By its flow's name, its own name or its id. With none of them, the one that is live, or else the latest.
pub fn find(view: &View<'_>, name: Option<&str>, lane: Option<Id>) -> Result<Instance> {
    let by_flow = name.map(|name| named(view, name, None, lane)).transpose()?.flatten();
    let found = match by_flow {
        None => one_live(view, lane, |flow| name.is_none_or(|name| name == flow.instance))?,
        found => found,
    };
    let stored = || match name {
        None => view.first(Flow::everything().descending()),
        Some(id) if Id::bounds(id).is_ok() => view.follow(view.resolve(id, &[Flow::NAME])?.map(|(_, id)| id)),
        Some(_) => Ok(None),
    };
    let missing = || {
        leftoff_ledger::codes::NOT_FOUND
            .error(format!(
                "no flow{} has been started",
                name.map(|name| format!(" {}", text::code(name, 200))).unwrap_or_default()
            ))
            .hint("List them with `leftoff flow list`, or start one: leftoff flow start FILE|NAME")
    };
    found.map_or_else(|| Instance::of(view, stored()?.ok_or_else(missing)?), Ok)
}
