use leftoff_host::Environment;
use leftoff_ledger::Result;
use leftoff_work::text;

use super::progress::showing;
use super::sync::{ops, point_at_conflicts, remark};
use crate::context::Context;

#[derive(clap::Args)]
#[command(after_help = "Run it in your checkout: it brings the record, and git brings the code.")]
pub struct Arguments {
    /// A folder, a git URL, or a hub's https://HOST/PROJECT
    #[arg(value_name = "WHERE")]
    address: String,
    /// Exchange traces and snapshots too
    #[arg(long)]
    personal: bool,
    /// What to call the remote
    #[arg(long, default_value = "origin")]
    name: String,
}

pub fn run(Arguments { address, personal, name }: Arguments, context: &mut Context) -> Result<()> {
    let source = (name.as_str(), address.as_str(), personal);
    let (workspace, synced) = showing(|progress| {
        leftoff_host::sync::clone(Environment::read()?, &context.target(), source, progress)
    })?;
    let project = text::line(&context.adopt(workspace).project.name, 200);
    context.output.data(&synced, |synced| {
        let (received, disclosure) = (ops(synced.report.received), synced.remote.disclosure());
        format!(
            "Received {received} into project {project}, which now syncs with remote {name}.\n{disclosure}"
        )
    })?;
    remark(context.output, &synced);
    point_at_conflicts(context.output, &synced);
    context.output.note("See where the work left off: leftoff resume");
    Ok(())
}
