use std::path::PathBuf;

use leftoff_host::Environment;
use leftoff_host::codes::NO_PROJECT;
use leftoff_host::setup::{Limits, Plan, Request};
use leftoff_host::transcript::Imported;
use leftoff_ledger::Result;
use leftoff_work::session::Client;
use leftoff_work::{Named, text};

use crate::cli::named;
use crate::context::Context;
use crate::output::{BOLD, CAUTION};

#[derive(clap::Args)]
#[command(
    after_help = "With --yes it also takes the offers: to allow leftoff's own tools without a question, and to
import this repository's past transcripts. `git config leftoff.enabled false` turns recording off
in one repository."
)]
pub struct Arguments {
    /// The clients to set up [default: all that are installed]
    #[arg(value_name = "CLIENT", value_parser = named::<Client>(), ignore_case = true)]
    clients: Vec<Client>,
    /// For this repository alone
    #[arg(long)]
    here: bool,
    /// Record only in this folder; may be repeated
    #[arg(long, value_name = "DIR")]
    only: Vec<PathBuf>,
    /// Record nothing in this folder, nor any call that names it; may be repeated
    #[arg(long, value_name = "DIR")]
    exclude: Vec<PathBuf>,
    /// Take leftoff's entries out again. With --only or --exclude, lift just that limit
    #[arg(long)]
    remove: bool,
    /// Show the changes line by line, and make none
    #[arg(long)]
    dry_run: bool,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let Arguments { clients, here, only, exclude, remove, dry_run } = arguments;
    let (environment, dir) = (Environment::read()?, context.target().dir()?);
    let limits = Limits { only, exclude };
    let mut request = Request { clients, dir, here, remove, allow_tools: true, limits };
    let with_tools = Plan::new(&environment, &request)?;
    request.allow_tools = false;
    let without_tools = Plan::new(&environment, &request)?;

    let changes = |plan: &Plan| plan.files.iter().map(|file| file.changes.len()).sum::<usize>();
    let question = "Let agents use leftoff's own tools without asking? They only read and write its record.";
    let has_offer = changes(&with_tools) > changes(&without_tools);
    request.allow_tools = has_offer && accepts(context, dry_run, question)?;
    // The files are read again, since the answer may have taken a while.
    let mut plan = Plan::new(&environment, &request)?;
    if has_offer && !request.allow_tools {
        let note = "Agents must ask before each leftoff tool, and cannot in a headless run. To allow them, add --yes.";
        plan.notes.push(note.to_owned());
    }
    if !dry_run {
        plan.apply()?;
    }
    let imported = if remove { None } else { offer_import(context, &mut plan, dry_run)? };
    context.output.data(&Done { plan, imported }, |Done { plan, imported }| {
        let imported = imported.as_ref().map(|Imported { sessions, turns, calls, .. }| {
            let counts = [(sessions, "past session"), (turns, "turn"), (calls, "call")];
            let [sessions, turns, calls] = counts.map(|(number, noun)| text::count(*number, noun));
            format!(
                "\n\nImported {sessions} ({turns}, {calls}), marked as reconstructed. See `leftoff resume`."
            )
        });
        describe(plan, remove, dry_run) + &imported.unwrap_or_default()
    })
}

#[derive(serde::Serialize)]
struct Done {
    #[serde(flatten)]
    plan: Plan,
    imported: Option<Imported>,
}

fn offer_import(context: &mut Context, plan: &mut Plan, dry_run: bool) -> Result<Option<Imported>> {
    let past = match context.reader() {
        Err(error) if error.code == NO_PROJECT => Vec::new(),
        workspace => workspace?.past_transcripts(&plan.clients)?,
    };
    let sessions = text::count(past.len(), "past session");
    if past.is_empty() {
        Ok(None)
    } else if accepts(context, dry_run, &format!("Import {sessions} of this repository?"))? && !dry_run {
        context.writer()?.import_past(&past).map(Some)
    } else {
        plan.notes
            .push(format!("This repository has {sessions} in the clients' transcripts. --yes imports them."));
        Ok(None)
    }
}

fn accepts(context: &Context, dry_run: bool, question: &str) -> Result<bool> {
    if context.global.yes || dry_run || !context.can_prompt() {
        return Ok(context.global.yes);
    }
    inquire::Confirm::new(question).with_default(true).prompt().map_err(|_| {
        leftoff_work::codes::BAD_INPUT.error("set-up was cancelled").hint("Run `leftoff setup` to go on.")
    })
}

fn describe(plan: &Plan, remove: bool, dry_run: bool) -> String {
    let shown = |path: &PathBuf| text::line(&path.to_string_lossy(), usize::MAX);
    let mut lines = Vec::new();
    for file in &plan.files {
        lines.push(format!("{BOLD}{}{BOLD:#}", shown(&file.path)));
        lines.extend(file.changes.iter().map(|change| format!("  {}", text::inert(change))));
        lines.extend(dry_run.then(|| text::inert(&file.diff).into_owned()));
    }
    let clients = plan.clients.iter().map(|client| client.name()).collect::<Vec<_>>().join(", ");
    lines.push(match (plan.files.is_empty(), remove) {
        (true, true) => "There is nothing of leftoff's to remove.".to_owned(),
        (true, false) => format!("Already set up: {clients}."),
        _ if dry_run => "Nothing was changed.".to_owned(),
        _ if plan.clients.is_empty() => "The limits are changed.".to_owned(),
        (false, true) => format!("Removed. What was recorded stays in {}.", shown(&plan.store)),
        (false, false) => format!("Set up: {clients}. It applies to sessions that start from now on."),
    });
    if !remove {
        lines.push(format!(
            "\nRecorded: prompts, plans, last messages, commands with the end of their output, and copies of \
             uncommitted files.\nSecrets are redacted from the text. It stays on this machine, in {}",
            shown(&plan.store)
        ));
    }
    lines.extend(plan.limits.only.iter().map(|dir| format!("Only in: {}", shown(dir))));
    lines.extend(plan.limits.exclude.iter().map(|dir| format!("Never in: {}", shown(dir))));
    lines.extend((!plan.notes.is_empty()).then(String::new));
    lines.extend(plan.notes.iter().map(|note| format!("{CAUTION}Note:{CAUTION:#} {}", text::inert(note))));
    lines.join("\n")
}
