//! The closeout form. Its draft lives in the browser.

use askama::Template;
use leftoff_host::Workspace;
use leftoff_ledger::Result;
use leftoff_work::Named;
use leftoff_work::checkpoint::WorkOutcome;

use super::{Context, Page};

#[derive(Template)]
#[template(path = "closeout.html")]
struct Form<'a> {
    at: &'a Context,
    account: String,
    lane: String,
    can_be_named: bool,
}

pub fn page(workspace: &mut Workspace, at: &Context) -> Result<Page> {
    let (lane, can_be_named) = workspace.lane_name()?;
    Ok(Page::new("Close out", "lane", &Form { at, account: workspace.whose(), lane, can_be_named }))
}
