use clap::CommandFactory;
use leftoff_ledger::Result;

use crate::cli::Cli;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell that will load them
    shell: clap_complete::Shell,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "leftoff", &mut script);
    let script = String::from_utf8_lossy(&script);
    context.output.data(&serde_json::json!({ "script": script }), |_| script.to_string())
}
