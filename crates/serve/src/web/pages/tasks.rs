//! The board of tasks, and the list that its columns go on in.

use askama::Template;
use leftoff_host::Workspace;
use leftoff_ledger::Result;
use leftoff_work::Named;
use leftoff_work::graph::board::Column;
use leftoff_work::graph::list::Filter;
use leftoff_work::graph::{NodeSummary, Status};
use leftoff_work::text;

use super::{Context, Page};
use crate::web::html;

#[derive(Template)]
#[template(path = "board.html")]
struct Board<'a> {
    at: &'a Context,
    columns: Vec<Column>,
    is_empty: bool,
}

#[derive(Template)]
#[template(path = "nodes.html")]
struct List<'a> {
    at: &'a Context,
    status: Option<Status>,
    nodes: leftoff_ledger::Page<NodeSummary>,
}

pub fn board(workspace: &mut Workspace, at: &Context) -> Result<Page> {
    let columns = workspace.board()?;
    let is_empty = columns.iter().all(|column| column.cards.is_empty());
    Ok(Page::new("Tasks", "tasks", &Board { at, columns, is_empty }))
}

pub fn list(workspace: &mut Workspace, at: &Context) -> Result<Page> {
    let status = at.asked.get("status").and_then(Status::parse);
    let nodes = workspace.list(&Filter { status, ..Filter::default() }, &at.asked.paging(100))?;
    Ok(Page::new("Tasks", "tasks", &List { at, status, nodes }))
}
