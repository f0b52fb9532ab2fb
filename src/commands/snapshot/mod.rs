mod restore;

use std::collections::{HashMap, HashSet};
use std::io::IsTerminal;
use std::path::PathBuf;

use leftoff_host::actions::{Against, FileDiff, SnapshotDetail, workspace_of_snapshot};
use leftoff_host::{Environment, Workspace};
use leftoff_ledger::{Page, Result};
use leftoff_work::snapshot::{FileStatus, SnapshotSummary};
use leftoff_work::text;
use serde::Serialize;

use crate::cli::Pages;
use crate::context::Context;
use crate::output::{BAD, BOLD, CAUTION, DIM, GOOD, ID, ago};
use crate::table::Table;

#[derive(clap::Args)]
#[command(after_help = "Hooks take a snapshot around every call that can write.")]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Take a snapshot now; an unchanged tree stores nothing
    Save {
        /// What to list it as
        #[arg(short, long, value_name = "TEXT")]
        message: Option<String>,
    },
    /// List snapshots, with what was about to run
    List(Pages),
    /// Show a snapshot's files, and its changes against its base commit
    Show {
        #[command(flatten)]
        patch: Patch,
        /// List the files only
        #[arg(long)]
        stat: bool,
    },
    /// Show what changed from a snapshot to the checkout, or to another snapshot
    Diff {
        #[command(flatten)]
        patch: Patch,
        /// The snapshot to compare with [default: the checkout]
        #[arg(index = 2)]
        other: Option<String>,
    },
    /// Put files back; what they replace is snapshotted first
    Restore(restore::Arguments),
}

#[derive(clap::Args)]
struct Patch {
    /// The snapshot
    #[arg(index = 1)]
    id: String,
    /// Only this file or folder (repeatable)
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print secrets, and the files that look secret
    #[arg(long)]
    reveal: bool,
    /// Include binary files, for `git apply`
    #[arg(long)]
    binary: bool,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    detail: SnapshotDetail,
    diffs: Vec<FileDiff>,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let (output, request_id) = (context.output, context.request_id());
    match arguments.command.unwrap_or(Command::List(Pages::default())) {
        Command::Save { message } => {
            let saved = context.writer()?.save_snapshot(message.as_deref(), request_id)?;
            output.answer(&saved, |saved| {
                let snapshot = &saved.summary.snapshot;
                format!(
                    "{} {ID}{}{ID:#}: {}{}",
                    if saved.is_new { "Snapshot" } else { "Nothing changed since snapshot" },
                    snapshot.id.short(),
                    text::count(snapshot.changed, "changed file"),
                    skipped(&saved.summary)
                )
            })
        }
        Command::List(pages) => {
            let page = context.reader()?.snapshots(&pages.into())?;
            output.list(&page, "No snapshots yet. `leftoff snapshot save` takes one.", |table, summary| {
                let snapshot = &summary.snapshot;
                table
                    .id(snapshot.id)
                    .time(snapshot.at)
                    .text(&snapshot.lane)
                    .text(text::count(snapshot.changed, "file"))
                    .text(&summary.label);
            })
        }
        Command::Show { patch, stat } => {
            let workspace = holder(context, &patch.id)?;
            let diffs = if stat {
                Vec::new()
            } else {
                workspace.diff(&patch.id, Against::Base, &patch.paths, patch.reveal, patch.binary)?
            };
            output.data(&Shown { detail: workspace.snapshot(&patch.id)?, diffs }, |shown| {
                format!("{}\n{}", describe(&shown.detail, &shown.diffs), coloured(&shown.diffs))
            })
        }
        Command::Diff { patch, other } => {
            let against = other.as_deref().map_or(Against::Checkout, Against::Snapshot);
            let items = holder(context, &patch.id)?.diff(
                &patch.id,
                against,
                &patch.paths,
                patch.reveal,
                patch.binary,
            )?;
            if !context.global.json && !std::io::stdout().is_terminal() {
                let partial: Vec<String> =
                    items.iter().filter(|diff| diff.partial).map(|diff| diff.path.clone()).collect();
                if !partial.is_empty() {
                    output.warn(&format!(
                        "this patch leaves out or redacts parts of {}. To apply it, add --binary --reveal.",
                        text::some_of(&partial, partial.len(), 5)
                    ));
                }
                // A patch that goes to a file or to `git apply` must keep every byte.
                return output.print_bytes(
                    items.iter().map(|diff| diff.patch.as_str()).collect::<String>().as_bytes(),
                );
            }
            output.data(&Page { items, next: None }, |page| coloured(&page.items))
        }
        Command::Restore(arguments) => restore::run(arguments, context),
    }
}

