//! Nodes in words, for the commands that share them.

use leftoff_work::graph::{NodeKind, NodeSummary, Status, WAITING_COUNTED_MAX};
use leftoff_work::task::Attempt;
use leftoff_work::{Named, text};

use crate::output::{CAUTION, DIM, GOOD, ID, ago};
use crate::table::Table;

/// Deeper levels would push the titles off the screen.
const INDENT_LEVELS_MAX: usize = 12;

/// `2` or `P2`.
pub fn priority(text: &str) -> Result<u8, &'static str> {
    text.trim_start_matches(['P', 'p']).parse().map_err(|_| "give a number from 0 (most urgent) to 4")
}

/// "Added goal x4t9wb2c: Title".
pub fn sentence(done: &str, node: &NodeSummary) -> String {
    format!("{done} {} {ID}{}{ID:#}: {}", node.kind.name(), node.id.short(), text::line(&node.title, 200))
}

pub fn row(table: &mut Table, node: &NodeSummary) {
    indented_row(table, node, 0, "");
}

pub fn indented_row(table: &mut Table, node: &NodeSummary, depth: usize, lead: &str) {
    let before_title = "  ".repeat(depth.min(INDENT_LEVELS_MAX)) + lead;
    let after_holder = if node.holder_gone { ", who is gone" } else { "" };
    let style = match node.status {
        Status::InProgress | Status::Active => GOOD,
        Status::Stale => CAUTION,
        Status::Open | Status::Pending => Default::default(),
        _ => DIM,
    };
    let kind =
        node.priority.map_or_else(|| node.kind.name().to_owned(), |priority| format!("task P{priority}"));
    let waits = node.waiting_for > 0 && matches!(node.status, Status::Open | Status::Stale);
    let notes = [
        node.holder.as_ref().map(|holder| format!("claimed by {holder}{after_holder}")),
        waits.then(|| {
            format!(
                "waits for {}{}",
                node.waiting_for,
                if node.waiting_for >= WAITING_COUNTED_MAX { "+" } else { "" }
            )
        }),
        (node.kind == NodeKind::Decision && !node.confirmed).then(|| "unconfirmed".to_owned()),
        (!node.conflicts.is_empty()).then(|| "CONFLICT".to_owned()),
    ];
    let notes: Vec<String> = notes
        .into_iter()
        .flatten()
        .chain(node.labels.iter().take(3).map(|label| format!("#{label}")))
        .collect();
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    table
        .id(node.id)
        .text(kind)
        .styled(node.status.name(), style)
        .time(node.at)
        .text(format!("{before_title}{}{notes}", text::clip(&node.title, 100)));
}

pub fn attempt(attempt: &Attempt) -> String {
    let mut facts = Table::default();
    facts.row().styled("By", DIM).text(format!(
        "{}, last active {} (leftoff session show {})",
        attempt.actor,
        ago(attempt.at),
        attempt.session.short()
    ));
    let files = (!attempt.files.is_empty()).then(|| text::some_of(&attempt.files, attempt.files.len(), 6));
    let snapshot = attempt
        .snapshot
        .filter(|_| files.is_some())
        .map(|id| format!("leftoff snapshot restore {}", id.short()));
    let known = [
        ("Request", &attempt.request),
        ("Summary", &attempt.summary),
        ("Next", &attempt.next),
        ("Files", &files),
        ("Its work", &snapshot),
    ];
    known
        .iter()
        .filter_map(|(label, value)| Some((label, value.as_ref()?)))
        .for_each(|(label, value)| _ = facts.row().styled(label, DIM).text(value));
    attempt.unknown.iter().for_each(|call| _ = facts.row().styled("No result", CAUTION).text(call));
    facts.to_string()
}
