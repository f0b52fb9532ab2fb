use std::path::PathBuf;

use leftoff_ledger::Result;
use leftoff_work::text;

use crate::context::Context;

#[derive(clap::Args)]
#[command(
    after_help = "The file is copied into the store, and shared with the node. `leftoff show ATTACHMENT --raw` prints it."
)]
pub struct Arguments {
    /// The node
    id: String,
    /// The file to copy into the store
    file: PathBuf,
    /// Attach it although it looks like a credential
    #[arg(long)]
    secret: bool,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let request_id = context.request_id();
    let attached = context.writer()?.attach(&arguments.id, &arguments.file, arguments.secret, request_id)?;
    context.output.answer(&attached, |file| {
        format!("Attached {} to {} as {}", text::line(&file.name, 200), file.node.short(), file.id.short())
    })
}
