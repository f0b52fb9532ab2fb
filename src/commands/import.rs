use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use leftoff_host::transcript::{self, Imported};
use leftoff_ledger::{Answer, Result};
use leftoff_work::exchange::Report;
use leftoff_work::session::Client;
use leftoff_work::text;

use crate::context::Context;
use crate::table::Table;

const RECOGNISED_WITHIN_BYTES: u64 = 64 * 1024;

#[derive(clap::Args)]
#[command(
    after_help = "It reads beads JSONL, deciduous graphs, APEX session state, `leftoff export`, and agents' transcripts.
A repeat adds nothing, and a newer file updates without undoing edits made here."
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
    let workspace = context.reader()?;
    if let Some(client) = client_of(&workspace.path(&file)) {
        let imported = Answer::new(workspace.import_transcript(&workspace.path(&file), client, dry_run)?);
        return output.answer(&imported, |imported| describe_transcript(imported, client, dry_run));
    }
    let report = context.reader()?.import(&file, dry_run, request_id)?;
    if !context.global.json {
        report.data.warnings.iter().for_each(|warning| output.warn(warning));
        (report.data.more_warnings > 0)
            .then(|| output.warn(&format!("and {} more like these", report.data.more_warnings)));
    }
    output.answer(&report, describe)
}

/// The client whose transcript this is. A pipe is left unread, for the other formats.
fn client_of(file: &Path) -> Option<Client> {
    let mut start = Vec::new();
    File::open(file.is_file().then_some(file)?)
        .ok()?
        .take(RECOGNISED_WITHIN_BYTES)
        .read_to_end(&mut start)
        .ok()?;
    transcript::recognise(&start)
}

fn describe_transcript(imported: &Imported, client: Client, dry_run: bool) -> String {
    let counts = [(imported.sessions, "session"), (imported.turns, "turn"), (imported.calls, "call")]
        .map(|(count, noun)| text::count(count, noun));
    let notes = [
        (imported.already_recorded, "session", "already in the record"),
        (imported.excluded, "session", "left out, since recording is off for its folder"),
        (imported.rows_skipped, "row", "torn or not understood, and skipped"),
    ];
    let notes = notes
        .iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, noun, what)| format!("\n  {} {what}", text::count(*count, noun)));
    let done = if dry_run { "Would import" } else { "Imported" };
    format!(
        "{done} from {}, marked as reconstructed: {}{}",
        client.actor(),
        counts.join(", "),
        notes.collect::<String>()
    )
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
