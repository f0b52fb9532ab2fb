use std::io::{IsTerminal, Write};

use leftoff_ledger::Result;
use leftoff_work::Named;
use leftoff_work::session::Client;

use crate::context::Context;

#[derive(clap::Args)]
#[command(after_help = "`leftoff setup` registers this command with each client. It always exits 0.")]
pub struct Arguments {
    /// claude, codex, gemini or pi
    client: Option<String>,
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    ignored: Vec<String>,
}

pub fn run(arguments: Arguments, _: &mut Context) -> Result<()> {
    record(arguments.client.as_deref());
    Ok(())
}

pub fn record(client: Option<&str>) {
    crate::cli::survive_file_size_limit();
    let complain =
        |text: &str| _ = writeln!(std::io::stderr(), "leftoff: {}", leftoff_work::text::inert(text));
    if std::io::stdin().is_terminal() {
        return complain(
            "an agent client runs this command, with a JSON event on standard input. See `leftoff setup`.",
        );
    }
    match leftoff_host::hook::run(client.and_then(Client::parse), std::io::stdin().lock()) {
        Ok(reply) => reply.into_iter().for_each(|reply| _ = writeln!(std::io::stdout(), "{reply}")),
        Err(error) => complain(&format!("this event was not recorded: {error}")),
    }
}
