//! Peels off what only sets the scene for a command: assignments, and programs such as `sudo` or `bash -c`.

use super::Impact;
use super::arguments::{has_flag, is_one_of, may_have_flag, skip_flags};
use super::lexer::Word;
use super::programs::{reads_unless, system_name};

struct Wrapper {
    name: &'static str,
    /// The flags that take a value.
    valued: &'static str,
    /// The flags with which it does more than run its command.
    active: &'static str,
    /// How many operands come before the command.
    operands: usize,
}

const fn wrapper(name: &'static str, valued: &'static str, active: &'static str, operands: usize) -> Wrapper {
    Wrapper { name, valued, active, operands }
}

const WRAPPERS: &[Wrapper] = &[
    wrapper("builtin", "", "", 0),
    wrapper("command", "", "", 0),
    wrapper("doas", "-u", "", 0),
    wrapper("env", "-u -C --unset --chdir", "-S --split-string", 0),
    wrapper("exec", "-a", "", 0),
    wrapper("nice", "-n --adjustment", "", 0),
    wrapper("nohup", "", "", 0),
    wrapper("setsid", "", "", 0),
    wrapper("stdbuf", "-i -o -e", "", 0),
    wrapper("sudo", "-u -g -h -p -C -D --user --group", "-e --edit", 0),
    wrapper("time", "-f -o --format --output", "-o --output", 0),
    wrapper("timeout", "-k -s --kill-after --signal", "", 1),
    wrapper("xargs", "-a -d -E -I -L -n -P -s --max-args --max-procs --delimiter", "", 0),
];

pub(super) struct Peeled<'a> {
    pub(super) words: &'a [Word],
    /// Of what was peeled off.
    pub(super) impact: Impact,
    /// The command gets further arguments from its input.
    pub(super) adds_arguments: bool,
}

pub(super) fn peel(words: &[Word]) -> Peeled<'_> {
    let mut peeled = Peeled { words, impact: Impact::ReadOnly, adds_arguments: false };
    while let Some((first, rest)) = peeled.words.split_first() {
        if is_assignment(&first.text) {
            peeled.impact = peeled.impact.max(reads_unless(redirects_programs(&first.text)));
            peeled.words = rest;
            continue;
        }
        let name = system_name(&first.text);
        let Some(wrapper) = WRAPPERS.iter().find(|wrapper| name == Some(wrapper.name)) else { break };
        let operands = skip_flags(rest, wrapper.valued);
        let flags: Vec<&str> = rest[..rest.len() - operands.len()].iter().map(Word::as_ref).collect();
        let only_looks_up = wrapper.name == "command" && has_flag(&flags, "-v -V");
        let Some(command) =
            operands.get(wrapper.operands..).filter(|words| !words.is_empty() && !only_looks_up)
        else {
            break;
        };
        peeled.impact = peeled.impact.max(reads_unless(may_have_flag(&flags, wrapper.active)));
        peeled.adds_arguments |= wrapper.name == "xargs";
        peeled.words = command;
    }
    peeled
}

/// The script of `bash -c SCRIPT`, and the shell's flags.
pub(super) fn inline_script<'a>(program: &str, arguments: &'a [&'a str]) -> Option<(&'a str, &'a [&'a str])> {
    if !is_one_of(system_name(program)?, "sh bash dash ksh zsh") {
        return None;
    }
    let is_flag =
        |argument: &&str| argument.starts_with('-') || is_one_of(argument, "pipefail errexit nounset");
    let (flags, operands) = arguments.split_at(arguments.iter().position(|argument| !is_flag(argument))?);
    has_flag(flags, "-c").then_some((operands.first()?, flags))
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && name
                .trim_end_matches('+')
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    })
}

/// Whether an assignment could make a harmless program run another one, or write a file.
pub(super) fn redirects_programs(assignment: &str) -> bool {
    let (name, value) = assignment.split_once('=').unwrap_or((assignment, ""));
    match name.trim_end_matches('+') {
        "PAGER" | "GIT_PAGER" => !matches!(value, "" | "cat"),
        "GIT_OPTIONAL_LOCKS" => false,
        "PATH" | "HOME" | "ENV" | "PS4" | "ZDOTDIR" => true,
        _ => ["GIT_", "LD_", "DYLD_", "BASH_", "XDG_", "RIPGREP_"]
            .iter()
            .any(|prefix| name.starts_with(prefix)),
    }
}
