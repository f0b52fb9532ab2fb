//! Secrets on a command line: `--password X`, `curl -u user:X`, `mysql -pX`.

use std::ops::Range;

use super::assignments::Name;
use super::{MARKER, Secret, values};

const FLAG_BYTES_MAX: usize = 40;
/// How far before a flag its program may be named.
const COMMAND_BYTES_MAX: usize = 1024;

/// Flags whose value is `user:password`, and their program.
const USER_FLAGS: &[(&str, &str)] =
    &[("-u", "curl "), ("--user ", "curl "), ("--user=", "curl "), ("--proxy-user ", "curl ")];
/// Flags whose value is a password, and their program. With a blank after it, mysql's `-p` has no value.
const PASSWORD_FLAGS: &[(&str, &str)] = &[
    ("-p", "mysql"),
    ("-p", "mariadb"),
    ("-p ", "sshpass "),
    ("-p ", " login "),
    ("-a ", "redis-cli "),
    ("-b ", "gh secret "),
    ("--body ", "gh secret "),
];

/// Finds the secret value of a flag that starts with the `-` at `at`.
pub(super) fn find(text: &str, at: usize) -> Option<Secret> {
    if !text[..at].ends_with([' ', '\t', '\n', '"', '\'']) && at > 0 {
        return None;
    }
    let password = || user_flag(text, at).or_else(|| password_flag(text, at));
    named_flag(text, at).or_else(|| password().map(|range| Secret { range, kind: "password" }))
}

fn named_flag(text: &str, at: usize) -> Option<Secret> {
    let rest = text[at..].strip_prefix("--")?;
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    let (name, rest) = rest.split_at(rest.bytes().take(FLAG_BYTES_MAX).take_while(is_name).count());
    if !rest.starts_with(' ') || name.starts_with("no-") {
        return None;
    }
    let meaning = Name::of(name)?;
    let range = argument(text, values::skip_blanks(text, text.len() - rest.len()), |value| {
        // Help text has `--password PASSWORD`.
        let is_label = !value.contains(char::is_lowercase) && Name::of(value).is_some();
        !is_label && !value.starts_with(['-', '[', '|', '&', '>']) && meaning.holds_secret(value)
    })?;
    Some(Secret { range, kind: meaning.kind() })
}

fn user_flag(text: &str, at: usize) -> Option<Range<usize>> {
    let (flag, program) = USER_FLAGS.iter().find(|(flag, _)| text[at..].starts_with(flag))?;
    let password_offset = |value: &str| {
        let user_start = if value.starts_with(MARKER) { MARKER.len() } else { 0 };
        let offset = user_start + value[user_start..].find(':')? + 1;
        (!values::is_stand_in(&value[offset..])).then_some(offset)
    };
    let range = argument(text, values::skip_blanks(text, at + flag.len()), |value| {
        password_offset(value).is_some() && command_before(text, at).contains(program)
    })?;
    Some(range.start + password_offset(&text[range.clone()])?..range.end)
}

fn password_flag(text: &str, at: usize) -> Option<Range<usize>> {
    PASSWORD_FLAGS.iter().filter(|(flag, _)| text[at..].starts_with(flag)).find_map(|(flag, program)| {
        argument(text, at + flag.len(), |value| {
            let command = command_before(text, at);
            let is_for_program = match *program {
                // The `-p` of the ssh that sshpass runs is a port.
                "sshpass " => command.ends_with(program),
                "gh secret " => {
                    command.rsplit_once("gh ").is_some_and(|(_, rest)| rest.starts_with("secret set "))
                }
                // `find /var/lib/mysql -print` does not run mysql.
                "mysql" | "mariadb" => command
                    .split_once(program)
                    .is_some_and(|(before, _)| !before.ends_with('/') || before.ends_with("bin/")),
                _ => command.contains(program),
            };
            is_for_program && !values::is_stand_in(value)
        })
    })
}

fn argument(text: &str, at: usize, accept: impl Fn(&str) -> bool) -> Option<Range<usize>> {
    match values::quoted(text, at) {
        Some(quoted) => (quoted.closed && accept(&text[quoted.range.clone()])).then_some(quoted.range),
        None => values::bare(text, at, b"", accept),
    }
}

/// The part of the current command that comes before `at`, continuation lines included.
fn command_before(text: &str, at: usize) -> &str {
    let before = &text[text.ceil_char_boundary(at.saturating_sub(COMMAND_BYTES_MAX))..at];
    let ends_command = |pair: &[u8]| matches!(pair, b"&&" | b"| ") || (pair[1] == b'\n' && pair[0] != b'\\');
    &before[before.as_bytes().windows(2).rposition(ends_command).map_or(0, |index| index + 2)..]
}
