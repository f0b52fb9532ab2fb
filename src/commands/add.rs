use leftoff_ledger::Result;
use leftoff_work::graph::edit::Add;
use leftoff_work::graph::{NodeKind, Status};

use super::nodes;
use crate::cli::named;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Arguments {
    /// What it is
    #[arg(value_parser = named::<NodeKind>(), ignore_case = true)]
    kind: NodeKind,
    #[command(flatten)]
    node: NewNode,
    /// [default: pending]
    #[arg(long, value_parser = named::<Status>(), ignore_case = true, hide_possible_values = true)]
    status: Option<Status>,
    /// The node that this finding was taken from (repeatable)
    #[arg(long, value_name = "ID")]
    took_from: Vec<String>,
    /// The node that this one replaces (repeatable)
    #[arg(long, value_name = "ID")]
    supersedes: Vec<String>,
}

#[derive(clap::Args)]
pub struct NewNode {
    /// One line that says it
    title: String,
    /// The details
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// The node that leads to this one; for a task, what it is part of
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// What must be finished first (repeatable)
    #[arg(long, value_name = "ID")]
    after: Vec<String>,
    /// For a task: 0 (most urgent) to 4 [default: 2]
    #[arg(long, value_name = "N", value_parser = nodes::priority)]
    priority: Option<u8>,
    /// A label (repeatable)
    #[arg(long, value_name = "NAME")]
    label: Vec<String>,
    /// A file that it is about (repeatable) [default: the changed files]
    #[arg(long, value_name = "PATH")]
    file: Vec<String>,
}

impl NewNode {
    pub fn of_kind(self, kind: NodeKind) -> Add {
        let Self { title, body, parent, after, priority, label, file } = self;
        Add { body, parent, after, priority, labels: label, files: file, ..Add::new(kind, title) }
    }
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let Arguments { kind, node, status, took_from, supersedes } = arguments;
    add(&Add { status, took_from, supersedes, ..node.of_kind(kind) }, context)
}

pub fn add(add: &Add, context: &mut Context) -> Result<()> {
    let request_id = context.request_id();
    let added = context.writer()?.add(add, request_id)?;
    context.output.answer(&added, |node| nodes::sentence("Added", node))
}
