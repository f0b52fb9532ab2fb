use leftoff_ledger::{Record, Result};
use leftoff_work::Named;
use leftoff_work::graph::{Link, LinkType};

use crate::cli::named;
use crate::context::Context;

#[derive(clap::Args)]
#[command(after_help = "A link reads as a sentence: FROM blocks TO, FROM requires TO, FROM supersedes TO.")]
pub struct Arguments {
    /// The node where it starts
    from: String,
    /// The node where it ends
    to: String,
    /// What the link means
    #[arg(long = "as", value_name = "TYPE", value_parser = named::<LinkType>(), ignore_case = true, default_value = "leads_to")]
    link_type: LinkType,
    /// The reason
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    why: Option<String>,
}

pub fn run(Arguments { from, to, link_type, why }: Arguments, context: &mut Context) -> Result<()> {
    let request_id = context.request_id();
    let link = context.writer()?.link(&from, &to, link_type, why.as_deref(), request_id)?;
    context.output.answer(&link, |link| format!("Linked: {}", sentence(link)))
}

pub fn sentence(link: &Record<Link>) -> String {
    format!("{} {} {}", link.from.short(), link.link_type.name(), link.to.short())
}
