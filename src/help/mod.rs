//! What `--help` adds to the parser: a first screen of groups, and each command's examples.
//!
//! It builds every command, so only help and mistakes come here.

mod hints;
mod mistakes;
#[cfg(test)]
mod tests;

use std::fmt::Write;

use clap::{Command, CommandFactory};

pub use self::hints::aimed;
pub use self::mistakes::explain;
use crate::cli::Cli;

/// Each command's path in brackets, and then its examples.
const EXAMPLES: &str = include_str!("examples.txt");
const EVERY_DAY: [&str; 5] = ["resume", "closeout", "review", "snapshot", "check"];
const GROUPS: &[(&str, &str)] = &[
    ("Set up", "demo setup init completions update"),
    ("Pick up work", "continue handoff history recover session lane"),
    ("Record why", "decide add edit confirm note attach link unlink remove undo"),
    ("Look things up", "list show search trace graph activity ui"),
    ("Plan and run", "task flow effect agent"),
    ("Share", "remote sync clone reconcile import export"),
    ("Work as a team", "hub publish watch"),
    ("Keep the store", "doctor store project log"),
    ("For agent clients", "hook mcp"),
];

/// The whole parser, with its help.
pub fn command() -> Command {
    let command = documented();
    let groups = first_screen(&command);
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}{{options}}{{after-help}}"
    ))
}

/// The same with clap's own full list of commands, for the references.
pub fn documented() -> Command {
    let mut command = Cli::command();
    command.build();
    add_examples(&mut command, "");
    command
}

fn first_screen(command: &Command) -> String {
    let (heading, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    let mut text = format!("{heading}Every day:{heading:#}\n");
    for name in EVERY_DAY {
        let about = command.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default();
        let _ = writeln!(text, "  {literal}{name:<10}{literal:#}{about}");
    }
    let _ = writeln!(text, "\n{heading}More commands:{heading:#}");
    for (purpose, names) in GROUPS {
        let _ = writeln!(text, "  {purpose:<19}{literal}{}{literal:#}", names.replace(' ', "  "));
    }
    text + &format!("\n{heading}Options, with every command:{heading:#}\n")
}

/// The lines under `[path]`.
fn examples(path: &str) -> impl Iterator<Item = &'static str> + use<> {
    let heading = format!("[{path}]");
    EXAMPLES.lines().skip_while(move |line| *line != heading).skip(1).take_while(|line| !line.is_empty())
}

fn add_examples(parent: &mut Command, parent_path: &str) {
    let heading = *parent.get_styles().get_header();
    for command in parent.get_subcommands_mut().filter(|command| command.get_name() != "help") {
        let path = format!("{parent_path} {}", command.get_name()).trim_start().to_owned();
        add_examples(command, &path);
        let notes = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let lines: String = examples(&path).map(|line| format!("\n  {line}")).collect();
        let text = format!("{notes}\n\n{heading}Examples:{heading:#}{lines}");
        *command = std::mem::take(command).after_help(text.trim_start().to_owned());
    }
}
