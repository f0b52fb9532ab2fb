use leftoff_host::Environment;
use leftoff_host::doctor::size;
use leftoff_host::project::Registry;
use leftoff_ledger::{Paging, Result};
use leftoff_work::text;

use crate::cli::{Guard, Pages};
use crate::context::Context;
use crate::output::{DIM, inert_lines};
use crate::prompt::confirm_erasing;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the projects on this machine
    List(Pages),
    /// Rename a project; with one name, the current project gets it
    #[command(override_usage = "leftoff project rename [OPTIONS] [OLD] <NEW>")]
    Rename {
        /// The project, unless it is the current one, and its new name
        #[arg(value_names = ["OLD", "NEW"], num_args = 1..=2, required = true)]
        names: Vec<String>,
        #[command(flatten)]
        guard: Guard,
    },
    /// Erase all that this machine has recorded of a project. Its checkouts and remotes stay
    Delete {
        /// By default, the current project
        name: Option<String>,
    },
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let environment = Environment::read()?;
    let registry = Registry(&environment.home);
    match arguments.command.unwrap_or(Command::List(Pages::default())) {
        Command::List(pages) => {
            let page = Paging::from(pages)
                .slice(registry.all().into_iter().map(|project| project.shown()).collect())?;
            context.output.list(
                &page,
                "No projects yet. The first write in a repository creates one.",
                |table, project| {
                    let gone =
                        if std::path::Path::new(&project.dir).exists() { "" } else { "(folder is gone)" };
                    table.text(&project.name).styled(&project.dir, DIM).text(gone);
                },
            )
        }
        Command::Delete { name } => {
            context.global.project = name.or(context.global.project.take());
            let preview = context.reader()?.preview_deletion()?;
            let ops = preview.ops.map_or("unreadable".to_owned(), |ops| text::count(ops as usize, "op"));
            let what = format!("project {} ({ops}, {})", preview.name, size(preview.bytes));
            let heading =
                format!("This would erase {what}, with its history and every snapshot of uncommitted work.");
            let open = preview.open_items.iter().map(|item| format!("  Still open: {item}"));
            let backup = format!("To keep a copy: {}", context.reader()?.command("store backup FILE"));
            let kept = preview.kept_folders.iter().map(|folder| {
                format!(
                    "  Not deleted, since it may hold work: {}",
                    text::shell_word(&folder.to_string_lossy())
                )
            });
            let words = inert_lines([heading].into_iter().chain(open).chain(kept.clone()).chain([backup]));
            confirm_erasing(context, "delete a project", &preview, &words)?;
            context.reader()?.delete_project()?;
            context.output.data(&preview, |_| {
                let erased = format!("Erased {what}. The next write in its folder starts a new one.");
                inert_lines([erased].into_iter().chain(kept.clone()))
            })
        }
        Command::Rename { mut names, guard } => {
            let new_name = names.pop().unwrap_or_default();
            if let Some(old_name) = names.pop().or(context.global.project.take()) {
                // A retry finds the project under its new name, and its receipt there.
                let found = registry
                    .named(&old_name)
                    .or_else(|error| registry.named(&new_name).map_err(|_| error))?;
                context.global.project = Some(found.id.to_string());
                names.push(old_name);
            }
            let (request_id, version) = (context.request_id(), guard.if_version.as_deref());
            let renamed =
                context.writer()?.rename_project(names.pop().as_deref(), &new_name, version, request_id)?;
            let renamed = renamed.map(|project| project.shown());
            context
                .output
                .answer(&renamed, |project| format!("The project is now {}", text::line(&project.name, 200)))
        }
    }
}
