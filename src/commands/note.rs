use leftoff_ledger::Result;

use crate::context::Context;

#[derive(clap::Args)]
pub struct Arguments {
    /// The node
    id: String,
    /// The note
    #[arg(allow_hyphen_values = true)]
    text: String,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let request_id = context.request_id();
    let note = context.writer()?.note(&arguments.id, &arguments.text, request_id)?;
    context.output.answer(&note, |note| format!("Noted on {}", note.node.short()))
}
