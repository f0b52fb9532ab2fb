//! Replaces secrets in text by `[redacted:KIND]`.
//!
//! Hooks call this on every tool call, so there is no set-up: one pass looks for a token's prefix or for
//! the punctuation that introduces a secret, and only then examines what is around it.

mod assignments;
mod flags;
mod headers;
mod patterns;
mod pem;
mod spaced;
#[cfg(test)]
mod tests;
mod urls;
mod values;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

const MARKER: &str = "[redacted:";
const MARKER_BYTES_MAX: usize = 48;
/// A replacement changes its neighbours' context and can uncover another secret, so passes repeat.
const PASSES_MAX: usize = 4;

/// Where a secret lies in the text.
struct Secret {
    range: Range<usize>,
    kind: &'static str,
}

/// Replaces each secret and keeps the text around it. Text with no secret is borrowed.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for _ in 0..PASSES_MAX {
        let secrets = find_secrets(&text);
        if secrets.is_empty() {
            break;
        }
        text = Cow::Owned(replace(&text, &secrets));
    }
    text
}

/// Redacts every string value in place. Keys are kept, but one such as `password` marks its value as secret.
pub fn redact_json(value: &mut Value) {
    let mut pending = vec![("", value)];
    while let Some((key, value)) = pending.pop() {
        match value {
            Value::String(text) => redact_field(key, text),
            Value::Array(items) => pending.extend(items.iter_mut().map(|item| ("", item))),
            Value::Object(fields) => {
                pending.extend(fields.iter_mut().map(|(key, item)| (key.as_str(), item)))
            }
            _ => {}
        }
    }
}

fn redact_field(key: &str, text: &mut String) {
    if let Cow::Owned(redacted) = redact(text) {
        *text = redacted;
    }
    if let Some(secret) = assignments::find_in_field(key, text) {
        *text = replace(text, &[secret]);
    }
}

/// Returns the secrets in order, none overlapping.
fn find_secrets(text: &str) -> Vec<Secret> {
    let bytes = text.as_bytes();
    let mut secrets: Vec<Secret> = Vec::new();
    let mut last_pem_end = 0;
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let found = match byte {
            b'[' => {
                at += marker_length(&bytes[at..]).unwrap_or(1);
                continue;
            }
            b':' => urls::find(text, at).or_else(|| assignments::find(text, at)),
            b' ' => spaced::find(text, at),
            b'=' => assignments::find(text, at),
            b'-' => pem::find(text, at, last_pem_end)
                .inspect(|key| last_pem_end = key.range.end)
                .or_else(|| flags::find(text, at)),
            b'B' => headers::find_bearer(text, at).or_else(|| patterns::find(text, at)),
            _ => patterns::find(text, at),
        };
        at += 1;
        let Some(mut secret) = found else { continue };
        // A private key is found from its END line backwards, over text that may have matched already.
        while let Some(covered) = secrets.pop_if(|earlier| earlier.range.end > secret.range.start) {
            secret.range.start = secret.range.start.min(covered.range.start);
        }
        // `KEY=ghp_...` is better described by the token's own kind.
        if let Some(token) =
            patterns::find(text, secret.range.start).filter(|token| token.range == secret.range)
        {
            secret = token;
        }
        at = at.max(secret.range.end);
        secrets.push(secret);
    }
    secrets
}

fn marker_length(bytes: &[u8]) -> Option<usize> {
    let kind = bytes.strip_prefix(MARKER.as_bytes())?;
    let length =
        kind.iter().take(MARKER_BYTES_MAX).position(|&byte| !(byte.is_ascii_lowercase() || byte == b'-'))?;
    (kind[length] == b']').then_some(MARKER.len() + length + 1)
}

fn replace(text: &str, secrets: &[Secret]) -> String {
    let mut redacted = String::with_capacity(text.len());
    let mut copied = 0;
    for secret in secrets {
        redacted.extend([&text[copied..secret.range.start], MARKER, secret.kind, "]"]);
        copied = secret.range.end;
    }
    redacted + &text[copied..]
}
