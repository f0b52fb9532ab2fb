//! The `leftoff` command: arguments, prompts and printing. The work is done in the library crates.

mod cli;
mod commands;
mod context;
mod help;
mod output;
mod prompt;
#[cfg(test)]
mod reference;
mod table;

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    // A hook must exit 0 whatever its arguments are, and it runs too often to pay for parsing them.
    if arguments.get(1).is_some_and(|command| command == "hook")
        && !arguments.iter().any(|word| word == "--help")
    {
        commands::hook::record(arguments.get(2).and_then(|client| client.to_str()));
        return ExitCode::SUCCESS;
    }
    ExitCode::from(cli::run(&arguments))
}
