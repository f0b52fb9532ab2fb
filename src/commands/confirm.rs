use leftoff_ledger::Result;

use super::nodes;
use crate::cli::Guard;
use crate::context::Context;

#[derive(clap::Args)]
#[command(after_help = "Only a person can. Until then, the packet marks an agent's decision as the agent's.")]
pub struct Arguments {
    /// The decision
    id: String,
    #[command(flatten)]
    guard: Guard,
}

pub fn run(Arguments { id, guard }: Arguments, context: &mut Context) -> Result<()> {
    let request_id = context.request_id();
    let node = context.writer()?.confirm(&id, guard.if_version.as_deref(), request_id)?;
    context.output.answer(&node, |node| nodes::sentence("Confirmed", node))
}
