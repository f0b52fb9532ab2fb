use leftoff_ledger::Result;
use leftoff_work::text;

use crate::context::Context;

#[derive(clap::Args)]
#[command(
    after_help = "It appends the op's inverse, so nothing leaves the log. `leftoff log` and `leftoff show` give op ids."
)]
pub struct Arguments {
    /// The op's id
    op: String,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let request_id = context.request_id();
    let undone = context.writer()?.undo(&arguments.op, request_id)?;
    context.output.answer(&undone, |undone| {
        let counts = [(undone.removed.len(), "removed"), (undone.restored.len(), "put back")];
        let counts: Vec<String> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{} {what}", text::count(*count, "record")))
            .collect();
        format!("Undid {} ({}): {}", undone.id.short(), text::line(&undone.verb, 40), counts.join(", "))
    })
}
