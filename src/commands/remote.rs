use std::path::Path;

use leftoff_host::Environment;
use leftoff_host::hub::{self, Address};
use leftoff_host::sync::{Comparison, Medium, Remote};
use leftoff_ledger::{Page, Paging, Result, Time};
use leftoff_work::codes::BAD_INPUT;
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
        /// What to call it, such as origin
        name: String,
        /// A folder, a git URL (file://, ssh://, user@host:path, or ending in .git), or a hub's https://HOST/PROJECT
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
    Remove {
        /// The remote
        name: String,
    },
    /// Keep a hub's token for this user. It comes from LEFTOFF_TOKEN, a prompt or standard input
    Login {
        /// A hub's address, or its name as a remote [default: this project's hub]
        hub: Option<String>,
    },
    /// Forget a hub's token on this machine. It stays valid until it is revoked
    Logout {
        /// A hub's address, or its name as a remote [default: this project's hub]
        hub: Option<String>,
    },
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    remote: Remote,
    pulled_at: Option<Time>,
    pending: usize,
    problem: Option<String>,
    refused: Vec<String>,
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
                    "Removed remote {name}. Anything that was sent is still at {}",
                    text::line(&remote.address, 500)
                )
            })
        }
        Command::Login { hub } => {
            let (address, home) = (hub_named(hub, context)?, Environment::read()?.home);
            let identity = hub::login(&home, &address, &token(context)?)?;
            let user = text::line(identity["user"].as_str().unwrap_or_default(), 80);
            context.output.data(&identity, |_| format!("Signed in to {} as {user}.", address.hub))
        }
        Command::Logout { hub } => {
            let address = hub_named(hub, context)?;
            let forgot = hub::logout(&Environment::read()?.home, &address)?;
            context.output.data(&serde_json::json!({ "hub": address.hub, "forgot": forgot }), |_| {
                format!("No token for {} is kept here now.", address.hub)
            })
        }
    }
}

fn hub_named(name: Option<String>, context: &mut Context) -> Result<Address> {
    if let Some(url) = name.as_ref().filter(|name| name.contains("://")) {
        return Address::parse(url);
    }
    let remotes = context.reader()?.chosen_remotes(name.as_deref())?;
    let hub = remotes.iter().find(|remote| remote.kind == Medium::Hub).ok_or_else(|| {
        BAD_INPUT
            .error(
                "only a hub takes a token: a git remote uses your git credentials, and a folder needs none",
            )
            .hint("Give a hub's address: leftoff remote login https://HOST")
    })?;
    Address::parse(&hub.address)
}

/// Never an argument, which other users and the shell's history would see.
fn token(context: &Context) -> Result<String> {
    let token = match std::env::var("LEFTOFF_TOKEN").ok().filter(|token| !token.trim().is_empty()) {
        Some(token) => token,
        None if context.can_prompt() => {
            inquire::Password::new("Token:").without_confirmation().prompt().unwrap_or_default()
        }
        None => leftoff_host::read_text(Path::new("-"), 1 << 20)?,
    };
    if token.trim().is_empty() {
        return Err(BAD_INPUT
            .error("no token was given")
            .hint("Type it when asked on a terminal, pipe it in, or set LEFTOFF_TOKEN."));
    }
    Ok(token)
}

fn list(paging: Paging, context: &mut Context) -> Result<()> {
    let remotes = context.reader()?.remotes()?.into_iter();
    let listed = remotes.map(|(remote, seen)| Listed {
        remote,
        pulled_at: seen.pulled_at,
        pending: seen.pending,
        problem: seen.problem,
        refused: seen.refused,
    });
    let when_empty = "No remotes. Add a folder, a git URL or a hub: leftoff remote add NAME WHERE";
    context.output.list(&paging.slice(listed.collect())?, when_empty, |table, listed| {
        let Listed { remote, pulled_at, pending, problem, refused } = listed;
        table.text(&remote.name).text(&remote.address).text(if remote.personal { "personal" } else { "" });
        table.styled(pulled_at.map_or("never synced".to_owned(), |at| format!("synced {}", ago(at))), DIM);
        table.text(match *pending {
            0 => String::new(),
            PENDING_COUNTED_MAX => format!("{pending} or more to send"),
            _ => format!("{pending} to send"),
        });
        problem.iter().for_each(|problem| _ = table.below(problem, CAUTION));
        refused.iter().for_each(|op| _ = table.below(format!("refused {op}"), CAUTION));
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
        } else if here == there {
            format!(
                "{name}: {CAUTION}not all of it can be read{CAUTION:#}, and the rest is in sync (digest {here})\n"
            )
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
    let refusals = context.reader()?.remotes()?;
    for Compared { remote, comparison } in &page.items {
        let refused =
            refusals.iter().find(|(known, _)| known == remote).map_or(0, |(_, seen)| seen.refused.len());
        let name = &remote.name;
        if comparison.incoming.ops > 0 || comparison.outgoing.ops > refused {
            context.output.note(&format!("Bring them together: leftoff sync {name}"));
        } else if comparison.outgoing.ops > 0 {
            context
                .output
                .note(&format!("All that is left is what {name} refused. See why: leftoff remote list"));
        }
    }
    Ok(())
}
