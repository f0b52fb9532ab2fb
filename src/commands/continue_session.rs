use leftoff_host::launch::Continuation;
use leftoff_ledger::Result;
use leftoff_work::session::Client;
use leftoff_work::{Named, text};

use crate::cli::named;
use crate::context::Context;
use crate::output::BOLD;

#[derive(clap::Args)]
#[command(after_help = "It prints the session's unknown calls first, and refuses while the session is live.
Under --json, the client's output goes to standard error.")]
pub struct Arguments {
    /// The session [default: the one that stopped last]
    session: Option<String>,
    /// Start this client on the session's packet instead
    #[arg(long, value_parser = named::<Client>(), ignore_case = true)]
    client: Option<Client>,
    /// Show what would be started, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Further arguments for the client
    #[arg(last = true, value_name = "ARGUMENT")]
    arguments: Vec<String>,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let (output, json) = (context.output, context.global.json);
    let workspace = context.reader()?;
    let mut continuation = workspace.continuation(arguments.session.as_deref(), arguments.client)?;
    if !arguments.dry_run {
        // A client that is not installed must not cost the session its holder.
        continuation.launch.command()?;
        workspace.hold(&mut continuation)?;
    }
    continuation.launch.arguments.extend(arguments.arguments);
    context.print_warnings();
    output.data(&continuation, describe)?;
    if arguments.dry_run {
        return Ok(());
    }
    let mut command = continuation.launch.command()?;
    if json {
        command.stdout(std::io::stderr());
    }
    Err(continuation.launch.exec(command))
}

fn describe(continuation: &Continuation) -> String {
    let Continuation { id, actor, handed_over, unknown, launch } = continuation;
    let mut lines = Vec::new();
    lines.extend(
        (!unknown.is_empty()).then(|| format!("{BOLD}Outcome unknown: look before you repeat{BOLD:#}")),
    );
    for call in unknown {
        let pids: Vec<String> = call.pids.iter().map(u32::to_string).collect();
        let running = (!pids.is_empty()).then(|| format!(" It is still running (pid {}).", pids.join(", ")));
        lines.push(format!(
            "- {} gave no result.{}",
            text::code(&call.command, 500),
            running.unwrap_or_default()
        ));
    }
    let how = match handed_over {
        true => format!("{}, from its packet", launch.client.name()),
        false => launch.words().map(text::shell_word).collect::<Vec<_>>().join(" "),
    };
    let (actor, dir) = (text::line(actor, 200), text::line(&launch.dir.to_string_lossy(), usize::MAX));
    lines.push(format!("Session {} of {actor} goes on in {dir} with: {how}", id.short()));
    lines.join("\n")
}
