use leftoff_host::actions::closeout::Closed;
use leftoff_ledger::Result;
use leftoff_work::checkpoint::{Ending, Origin, Quality};
use leftoff_work::{Named, text};

use crate::cli::Pages;
use crate::context::Context;
use crate::output::{CAUTION, DIM, ago};
use crate::table::Table;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pages: Pages,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let page = context.reader()?.history(&arguments.pages.into())?;
    context.output.list(&page, "No checkpoints yet. `leftoff closeout` records one.", row)
}

pub fn row(table: &mut Table, checkpoint: &Closed) {
    let state = match (checkpoint.outcome, checkpoint.ending) {
        (Some(outcome), _) => outcome.name(),
        (None, Some(Ending::Interrupted)) => "interrupted",
        (None, Some(Ending::Finished)) => "no closeout",
        (None, _) => "-",
    };
    let origin = match checkpoint.origin {
        Origin::Live => None,
        Origin::Retroactive if checkpoint.is_undated() => Some("retroactive, no time given".to_owned()),
        Origin::Retroactive => Some(format!("retroactive, written {}", ago(checkpoint.recorded_at))),
        Origin::Recovered => Some("recovered".to_owned()),
    };
    let missing = if checkpoint.missing.is_empty() {
        String::new()
    } else {
        format!(" (missing: {})", checkpoint.missing.join(", "))
    };
    let marks: Vec<String> = origin
        .into_iter()
        .chain((checkpoint.quality == Quality::Degraded).then(|| format!("degraded{missing}")))
        .collect();
    table.id(checkpoint.id).time(checkpoint.at).text(&checkpoint.lane).text(&checkpoint.actor).text(state);
    table.styled(marks.join(", "), if checkpoint.ending == Some(Ending::Finished) { DIM } else { CAUTION });
    let files = &checkpoint.code.files;
    match &checkpoint.summary {
        Some(summary) => table.below(summary, Default::default()),
        None if !files.is_empty() => {
            table.below(format!("Files: {}", text::some_of(files, files.len(), 5)), DIM)
        }
        None => table,
    };
    if let Some(next) = &checkpoint.next {
        table.below(format!("Next: {next}"), DIM);
    }
}
