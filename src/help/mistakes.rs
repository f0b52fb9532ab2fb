//! A mistake on the command line, told like any other error.

use clap::error::ErrorKind;
use leftoff_ledger::Error;
use leftoff_work::codes::BAD_INPUT;

/// `has_dashes` is whether `--` was among the arguments.
pub fn explain(mistake: &clap::Error, has_dashes: bool) -> Error {
    let text = mistake.to_string();
    let (message, advice) = text.split_once("\n\n").unwrap_or((&text, "See --help."));
    // Here clap gives the command's help, whose first line is no error.
    let is_bare = mistake.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    let message = if is_bare { "a subcommand is needed" } else { message };
    let lacks_dashes =
        mistake.kind() == ErrorKind::UnknownArgument && !has_dashes && advice.contains("-- <COMMAND>");
    let advice =
        advice.lines().filter(|line| !line.is_empty()).map(|line| line.trim_start_matches("  tip: "));
    let hint: Vec<&str> =
        lacks_dashes.then_some("Put `--` before the command to run.").into_iter().chain(advice).collect();
    BAD_INPUT.error(message.trim_start_matches("error: ")).hint(hint.join("\n"))
}
