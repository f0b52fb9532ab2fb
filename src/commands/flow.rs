use anstyle::Style;
use leftoff_host::flow::{Drive, Progress, shipped};
use leftoff_ledger::Result;
use leftoff_work::codes::FLOW_STOPPED;
use leftoff_work::flow::{Flow, FlowReport, NewFlow, StepReport};
use leftoff_work::graph::Status;
use leftoff_work::{Named, text};

use crate::cli::{Pages, seconds};
use crate::commands::offline::Offline;
use crate::context::Context;
use crate::output::{BAD, BOLD, CAUTION, DIM, GOOD, ID, ago};
use crate::prompt::{agrees, has_terminal};
use crate::table::Table;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Check a flow file, pin it, and add a task for each step
    Start {
        /// A TOML file, `feature` or `repair`
        #[arg(value_name = "FILE|NAME")]
        source: String,
        #[command(flatten)]
        new: New,
    },
    /// List flows, newest first
    List(Pages),
    /// Draw a flow's steps, and what each is waiting for
    Show {
        /// Its id or name [default: the live one]
        flow: Option<String>,
    },
    /// Run the steps that have a command, up to a gate or a step for a person
    Run {
        /// Its id or name; a file or a shipped flow with no instance yet is started [default: the live one]
        flow: Option<String>,
        #[command(flatten)]
        new: New,
        #[command(flatten)]
        offline: Offline,
        /// Run a failed command again
        #[arg(long)]
        retry: bool,
        /// End a step's command after this long, which leaves it unknown
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        timeout: Option<std::time::Duration>,
    },
    /// End a flow; its evidence, its unknown effects and its folder stay
    Cancel {
        /// Its id or name [default: the live one]
        flow: Option<String>,
        /// The reason
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        why: String,
    },
    /// Print a shipped flow's file, to read it or to start your own from it
    Template {
        /// `feature` or `repair`
        name: String,
    },
}

#[derive(clap::Args)]
struct New {
    /// Tells instances of one flow apart [default: the lane's name]
    #[arg(long)]
    name: Option<String>,
    /// Give a setting its value (repeatable)
    #[arg(long, value_name = "SETTING=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().to_lowercase(), value.to_owned()))
        .ok_or("write it as SETTING=VALUE")
}

impl From<New> for NewFlow {
    fn from(New { name, set }: New) -> Self {
        Self { name, settings: set.into_iter().collect() }
    }
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let (output, request_id) = (context.output, context.request_id());
    match arguments.command.unwrap_or(Command::List(Pages::default())) {
        Command::Start { source, new } => output.answer(&context.writer()?.start_flow(&source, &new.into(), request_id)?, draw),
        Command::List(pages) => output.list(
            &context.reader()?.flows(&pages.into())?,
            "No flows yet. `leftoff flow start feature` begins one; `repair` and your own TOML files work too.",
            |table, flow| {
                table.id(flow.id).text(&flow.flow).text(&flow.name).text(flow.status.name());
                table.text(format!("{} of {} steps", flow.steps_finished, flow.step_count)).time(flow.at);
            },
        ),
        Command::Show { flow } => output.data(&context.reader()?.flow(flow.as_deref())?, draw),
        Command::Run { flow, new, offline, retry, timeout } => {
            offline.writer(context)?;
            let (drive, yes) =
                (Drive { source: flow, new: new.into(), retry, timeout, stdout_is_taken: context.global.json }, context.global.yes);
            let tell = |progress: Progress<'_>| {
                match progress {
                    Progress::Untrusted(flow, why) => confirm(flow, why, yes, output)?,
                    Progress::Running(step) => output.note(&format!("leftoff: step {step}")),
                    Progress::Done(step) => output.note(&format!("leftoff: step {step} is done")),
                }
                Ok(())
            };
            output.data(&context.writer()?.run_flow(&drive, &tell)?, draw)
        }
        Command::Cancel { flow, why } => output.answer(&context.writer()?.cancel_flow(flow.as_deref(), &why, request_id)?, draw),
        Command::Template { name } => {
            let text = shipped(&name)?;
            output.data(&serde_json::json!({ "text": text }), |_| text.to_owned())
        }
    }
}

/// Shows all that a flow from elsewhere could run, uncut.
fn confirm(flow: &Flow, why: &str, yes: bool, output: crate::output::Output) -> Result<()> {
    let settings = flow.plan.settings.iter().map(|(name, value)| (format!("setting {name}"), value));
    let commands = flow.plan.steps.iter().flat_map(|step| {
        let named = [("directory", &step.dir), ("run", &step.run), ("probe", &step.probe)];
        let named = named.into_iter().filter_map(|(what, text)| Some((what, text.as_ref()?)));
        named
            .chain(step.checks.iter().map(|check| ("check", check)))
            .map(|(what, text)| (format!("{what} of step {}", step.name), text))
    });
    let shown: String = settings
        .chain(commands)
        .filter(|(_, text)| !text.is_empty())
        .map(|(what, text)| format!("\n{}:\n{}", text::line(&what, 200), text::quote(text, "  ", usize::MAX)))
        .collect();
    output.warn(&format!("flow {} {why}. It would run:{shown}", flow.label()));
    if yes || (has_terminal() && agrees("", "Run these commands here?")) {
        return Ok(());
    }
    Err(FLOW_STOPPED
        .error("nothing was run, since the commands were not agreed to")
        .hint("Read them. If you trust them, repeat this command with --yes."))
}

