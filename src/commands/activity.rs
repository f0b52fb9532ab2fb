use leftoff_ledger::Result;
use leftoff_work::text;

use crate::cli::Pages;
use crate::context::Context;
use crate::output::{BOLD, DIM};
use crate::table::Table;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pages: Pages,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let activity = context.reader()?.activity(&arguments.pages.into())?;
    if !context.global.json && !activity.live.is_empty() {
        let mut live = Table::default();
        activity.live.iter().for_each(|session| super::session::row(live.row(), session));
        context.output.print(&format!("{BOLD}At work now{BOLD:#}\n{live}\n{BOLD}Lately{BOLD:#}"))?;
    }
    context.output.list_within(&activity, &activity.page, "Nothing is recorded yet.", |table, deed| {
        table
            .id(deed.id)
            .time(deed.at)
            .text(&deed.lane)
            .text(&deed.actor)
            .text(&deed.verb)
            .styled(deed.kind, DIM)
            .text(text::clip(&deed.title, 80));
    })
}
