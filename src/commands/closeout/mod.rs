mod interview;

use std::path::PathBuf;

use leftoff_host::actions::closeout::{Closed, Saved};
use leftoff_ledger::{Error, Outcome, Result};
use leftoff_serve::api::Call;
use leftoff_work::checkpoint::{Answers, Closeout, Origin, Quality, WorkOutcome};
use leftoff_work::{Named, text};

use crate::cli::named;
use crate::context::Context;
use crate::output::{ID, ago};

#[derive(clap::Args)]
#[command(after_help = "With no flags on a terminal, it asks, and saves each answer as it is given.")]
pub struct Arguments {
    /// How the work stands
    #[arg(long, value_parser = named::<WorkOutcome>(), ignore_case = true)]
    outcome: Option<WorkOutcome>,
    /// What was done, and what was confirmed
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = free_text)]
    summary: Option<String>,
    /// The first thing that whoever comes next should do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = free_text)]
    next: Option<String>,
    /// What stands in the way (repeatable)
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = free_text)]
    blocker: Vec<String>,
    /// A command that still has to be run (repeatable)
    #[arg(long, value_name = "COMMAND")]
    needs_check: Vec<String>,
    /// Record what is known, and list the answers that are missing
    #[arg(long)]
    degraded: bool,
    /// Give an account of earlier work
    #[arg(long)]
    retroactive: bool,
    /// When that work stopped: `thursday`, `3 days ago`, `2026-12-30 17:00`
    #[arg(long, value_name = "WHEN")]
    at: Option<String>,
    /// The session that did that work
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Take the fields from a JSON file, such as a browser's recovery copy, or `-` for standard input; flags override them
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let dir = context.target().dir()?;
    let saved = arguments
        .from
        .as_ref()
        .map(|file| Saved::read(&if file == "-" { file.clone() } else { dir.join(file) }))
        .transpose()?;
    let Saved { request_id, lane, account, replaces_request_id, closeout: saved } = saved.unwrap_or_default();
    context.global.lane = context.global.lane.take().or(lane);
    let or_saved = |given: Vec<String>, saved: Vec<String>| if given.is_empty() { saved } else { given };
    let mut closeout = Closeout {
        answers: Answers {
            outcome: arguments.outcome.or(saved.answers.outcome),
            summary: arguments.summary.or(saved.answers.summary),
            next: arguments.next.or(saved.answers.next),
            blockers: or_saved(arguments.blocker, saved.answers.blockers),
            needs_check: or_saved(arguments.needs_check, saved.answers.needs_check),
        },
        degraded: arguments.degraded || saved.degraded,
        retroactive: arguments.retroactive || saved.retroactive,
        at: arguments.at.or(saved.at),
        session: arguments.session.or(saved.session),
    };
    let has_flags = closeout.answers != Answers::default() || closeout.degraded || arguments.from.is_some();
    let draft = (!has_flags && context.can_prompt())
        .then(|| interview::ask(context.writer()?, &mut closeout))
        .transpose()?;
    let request_id = context.request_id().or(request_id);
    let workspace = context.writer()?;
    workspace.account.clone_from(&account);
    let closed = match replaces_request_id {
        None => workspace.closeout(&closeout, request_id, draft),
        replaces_request_id => {
            let fields = serde_json::from_value(serde_json::to_value(&closeout)?)?;
            let call =
                Call { action: "closeout".to_owned(), lane: None, request_id, replaces_request_id, fields };
            call.run(workspace)
                .and_then(|answer| answer.try_map(|closed| Ok(serde_json::from_str(closed.get())?)))
        }
    };
    let closed = closed.map_err(|error| for_retry(error, context.global.lane.as_deref(), account))?;
    context.output.answer(&closed, describe)?;
    if closed.data.is_undated() {
        context
            .output
            .note("No time was given, so it counts as the latest work. Give older work an --at WHEN.");
    }
    context.writer()?.apply_retention();
    Ok(())
}

/// Completes what an unsaved closeout echoes, so that `--from` can send the very same request.
fn for_retry(mut error: Error, lane: Option<&str>, account: Option<String>) -> Error {
    if error.outcome() == Outcome::NotSaved
        && let Some((data, hint)) = error.data.as_mut().zip(error.hint.as_mut())
    {
        data["lane"] = lane.into();
        account.into_iter().for_each(|account| data["account"] = account.into());
        hint.push_str(", or keep this JSON in a file for `leftoff closeout --from FILE`.");
    }
    error
}

/// Text may start with a dash, but a lone flag in its place means that the text was forgotten.
fn free_text(text: &str) -> Result<String, &'static str> {
    let is_flag = text.strip_prefix("--").is_some_and(|name| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-')
    });
    if is_flag { Err("that is a flag, so the text before it is missing") } else { Ok(text.to_owned()) }
}

fn describe(closed: &Closed) -> String {
    let mut facts: Vec<String> = closed.outcome.iter().map(|outcome| outcome.name().to_owned()).collect();
    if closed.is_undated() {
        facts.push("retroactive".to_owned());
    } else if closed.origin == Origin::Retroactive {
        facts.push(format!("retroactive, for work that stopped {}", ago(closed.at)));
    }
    if closed.quality == Quality::Degraded {
        facts.push(if closed.missing.is_empty() {
            "degraded".to_owned()
        } else {
            format!("degraded (missing: {})", closed.missing.join(", "))
        });
    }
    if let Some(snapshot) = closed.code.snapshot.filter(|_| !closed.code.files.is_empty()) {
        facts.push(format!("snapshot {}", snapshot.short()));
    }
    format!(
        "Checkpoint {ID}{}{ID:#} on lane {}: {}",
        closed.id.short(),
        text::line(&closed.lane, 200),
        facts.join(", ")
    )
}
