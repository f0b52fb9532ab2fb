use leftoff_ledger::Result;
use leftoff_work::graph::edit::Decide;

use super::nodes;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Arguments {
    /// The question that was settled
    title: String,
    /// What was chosen
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    chose: String,
    /// What was not chosen, and why not (repeatable)
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    rejected: Vec<String>,
    /// The rationale
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    why: Option<String>,
    /// The goal or task that it serves
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// A file that it is about (repeatable) [default: the changed files]
    #[arg(long, value_name = "PATH")]
    file: Vec<String>,
    /// The decision that this one replaces (repeatable)
    #[arg(long, value_name = "ID")]
    supersedes: Vec<String>,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let Arguments { title, chose, rejected, why, parent, file, supersedes } = arguments;
    let request_id = context.request_id();
    let decided = context
        .writer()?
        .decide(&Decide { title, chose, rejected, why, parent, files: file, supersedes }, request_id)?;
    context.output.answer(&decided, |node| nodes::sentence("Recorded", node))
}
