use leftoff_host::Environment;
use leftoff_ledger::Result;

use crate::context::Context;

#[derive(clap::Args)]
#[command(after_help = "`leftoff setup` registers this command with each client.")]
pub struct Arguments {}

pub fn run(_: Arguments, context: &mut Context) -> Result<()> {
    leftoff_serve::mcp::serve_stdio(Environment::read()?, context.target())
}