fn draw(report: &FlowReport) -> String {
    let (flow, mut table) = (&report.summary, Table::default());
    for (place, step) in report.steps.iter().enumerate() {
        let previous = place.checked_sub(1).map(|previous| report.steps[previous].plan.name.clone());
        draw_step(table.row(), step, step.plan.after == previous.as_slice());
    }
    let why = flow.cancelled.as_ref().map(|ending| format!("{}\n", text::quote(&ending.why, "", 1000)));
    let folder = report
        .folder
        .as_ref()
        .map(|folder| format!("{DIM}Its folder (@/):{DIM:#} {}\n", text::inert(folder)));
    let unseen = if report.unseen {
        "There is no checkout here, so files and checks were not looked at.\n"
    } else {
        ""
    };
    format!(
        "{BOLD}Flow{BOLD:#} {ID}{}{ID:#} {}: {}, {} of {} steps finished, started {}\n{}{}{unseen}\n{table}",
        flow.id.short(),
        text::line(&format!("{} ({})", flow.flow, flow.name), 300),
        flow.status.name(),
        flow.steps_finished,
        flow.step_count,
        ago(flow.at),
        why.unwrap_or_default(),
        folder.unwrap_or_default()
    )
}

fn draw_step(table: &mut Table, step: &StepReport, follows_previous: bool) {
    let (plan, plain) = (&step.plan, Style::new());
    let (mark, state, style) = match step.status {
        None => ("[!]", "removed".to_owned(), BAD),
        Some(Status::Done) if step.unmet.is_empty() => ("[x]", "done".to_owned(), GOOD),
        Some(Status::Done) => ("[!]", "done, no longer holds".to_owned(), CAUTION),
        Some(Status::Stale) => ("[!]", "stale".to_owned(), CAUTION),
        Some(Status::InProgress) => (
            "[>]",
            step.holder.as_ref().map_or("holder gone".to_owned(), |holder| format!("held by {holder}")),
            BOLD,
        ),
        Some(Status::Open) if step.waiting_for.is_empty() => ("[>]", "next".to_owned(), BOLD),
        Some(Status::Open) => ("[ ]", format!("waits for {}", step.waiting_for.join(", ")), DIM),
        Some(status) => ("[-]", status.name().to_owned(), DIM),
    };
    let traits = [
        (plan.optional, "optional"),
        (plan.review, "review"),
        (plan.approval, "approval"),
        (plan.run.is_some(), "runs"),
    ];
    let mut traits: Vec<String> =
        traits.iter().filter(|(holds, _)| *holds).map(|(_, word)| (*word).to_owned()).collect();
    traits.extend(
        (!follows_previous && !plan.after.is_empty()).then(|| format!("after {}", plan.after.join(" and "))),
    );
    let title = if plan.title == plan.name { "" } else { &plan.title };
    table
        .styled(mark, style)
        .id(step.id)
        .text(&plan.name)
        .styled(state, style)
        .text(text::clip(title, 60))
        .styled(traits.join(", "), DIM);
    step.stale_reason.iter().for_each(|reason| _ = table.below(reason, CAUTION));
    let lapsed = step.unmet.iter().any(|unmet| unmet.gate == leftoff_work::flow::gate::Gate::Approval);
    let approval = step.approvals.first().filter(|_| step.status == Some(Status::Done) && !lapsed);
    let evidence = (step
        .note
        .iter()
        .filter(|_| step.status != Some(Status::Dropped))
        .map(|note| format!("note: {note}")))
    .chain(approval.map(|approval| format!("approved by {} {}", approval.person, ago(approval.at))))
    .chain(step.waivers.iter().map(|waiver| waiver.describe()))
    .chain(step.reviews.iter().filter_map(|review| review.result.as_ref()).flat_map(|result| {
        let findings = result.findings.iter().map(|finding| format!("finding: {finding}"));
        [format!("reviewed by {} {}: {}", result.actor, ago(result.at), result.outcome.name())]
            .into_iter()
            .chain(findings)
    }));
    evidence.for_each(|line| _ = table.below(line, DIM));
    step.unmet.iter().for_each(|unmet| _ = table.below(format!("- {}", unmet.describe()), plain));
}
