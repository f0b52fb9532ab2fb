use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use leftoff_host::Environment;
use leftoff_host::repair::{self, Contents, RestoredRemote};
use leftoff_ledger::Result;
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::text::count;

use crate::commands::progress::showing;
use crate::context::Context;
use crate::output::{ago, inert_lines};

#[derive(clap::Args)]
#[command(after_help = "A backup holds prompts, commands and uncommitted files, so keep it private.")]
pub struct Backup {
    /// A new file, or - for standard output
    file: PathBuf,
    /// Cover every project
    #[arg(long)]
    all: bool,
}

#[derive(clap::Args)]
pub struct Verify {
    /// The backup
    file: PathBuf,
}

#[derive(clap::Args)]
#[command(after_help = "Each project goes to the one with its id or its git remote, or becomes a new one.
With -p NAME, a backup of one project is merged into that project.")]
pub struct Restore {
    /// The backup
    file: PathBuf,
    /// Restore into a temporary home, check the result in depth, and change nothing here
    #[arg(long)]
    rehearse: bool,
}

fn listed(heading: String, contents: &Contents) -> String {
    let projects = contents
        .projects
        .iter()
        .map(|project| format!("  {}: {}", project.name, count(project.ops as usize, "op")));
    inert_lines([heading].into_iter().chain(projects))
}

pub fn backup(Backup { file, all }: Backup, context: &mut Context) -> Result<()> {
    let (environment, target, is_piped) = (Environment::read()?, context.target(), file == Path::new("-"));
    if is_piped && (context.global.json || std::io::stdout().is_terminal()) {
        return Err(BAD_INPUT
            .error("a backup to standard output needs a pipe, and no --json")
            .hint("Name a file."));
    }
    let file = if is_piped { file } else { target.dir()?.join(file) };
    let workspaces = repair::workspaces(&environment, &target, all)?;
    if workspaces.is_empty() {
        let home = environment.home.display();
        return Err(leftoff_ledger::codes::NOT_FOUND
            .error(format!("{home} holds no project"))
            .hint("Check LEFTOFF_HOME."));
    }
    let done = showing(|progress| repair::backup(&environment, &workspaces, &file, progress))?;
    for lost in &done.lost_files {
        context.output.warn(&format!("the store has lost {}, so the backup lacks it", lost.name));
    }
    if is_piped {
        return Ok(());
    }
    context.output.data(&done, |done| listed(format!("Backed up to {}", done.file.display()), &done.contents))
}

pub fn verify(Verify { file }: Verify, context: &mut Context) -> Result<()> {
    let file = context.target().dir()?.join(file);
    let contents = showing(|progress| repair::verify(&file, progress))?;
    context.output.data(&contents, |contents| {
        listed(format!("The backup is whole. It was made {}.", ago(contents.at)), contents)
    })
}

pub fn restore(Restore { file, rehearse }: Restore, context: &mut Context) -> Result<()> {
    let (environment, file) = (Environment::read()?, context.target().dir()?.join(file));
    let restored = showing(|progress| match rehearse {
        true => repair::rehearse(&environment, &file, progress),
        false => repair::restore(&environment, &file, context.global.project.as_deref(), progress),
    })?;
    context.output.data(&restored, |restored| {
        let heading = if rehearse {
            "The backup restores, and passes a deep check. Nothing was changed here."
        } else {
            "Restored."
        };
        let projects = restored.projects.iter().flat_map(|project| {
            let added = count(project.added_ops as usize, "op");
            let line = format!("  {}: {added} added, {} in all", project.name, project.ops);
            [line].into_iter().chain(project.remotes.iter().map(describe_remote))
        });
        let settings = restored.settings.iter().map(|name| format!("  settings: {name}"));
        inert_lines([heading.to_owned()].into_iter().chain(projects).chain(settings))
    })?;
    if !rehearse {
        let at = restored.at;
        context.output.warn(&format!(
            "the backup is from {at:.0}. An effect that ran later may be missing, and its key would not stop a second run. Look before you repeat one."
        ));
    }
    Ok(())
}

fn describe_remote(RestoredRemote { remote, command }: &RestoredRemote) -> String {
    let gets = if remote.personal { "everything, prompts and files too" } else { "the shared records" };
    match command {
        Some(command) => format!("    remote {} was not added. If you want it: {command}", remote.name),
        None => format!("    remote {}, at {}, gets {gets}", remote.name, remote.address),
    }
}
