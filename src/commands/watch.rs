use std::io::Write;
use std::ops::ControlFlow;

use leftoff_host::hub::wire::{Cursor, Event};
use leftoff_host::hub::{Address, Client, Heard};
use leftoff_host::{Environment, Workspace, local_time};
use leftoff_ledger::{Access, Result, Scope};
use leftoff_work::text;
use serde_json::json;

use crate::context::Context;
use crate::output::{DIM, ID};

#[derive(clap::Args)]
#[command(after_help = "With --json it prints one object a line, and each op has a `cursor` to go on from.")]
pub struct Arguments {
    /// A hub's address [default: this project's hub, else this machine's store]
    #[arg(value_name = "HUB-URL")]
    hub: Option<String>,
    /// Watch this machine's store, though the project has a hub
    #[arg(long, conflicts_with = "hub")]
    local: bool,
    /// Start after this cursor; 0 is the start of the log [default: now]
    #[arg(long, value_name = "C")]
    cursor: Option<String>,
    /// Stop after this many ops
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
}

fn line(Event { sender, op, .. }: &Event) -> String {
    let mut kinds: Vec<&str> = op.changes.iter().map(|change| change.kind.as_str()).collect();
    kinds.dedup();
    let sent =
        sender.as_ref().filter(|sender| **sender != op.actor).map(|sender| format!(" (sent by {sender})"));
    let (verb, who) =
        (text::line(&op.verb, 40), text::line(&(op.actor.clone() + &sent.unwrap_or_default()), 200));
    let scope = if op.scope == Scope::Local { ", local" } else { "" };
    let kinds = format!("{DIM}{}{scope}{DIM:#}", text::line(&kinds.join(", "), 200));
    let title = op.title.as_ref().map(|title| text::line(title, 200));
    format!(
        "{DIM}{}{DIM:#}  {ID}{}{ID:#}  {verb:<14}  {who}  {}",
        local_time(op.at),
        op.id.short(),
        title.unwrap_or(kinds)
    )
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let after = arguments.cursor.as_deref().map(str::parse::<Cursor>).transpose()?;
    let hub = match arguments.hub {
        Some(url) => Some(Address::parse(&url)?),
        None => context.reader()?.hub()?.filter(|_| !arguments.local),
    };
    let (output, is_json, mut left) =
        (context.output, context.global.json, arguments.limit.filter(|limit| *limit > 0));
    let what = hub.as_ref().map_or("this machine's store".to_owned(), Address::to_string);
    // A claim or a finish writes no title, so that is looked up, where this machine has the project.
    let mut titles = Workspace::open(Environment::read()?, &context.target(), Access::Read).ok();
    let mut listener = |heard| {
        let (data, words) = match heard {
            Heard::Ready(_) => {
                output.note(&format!("Watching {what}. Ctrl-C ends it."));
                return ControlFlow::Continue(());
            }
            Heard::Down(why) => {
                output.warn(&format!("{why}. Reconnecting; nothing will be missed."));
                return ControlFlow::Continue(());
            }
            Heard::Reset => (
                json!({ "reset": true }),
                "The log was restored or renumbered. All of it follows.".to_owned(),
            ),
            Heard::Op(mut event) => {
                event.op.title =
                    event.op.title.take().or_else(|| titles.as_mut()?.title_of_changed(&event.op).ok()?);
                left = left.map(|left| left - 1);
                (json!(event), line(&event))
            }
        };
        let line = if is_json {
            text::json(&json!({ "outcome": "ok", "data": data })).unwrap_or_default()
        } else {
            words
        };
        // Unlike any other command, this one has to notice that its reader has gone.
        let is_read = writeln!(anstream::stdout(), "{line}").is_ok();
        if is_read && left != Some(0) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    match hub {
        Some(address) => Client::new(&Environment::read()?.home, address, None)?.watch(after, &mut listener),
        None => context.reader()?.watch(after, &mut listener),
    }
}
