//! Whether a `sed` command only prints.

use std::str::Chars;

use super::Impact;
use super::arguments::{is_one_of, may_have_flag};
use super::programs::reads_unless;

pub(super) fn impact(arguments: &[&str]) -> Impact {
    if may_have_flag(arguments, "--in-place") || arguments.iter().any(|argument| is_in_place(argument)) {
        return Impact::Edits;
    }
    let mut scripts = Vec::new();
    let mut first_operand = None;
    let mut arguments = arguments.iter().copied();
    while let Some(argument) = arguments.next() {
        match argument.strip_prefix('-').map(|cluster| cluster.trim_start_matches(is_plain_switch)) {
            Some("e" | "-expression") => scripts.extend(arguments.next()),
            Some("") => {}
            Some(_) if is_one_of(argument, "--quiet --silent --regexp-extended") => {}
            Some(_) => return Impact::Runs,
            None => first_operand = first_operand.or(Some(argument)),
        }
    }
    if scripts.is_empty() {
        scripts.extend(first_operand);
    }
    reads_unless(scripts.iter().any(|script| only_prints(script).is_none()))
}

fn is_plain_switch(letter: char) -> bool {
    "nErsuz".contains(letter)
}

fn is_in_place(argument: &str) -> bool {
    argument
        .strip_prefix('-')
        .is_some_and(|cluster| cluster.trim_start_matches(is_plain_switch).starts_with(['i', 'I']))
}

/// Accepts addresses, `s`, `y` and the commands that take no argument. That leaves out `w` and `e`.
fn only_prints(script: &str) -> Option<()> {
    let mut letters = script.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '/' => skip_pattern(&mut letters, '/')?,
            's' | 'y' => {
                let delimiter = letters.next()?;
                skip_pattern(&mut letters, delimiter)?;
                skip_until(&mut letters, delimiter)?;
            }
            _ if letter.is_ascii_digit() || " \t\n,;$!~+{}=dDgGhHIlnNpPqQx".contains(letter) => {}
            _ => return None,
        }
    }
    Some(())
}

/// Refuses a delimiter inside brackets, where seds disagree on whether it ends the pattern.
fn skip_pattern(letters: &mut Chars<'_>, delimiter: char) -> Option<()> {
    let start = letters.as_str();
    skip_until(letters, delimiter)?;
    let pattern = &start[..start.len() - letters.as_str().len()];
    (pattern.rfind('[') <= pattern.rfind(']')).then_some(())
}

fn skip_until(letters: &mut Chars<'_>, delimiter: char) -> Option<()> {
    loop {
        match letters.next()? {
            '\\' => _ = letters.next(),
            letter if letter == delimiter => return Some(()),
            _ => {}
        }
    }
}
