use std::collections::BTreeMap;

use leftoff_host::actions::log::LogEntry;
use leftoff_ledger::{Result, Scope};
use leftoff_work::text;

use crate::cli::Pages;
use crate::context::Context;
use crate::output::{BOLD, DIM};
use crate::table::Table;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show this op, with the values that it wrote
    op: Option<String>,
    #[command(flatten)]
    pages: Pages,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let output = context.output;
    match arguments.op {
        Some(op) => output.data(&context.reader()?.op(&op)?, describe),
        None => output.list(&context.reader()?.log(&arguments.pages.into())?, "The ledger is empty.", row),
    }
}

fn row(table: &mut Table, entry: &LogEntry) {
    let mut kinds = BTreeMap::<&str, usize>::new();
    entry.changes.iter().for_each(|change| *kinds.entry(&change.kind).or_default() += 1);
    let kinds: Vec<String> = kinds
        .into_iter()
        .map(|(kind, count)| if count == 1 { kind.to_owned() } else { text::count(count, kind) })
        .collect();
    let scope = if entry.scope == Scope::Shared { "shared" } else { "local" };
    table
        .id(entry.id)
        .time(entry.at)
        .text(&entry.actor)
        .text(&entry.verb)
        .styled(scope, DIM)
        .text(kinds.join(", "))
        .text(entry.title.as_deref().unwrap_or_default());
}

fn describe(entry: &LogEntry) -> String {
    let mut heading = Table::default();
    row(heading.row(), entry);
    let mut words = format!("{heading}{DIM}{}, clock {}{DIM:#}\n", entry.at, entry.clock);
    for change in &entry.changes {
        words += &format!("\n{BOLD}{} {}{BOLD:#}\n", text::line(&change.kind, 100), change.record.short());
        for field in &change.fields {
            let replaces: Vec<String> = field.replaces.iter().map(|op| op.short()).collect();
            let replaces = if replaces.is_empty() {
                String::new()
            } else {
                format!(" {DIM}(replaces {}){DIM:#}", replaces.join(", "))
            };
            words += &format!("  {} = {}{replaces}\n", field.name, text::inert(&field.value.to_string()));
        }
    }
    words
}
