//! The password in `scheme://user:password@host`.

use super::{MARKER, Secret, values};

/// Finds the password of a URL whose scheme ends with the `:` at `at`.
pub(super) fn find(text: &str, at: usize) -> Option<Secret> {
    let rest = text[at..].strip_prefix("://").or_else(|| text[at..].strip_prefix(r":\/\/"))?;
    let ends_authority = |byte| matches!(byte, 0..=b' ' | b'/' | b'"' | b'\'' | b'`' | b'\\');
    let authority = &rest[..rest.bytes().position(ends_authority).unwrap_or(rest.len())];
    let (credentials, _host) = authority.rsplit_once('@')?;
    let user_start = if credentials.starts_with(MARKER) { MARKER.len() } else { 0 };
    let (_user, password) = credentials[user_start..].split_once(':')?;
    // In `host:8080?to=a@b` the colon belongs to a port.
    let is_port = password.split_once('?').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    let end = text.len() - rest.len() + credentials.len();
    (!is_port && !values::is_stand_in(password))
        .then_some(Secret { range: end - password.len()..end, kind: "password" })
}
