use std::ffi::OsString;

use leftoff_host::actions::check::Check;
use leftoff_ledger::{Outcome, Result};
use leftoff_work::snapshot::Freshness;
use leftoff_work::text;

use crate::cli::Pages;
use crate::context::Context;
use crate::output::{BAD, CAUTION, GOOD};

#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true)]
#[command(override_usage = "leftoff check [OPTIONS] -- <COMMAND>...\n       leftoff check list [OPTIONS]")]
#[command(
    after_help = "The result stays fresh until the content that it ran on changes. The command's exit code is passed on."
)]
pub struct Arguments {
    /// Only changes to these files make the result stale (repeatable)
    #[arg(long, value_name = "GLOB")]
    path: Vec<String>,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    words: Vec<OsString>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List this lane's checks and agents' commands, and whether each result still holds
    List(Pages),
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    if let Some(Command::List(pages)) = arguments.command {
        return list(pages, context);
    }
    let (output, request_id) = (context.output, context.request_id());
    let check =
        Check { command: arguments.words, globs: arguments.path, stdout_is_taken: context.global.json };
    let checked = context.writer()?.check(&check, request_id)?;
    checked.losses.iter().for_each(|loss| {
        output.warn(&format!("{}; `{}` brings them back.", loss.describe(), loss.command()))
    });
    let evidence = &checked.evidence.data;
    let is_replay = checked.evidence.outcome == Outcome::AlreadyApplied;
    output.receipt(&checked.evidence, |evidence| {
        text::inert(evidence.tail.as_deref().filter(|_| is_replay).unwrap_or_default()).into_owned()
    })?;
    output.note(&format!(
        "leftoff: {}, {}: {}",
        evidence.describe_exit(),
        evidence.comparison.describe(),
        text::line(&evidence.command, 200)
    ));
    context.exit_code = checked.exit_code as u8;
    Ok(())
}

fn list(pages: Pages, context: &mut Context) -> Result<()> {
    let page = context.reader()?.checks(&pages.into())?;
    context.output.list(
        &page,
        "No results on this lane yet. `leftoff check -- COMMAND` records one.",
        |table, run| {
            let is_fresh = run.comparison.freshness == Freshness::Fresh;
            table
                .id(run.id)
                .time(run.at)
                .styled(run.describe_exit(), if run.failed { BAD } else { Default::default() });
            table
                .text(text::clip(&run.command, 60))
                .styled(run.comparison.describe(), if is_fresh { GOOD } else { CAUTION });
        },
    )
}
