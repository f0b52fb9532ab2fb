use leftoff_host::codes::NO_HUB;
use leftoff_host::sync::{Comparison, Remote};
use leftoff_ledger::{Page, Paging, Result, Time};
use leftoff_work::reconcile::PENDING_COUNTED_MAX;
use leftoff_work::text;
use serde::Serialize;

use super::sync::{pending, warn_of_unread};
use crate::cli::Pages;
use crate::context::Context;
use crate::output::{CAUTION, DIM, GOOD, ago};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add a remote for this project; nothing is sent until a sync or a closeout
    Add {
        name: String,
        /// A folder, or a git URL (file://, ssh://, user@host:path, or ending in .git)
        #[arg(value_name = "WHERE")]
        address: String,
        /// Send prompts, commands, output and snapshots too, at the end of each turn
        #[arg(long)]
        personal: bool,
    },
    /// List the remotes, without reaching for them
    List(Pages),
    /// Compare every op here and there, and list what is pending each way
    Status {
        /// [default: every remote]
        name: Option<String>,
        /// How many ops to list each way; 0 for all [default: 20]
        #[arg(short = 'n', long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Stop syncing with a remote; no op is deleted, here or there
    Remove { name: String },
    #[command(hide = true)]
    Login { name: Option<String> },
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    remote: Remote,
    pulled_at: Option<Time>,
    pending: usize,
    problem: Option<String>,
}

#[derive(Serialize)]
struct Compared {
    #[serde(flatten)]
    remote: Remote,
    #[serde(flatten)]
    comparison: Comparison,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    match arguments.command.unwrap_or(Command::List(Pages::default())) {
        Command::Add { name, address, personal } => {
            let added = context.writer()?.add_remote(&name, &address, personal)?;
            context.output.answer(&added, |added| {
                format!(
                    "Added remote {name} at {}\n{}",
                    text::line(&added.remote.address, 500),
                    added.disclosure
                )
            })?;
            context.output.note(&format!(
                "See what would leave with `leftoff sync {name} --dry-run`, and send it with `leftoff sync`."
            ));
            Ok(())
        }
        Command::List(pages) => list(pages.into(), context),
        Command::Status { name, limit } => {
            status(name.as_deref(), Paging { limit, cursor: None }.limit(), context)
        }
        Command::Remove { name } => {
            let removed = context.reader()?.remove_remote(&name)?;
            context.output.data(&removed, |remote| {
                format!(
                    "Removed remote {name}. What was sent is still at {}",
                    text::line(&remote.address, 500)
                )
            })
        }
        Command::Login { .. } => Err(NO_HUB
            .error("only a hub takes a login, and this leftoff cannot sync with one")
            .hint("A git remote uses your git credentials, and a folder needs none.")),
    }
}

fn list(paging: Paging, context: &mut Context) -> Result<()> {
    let remotes = context.reader()?.remotes()?.into_iter();
    let listed = remotes.map(|(remote, seen)| Listed {
        remote,
        pulled_at: seen.pulled_at,
        pending: seen.pending,
        problem: seen.problem,
    });
    let when_empty = "No remotes. Add a folder or a git URL: leftoff remote add NAME WHERE";
    context.output.list(&paging.slice(listed.collect())?, when_empty, |table, listed| {
        let Listed { remote, pulled_at, pending, problem } = listed;
        table.text(&remote.name).text(&remote.address).text(if remote.personal { "personal" } else { "" });
        table.styled(pulled_at.map_or("never synced".to_owned(), |at| format!("synced {}", ago(at))), DIM);
        table.text(match *pending {
            0 => String::new(),
            PENDING_COUNTED_MAX => format!("{pending} or more to send"),
            _ => format!("{pending} to send"),
        });
        problem.iter().for_each(|problem| _ = table.below(problem, CAUTION));
    })
}

fn status(name: Option<&str>, limit: usize, context: &mut Context) -> Result<()> {
    let workspace = context.reader()?;
    let remotes = workspace.chosen_remotes(name)?;
    let compare =
        |remote| workspace.compare_with(&remote, limit).map(|comparison| Compared { remote, comparison });
    let page = Page { items: remotes.into_iter().map(compare).collect::<Result<_>>()?, next: None };
    let describe = |Compared { remote, comparison }: &Compared| {
        let (name, here, there) = (&remote.name, comparison.local_digest, comparison.remote_digest);
        if comparison.in_sync {
            format!("{name}: {GOOD}in sync{GOOD:#} (digest {here})\n")
        } else {
            format!(
                "{name}: {CAUTION}not in sync{CAUTION:#} (digest {here} here, {there} there)\n{}",
                pending(comparison)
            )
        }
    };
    context.output.data(&page, |page| page.items.iter().map(describe).collect())?;
    page.items
        .iter()
        .for_each(|item| warn_of_unread(context.output, &item.remote.name, &item.comparison.unread));
    if let Some(item) =
        page.items.iter().find(|item| item.comparison.local_digest != item.comparison.remote_digest)
    {
        context.output.note(&format!("Bring them together: leftoff sync {}", item.remote.name));
    }
    Ok(())
}
