use leftoff_host::doctor::size;
use leftoff_host::repair::Pruned;
use leftoff_ledger::Result;
use leftoff_work::text::count;

use crate::commands::progress::showing;
use crate::context::Context;
use crate::output::{ago, inert_lines};
use crate::prompt::confirm_erasing;

const KEEP_DAYS_DEFAULT: u64 = 90;
const SPARED_SHOWN_MAX: usize = 10;

#[derive(clap::Args)]
#[command(
    after_help = "Checkpoints, nodes, tasks and effects always stay. So does a snapshot that may hold the only
copy of some work, unless you name it. Old generations of the store are deleted."
)]
pub struct Arguments {
    /// Keep what is newer than this [default: git's leftoff.keepDays, else 90; with --snapshot, everything]
    #[arg(long, value_name = "DAYS")]
    keep_days: Option<u64>,
    /// Drop this snapshot, whatever it holds; may be repeated
    #[arg(long, value_name = "ID")]
    snapshot: Vec<String>,
    /// Only show what would go
    #[arg(long)]
    dry_run: bool,
}

pub fn run(Arguments { keep_days, snapshot, dry_run }: Arguments, context: &mut Context) -> Result<()> {
    let workspace = context.reader()?;
    let usual = snapshot.is_empty().then(|| workspace.keep_days().unwrap_or(KEEP_DAYS_DEFAULT));
    let preview = workspace.preview_prune(keep_days.or(usual), &snapshot)?;
    if dry_run || preview.is_empty() {
        return context.output.data(&preview, describe);
    }
    confirm_erasing(context, "prune a store", &preview, &describe(&preview))?;
    let pruned = showing(|progress| context.reader()?.prune(preview, progress))?;
    context.output.data(&pruned, describe)
}

fn describe(pruned: &Pruned) -> String {
    let Pruned { plan, leftovers, bytes_before, bytes_after } = pruned;
    let what = format!(
        "the traces of {} ({}), {} and {}",
        count(plan.sessions, "session"),
        count(plan.calls, "call"),
        count(plan.snapshots, "snapshot"),
        count(leftovers.len(), "leftover")
    );
    let mut lines = vec![match bytes_after {
        Some(after) => {
            format!("Dropped {what}. The store went from {} to {}.", size(*bytes_before), size(*after))
        }
        None if pruned.is_empty() => "There is nothing to prune.".to_owned(),
        None => format!("This would drop {what}."),
    }];
    lines.extend(leftovers.iter().map(|path| format!("  {}", path.display())));
    let spared = plan.spared.iter().take(SPARED_SHOWN_MAX);
    lines.extend(
        spared.map(|kept| format!("Kept: snapshot {} ({}) {}", kept.id.short(), ago(kept.at), kept.why)),
    );
    let more = plan.spared.len().saturating_sub(SPARED_SHOWN_MAX);
    lines.extend((more > 0).then(|| format!("Kept: {more} more, which --json lists")));
    inert_lines(lines)
}
