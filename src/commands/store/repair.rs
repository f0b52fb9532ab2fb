use std::path::PathBuf;

use leftoff_host::Environment;
use leftoff_host::doctor::describe_drift;
use leftoff_host::repair::{self, Rebuilt, SalvageReport};
use leftoff_ledger::{MissingOps, Page, Result};
use leftoff_work::text::count;

use crate::commands::progress::showing;
use crate::context::Context;
use crate::output::inert_lines;

#[derive(clap::Args)]
pub struct Rebuild {
    /// Put the new file in place, with a new search index and mirror. The old ones are kept
    #[arg(long)]
    swap: bool,
}

#[derive(clap::Args)]
#[command(after_help = "It unites the database, the mirror, older generations and the backups that you name.
The damaged files are kept. A healthy store is refused.")]
pub struct Salvage {
    /// What happened, for the audit op
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// A backup to draw on as well; may be repeated
    #[arg(long, value_name = "FILE")]
    from: Vec<PathBuf>,
    /// A remote to draw on as well; may be repeated
    #[arg(long, value_name = "NAME")]
    remote: Vec<String>,
}

#[derive(clap::Args)]
pub struct Migrate {
    /// Migrate every project
    #[arg(long)]
    all: bool,
}

pub fn rebuild(Rebuild { swap }: Rebuild, context: &mut Context) -> Result<()> {
    let rebuilt = showing(|progress| context.reader()?.rebuild(swap, progress))?;
    context.output.data(&rebuilt, |Rebuilt { ops, differences, faults, kept }| {
        let mut lines = vec![format!(
            "Replayed {}: {}.",
            count(*ops as usize, "op"),
            count(differences.count, "difference")
        )];
        lines.extend(
            differences
                .items
                .iter()
                .map(describe_drift)
                .chain(faults.clone())
                .map(|line| format!("  {line}")),
        );
        lines.push(match kept {
            Some(old) => format!("The new store is in place. The old one is kept in {}", old.display()),
            None if swap => "The new store is in place.".to_owned(),
            None if differences.count + faults.len() > 0 => {
                "Nothing was changed. To use the replay, add --swap.".to_owned()
            }
            None => "Nothing was changed.".to_owned(),
        });
        inert_lines(lines)
    })
}

pub fn salvage(Salvage { reason, from, remote }: Salvage, context: &mut Context) -> Result<()> {
    let report = showing(|progress| context.reader()?.salvage(&reason, &from, &remote, progress))?;
    context.output.data(&report, describe_salvage)
}

fn describe_salvage(SalvageReport { salvaged, lost_files }: &SalvageReport) -> String {
    let mut lines = vec![format!(
        "Salvaged {}: {} only from the mirror, {} only from the database, {} from elsewhere.",
        count(salvaged.ops as usize, "op"),
        salvaged.only_in_mirror,
        salvaged.only_in_database,
        salvaged.from_elsewhere
    )];
    for MissingOps { first, last, after, before, .. } in &salvaged.missing {
        let after = after.map_or("the start".to_owned(), |at| format!("{at:.0}"));
        let before = before.map_or("the damage".to_owned(), |at| format!("{at:.0}"));
        let ops = count((last - first + 1) as usize, "op");
        lines.push(format!(
            "Missing: {ops} (numbers {first} to {last}), written between {after} and {before}"
        ));
    }
    if salvaged.end_unknown {
        let since = salvaged
            .newest
            .map_or("All that was written".to_owned(), |at| format!("What was written after {at:.0}"));
        lines.push(format!("Neither copy of the log could be read to its end. {since} may be missing."));
    }
    lines.extend(lost_files.iter().map(|file| format!("Missing: {}", file.name)));
    lines.push(match lines.len() {
        1 => "Nothing is missing.".to_owned(),
        _ => "A backup may have it: leftoff store restore FILE. Look before you repeat an effect.".to_owned(),
    });
    let kept = salvaged.kept.first().filter(|old| old.exists());
    lines.extend(kept.map(|old| format!("The damaged files are kept in {}", old.display())));
    inert_lines(lines)
}

pub fn migrate(Migrate { all }: Migrate, context: &mut Context) -> Result<()> {
    let mut workspaces = repair::workspaces(&Environment::read()?, &context.target(), all)?;
    // One damaged project must not hold up the others.
    let results: Vec<_> =
        showing(|progress| workspaces.iter_mut().map(|workspace| workspace.migrate(progress)).collect());
    let items = results.into_iter().collect::<Result<_>>()?;
    context.output.list(&Page { items, next: None }, "There is no project.", |table, migrated| {
        let was = migrated.from_format.map_or("already".to_owned(), |old| format!("migrated from {old}"));
        table.text(&migrated.project).text(format!("format {}", migrated.format)).text(was);
    })
}
