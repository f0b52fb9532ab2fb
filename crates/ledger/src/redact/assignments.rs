//! Secrets that are known by their name: `KEY=value`, `password: value`, `"token": "value"`.

use super::{Secret, headers, values};

const NAME_BYTES_MAX: usize = 64;

/// What a name says about its value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Name {
    Password,
    Credential,
    /// Lexers and language models have tokens too, so the value must not be a plain word.
    Token,
    /// Maps and caches have keys too, so the value must look generated.
    Key,
    Authorization,
    Cookie,
}

/// The first ending that matches wins. One that starts with `_` must be a whole word of the name.
const ENDINGS: &[(&str, Name)] = &[
    ("password", Name::Password),
    ("passwd", Name::Password),
    ("passphrase", Name::Password),
    ("_pass", Name::Password),
    ("_pwd", Name::Password),
    ("secret", Name::Credential),
    ("apikey", Name::Credential),
    ("accesskey", Name::Credential),
    ("accountkey", Name::Credential),
    ("encryptionkey", Name::Credential),
    ("masterkey", Name::Credential),
    ("privatekey", Name::Credential),
    ("secretkey", Name::Credential),
    ("secretkeybase", Name::Credential),
    ("signingkey", Name::Credential),
    ("token", Name::Token),
    ("key", Name::Key),
    ("auth", Name::Key),
    ("credential", Name::Key),
    ("credentials", Name::Key),
    ("keydata", Name::Key),
    ("authorization", Name::Authorization),
    ("cookie", Name::Cookie),
];

impl Name {
    pub(super) fn of(name: &str) -> Option<Self> {
        let ends_with = |ending: &str| {
            if let Some(word) = ending.strip_prefix('_') {
                return name.rsplit_once(['_', '.']).is_some_and(|(_, last)| last.eq_ignore_ascii_case(word));
            }
            let mut letters = name.bytes().rev().filter(|byte| !matches!(byte, b'_' | b'-'));
            ending
                .bytes()
                .rev()
                .all(|byte| letters.next().is_some_and(|letter| letter.to_ascii_lowercase() == byte))
        };
        let last = name.bytes().next_back()?.to_ascii_lowercase();
        let mut endings = ENDINGS.iter().filter(|(ending, _)| ending.as_bytes().last() == Some(&last));
        endings.find(|(ending, _)| ends_with(ending)).map(|&(_, meaning)| meaning)
    }

    pub(super) fn kind(self) -> &'static str {
        match self {
            Self::Password => "password",
            Self::Credential | Self::Key => "secret",
            Self::Token => "token",
            Self::Authorization => "authorization",
            Self::Cookie => "cookie",
        }
    }

    /// Whether `value`, known to be a literal rather than code, is a secret under this name.
    pub(super) fn holds_secret(self, value: &str) -> bool {
        if values::is_stand_in(value) {
            return false;
        }
        let has_blank = value.contains(char::is_whitespace);
        let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
        let has_letter = value.bytes().any(|byte| byte.is_ascii_alphabetic());
        match self {
            // A phrase that names the thing is a label, as in "Enter your password".
            Self::Password if has_blank => !value.split(' ').any(|word| Self::of(word).is_some()),
            Self::Password => value.eq_ignore_ascii_case("secret") || !values::is_ordinary_word(value),
            _ if has_blank || !has_letter => false,
            Self::Credential => !values::is_ordinary_word(value),
            Self::Token => !value.starts_with('#') && (value.len() >= 20 || (value.len() >= 6 && has_digit)),
            Self::Key => {
                let is_base64 =
                    value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte));
                let is_path = value.contains('/') && !value.bytes().any(|byte| byte.is_ascii_uppercase());
                is_base64 && !is_path && values::looks_generated(value) && !values::is_digest_or_uuid(value)
            }
            Self::Authorization | Self::Cookie => false,
        }
    }
}

