use leftoff_host::Environment;
use leftoff_host::actions::review_all;
use leftoff_host::project::Registry;
use leftoff_ledger::{Paging, Result};
use leftoff_work::review::Concern;

use crate::cli::Pages;
use crate::context::Context;
use crate::output::{BAD, CAUTION, DIM};

#[derive(clap::Args)]
pub struct Arguments {
    /// Look at every project
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    pages: Pages,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Silence an item; nothing is deleted
    Dismiss {
        /// The item's id
        id: String,
    },
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let Some(Command::Dismiss { id }) = arguments.command else {
        return list(arguments.all, arguments.pages.into(), context);
    };
    let request_id = context.request_id();
    let dismissed = context.writer()?.dismiss(&id, request_id)?;
    context.output.answer(&dismissed, |dismissal| format!("Dismissed {}", dismissal.item.short()))
}

pub fn list(all: bool, mut paging: Paging, context: &mut Context) -> Result<()> {
    let items = if all {
        let mut items = review_all(&Environment::read()?);
        items.retain(|item| {
            context.global.lane.is_none()
                || item.lane == context.global.lane
                || item.kind == Concern::Unreadable
        });
        items
    } else {
        let scope = context.scope();
        context.reader()?.review(&scope)?
    };
    let when_empty = if all && items.is_empty() && Registry(&Environment::read()?.home).all().is_empty() {
        "Nothing is recorded yet. `leftoff demo` shows what leftoff does, and `leftoff setup` turns it on."
    } else {
        "Nothing needs attention."
    };
    // What needs attention is never behind a page break unless the reader asks for one.
    paging.limit = paging.limit.or(Some(0));
    context.output.list(&paging.slice(items)?, when_empty, |table, item| {
        let style = match item.kind {
            Concern::Unmerged | Concern::Unfinished | Concern::Gap => Default::default(),
            Concern::Blocked | Concern::Unseen | Concern::Interrupted => CAUTION,
            _ => BAD,
        };
        table
            .id(item.id)
            .text(if all { &item.project } else { "" })
            .text(item.lane.as_deref().unwrap_or("-"));
        table.time(item.at).styled(&item.text, style).below(&item.command, DIM);
    })
}
