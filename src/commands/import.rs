use std::path::PathBuf;

use leftoff_ledger::Result;
use leftoff_work::exchange::Report;
use leftoff_work::text;

use crate::context::Context;
use crate::table::Table;

#[derive(clap::Args)]
#[command(
    after_help = "It reads beads JSONL, deciduous graphs, APEX session state, `leftoff export`, and agents' transcripts.
A repeat adds nothing, and a newer file updates without undoing edits made here.

Example:
  leftoff import .beads/issues.jsonl --dry-run"
)]
pub struct Arguments {
    /// The file, or `-` for standard input
    file: PathBuf,
    /// Print the counts, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(Arguments { file, dry_run }: Arguments, context: &mut Context) -> Result<()> {
    let (output, request_id) = (context.output, context.request_id());
    let report = context.reader()?.import(&file, dry_run, request_id)?;
    if !context.global.json {
        report.data.warnings.iter().for_each(|warning| output.warn(warning));
        (report.data.more_warnings > 0)
            .then(|| output.warn(&format!("and {} more like these", report.data.more_warnings)));
    }
    output.answer(&report, describe)
}

fn describe(report: &Report) -> String {
    let mut table = Table::default();
    for (kind, counts) in &report.records {
        let counts = [
            (counts.added, "added"),
            (counts.updated, "updated"),
            (counts.unchanged, "unchanged"),
            (counts.kept, "kept as they are here"),
        ];
        let counts: Vec<String> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"))
            .collect();
        table.row().text(format!("  {kind}s")).text(counts.join(", "));
    }
    let held = [(report.nodes, "node"), (report.links, "link"), (report.notes, "note")]
        .map(|(count, noun)| text::count(count, noun));
    format!(
        "{} {}: {}\n{table}",
        if report.dry_run { "Would import from" } else { "Imported from" },
        report.format,
        held.join(", ")
    )
}
