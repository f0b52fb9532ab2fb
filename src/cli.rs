//! The top of the command line: the flags that work everywhere, and what a bare `leftoff` does.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, FromArgMatches, Parser};
use leftoff_ledger::Paging;
use leftoff_work::Named;

use crate::commands::{self, Command};
use crate::context::Context;
use crate::output::Output;

const AFTER_HELP: &str = "With no command: `resume` inside a project, and `review --all` elsewhere.
For a command's options and examples: `leftoff COMMAND --help`.
New here? Run `leftoff demo`, then `leftoff setup`.";

/// Records a coding agent's work as it happens, so that whoever comes next can pick it up
#[derive(Parser)]
#[command(name = "leftoff", version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    global: Global,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Everywhere")]
pub struct Global {
    /// Print one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Work in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub dir: Option<PathBuf>,
    /// Work in this project
    #[arg(short, long, global = true, value_name = "NAME")]
    pub project: Option<String>,
    /// Read only this lane, or write to it
    #[arg(long, global = true, value_name = "NAME")]
    pub lane: Option<String>,
    /// Make a write safe to repeat: the same id and fields get the first answer
    #[arg(long, global = true, value_name = "ID")]
    pub request_id: Option<String>,
    /// Answer a confirmation with yes
    #[arg(short, long, global = true)]
    pub yes: bool,
}

#[derive(Args, Default)]
pub struct Pages {
    /// How many items at most; 0 for all [default: 20]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Go on from the `next` of an earlier page
    #[arg(long, value_name = "C")]
    cursor: Option<String>,
}

impl From<Pages> for Paging {
    fn from(Pages { limit, cursor }: Pages) -> Self {
        Self { limit, cursor }
    }
}

#[derive(Args)]
pub struct Guard {
    /// Refuse the edit unless the record is still at this version
    #[arg(long, value_name = "V")]
    pub if_version: Option<String>,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a number of seconds, such as 30 or 0.5")
}

/// Reads one of the library's enums by its JSON name, in any letter case and with dashes or underscores.
pub fn named<T>() -> impl clap::builder::TypedValueParser<Value = T>
where
    T: Named + Send + Sync,
{
    use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
    let values =
        T::ALL.iter().map(|value| PossibleValue::new(value.name()).alias(value.name().replace('_', "-")));
    PossibleValuesParser::new(values).try_map(|text| T::parse(&text).ok_or("not a known value"))
}

/// Parses with only the command that seems to be asked for, since clap copies every global flag into every
/// command. Help, mistakes and a wrong guess give `None`, and go to the whole parser.
fn parse_quickly(arguments: &[OsString]) -> Option<Cli> {
    let asked = arguments.iter().skip(1).find_map(|word| Command::parser(word.to_str()?));
    let parser =
        Global::augment_args(clap::Command::new("leftoff")).disable_help_subcommand(true).subcommands(asked);
    Cli::from_arg_matches_mut(&mut parser.try_get_matches_from(arguments).ok()?).ok()
}

fn parse_with_help(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    let mut parser = crate::help::command();
    let mut matches = parser.try_get_matches_from_mut(arguments)?;
    Cli::from_arg_matches_mut(&mut matches).map_err(|error| error.format(&mut parser))
}

/// Makes a write past `ulimit -f` fail as on a full disk, where by default it would kill the process.
/// Unlike an ignored signal, a handler is not passed on to the commands that leftoff runs.
pub fn survive_file_size_limit() {
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default());
}

/// Runs the command, and returns the exit code.
pub fn run(arguments: &[OsString]) -> u8 {
    survive_file_size_limit();
    let cli = match parse_quickly(arguments).map_or_else(|| parse_with_help(arguments), Ok) {
        Ok(cli) => cli,
        Err(error) => return usage_error(&error, arguments),
    };
    let mut context = Context::new(cli.global);
    let result = match cli.command {
        Some(command) => command.run(&mut context),
        None => commands::default(&mut context),
    };
    context.finish(result)
}

fn usage_error(error: &clap::Error, arguments: &[OsString]) -> u8 {
    let ours = || arguments.iter().take_while(|word| *word != "--");
    let is_help = matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion);
    let commands = Cli::command();
    let command = ours().skip(1).find(|word| commands.find_subcommand(word).is_some());
    // Exit 2 from a hook would block the agent's prompt.
    let in_hook = command.is_some_and(|command| command == "hook");
    if !is_help && !in_hook {
        let is_json = ours().any(|word| word == "--json");
        if is_json || error.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
            let has_dashes = ours().count() < arguments.len();
            return Output::new(is_json).fail(&crate::help::explain(error, has_dashes));
        }
    }
    let _ = error.print();
    if is_help || in_hook { 0 } else { 2 }
}
