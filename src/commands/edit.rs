use leftoff_ledger::Result;
use leftoff_work::graph::Status;
use leftoff_work::graph::edit::Edit;

use super::nodes;
use crate::cli::{Guard, named};
use crate::context::Context;

#[derive(clap::Args)]
#[command(after_help = "Earlier values stay in `leftoff show`.")]
pub struct Arguments {
    /// The node
    id: String,
    /// Its new title
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// An empty text clears it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// Its new status
    #[arg(long, value_parser = named::<Status>(), ignore_case = true)]
    status: Option<Status>,
    /// For a task: 0 (most urgent) to 4
    #[arg(long, value_name = "N", value_parser = nodes::priority)]
    priority: Option<u8>,
    /// For a task: what it is part of; an empty id clears it
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// Add a label (repeatable)
    #[arg(long, value_name = "NAME")]
    label: Vec<String>,
    /// Take a label off (repeatable)
    #[arg(long, value_name = "NAME")]
    unlabel: Vec<String>,
    #[command(flatten)]
    guard: Guard,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let Arguments { id, title, body, status, priority, parent, label, unlabel, guard } = arguments;
    let edit = Edit {
        id,
        title,
        body,
        status,
        priority,
        parent,
        labels: label,
        unlabels: unlabel,
        if_version: guard.if_version,
    };
    let request_id = context.request_id();
    let edited = context.writer()?.edit(&edit, request_id)?;
    context.output.answer(&edited, |node| nodes::sentence("Edited", node))
}