/// Finds a secret that is assigned by the `=` or `:` at `at`.
pub(super) fn find(text: &str, at: usize) -> Option<Secret> {
    let name = name_before(text, at)?;
    let meaning = Name::of(name)?;
    let operator_length = match text.as_bytes()[at..] {
        [b'=', b'=', ..] | [b':', b':', ..] => return None,
        [b'=', b'>', ..] | [b':', b'=', ..] => 2,
        _ => 1,
    };
    let start = values::skip_blanks(text, at + operator_length);
    let quoted = values::quoted(text, start);
    let range = if matches!(meaning, Name::Authorization | Name::Cookie) {
        headers::find(meaning, text, quoted.map_or(start, |value| value.range.start))?
    } else if let Some(quoted) = quoted {
        let value = &text[quoted.range.clone()];
        // In `print("password: " + name)` the quote closes a string instead of opening one.
        let opens_string = !value.starts_with([' ', ',', ')', '+', ';', '\\'])
            && (quoted.closed || (value.starts_with(char::is_alphanumeric) && !value.contains(' ')));
        (opens_string && meaning.holds_secret(value)).then_some(quoted.range)?
    } else {
        let is_tight = text[..at].ends_with(name) && start == at + 1;
        let is_variable = !name.bytes().any(|byte| byte.is_ascii_lowercase());
        let style = match text.as_bytes()[at] {
            b'=' if is_tight && (is_variable || name.starts_with('-')) => Style::Shell,
            b'=' if is_tight => Style::Parameter,
            // `TOKEN= make` sets nothing.
            b'=' if text[..at].ends_with(name) => return None,
            b':' if is_tight && operator_length == 1 => Style::Label,
            b':' if operator_length == 1 => Style::Mapping,
            _ => Style::Statement,
        };
        let stops: &[u8] = if style == Style::Shell { b"" } else { b"&;," };
        values::bare(text, start, stops, |value| {
            meaning.holds_secret(value) && style.is_literal(value, &text[start + value.len()..])
        })?
    };
    Some(Secret { range, kind: meaning.kind() })
}

/// Finds a secret in the whole value of a JSON field.
pub(super) fn find_in_field(key: &str, value: &str) -> Option<Secret> {
    let meaning = Name::of(key)?;
    let range = match meaning {
        Name::Authorization | Name::Cookie => headers::find(meaning, value, 0)?,
        _ => meaning.holds_secret(value).then_some(0..value.len())?,
    };
    Some(Secret { range, kind: meaning.kind() })
}

pub(super) fn name_before(text: &str, at: usize) -> Option<&str> {
    let before = &text[text.ceil_char_boundary(at.saturating_sub(NAME_BYTES_MAX))..at];
    let before = before.trim_end_matches([' ', '\t']).trim_end_matches(['"', '\'', '\\', ']']);
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let (before, name) = before.split_at(before.len() - before.bytes().rev().take_while(is_name).count());
    // A name that ends a path is a file, as in `/etc/passwd: denied`.
    if before.ends_with('/') && text[at..].starts_with(':') {
        return None;
    }
    if before.ends_with('\\') { name.get(1..) } else { Some(name) }
}

/// How an unquoted value is assigned, which says how likely it is to be code.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// `NAME=value` or `--name=value`.
    Shell,
    /// `name=value`: a query, a connection string or a keyword argument.
    Parameter,
    /// `name: value`: YAML, a header, a type annotation or prose.
    Mapping,
    /// `name:value`: a terse header, but more often a line of grep or a scope.
    Label,
    /// `name = value`: an INI file or code.
    Statement,
}

impl Style {
    fn is_literal(self, value: &str, after: &str) -> bool {
        if self == Self::Shell {
            return true;
        }
        let is_expression = value.contains(['(', '[', '<']) || value.contains("::") || value.contains("->");
        if is_expression || !value.starts_with(|first: char| first.is_alphanumeric() || first == '/') {
            return false;
        }
        if values::looks_generated(value) {
            return true;
        }
        let ends_line = after.is_empty() || after.starts_with(['\n', '\r', '\\', '"', '\'']);
        let is_identifier = value.contains(['_', '.']) || Name::of(value).is_some();
        let has_digit_or_symbol = value.bytes().any(|byte| byte.is_ascii_digit() || b"-@#%+".contains(&byte));
        match self {
            Self::Label => false,
            Self::Parameter if after.starts_with([',', ')']) => false,
            Self::Parameter => has_digit_or_symbol || !is_identifier,
            _ if has_digit_or_symbol => ends_line || after.starts_with(' '),
            Self::Mapping => ends_line && !is_identifier && value.starts_with(char::is_lowercase),
            _ => false,
        }
    }
}
