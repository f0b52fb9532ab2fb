use std::path::{Path, PathBuf};

use leftoff_host::read_text;
use leftoff_host::repair::PurgePreview;
use leftoff_ledger::Result;
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::text::{self, count};

use crate::commands::progress::showing;
use crate::context::Context;
use crate::output::inert_lines;
use crate::prompt::confirm_erasing;

const SECRET_BYTES_MAX: u64 = 1 << 20;

#[derive(clap::Args)]
#[command(
    after_help = "The secret is asked for, or read from standard input or a file, so that it stays out of your shell's
history. In a record it becomes asterisks, and the rest stays. A stored file that holds it is erased whole.
Revoke the secret first: a purge cannot reach every copy."
)]
pub struct Arguments {
    /// Read the secret from this file
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Only show where it is
    #[arg(long)]
    dry_run: bool,
    /// Complete a purge that was cut short, or that came from another machine
    #[arg(long, conflicts_with_all = ["from", "dry_run"])]
    finish: bool,
}

pub fn run(Arguments { from, dry_run, finish }: Arguments, context: &mut Context) -> Result<()> {
    if finish {
        let finished = showing(|progress| context.reader()?.finish_purges(progress))?;
        let words = if finished {
            "Every purge in the log is complete. One that was killed early is not in the log: run it again to be sure."
        } else {
            "No purge is unfinished."
        };
        return context.output.data(&serde_json::json!({ "finished": finished }), |_| words.to_owned());
    }
    let secret = match from {
        Some(file) => read_text(&context.reader()?.input_path(&file), SECRET_BYTES_MAX)?,
        None if context.can_prompt() => inquire::Password::new("The secret:")
            .without_confirmation()
            .prompt()
            .map_err(|_| BAD_INPUT.error("no secret was given").hint("Nothing was changed."))?,
        None => read_text(Path::new("-"), SECRET_BYTES_MAX)?,
    };
    let secret = secret.trim();
    if secret.is_empty() {
        return Err(leftoff_ledger::codes::BAD_PURGE
            .error("no secret was given")
            .hint("Type it when asked on a terminal, pipe it in, or give --from FILE."));
    }
    let preview = showing(|progress| context.reader()?.preview_purge(secret, progress))?;
    if dry_run || preview.is_empty() {
        return context.output.data(&preview, |preview| describe("It is in", preview));
    }
    confirm_erasing(context, "purge a secret", &preview, &describe("This would erase it from", &preview))?;
    let purged = showing(|progress| context.reader()?.purge(secret, progress))?;
    context.output.data(&purged, |purged| describe("Erased it from", &purged.found))
}

fn describe(opening: &str, found: &PurgePreview) -> String {
    let mut lines = vec![match found.is_empty() {
        true => "The store does not hold that text.".to_owned(),
        false => format!(
            "{opening} {} and {}.",
            count(found.ops, "op"),
            count(found.files.len() + found.loose_files, "stored file")
        ),
    }];
    lines.extend(
        (!found.records.is_empty())
            .then(|| format!("  {}", text::some_of(&found.records, found.records.len(), 10))),
    );
    lines.extend(found.files.iter().map(|file| format!("  {} (the whole file)", file.name)));
    lines.push("A purge cannot reach these, so revoke the secret:".to_owned());
    lines.extend(found.unreached.iter().map(|place| format!("  {place}")));
    inert_lines(lines)
}
