use leftoff_host::Environment;
use leftoff_host::update::{self, Updated};
use leftoff_ledger::{Answer, Result};

use crate::context::Context;
use crate::output::inert_lines;

#[derive(clap::Args)]
#[command(
    after_help = "It checks the release's SHA-256 and version, keeps the previous binary, and changes no store."
)]
pub struct Arguments {
    /// The address or folder that holds the release's archive and its .sha256 file
    #[arg(long, value_name = "URL|DIR")]
    from: Option<String>,
    /// Go back to the binary that the last update replaced
    #[arg(long, conflicts_with = "from")]
    rollback: bool,
    /// Print the newest store format that this binary reads. A later release asks this before a rollback
    #[arg(long, hide = true)]
    store_format: bool,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    if arguments.store_format {
        return context.output.data(&leftoff_ledger::format(), i64::to_string);
    }
    let (environment, dir) = (Environment::read()?, context.target().dir()?);
    let from = arguments
        .from
        .map(|from| if from.contains("://") { from } else { dir.join(from).display().to_string() });
    let updated = match arguments.rollback {
        true => Answer::new(update::roll_back(&environment)?),
        false => update::update(&environment, from.as_deref())?,
    };
    context.output.answer(&updated, |Updated { binary, from, to, restart }| {
        let was = if from == to { String::new() } else { format!(" (it was {from})") };
        let mut lines = vec![format!("{} is leftoff {to}{was}", binary.display())];
        lines.extend(
            restart.iter().map(|stale| format!("Restart to use it: pid {}, {}", stale.pid, stale.command)),
        );
        inert_lines(lines)
    })
}
