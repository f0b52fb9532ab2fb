mod list;

use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use leftoff_host::crew::{Closed, Delivery, Revival, Spawn, pane};
use leftoff_ledger::{IoContext, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::crew::{MemberSummary, Program, Stage, State};
use leftoff_work::session::Client;
use leftoff_work::text;

use crate::cli::named;
use crate::commands::offline::Offline;
use crate::context::Context;

#[derive(clap::Args)]
#[command(after_help = "Agents run in tmux: in the server that LEFTOFF_TMUX_SOCKET names, or else in yours.")]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start a client or a command in a tmux pane, with the packet and its task
    Spawn(SpawnArguments),
    /// Show how each agent stands
    List(list::Arguments),
    /// Send an agent a message
    Send(SendArguments),
    /// Print the end of an agent's pane
    Read {
        /// The agent, as `agent list` names it
        name: String,
        /// How many lines; 0 for all
        #[arg(short = 'n', long, default_value_t = 50)]
        lines: usize,
    },
    /// Stop an agent's turn, and leave it running
    Abort {
        /// The agent, as `agent list` names it
        name: String,
    },
    /// Put this terminal on an agent's pane
    Attach {
        /// The agent, as `agent list` names it
        name: String,
    },
    /// End an agent and remove its worktree; unmerged commits stay on their branch
    Close {
        /// The agent, as `agent list` names it
        name: String,
        /// Keep uncommitted work only as a snapshot
        #[arg(long)]
        discard: bool,
    },
    /// Bring dead agents back, each in its worktree and with its task
    Revive {
        /// The agent, as `agent list` names it
        #[arg(required_unless_present = "all")]
        name: Option<String>,
        /// Every agent that died, or whose start was cut off
        #[arg(long, conflicts_with = "name")]
        all: bool,
        /// Hand the work to this client
        #[arg(long, value_parser = named::<Client>(), ignore_case = true)]
        client: Option<Client>,
        /// Arguments for the client, in place of those that it had
        #[arg(last = true, value_name = "ARGUMENT")]
        arguments: Vec<String>,
    },
    /// What a new pane runs until it becomes the agent
    #[command(hide = true)]
    Pane { socket: PathBuf },
}

#[derive(clap::Args)]
struct SpawnArguments {
    /// Letters, digits, - and _
    name: String,
    /// The client to start
    #[arg(long, value_parser = named::<Client>(), ignore_case = true, required_unless_present = "command")]
    client: Option<Client>,
    /// A shell command to start instead; its first input is in the file $LEFTOFF_BRIEF
    #[arg(long, conflicts_with_all = ["client", "arguments"])]
    command: Option<String>,
    /// The task that it holds for as long as it lives
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// What to tell it beside the packet and its task
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Give it a worktree of its own, on the branch agent/NAME
    #[arg(long)]
    worktree: bool,
    /// Make the spawn safe to repeat: the same key starts one agent
    #[arg(long, value_name = "KEY")]
    attempt: Option<String>,
    /// Further arguments for the client
    #[arg(last = true, value_name = "ARGUMENT")]
    arguments: Vec<String>,
    #[command(flatten)]
    offline: Offline,
}

#[derive(clap::Args)]
struct SendArguments {
    /// The agent, as `agent list` names it
    name: String,
    /// The message
    #[arg(required_unless_present_any = ["fresh", "reload"])]
    text: Option<String>,
    /// pi: deliver it after the turn, and not after the running tool
    #[arg(long)]
    follow_up: bool,
    /// pi: begin a fresh session instead
    #[arg(long, conflicts_with_all = ["text", "follow_up", "reload"])]
    fresh: bool,
    /// pi: reload its extensions instead
    #[arg(long, conflicts_with_all = ["text", "follow_up"])]
    reload: bool,
    /// How many seconds to wait for the client to confirm it
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    timeout: u64,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let output = context.output;
    match arguments.command.unwrap_or(Command::List(list::Arguments::default())) {
        Command::Spawn(arguments) => spawn(arguments, context),
        Command::List(arguments) => list::run(arguments, context),
        Command::Send(arguments) => send(arguments, context),
        Command::Read { name, lines } => {
            let text = context.reader()?.read_agent(&name, lines)?;
            output.data(&serde_json::json!({ "name": name, "text": text }), |_| text.clone())
        }
        Command::Abort { name } => {
            output.data(&context.writer()?.abort_agent(&name)?, |told| match told.sent {
                true => format!("Told {name} to stop."),
                false => format!("{name} is idle, so there is nothing to stop."),
            })
        }
        Command::Attach { name } => {
            let mut command = context.reader()?.attach_command(&name)?;
            if !std::io::stdin().is_terminal() {
                return Err(BAD_INPUT
                    .error("attaching needs a terminal")
                    .hint(format!("To see its screen: leftoff agent read {name}")));
            }
            Err(command.exec()).on_file("run", Path::new("tmux"))
        }
        Command::Close { name, discard } => {
            output.data(&context.writer()?.close_agent(&name, discard)?, closed)
        }
        Command::Revive { name: Some(name), client, arguments, .. } => {
            let agent = context.writer()?.revive_agent(&name, &Revival { client, arguments })?;
            output.data(&agent, |agent| started("Revived", agent))
        }
        Command::Revive { client, arguments, .. } => revive_all(&Revival { client, arguments }, context),
        Command::Pane { socket } => pane::run(socket),
    }
}

