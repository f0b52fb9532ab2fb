//! Conflicts, each with its sides next to each other.

use askama::Template;
use leftoff_host::Workspace;
use leftoff_ledger::Result;
use leftoff_work::reconcile::{Clash, Dispute};

use super::{Context, Page};
use crate::web::html;

const SHOWN_MAX: usize = 50;

#[derive(Template)]
#[template(path = "conflicts.html")]
struct Conflicts<'a> {
    at: &'a Context,
    disputes: Vec<Dispute>,
    /// Every link was read, which takes time in a large graph.
    is_thorough: bool,
}

pub fn page(workspace: &mut Workspace, at: &Context) -> Result<Page> {
    let is_thorough = at.asked.get("thorough").is_some();
    let disputes = if is_thorough { workspace.disputes()? } else { workspace.known_disputes()? };
    Ok(Page::new("Conflicts", "conflicts", &Conflicts { at, disputes, is_thorough }))
}
