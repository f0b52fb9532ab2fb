use leftoff_ledger::{Page, Result};

use crate::context::Context;

#[derive(clap::Args)]
#[command(
    after_help = "It invents nothing and leaves live sessions alone. Hooks run it at the start of each session."
)]
pub struct Arguments {}

pub fn run(_: Arguments, context: &mut Context) -> Result<()> {
    let items = context.writer()?.recover()?;
    context.writer()?.apply_retention();
    context.output.list(&Page { items, next: None }, "Nothing to recover.", super::history::row)
}
