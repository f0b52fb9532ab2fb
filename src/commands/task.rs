use std::time::Duration;

use leftoff_host::actions::tasks::{Claim, Ending};
use leftoff_ledger::{Page, Paging, Result};
use leftoff_work::graph::NodeKind;
use leftoff_work::task::{ClaimTask, Finish};
use leftoff_work::text;

use super::add::NewNode;
use super::list::Filters;
use super::{nodes, task_review};
use crate::cli::{Guard, Pages, seconds};
use crate::commands::offline::Offline;
use crate::context::Context;
use crate::output::BOLD;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Add a task
    Add(NewNode),
    /// List the tasks that can be started, most urgent first
    Ready(Ready),
    /// List tasks, newest first
    List(Filters),
    /// Show a task in full
    Show(super::show::Arguments),
    /// Show unfinished tasks under their parents
    Tree(Tree),
    /// Take a task, and get the fence that proves it
    Claim(Take),
    /// Finish a task, if all its gates are met
    Done {
        #[command(flatten)]
        end: End,
        /// Go on with no review, for this reason; a failed or stale one still blocks
        #[arg(long, value_name = "REASON")]
        waive_review: Option<String>,
    },
    /// Record a review of a task's work: evidence, never permission
    #[command(subcommand)]
    Review(task_review::Review),
    /// Approve a step's artifacts as they are now; needs a person at a terminal
    Approve {
        /// The task
        id: String,
    },
    /// Record the digest of a step's artifacts, so that it can be approved on a hub
    Submit {
        /// The task
        id: String,
    },
    /// Give a task back
    Release(End),
    /// Finish a task without doing it; a step must be optional
    Skip(End),
    /// Open a finished task again; what was built on it becomes stale
    Reopen(Reopen),
    /// Wait until tasks are finished; exits 6 if a holder dies
    Wait(Wait),
}

#[derive(clap::Args, Default)]
struct Ready {
    /// Only tasks with this label
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    #[command(flatten)]
    pages: Pages,
}

#[derive(clap::Args)]
struct Tree {
    /// Only this task or goal, with all its parts
    id: Option<String>,
    /// How many at most; 0 for all [default: 200]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Go on from the `next` of an earlier page
    #[arg(long, value_name = "C")]
    cursor: Option<String>,
}

#[derive(clap::Args)]
struct Take {
    /// The task
    #[arg(required_unless_present = "next")]
    id: Option<String>,
    /// Take the most urgent ready task
    #[arg(long, conflicts_with = "id")]
    next: bool,
    /// With --next: only a task with this label
    #[arg(long, value_name = "NAME", requires = "next")]
    label: Option<String>,
    /// Take it from a holder that cannot be seen to be alive, for this reason
    #[arg(long, value_name = "REASON")]
    take_over: Option<String>,
    /// Start before what it waits for is finished, for this reason
    #[arg(long, value_name = "REASON", conflicts_with = "next")]
    out_of_order: Option<String>,
    #[command(flatten)]
    guard: Guard,
    #[command(flatten)]
    offline: Offline,
}

#[derive(clap::Args)]
struct End {
    /// The task
    id: String,
    /// The claim's fence; without it, you must be the holder, or the task unclaimed
    #[arg(long, value_name = "F")]
    fence: Option<String>,
    /// The result, or the reason
    #[arg(long, visible_alias = "why", value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    #[command(flatten)]
    guard: Guard,
}

#[derive(clap::Args)]
struct Reopen {
    /// The task
    id: String,
    /// The reason, which each stale task shows
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    why: String,
    #[command(flatten)]
    guard: Guard,
}

#[derive(clap::Args)]
struct Wait {
    /// The tasks
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Return when one of them is finished
    #[arg(long)]
    any: bool,
    /// Exit 124 after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let (output, request_id) = (context.output, context.request_id());
    match arguments.command.unwrap_or(Command::Ready(Ready::default())) {
        Command::Add(node) => super::add::add(&node.of_kind(NodeKind::Task), context),
        Command::List(filters) => super::list::list(Some(NodeKind::Task), filters, context),
        Command::Show(arguments) => super::show::run(arguments, context),
        Command::Ready(Ready { label, pages }) => output.list(
            &context.reader()?.ready(label, &pages.into())?,
            "No task is ready. `leftoff task tree` shows what is held or waiting.",
            nodes::row,
        ),
        Command::Tree(Tree { id, limit, cursor }) => {
            let tree = context.reader()?.task_tree_page(id.as_deref(), &Paging { limit, cursor })?;
            output.list_within(&tree, &tree.page, "No task is unfinished.", |table, branch| {
                nodes::indented_row(table, &branch.node, branch.depth, "")
            })
        }
        Command::Claim(Take { id, label, take_over, out_of_order, guard, offline, .. }) => output.answer(
            &offline.writer(context)?.claim(
                &ClaimTask { id, label, take_over, out_of_order, if_version: guard.if_version },
                request_id,
            )?,
            describe_claim,
        ),
        Command::Done { end, waive_review } => finish(Ending::Done, "Finished", end, waive_review, context),
        Command::Review(review) => task_review::review(review, context),
        Command::Submit { id } => task_review::submit(&id, context),
        Command::Approve { id } => task_review::approve(&id, context),
        Command::Release(end) => finish(Ending::Release, "Released", end, None, context),
        Command::Skip(end) => finish(Ending::Skip, "Skipped", end, None, context),
        Command::Reopen(Reopen { id, why, guard }) => output
            .answer(&context.writer()?.reopen(&id, &why, guard.if_version.as_deref(), request_id)?, |task| {
                nodes::sentence("Reopened", task)
            }),
        Command::Wait(Wait { ids, any, timeout }) => output.list(
            &Page { items: context.reader()?.wait(&ids, any, timeout)?, next: None },
            "",
            nodes::row,
        ),
    }
}

fn finish(
    ending: Ending,
    done: &str,
    End { id, fence, note, guard }: End,
    waive_review: Option<String>,
    context: &mut Context,
) -> Result<()> {
    let request_id = context.request_id();
    let task = context.writer()?.finish(
        ending,
        &Finish { id, fence, note, waive_review, if_version: guard.if_version },
        request_id,
    )?;
    context.output.answer(&task, |task| nodes::sentence(done, task))
}

fn describe_claim(claim: &Claim) -> String {
    let (task, fence) = (&claim.claimed.task, claim.claimed.fence.short());
    let body = claim.body.as_ref().map(|body| text::quote(body, "", usize::MAX) + "\n").unwrap_or_default();
    let attempt = claim
        .previous_attempt
        .as_ref()
        .map(|attempt| format!("\n{BOLD}Earlier attempt{BOLD:#}\n{}\n", nodes::attempt(attempt)));
    format!(
        "{}\n{body}{}When it is done: leftoff task done {} --fence {fence}",
        nodes::sentence("Claimed", task),
        attempt.unwrap_or_default(),
        task.id.short()
    )
}
