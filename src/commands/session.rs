use std::fmt::Write;

use leftoff_host::actions::SessionTrace;
use leftoff_ledger::Result;
use leftoff_work::session::{SessionSummary, Status};
use leftoff_work::text;
use leftoff_work::trace::CallOutcome;

use crate::cli::Pages;
use crate::context::Context;
use crate::output::{BOLD, CAUTION, DIM, GOOD, Output, ago};
use crate::table::Table;

#[derive(clap::Args)]
#[command(
    after_help = "Hooks start and end an agent's sessions. `start` and `end` are for people and scripts."
)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List sessions, and whether each still runs
    List(Pages),
    /// Show a session's prompts and calls, a page of turns at a time
    Show {
        /// [default: this session]
        id: Option<String>,
        #[command(flatten)]
        pages: Pages,
    },
    /// Start a session, and print the id to put in LEFTOFF_SESSION
    Start {
        /// The process whose life is the session's [default: the caller]
        #[arg(long)]
        pid: Option<u32>,
    },
    /// End a session, also one whose process cannot be seen from here
    End {
        /// [default: this session]
        id: Option<String>,
    },
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let (output, request_id) = (context.output, context.request_id());
    match arguments.command.unwrap_or(Command::List(Pages::default())) {
        Command::List(pages) => output.list(
            &context.reader()?.sessions(&pages.into())?,
            "No sessions yet. `leftoff setup` records your agents' sessions.",
            row,
        ),
        Command::Show { id, pages } => {
            let trace = context.reader()?.session(id.as_deref(), &pages.into())?;
            output.data(&trace, describe).inspect(|()| point_at_earlier_turns(output, &trace))
        }
        Command::Start { pid } => output
            .answer(&context.writer()?.start_session(pid, request_id)?, |started| {
                started.session.id.to_string()
            }),
        Command::End { id } => {
            let ended = context.writer()?.end_session(id.as_deref(), request_id)?;
            output.answer(&ended, |ended| {
                format!("Session {}: {}", ended.session.id.short(), ended.status.describe())
            })
        }
    }
}

pub fn point_at_earlier_turns(output: Output, trace: &SessionTrace) {
    if let Some(cursor) = &trace.turns.next {
        output.note(&format!("Earlier turns: --cursor {cursor}"));
    }
}

pub fn row(table: &mut Table, summary: &SessionSummary) {
    let style = match summary.status {
        Status::Live => GOOD,
        Status::Interrupted | Status::Unknown => CAUTION,
        Status::Ended | Status::EndedWithoutCloseout => Default::default(),
    };
    table
        .id(summary.session.id)
        .time(summary.last_active_at)
        .text(&summary.session.lane)
        .text(&summary.session.actor);
    table
        .styled(summary.status.describe(), style)
        .styled(if summary.session.reconstructed { "reconstructed" } else { "" }, DIM)
        .text(text::clip(summary.request.as_deref().unwrap_or_default(), 70));
}

pub fn describe(trace: &SessionTrace) -> String {
    let mut heading = Table::default();
    row(heading.row(), &SessionSummary { request: None, ..trace.summary.clone() });
    let mut words = heading.to_string();
    for turn in trace.turns.items.iter().rev() {
        let _ = writeln!(words, "\n{BOLD}Turn, {}{BOLD:#}", ago(turn.at));
        turn.prompt.iter().for_each(|prompt| words += &(text::quote(prompt, "", usize::MAX) + "\n"));
        let mut calls = Table::default();
        if turn.calls_left_out > 0 {
            calls
                .row()
                .text("")
                .styled(format!("({} earlier)", text::count(turn.calls_left_out, "call")), DIM);
        }
        for call in &turn.calls {
            let result = match (call.exit_code, call.outcome) {
                (Some(code), _) => format!("exit {code}"),
                (None, None) if trace.summary.status.is_over() => "unknown".to_owned(),
                (None, None) => "no result yet".to_owned(),
                (None, Some(outcome)) => leftoff_work::Named::name(outcome).to_owned(),
            };
            let is_plain =
                call.outcome == Some(CallOutcome::Finished) && call.exit_code.is_none_or(|code| code == 0);
            calls.row().styled(result, if is_plain { DIM } else { CAUTION }).text(&call.call);
            call.tail
                .iter()
                .filter(|_| !is_plain)
                .flat_map(|tail| tail.lines())
                .for_each(|line| _ = calls.below(format!("> {line}"), DIM));
        }
        words += &calls.to_string();
        turn.reply
            .iter()
            .for_each(|reply| words += &format!("Reply:\n{}\n", text::quote(reply, "", usize::MAX)));
    }
    words
}
