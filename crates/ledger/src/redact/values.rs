//! Reads the value that follows a secret's name, and tells a literal from a stand-in for one.

use std::ops::Range;

use super::MARKER;

/// An unquoted value is judged by this much of its start, which keeps the scan linear.
const PEEK_BYTES: usize = 96;
/// A quote inside three layers of JSON has seven backslashes.
const QUOTE_ESCAPES_MAX: usize = 7;
const BLANKS_MAX: usize = 32;

/// Types, keywords and prose that follow a word such as `password`.
const ORDINARY_WORDS: &str = "and any are argument await bool boolean bytes can empty expired false flag for \
    from hidden incorrect inherit instead int invalid is missing must new nil no none not null number object \
    of omit option optional options or read redacted required secret str string text the to true uint undefined \
    unknown was when with write yes";

pub(super) struct Quoted {
    pub(super) range: Range<usize>,
    pub(super) closed: bool,
}

pub(super) fn skip_blanks(text: &str, at: usize) -> usize {
    at + text[at..].bytes().take(BLANKS_MAX).take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

/// Reads the inside of a string that opens at `at`, whose quotes may be escaped as in `\"value\"`.
pub(super) fn quoted(text: &str, at: usize) -> Option<Quoted> {
    let bytes = text.as_bytes();
    let escapes = bytes[at..].iter().take(QUOTE_ESCAPES_MAX).take_while(|&&byte| byte == b'\\').count();
    let quote = *bytes.get(at + escapes).filter(|byte| matches!(byte, b'"' | b'\''))?;
    let start = at + escapes + 1;
    let mut backslashes = 0;
    for (end, &byte) in bytes.iter().enumerate().skip(start) {
        // Each backslash of the value itself is written with `escapes + 1` of them.
        if byte == quote && backslashes % (2 * (escapes + 1)) <= escapes {
            return Some(Quoted { range: start..end - escapes.min(backslashes), closed: true });
        }
        if byte == b'\n' {
            return Some(Quoted { range: start..end, closed: false });
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Some(Quoted { range: start..text.len(), closed: false })
}

/// Reads the unquoted value at `at`, up to a blank, a quote or one of `stops`, if `accept` takes its start.
pub(super) fn bare(
    text: &str,
    at: usize,
    stops: &[u8],
    accept: impl Fn(&str) -> bool,
) -> Option<Range<usize>> {
    let until_stop = |text| until_stop(text, stops);
    let peeked = until_stop(&text[at..text.floor_char_boundary(at + PEEK_BYTES)]);
    if peeked.is_empty() || !accept(peeked) {
        return None;
    }
    Some(at..at + until_stop(&text[at..]).len())
}

fn until_stop<'a>(text: &'a str, stops: &[u8]) -> &'a str {
    let is_stop = |byte| matches!(byte, 0..=b' ' | b'"' | b'\'' | b'`' | b'\\') || stops.contains(&byte);
    text[..text.bytes().position(is_stop).unwrap_or(text.len())].trim_end_matches([';', ',', ')', ':'])
}

/// Whether `value` only stands for a secret: a variable, a template, a mask or a file that holds it.
/// A PEM block counts too, because it has a reader of its own.
pub(super) fn is_stand_in(value: &str) -> bool {
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| value.starts_with(start));
    let is_variable =
        matches!(value.as_bytes(), [b'$', b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'{' | b'(', ..] | [b'$', _]);
    let is_path =
        starts_with_any(&["./", "../", "~/"]) || (value.starts_with('/') && !looks_generated(value));
    is_variable
        || is_path
        || starts_with_any(&[MARKER, "-----", "{", "<", "%s", "%(", "#{", "your-", "your_", "YOUR_"])
        || (value.starts_with('%') && value.ends_with('%'))
        || value.chars().all(|letter| matches!(letter, '*' | 'x' | 'X' | '.' | '…' | '-' | '?'))
}

pub(super) fn is_ordinary_word(value: &str) -> bool {
    let word = value.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let has_type_width = word.len() < value.len() && !matches!(word, "bytes" | "int" | "uint");
    (!has_type_width || value.ends_with('.'))
        && ORDINARY_WORDS.split(' ').any(|ordinary| ordinary.eq_ignore_ascii_case(word))
}

/// Whether `value` has a long stretch of letters mixed with digits, as words and paths do not.
pub(super) fn looks_generated(value: &str) -> bool {
    value.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()).any(|run| {
        let switches = run.windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
        run.len() >= 12 && switches.count() >= 3
    })
}

/// Whether `value` has the form of a commit id, a SHA-256 digest or a UUID.
pub(super) fn is_digest_or_uuid(value: &str) -> bool {
    let is_hex = value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    (is_hex && matches!(value.len(), 36 | 40 | 64)) || value.starts_with("sha256")
}
