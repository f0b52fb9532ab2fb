use leftoff_ledger::Result;

use super::nodes;
use crate::cli::Guard;
use crate::context::Context;

#[derive(clap::Args)]
#[command(after_help = "Its history stays, and `leftoff undo` brings it back with its links.")]
pub struct Arguments {
    /// The node
    id: String,
    #[command(flatten)]
    guard: Guard,
}

pub fn run(Arguments { id, guard }: Arguments, context: &mut Context) -> Result<()> {
    let request_id = context.request_id();
    let node = context.writer()?.remove(&id, guard.if_version.as_deref(), request_id)?;
    context.output.answer(&node, |node| nodes::sentence("Removed", node))
}
