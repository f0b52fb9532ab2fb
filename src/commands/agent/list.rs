use std::io::IsTerminal;
use std::time::Duration;

use leftoff_host::crew::{Crew, Orphan};
use leftoff_ledger::{Page, Paging, Result};
use leftoff_work::crew::{MemberSummary, State};
use leftoff_work::session::Client;
use leftoff_work::{Named, text};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;

use crate::context::Context;
use crate::output::{BAD, BOLD, CAUTION, DIM, GOOD, ID};
use crate::table::Table;

const WATCH_INTERVAL: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &[u8] = b"\x1b[H\x1b[2J";

#[derive(clap::Args, Default)]
pub struct Arguments {
    /// Keep the list live; when piped, print it again at each change
    #[arg(long)]
    watch: bool,
    /// How many agents at most [default: all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Go on from the `next` of an earlier page
    #[arg(long, value_name = "C")]
    cursor: Option<String>,
}

#[derive(Serialize)]
struct Listing {
    #[serde(flatten)]
    page: Page<MemberSummary>,
    orphans: Vec<Orphan>,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let paging = Paging { limit: arguments.limit.or(Some(0)), cursor: arguments.cursor };
    let (output, mut shown) = (context.output, String::new());
    loop {
        let Crew { items, orphans, .. } = context.reader()?.crew()?;
        let listing = Listing { page: paging.slice(items)?, orphans };
        let present = if arguments.watch { serde_json::to_string(&listing)? } else { String::new() };
        if !arguments.watch || present != shown {
            if arguments.watch && !context.global.json && std::io::stdout().is_terminal() {
                output.print_bytes(CLEAR_SCREEN)?;
            }
            output.data(&listing, words)?;
            output.after_page(
                &listing.page,
                "No agents. Start one: leftoff agent spawn NAME --client claude --worktree",
            );
            shown = present;
        }
        if !arguments.watch || reader_leaves() {
            return Ok(());
        }
    }
}

/// Waits one interval, unless standard output is closed first.
fn reader_leaves() -> bool {
    let (stdout, interval) = (std::io::stdout(), Timespec::try_from(WATCH_INTERVAL).unwrap_or_default());
    poll(&mut [PollFd::new(&stdout, PollFlags::empty())], Some(&interval)).is_ok_and(|events| events > 0)
}

fn words(listing: &Listing) -> String {
    let mut table = table(&listing.page.items);
    for orphan in &listing.orphans {
        table.row().styled(&orphan.pane, DIM).styled("orphan", DIM).text(orphan.client.name());
        table.below(format!("not started by leftoff, and left alone; in {}", orphan.dir), DIM);
    }
    table.to_string()
}

pub fn table(agents: &[MemberSummary]) -> Table {
    let mut table = Table::default();
    for agent in agents {
        let style = match agent.state {
            State::Working => GOOD,
            State::NeedsInput => CAUTION,
            State::Dead => BAD,
            State::Idle | State::Unknown => DIM,
        };
        table.row().styled(&agent.name, BOLD).styled(agent.state.name().replace('_', " "), style);
        table
            .text(agent.client.map_or("command", Client::name))
            .text(agent.branch.as_deref().unwrap_or_default());
        table.text(
            agent.dirty.filter(|dirty| *dirty > 0).map(|dirty| format!("{dirty} dirty")).unwrap_or_default(),
        );
        table.styled(agent.task.map(|task| task.short()).unwrap_or_default(), ID);
        let title = text::line(agent.task_title.as_deref().unwrap_or_default(), 60);
        table.text(if agent.task_finished { format!("{title} (finished)") } else { title });
        for line in agent.reason.iter().chain(&agent.hint) {
            table.below(line, DIM);
        }
    }
    table
}
