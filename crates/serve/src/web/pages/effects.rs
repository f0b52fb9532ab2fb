//! Effects, with a form for each whose outcome is unknown.

use askama::Template;
use leftoff_host::Workspace;
use leftoff_ledger::Result;
use leftoff_work::Named;
use leftoff_work::effect::{EffectReport, EffectStatus};
use leftoff_work::text;

use super::{Context, Page, first};
use crate::web::html;

const UNKNOWN_MAX: usize = 50;

#[derive(Template)]
#[template(path = "effects.html")]
struct Effects<'a> {
    at: &'a Context,
    unknown: Vec<EffectReport>,
    all: leftoff_ledger::Page<EffectReport>,
}

fn state(effect: &EffectReport) -> &'static str {
    if effect.running { "running" } else { effect.status.name() }
}

pub fn page(workspace: &mut Workspace, at: &Context) -> Result<Page> {
    let mut unknown = workspace.effects(Some(EffectStatus::Unknown), &first(UNKNOWN_MAX))?.items;
    unknown.retain(|effect| !effect.running);
    Ok(Page::new(
        "Effects",
        "effects",
        &Effects { at, unknown, all: workspace.effects(None, &at.asked.paging(50))? },
    ))
}
