//! Running a hub and managing it. Each chore runs on the database, or with `--hub` through the API.

mod requests;
mod serve;
mod target;
mod token;

use std::path::PathBuf;

use leftoff_ledger::{Page, Paging, Result};
use leftoff_serve::hub::manage::{Account, Member, Pause, ProjectSummary};
use leftoff_work::role::Role;
use leftoff_work::{Named, text};
use serde_json::{Value, json};
use target::{Place, Reach, Target};

use crate::cli::{Pages, named};
use crate::context::Context;
use crate::output::DIM;
use crate::prompt::confirm_erasing;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Serve the API, MCP and the web app
    Serve(serve::Arguments),
    /// Create, list and revoke tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Give an account a role in a project
    Grant {
        /// The account
        user: String,
        /// What it may do
        #[arg(value_parser = named::<Role>(), ignore_case = true)]
        role: Role,
    },
    /// Take an account's role in a project away
    Revoke {
        /// The account
        user: String,
    },
    /// List who has which role in a project
    Members(Pages),
    /// List and delete accounts
    #[command(subcommand)]
    Account(AccountCommand),
    /// List, create and delete the hub's projects
    #[command(subcommand)]
    Project(ProjectCommand),
    /// Retain hosted writes rather than accept them; sync goes on. With -p, in one project
    Pause,
    /// Accept hosted writes again
    Resume,
    /// List, download, retry, cover and discard your retained requests
    #[command(subcommand)]
    Request(requests::Command),
    /// Copy a SQLite hub's database, or with --hub, download one project
    Backup {
        /// Where to write the copy
        file: PathBuf,
    },
}

#[derive(clap::Subcommand)]
enum AccountCommand {
    /// List the accounts
    List(Pages),
    /// Erase an account with its tokens, roles and retained requests. Its ops stay
    Delete {
        /// The account
        user: String,
    },
}

#[derive(clap::Subcommand)]
enum ProjectCommand {
    /// List the projects
    List(Pages),
    /// Create an empty project. `publish` does this too
    Create {
        /// The project's name, which ends its address
        name: String,
    },
    /// Erase a project and all its history on the hub. Each machine keeps its own copy
    Delete {
        /// The project
        name: String,
    },
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let Arguments { command, place } = arguments;
    let reach = match command {
        Command::Serve(arguments) => return serve::run(arguments, &place, context),
        Command::Request(_) => Reach::OnlyApi,
        Command::Token(token::Command::Create { user: Some(_), .. })
        | Command::Project(ProjectCommand::Create { .. }) => Reach::NewHubToo,
        _ => Reach::AnyHub,
    };
    let (output, target) = (context.output, Target::find(&place, reach, context)?);
    match command {
        Command::Serve(_) => unreachable!("it ran above"),
        Command::Token(command) => token::run(command, &target, context),
        Command::Request(command) => requests::run(command, &target, context),
        Command::Grant { user, role } => set_role(&target, &user, Some(role), context),
        Command::Revoke { user } => set_role(&target, &user, None, context),
        Command::Members(pages) => {
            let page: Page<Member> = target.manage("member/list", json!({ "project": target.project()? }))?;
            output.list(
                &Paging::from(pages).slice(page.items)?,
                "Only admins can use it. Add someone: leftoff hub grant USER ROLE",
                |table, member| {
                    table.text(&member.user).text(member.role.map_or("", Role::name));
                },
            )
        }
        Command::Account(AccountCommand::List(pages)) => {
            let page: Page<Account> = target.manage("account/list", json!({}))?;
            output.list(
                &Paging::from(pages).slice(page.items)?,
                "No accounts yet: leftoff hub token create --user NAME --admin",
                |table, account| {
                    table.text(&account.user).styled(if account.admin { "admin" } else { "" }, DIM);
                },
            )
        }
        Command::Account(AccountCommand::Delete { user }) => {
            let what = format!(
                "the account {}, with its tokens, roles and retained requests",
                text::line(&user, 80)
            );
            erase(&target, ("account/delete", "delete an account"), json!({ "user": user }), &what, context)
        }
        Command::Project(ProjectCommand::List(pages)) => {
            let page: Page<ProjectSummary> = target.manage("project/list", json!({}))?;
            output.list(
                &Paging::from(pages).slice(page.items)?,
                "No projects yet. In a checkout, run: leftoff publish URL",
                |table, project| {
                    table
                        .text(&project.name)
                        .text(text::count(project.ops as usize, "op"))
                        .styled(project.role.name(), DIM);
                    table.text(if project.paused { "paused" } else { "" });
                },
            )
        }
        Command::Project(ProjectCommand::Create { name }) => {
            let project: ProjectSummary = target.manage("project/create", json!({ "project": name }))?;
            output.data(&project, |project| {
                format!("The hub has the project {}.", text::line(&project.name, 80))
            })
        }
        Command::Project(ProjectCommand::Delete { name }) => {
            let what = format!("the project {} on the hub, with all its history", text::line(&name, 80));
            erase(&target, ("project/delete", "delete a project"), json!({ "project": name }), &what, context)
        }
        Command::Pause | Command::Resume => {
            let paused = matches!(command, Command::Pause);
            let pause: Pause =
                target.manage("pause", json!({ "project": target.project().ok(), "paused": paused }))?;
            let scope =
                pause.project.as_deref().map_or("the whole hub".to_owned(), |name| text::line(name, 80));
            output.data(&pause, |pause| match (paused, pause.paused) {
                (true, _) => format!("Hosted writes to {scope} are now retained. Sync goes on."),
                (false, true) => {
                    format!("Hosted writes to {scope} are still retained: an admin has paused the whole hub.")
                }
                (false, false) => {
                    format!("The pause of {scope} is over. Authors can now retry their retained requests.")
                }
            })
        }
        Command::Backup { file } => {
            let file = context.target().dir()?.join(file);
            target.back_up(&file)?;
            output.data(&json!({ "file": file }), |_| {
                format!("Wrote {}", text::line(&file.to_string_lossy(), 4096))
            })
        }
    }
}

fn set_role(target: &Target, user: &str, role: Option<Role>, context: &Context) -> Result<()> {
    let project = target.project()?;
    let member: Member =
        target.manage("member/set", json!({ "project": project, "user": user, "role": role }))?;
    let standing = role.map_or("no role".to_owned(), |role| format!("the role {}", role.name()));
    context
        .output
        .data(&member, |member| text::line(&format!("{} now has {standing} in {project}.", member.user), 300))
}

fn erase(
    target: &Target,
    (chore, act): (&str, &str),
    fields: Value,
    what: &str,
    context: &Context,
) -> Result<()> {
    confirm_erasing(context, act, &fields, &format!("This would erase {what}."))?;
    context.output.data(&target.manage::<Value>(chore, fields)?, |_| format!("Erased {what}."))
}
