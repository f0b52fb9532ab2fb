use leftoff_ledger::Result;
use leftoff_work::graph::list::Filter;
use leftoff_work::graph::{NodeKind, Status};

use super::nodes;
use crate::cli::{Pages, named};
use crate::context::Context;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this kind
    #[arg(value_parser = named::<NodeKind>(), ignore_case = true)]
    kind: Option<NodeKind>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(clap::Args, Default)]
pub struct Filters {
    /// Only those with this status
    #[arg(long, value_parser = named::<Status>(), ignore_case = true)]
    status: Option<Status>,
    /// Made on this branch
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// About this file
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Made by this agent or person
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// With this label
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    /// Made at or after this time: `yesterday`, `3 days ago`, `2026-12-30`
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Made before this time
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
    #[command(flatten)]
    pages: Pages,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    list(arguments.kind, arguments.filters, context)
}

pub fn list(kind: Option<NodeKind>, filters: Filters, context: &mut Context) -> Result<()> {
    let Filters { status, branch, file, actor, label, since, until, pages } = filters;
    let page = context
        .reader()?
        .list(&Filter { kind, status, branch, file, actor, label, since, until }, &pages.into())?;
    context.output.list(
        &page,
        "Nothing matches. `leftoff add`, `leftoff decide` and `leftoff task add` make nodes.",
        nodes::row,
    )
}
