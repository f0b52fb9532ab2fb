//! Secrets that only a blank parts from their name: `aws_secret_access_key X`, `WITH PASSWORD 'X'`.

use super::assignments::{Name, name_before};
use super::{Secret, values};

/// Prose is full of blanks after such names, so an unquoted value must be at least this long.
const BARE_BYTES_MIN: usize = 12;
/// After these, any quoted text is a password. `identified by` is also plain English.
const SQL: [&str; 6] = [
    "IDENTIFIED BY",
    "WITH PASSWORD",
    "with password",
    "LOGIN PASSWORD",
    "ENCRYPTED PASSWORD",
    "encrypted password",
];

/// Finds the secret after the blank at `at`.
pub(super) fn find(text: &str, at: usize) -> Option<Secret> {
    let (start, rest) = (at + 1, &text.as_bytes()[at + 1..]);
    let is_quoted = matches!(rest.first()?, b'\'' | b'"' | b'\\');
    if !is_quoted && !rest.get(..BARE_BYTES_MIN)?.iter().all(u8::is_ascii_graphic) {
        return None;
    }
    // A flag has a reader of its own, and a quote after a name often closes a string.
    let name = name_before(text, at).filter(|name| text[..at].ends_with(name) && !name.starts_with('-'))?;
    let is_sql = SQL.iter().any(|words| text[..at].ends_with(words));
    let meaning = if is_sql { Name::Password } else { Name::of(name)? };
    let is_generated = |value: &str| {
        matches!(meaning, Name::Password | Name::Credential | Name::Token)
            && meaning.holds_secret(value)
            && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-.".contains(&byte))
            && values::looks_generated(value)
            && !values::is_digest_or_uuid(value)
    };
    let range = match values::quoted(text, start) {
        Some(quoted) => {
            let value = &text[quoted.range.clone()];
            let is_password =
                is_sql && rest[0] == b'\'' && !value.starts_with([' ', '+']) && meaning.holds_secret(value);
            (quoted.closed && (is_password || is_generated(value))).then_some(quoted.range)?
        }
        None => values::bare(text, start, b"", is_generated)?,
    };
    Some(Secret { range, kind: meaning.kind() })
}