fn spawn(arguments: SpawnArguments, context: &mut Context) -> Result<()> {
    let SpawnArguments { name, client, command, task, prompt, worktree, attempt, arguments, offline } =
        arguments;
    let program = match client {
        Some(client) => Program::Client { client, arguments },
        None => Program::Command(command.unwrap_or_default()),
    };
    let attempt = attempt.or(context.request_id());
    let answer =
        offline.writer(context)?.spawn_agent(&Spawn { name, program, prompt, task, worktree }, attempt)?;
    context.output.answer(&answer, |agent| started("Started", agent))?;
    let name = &answer.data.name;
    context.output.note(&match (answer.data.stage, answer.data.state) {
        (Stage::Closed, _) => "It has been closed since.".to_owned(),
        (_, State::Dead) => format!("It is no longer running. See its last words: leftoff agent read {name}"),
        _ => format!("Watch it: leftoff agent attach {name}"),
    });
    Ok(())
}

fn started(verb: &str, agent: &MemberSummary) -> String {
    let task =
        agent.task.filter(|_| agent.fence.is_some()).map(|task| format!(" with task {}", task.short()));
    let branch = agent.branch.as_ref().map(|branch| format!(" on {}", text::line(branch, 200)));
    let dir = text::line(&agent.dir, usize::MAX);
    format!("{verb} {}{}{} in {dir}", agent.name, task.unwrap_or_default(), branch.unwrap_or_default())
}

fn send(arguments: SendArguments, context: &mut Context) -> Result<()> {
    let SendArguments { name, text, follow_up, fresh, reload, timeout } = arguments;
    let asked = [(follow_up, Delivery::FollowUp), (fresh, Delivery::Fresh), (reload, Delivery::Reload)];
    let delivery =
        asked.into_iter().find(|(is_asked, _)| *is_asked).map_or(Delivery::Steer, |(_, delivery)| delivery);
    let (request_id, patience) = (context.request_id(), Duration::from_secs(timeout));
    let answer = context.writer()?.send_to_agent(&name, text.as_deref(), delivery, patience, request_id)?;
    context.output.answer(&answer, |told| format!("{} has it.", told.name))
}

/// One that cannot come back does not stop the others.
fn revive_all(revival: &Revival, context: &mut Context) -> Result<()> {
    let (output, json) = (context.output, context.global.json);
    let workspace = context.writer()?;
    let (mut revived, mut failures) = (Vec::new(), Vec::new());
    for name in workspace.agents_to_revive()? {
        match workspace.revive_agent(&name, revival) {
            Ok(agent) => revived.push(agent),
            Err(error) => failures.push((name, error)),
        }
    }
    let words = revived.iter().map(|agent| started("Revived", agent)).collect::<Vec<_>>().join("\n");
    let failed: Vec<&String> = failures.iter().map(|(name, _)| name).collect();
    let data = serde_json::json!({ "items": revived, "failed": failed });
    let Some((_, last)) = failures.pop() else {
        if revived.is_empty() {
            output.note("No agent needs reviving. One that finished by itself comes back only by name.");
        }
        return output.data(&data, |_| words);
    };
    if !json {
        output.print(&words)?;
    }
    for (name, error) in failures {
        output
            .warn(&format!("{name} was not revived: {error}. {}", error.hint.as_deref().unwrap_or_default()));
    }
    Err(last.data(data))
}

fn closed(closed: &Closed) -> String {
    let mut lines = vec![format!("Closed {}.", closed.name)];
    lines.extend(
        closed
            .kept_branch
            .as_ref()
            .map(|branch| format!("Its unmerged commits are on {}.", text::line(branch, 200))),
    );
    lines.extend(
        closed.command.as_ref().map(|command| format!("Its uncommitted work is in a snapshot: {command}")),
    );
    lines.join("\n")
}

/// Shows which agents closing a lane would end, and ends them under `--yes`. If it ended any, it returns
/// the lane's name, since the folder that told the current lane may have gone with them.
pub fn close_on_lane(
    lane: Option<&str>,
    if_version: Option<&str>,
    context: &mut Context,
) -> Result<Option<String>> {
    let (output, is_confirmed) = (context.output, context.global.yes);
    let workspace = context.writer()?;
    let Some((lane, agents)) = workspace.agents_on_lane(lane, if_version)? else { return Ok(None) };
    if !is_confirmed {
        output.note(anstream::adapter::strip_str(&list::table(&agents).to_string()).to_string().trim_end());
        let names: Vec<String> = agents.iter().map(|agent| agent.name.clone()).collect();
        let lane = text::shell_word(&lane);
        return Err(leftoff_host::codes::AGENT_BUSY
            .error(format!("closing the lane would end {}: {}", text::count(names.len(), "agent"), text::some_of(&names, names.len(), 20)))
            .hint(format!("Their worktrees are removed, and unmerged commits kept. To go ahead: leftoff lane close {lane} --yes"))
            .data(serde_json::json!({ "agents": agents })));
    }
    agents.iter().try_for_each(|agent| {
        workspace.close_agent(&agent.name, false).map(|done| output.note(&closed(&done)))
    })?;
    Ok(Some(lane))
}
