use leftoff_ledger::{Result, codes};

use crate::context::Context;

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: Arguments, _: &mut Context) -> Result<()> {
    Err(codes::INTERNAL.error("this command is not built yet"))
}
