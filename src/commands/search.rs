use leftoff_ledger::Result;
use leftoff_work::Named;

use crate::cli::Pages;
use crate::context::Context;
use crate::output::DIM;

#[derive(clap::Args)]
#[command(
    after_help = "It looks in nodes, notes, checkpoints and prompts. Words in double quotes must stand together."
)]
pub struct Arguments {
    /// What to look for
    #[arg(required = true, value_name = "TEXT")]
    words: Vec<String>,
    #[command(flatten)]
    pages: Pages,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let results = context.reader()?.search(&arguments.words.join(" "), &arguments.pages.into())?;
    context.output.list_within(&results, &results.page, "Nothing matches.", |table, hit| {
        table
            .id(hit.id)
            .text(hit.kind)
            .styled(hit.status.map(Named::name).unwrap_or_default(), DIM)
            .time(hit.at)
            .text(&hit.title);
        hit.excerpt.iter().for_each(|excerpt| _ = table.below(excerpt, DIM));
    })?;
    let notes = [
        (results.partial, "Nothing holds every word, so these hold some."),
        (results.newest_only, "Only the newest 500 matches were ranked. Add a word to reach older ones."),
    ];
    notes.iter().filter(|(holds, _)| *holds).for_each(|(_, note)| context.output.note(note));
    Ok(())
}
