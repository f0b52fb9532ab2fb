//! Search.

use askama::Template;
use leftoff_host::Workspace;
use leftoff_ledger::Result;
use leftoff_work::Named;
use leftoff_work::graph::search::Results;
use leftoff_work::text;

use super::{Context, Page};
use crate::web::html;

#[derive(Template)]
#[template(path = "search.html")]
struct Search<'a> {
    at: &'a Context,
    query: &'a str,
    results: Option<Results>,
}

pub fn page(workspace: &mut Workspace, at: &Context) -> Result<Page> {
    let query = at.asked.get("q").unwrap_or_default().trim();
    let results = (!query.is_empty()).then(|| workspace.search(query, &at.asked.paging(30))).transpose()?;
    Ok(Page::new("Search", "search", &Search { at, query, results }))
}
