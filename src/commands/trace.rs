use std::collections::{HashMap, HashSet};

use leftoff_ledger::{Id, Paging, Result};
use leftoff_work::Named;
use leftoff_work::graph::walk::{Direction, Step};

use super::nodes;
use crate::context::Context;
use crate::output::DIM;
use crate::table::Table;

#[derive(clap::Args)]
pub struct Arguments {
    /// The node to start from
    id: String,
    /// Follow what led to it
    #[arg(long)]
    up: bool,
    /// Follow what came of it; with neither or both, follow every link
    #[arg(long)]
    down: bool,
    /// How many links to follow at most
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// How many nodes at most; 0 for all [default: 100]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Go on from the `next` of an earlier page
    #[arg(long, value_name = "C")]
    cursor: Option<String>,
}

pub fn run(Arguments { id, up, down, depth, limit, cursor }: Arguments, context: &mut Context) -> Result<()> {
    let direction = match (up, down) {
        (true, false) => Direction::Up,
        (false, true) => Direction::Down,
        _ => Direction::Both,
    };
    let walk = context.reader()?.trace_page(&id, direction, depth, &Paging { limit, cursor })?;
    context.output.data(&walk, |walk| tree(&walk.page.items))?;
    context.output.after_page(&walk.page, "There is no more.");
    if walk.truncated && walk.page.next.is_none() {
        context.output.note("There is more: raise --depth.");
    }
    Ok(())
}

/// A step that was reached from an earlier page stands at the top.
fn tree(steps: &[Step]) -> String {
    let shown: HashSet<Id> = steps.iter().map(|step| step.node.id).collect();
    let mut below = HashMap::<Option<Id>, Vec<&Step>>::new();
    for step in steps.iter().rev() {
        below.entry(step.via.filter(|via| shown.contains(via))).or_default().push(step);
    }
    let (mut table, mut pending) = (Table::default(), below.remove(&None).unwrap_or_default());
    while let Some(step) = pending.pop() {
        let link = step.link_type.map(|link| {
            if step.outgoing { format!("{} → ", link.name()) } else { format!("← {} ", link.name()) }
        });
        nodes::indented_row(table.row(), &step.node, step.depth, &link.unwrap_or_default());
        step.why.iter().for_each(|why| _ = table.below(why, DIM));
        pending.extend(below.remove(&Some(step.node.id)).unwrap_or_default());
    }
    table.fitted()
}
