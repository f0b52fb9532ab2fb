use leftoff_ledger::{Page, Result};
use leftoff_work::graph::LinkType;

use crate::cli::named;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Arguments {
    /// The node where it starts
    from: String,
    /// The node where it ends
    to: String,
    /// [default: every type]
    #[arg(long = "as", value_name = "TYPE", value_parser = named::<LinkType>(), ignore_case = true)]
    link_type: Option<LinkType>,
}

pub fn run(Arguments { from, to, link_type }: Arguments, context: &mut Context) -> Result<()> {
    let request_id = context.request_id();
    let removed =
        context.writer()?.unlink(&from, &to, link_type, request_id)?.map(|items| Page { items, next: None });
    context.output.answer(&removed, |page| {
        page.items.iter().map(|link| format!("Unlinked: {}\n", super::link::sentence(link))).collect()
    })
}
