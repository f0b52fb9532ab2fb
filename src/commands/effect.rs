use std::ffi::OsString;
use std::time::Duration;

use anstyle::Style;
use leftoff_host::effect::RunEffect;
use leftoff_ledger::Result;
use leftoff_work::effect::{EffectDetail, EffectStatus, RunReport, Settle, handle, settle_command};
use leftoff_work::text;

use crate::cli::{Pages, named, seconds};
use crate::commands::offline::Offline;
use crate::context::Context;
use crate::output::{BAD, BOLD, CAUTION, DIM, ago};
use crate::table::Table;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run a command once under a key; again, it gives the receipt
    Run(Run),
    /// Say how an unknown effect, or a call with no result, ended
    Settle(Verdict),
    /// List effects, newest first
    List(List),
    /// Show an effect with its receipt and its other runs
    Show {
        /// The effect's key or id
        key: String,
    },
}

#[derive(clap::Args)]
struct Run {
    /// Names the action; the command gets it as LEFTOFF_EFFECT_KEY
    #[arg(long)]
    key: String,
    /// A shell command that settles an unknown run: exit 0 if it happened, 1 if it did not
    #[arg(long, value_name = "COMMAND")]
    probe: Option<String>,
    /// Run again after a failure
    #[arg(long)]
    retry: bool,
    /// End the command after this long, which leaves it unknown
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    words: Vec<OsString>,
    #[command(flatten)]
    offline: Offline,
}

#[derive(clap::Args)]
struct Verdict {
    /// The effect's key, or the id of a call as `leftoff review` lists it
    key: String,
    /// succeeded, failed or not-run
    #[arg(long = "as", value_name = "RESULT", value_parser = named::<EffectStatus>(), hide_possible_values = true)]
    status: EffectStatus,
    /// What shows it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    evidence: String,
}

#[derive(clap::Args, Default)]
struct List {
    /// Only those with this status
    #[arg(long, value_parser = named::<EffectStatus>())]
    status: Option<EffectStatus>,
    #[command(flatten)]
    pages: Pages,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let (output, request_id) = (context.output, context.request_id());
    match arguments.command.unwrap_or(Command::List(List::default())) {
        Command::Run(run) => run_once(run, context),
        Command::Settle(Verdict { key, status, evidence }) => output.answer(
            &context.writer()?.settle_effect(&Settle { key, status, evidence }, request_id)?,
            |effect| format!("Effect {}: {}", text::line(&effect.key, 200), effect.state()),
        ),
        Command::List(List { status, pages }) => output.list(
            &context.reader()?.effects(status, &pages.into())?,
            "No effects. `leftoff effect run --key KEY -- COMMAND` records one.",
            |table, effect| {
                let (state, style) =
                    if effect.conflicts.is_empty() { state(effect) } else { ("CONFLICT".to_owned(), BAD) };
                table
                    .text(&effect.key)
                    .styled(state, style)
                    .time(effect.at)
                    .text(text::clip(&effect.command, 60));
            },
        ),
        Command::Show { key } => output.data(&context.reader()?.effect(&key)?, describe),
    }
}

fn run_once(Run { key, probe, retry, timeout, words, offline }: Run, context: &mut Context) -> Result<()> {
    let (output, request_id) = (context.output, context.request_id());
    let effect =
        RunEffect { key, command: words, probe, retry, timeout, stdout_is_taken: context.global.json };
    let answer = offline.writer(context)?.run_effect(&effect, request_id)?;
    let effect = &answer.data;
    output.receipt(&answer, effect.output.tail.as_deref())?;
    let failed = effect.status != EffectStatus::Succeeded;
    let evidence = effect.evidence.as_ref().map(|evidence| format!(" ({})", text::line(evidence, 400)));
    output.note(&format!(
        "leftoff: effect {}: {}{}{}",
        effect.key,
        effect.state(),
        evidence.unwrap_or_default(),
        if failed { ". Add --retry to run it again." } else { "" }
    ));
    context.exit_code = effect.exit_code.map_or(u8::from(failed), |code| code as u8);
    Ok(())
}

fn state(run: &RunReport) -> (String, Style) {
    let style = match run.status {
        EffectStatus::Unknown => CAUTION,
        EffectStatus::Failed => BAD,
        EffectStatus::Succeeded | EffectStatus::NotRun => Style::new(),
    };
    (run.state(), style)
}

fn describe(EffectDetail { effect, other_runs }: &EffectDetail) -> String {
    let mut facts = Table::default();
    let (words, style) = state(effect);
    facts.row().styled("Result", DIM).styled(words, style);
    let pids: Vec<String> = effect.pids.iter().map(u32::to_string).collect();
    let by = effect.settled_by.as_ref().map(|actor| format!(", settled by {actor}")).unwrap_or_default();
    let known = [
        ("Conflict", (!effect.conflicts.is_empty()).then(|| "it was run on two machines".to_owned())),
        ("Began", Some(format!("{}, by {}", ago(effect.at), effect.actor))),
        ("Cut short", effect.output.cut_short.clone()),
        ("Alive", (!pids.is_empty()).then(|| format!("pid {}", pids.join(", ")))),
        ("Ended", effect.ended_at.map(|at| format!("{}{by}", ago(at)))),
        ("Evidence", effect.evidence.clone()),
        ("Digest", effect.output.digest.clone()),
    ];
    for (label, value) in known {
        value.into_iter().for_each(|value| _ = facts.row().styled(label, DIM).text(value));
    }
    let mut others = Table::default();
    for run in other_runs {
        let (words, style) = state(run);
        others
            .row()
            .time(run.at)
            .text(&run.actor)
            .styled(words, style)
            .text(run.evidence.as_ref().unwrap_or(&run.command));
    }
    let quoted = |text: &str| text::quote(text, "", usize::MAX) + "\n";
    let needs_settling =
        !effect.conflicts.is_empty() || (effect.status == EffectStatus::Unknown && !effect.running);
    let parts = [
        Some(format!(
            "{BOLD}Effect {}{BOLD:#}\n{}{facts}",
            text::line(&effect.key, 200),
            quoted(&effect.command)
        )),
        effect.output.tail.as_ref().map(|tail| format!("{BOLD}End of its output{BOLD:#}\n{}", quoted(tail))),
        (!other_runs.is_empty()).then(|| format!("{BOLD}Other runs{BOLD:#}\n{others}")),
        needs_settling.then(|| format!("Look at the target, then: {}", settle_command(&handle(effect)))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
}
