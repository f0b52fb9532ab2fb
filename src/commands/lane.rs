use leftoff_ledger::Result;
use leftoff_work::lane::LaneStatus;
use leftoff_work::text;

use crate::cli::{Guard, Pages};
use crate::context::Context;
use crate::output::{BOLD, DIM, ago};

#[derive(clap::Args)]
#[command(after_help = "Each branch gets a lane with its first write.")]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the lanes, with the latest work first
    List(Pages),
    /// Make a lane that belongs to no branch
    Create {
        /// Its name, for --lane
        name: String,
    },
    /// Take a lane out of `review`; the next write to it opens it again. With --yes, its agents are closed too
    Close {
        /// [default: the current lane]
        name: Option<String>,
        #[command(flatten)]
        guard: Guard,
    },
    /// Rename a lane, which keeps its history and its branch; with one name, the current lane gets it
    #[command(override_usage = "leftoff lane rename [OPTIONS] [OLD] <NEW>")]
    Rename {
        /// The lane, unless it is the current one, and its new name
        #[arg(value_names = ["OLD", "NEW"], num_args = 1..=2, required = true)]
        names: Vec<String>,
        #[command(flatten)]
        guard: Guard,
    },
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let request_id = context.request_id();
    let (lane, done) = match arguments.command.unwrap_or(Command::List(Pages::default())) {
        Command::List(pages) => return list(pages, context),
        Command::Create { name } => (context.writer()?.create_lane(&name, request_id)?, "Created lane"),
        Command::Close { name, guard } => {
            let (name, if_version) = (name.as_deref(), guard.if_version.as_deref());
            let ended = super::agent::close_on_lane(name, if_version, context)?;
            let (name, if_version) = (ended.as_deref().or(name), if_version.filter(|_| ended.is_none()));
            (context.writer()?.close_lane(name, if_version, request_id)?, "Closed lane")
        }
        Command::Rename { mut names, guard } => {
            let new_name = names.pop().unwrap_or_default();
            (
                context.writer()?.rename_lane(
                    names.pop().as_deref(),
                    &new_name,
                    guard.if_version.as_deref(),
                    request_id,
                )?,
                "The lane is now",
            )
        }
    };
    context.output.answer(&lane, |lane| format!("{done} {}", text::line(&lane.name, 200)))
}

fn list(pages: Pages, context: &mut Context) -> Result<()> {
    let page = context.reader()?.lanes(&pages.into())?;
    context.output.list(&page, "No lanes yet. The first write creates one.", |table, summary| {
        let lane = &summary.lane;
        let branch = lane
            .branch
            .as_ref()
            .filter(|branch| **branch != lane.name)
            .map(|branch| format!("branch {branch}"));
        table
            .text(if summary.current { "*" } else { "" })
            .styled(&lane.name, if summary.current { BOLD } else { Default::default() });
        table.styled(branch.unwrap_or_default(), DIM).text(if lane.status == LaneStatus::Closed {
            "closed"
        } else {
            ""
        });
        table.styled(summary.last_checkpoint_at.map(ago).unwrap_or_default(), DIM);
        table.text(summary.next.as_ref().map(|next| format!("Next: {next}")).unwrap_or_default());
    })
}
