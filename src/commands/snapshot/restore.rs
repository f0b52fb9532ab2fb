use std::path::PathBuf;

use leftoff_host::actions::{Restore, Restored};
use leftoff_ledger::Result;
use leftoff_work::text;

use super::holder;
use crate::context::Context;
use crate::output::CAUTION;

#[derive(clap::Args)]
pub struct Arguments {
    /// The snapshot
    id: String,
    /// Only these files or folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write into this folder instead; it works even when the repository is gone
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    /// Also delete the files that the snapshot has as deleted
    #[arg(long)]
    delete: bool,
    /// Take the staged version of a file, where that differed
    #[arg(long)]
    staged: bool,
    /// Merge with uncommitted changes instead of replacing them; a file that conflicts is left alone
    #[arg(long, conflicts_with = "to")]
    merge: bool,
    /// Take back the restore that printed this id, and touch nothing else
    #[arg(long, conflicts_with_all = ["to", "staged", "merge"])]
    undo: bool,
    /// Only what was destroyed; leave alone the other files that have been worked on since
    #[arg(long, conflicts_with_all = ["undo", "commits"])]
    lost: bool,
    /// First bring back the commits that `sync --with-work` sent: by a fast-forward, or else on a new branch
    #[arg(long, conflicts_with_all = ["to", "undo"])]
    commits: bool,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let Arguments { id, paths, to, delete, staged, merge, undo, lost, commits } = arguments;
    let (restore, request_id) =
        (Restore { id, paths, to, delete, staged, merge, undo, lost, commits }, context.request_id());
    let restored = holder(context, &restore.id)?.restore(&restore, request_id)?;
    context.output.answer(&restored, |restored| describe(restored, &restore))
}

fn describe(restored: &Restored, asked: &Restore) -> String {
    let written = restored.restored.len() + restored.merged.len();
    let mut lines = vec![format!(
        "Restored {} from snapshot {} to {}",
        text::count(written, "file"),
        restored.id.short(),
        text::line(&restored.dir, 4096)
    )];
    lines.extend(restored.commits.clone());
    let lists = [
        ("Restored", &restored.restored),
        ("Merged with newer changes", &restored.merged),
        (
            "Left alone, as they conflict with uncommitted changes (--to DIR gives the saved ones)",
            &restored.not_merged,
        ),
        ("Deleted in the snapshot", &restored.absent),
        ("As they were staged", &restored.from_staged),
        ("Already the same", &restored.unchanged),
        ("Deleted", &restored.deleted),
        ("Deleted in the snapshot but left in place (--delete removes them)", &restored.not_deleted),
        ("Another version was staged (--staged restores it)", &restored.other_staged),
        ("Not in the snapshot", &restored.not_saved),
    ];
    lines.extend(
        lists
            .into_iter()
            .filter(|(_, paths)| !paths.is_empty())
            .map(|(what, paths)| format!("  {what}: {}", text::some_of(paths, paths.len(), 20))),
    );
    if let Some(base) = restored.base.as_ref().filter(|_| restored.base_missing) {
        let pushed = restored
            .pushed
            .as_ref()
            .map(|pushed| format!(" The newest pushed commit below it is {}.", text::line(pushed, 64)));
        lines.push(format!(
            "All other files are in its base commit {}, which is missing here.{}",
            text::line(base, 64),
            pushed.unwrap_or_default()
        ));
    } else if let Some(base) = restored.base.as_ref().filter(|_| asked.to.is_some() && asked.paths.is_empty())
    {
        lines.push(format!("All other files are in its base commit {}.", text::line(base, 64)));
    }
    if !restored.replaced.is_empty() {
        let both = if asked.undo { "" } else { ": to keep both, undo and restore with --merge" };
        lines.push(format!(
            "{CAUTION}This replaced other uncommitted changes{CAUTION:#} in {}. They are saved{both}.",
            text::some_of(&restored.replaced, restored.replaced.len(), 20)
        ));
    }
    lines.extend(restored.undo.as_ref().map(|undo| format!("To undo: {undo}")));
    lines.join("\n")
}
