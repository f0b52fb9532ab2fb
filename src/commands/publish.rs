use leftoff_ledger::Result;
use leftoff_work::text;

use super::progress::showing;
use super::sync::{ops, point_at_conflicts, remark};
use crate::context::Context;

#[derive(clap::Args)]
#[command(after_help = "It needs a token: run `leftoff remote login HUB-URL` first, or set LEFTOFF_TOKEN.")]
pub struct Arguments {
    /// https://HOST/PROJECT; with no project, it takes this one's name
    #[arg(value_name = "HUB-URL")]
    address: String,
    /// What to call the remote
    #[arg(long, default_value = "hub")]
    name: String,
}

pub fn run(Arguments { address, name }: Arguments, context: &mut Context) -> Result<()> {
    let workspace = context.reader()?;
    let synced = showing(|progress| workspace.publish(&name, &address, progress))?;
    let (url, sent) = (text::line(&synced.remote.address, 500), ops(synced.report.sent));
    context.output.data(&synced, |synced| format!("Sent {sent} to {url}\n{}", synced.remote.disclosure()))?;
    remark(context.output, &synced);
    point_at_conflicts(context.output, &synced);
    context.output.note(&format!(
        "Let someone in with `leftoff hub grant USER writer --hub {url}`. They then run: leftoff clone {url}"
    ));
    Ok(())
}
