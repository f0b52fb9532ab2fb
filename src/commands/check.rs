use std::ffi::OsString;
use std::sync::atomic::Ordering;

use leftoff_host::actions::check::Check;
use leftoff_ledger::Result;
use leftoff_work::snapshot::Freshness;
use leftoff_work::text;
use signal_hook::consts::SIGINT;
use signal_hook::flag;
use signal_hook::low_level::emulate_default_handler;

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
    let check = Check {
        command: arguments.words,
        globs: arguments.path,
        stdout_is_taken: context.global.json,
        ..Check::default()
    };
    // The command gets Ctrl-C too, and we stay to record it. A second one ends us at once.
    if !ignores_interrupts() {
        let _ = flag::register_conditional_default(SIGINT, check.interrupted.clone());
        let _ = flag::register(SIGINT, check.interrupted.clone());
    }
    let checked = context.writer()?.check(&check, request_id)?;
    checked.alarms.iter().for_each(|alarm| output.warn(alarm));
    let run = &checked.run.data;
    output.receipt(&checked.run, run.evidence.tail.as_deref())?;
    let how = match run.outcome_unknown {
        true => "interrupted, so the outcome is unknown".to_owned(),
        false => format!("{}, {}", run.describe_exit(), run.evidence.comparison.describe()),
    };
    output.note(&format!("leftoff: {how}: {}", text::line(&run.evidence.command, 200)));
    context.exit_code = checked.exit_code as u8;
    if check.interrupted.load(Ordering::SeqCst) {
        context.print_warnings();
        // A shell stops its script only if the signal itself ended us.
        let _ = emulate_default_handler(SIGINT);
    }
    Ok(())
}

/// As a script's background job does. With a handler here, the command would no longer inherit that.
#[allow(unsafe_code)]
fn ignores_interrupts() -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills that in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGINT, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

fn list(pages: Pages, context: &mut Context) -> Result<()> {
    let page = context.reader()?.checks(&pages.into())?;
    context.output.list(
        &page,
        "No results on this lane yet. `leftoff check -- COMMAND` records one.",
        |table, listed| {
            let run = &listed.evidence;
            let is_fresh = run.comparison.freshness == Freshness::Fresh;
            table
                .id(run.id)
                .time(run.at)
                .styled(listed.describe_exit(), if run.failed { BAD } else { Default::default() });
            table
                .text(text::clip(&run.command, 60))
                .styled(run.comparison.describe(), if is_fresh { GOOD } else { CAUTION });
        },
    )
}
