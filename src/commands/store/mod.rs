mod backup;
mod prune;
mod purge;
mod query;
mod repair;

use leftoff_ledger::Result;

use crate::context::Context;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Write one archive of the log, stored files and settings, while writers go on
    Backup(backup::Backup),
    /// Check that a backup is whole
    Verify(backup::Verify),
    /// Add what a backup holds. Newer work stays, and nothing is run
    Restore(backup::Restore),
    /// Replay the log into a new file, and show how the tables differ
    Rebuild(repair::Rebuild),
    /// Rebuild a damaged store from all that can be read of it
    Salvage(repair::Salvage),
    /// Bring a store of an older format up to date, and keep the old files
    Migrate(repair::Migrate),
    /// Run read-only SQL
    Query(query::Arguments),
    /// Drop old traces and snapshots
    Prune(prune::Arguments),
    /// Erase a leaked secret
    Purge(purge::Arguments),
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    match arguments.command {
        Command::Backup(arguments) => backup::backup(arguments, context),
        Command::Verify(arguments) => backup::verify(arguments, context),
        Command::Restore(arguments) => backup::restore(arguments, context),
        Command::Rebuild(arguments) => repair::rebuild(arguments, context),
        Command::Salvage(arguments) => repair::salvage(arguments, context),
        Command::Migrate(arguments) => repair::migrate(arguments, context),
        Command::Query(arguments) => query::run(arguments, context),
        Command::Prune(arguments) => prune::run(arguments, context),
        Command::Purge(arguments) => purge::run(arguments, context),
    }
}