fn holder<'a>(context: &'a mut Context, id: &str) -> Result<&'a mut Workspace> {
    let workspace = workspace_of_snapshot(Environment::read()?, &context.target(), id)?;
    Ok(context.adopt(workspace))
}

fn skipped(summary: &SnapshotSummary) -> String {
    summary
        .snapshot
        .checkout
        .skipped
        .iter()
        .map(|skip| format!("\n{CAUTION}Not saved:{CAUTION:#} {}", skip.describe()))
        .collect()
}

pub fn describe(detail: &SnapshotDetail, diffs: &[FileDiff]) -> String {
    let (snapshot, checkout) = (&detail.summary.snapshot, &detail.summary.snapshot.checkout);
    let mut facts = Table::default();
    facts.row().text("Taken:").text(format!("{}, {}", ago(snapshot.at), snapshot.reason));
    if detail.summary.label != snapshot.reason {
        facts.row().text("Label:").text(&detail.summary.label);
    }
    facts.row().text("Lane:").text(&snapshot.lane);
    if let Some(commit) = &checkout.commit {
        let operation = checkout
            .operation
            .as_ref()
            .map(|operation| format!(", during a {operation}"))
            .unwrap_or_default();
        facts
            .row()
            .text("Base:")
            .text(format!("{commit} ({}){operation}", checkout.branch.as_deref().unwrap_or("detached")));
    }
    let mut files = Table::default();
    let equal = detail.files.iter().filter_map(|file| Some((&file.path, file.renamed_from.as_ref()?)));
    let alike = diffs.iter().filter_map(|diff| Some((&diff.path, diff.renamed_from.as_ref()?)));
    let renames: HashMap<&String, &String> = equal.chain(alike).collect();
    let old_names: HashSet<&String> = renames.values().copied().collect();
    for file in detail.files.iter().filter(|file| !old_names.contains(&file.path)) {
        let notes = [
            (file.secret, "looks secret"),
            (file.staged, "another version is staged"),
            (file.unpushed && file.status == FileStatus::Clean, "in unpushed commits"),
        ];
        let notes: Vec<&str> = notes.into_iter().filter_map(|(holds, note)| holds.then_some(note)).collect();
        let (letter, name) = match renames.get(&file.path) {
            Some(from) => ('R', format!("{from} -> {}", file.path)),
            None => (file.status.letter(), file.path.clone()),
        };
        files.row().text(letter.to_string()).text(name).styled(notes.join(", "), DIM);
    }
    format!(
        "{BOLD}snapshot {}{BOLD:#}\n{}{}\n\n{files}",
        snapshot.id,
        facts.to_string().trim_end(),
        skipped(&detail.summary)
    )
}

fn coloured(diffs: &[FileDiff]) -> String {
    let mut words = String::new();
    for diff in diffs {
        let mut in_hunks = false;
        for line in text::inert(&diff.patch).lines() {
            in_hunks = line.starts_with("@@") || (in_hunks && !line.starts_with("diff "));
            let style = match line.as_bytes().first() {
                _ if !in_hunks => BOLD,
                Some(b'@') => ID,
                Some(b'+') => GOOD,
                Some(b'-') => BAD,
                _ => Default::default(),
            };
            words += &format!("{style}{line}{style:#}\n");
        }
    }
    words
}
