//! The values of HTTP's `Authorization` and `Cookie` headers.

use std::ops::Range;

use super::assignments::Name;
use super::{Secret, values};

const SCHEMES: &[&str] = &["bearer ", "basic ", "token ", "bot ", "apikey ", "negotiate ", "ntlm "];
const COOKIE_NAME_BYTES_MAX: usize = 64;

/// Finds the secret part of a header's value, which starts at `at`.
pub(super) fn find(header: Name, text: &str, at: usize) -> Option<Range<usize>> {
    if header == Name::Cookie { cookies(text, at) } else { credentials(text, at) }
}

/// Finds `Bearer TOKEN` away from its header's name, as in `set("Authorization", "Bearer ...")`.
pub(super) fn find_bearer(text: &str, at: usize) -> Option<Secret> {
    let start = text.len() - text[at..].strip_prefix("Bearer ")?.len();
    let range = generated(text, start)?;
    Some(Secret { range, kind: Name::Authorization.kind() })
}

fn generated(text: &str, at: usize) -> Option<Range<usize>> {
    values::bare(text, at, b",;(", |value| !values::is_stand_in(value) && values::looks_generated(value))
}

fn credentials(text: &str, at: usize) -> Option<Range<usize>> {
    let opens_value =
        |scheme: &&&str| text[at..].get(..scheme.len()).is_some_and(|word| word.eq_ignore_ascii_case(scheme));
    let Some(scheme) = SCHEMES.iter().find(opens_value) else {
        return generated(text, at);
    };
    values::bare(text, values::skip_blanks(text, at + scheme.len()), b",;", |value| {
        let is_word = value.len() < 16 && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'.');
        !is_word && !values::is_stand_in(value) && !matches!(value, "TOKEN" | "API_KEY")
    })
}

fn cookies(text: &str, at: usize) -> Option<Range<usize>> {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let name_length = text[at..].bytes().take(COOKIE_NAME_BYTES_MAX).take_while(is_name).count();
    if name_length == 0 || !text[at + name_length..].starts_with('=') {
        return None;
    }
    values::bare(text, at + name_length + 1, b";", |value| !values::is_stand_in(value))?;
    let length = text[at..].find(['\n', '\r', '"', '\'', '`', '\\']).unwrap_or(text.len() - at);
    Some(at..at + length)
}
