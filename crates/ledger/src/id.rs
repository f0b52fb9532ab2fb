//! Ids of ops and records: 80 bits of a hash, with no counter, written in base 32.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::str::FromStr;

use data_encoding::Encoding;
use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};

use crate::{Error, Result, codes};

/// Crockford's alphabet: no letter that is mistaken for a digit.
pub(crate) const BASE32: Encoding = data_encoding_macro::new_encoding! {
    symbols: "0123456789abcdefghjkmnpqrstvwxyz",
    translate_from: "ABCDEFGHJKMNPQRSTVWXYZ",
    translate_to: "abcdefghjkmnpqrstvwxyz",
};

const ID_BYTES: usize = 10;
const ID_CHARS: usize = 16;
/// Among a million records, one short id in a million is ambiguous.
const SHORT_CHARS: usize = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id([u8; ID_BYTES]);

thread_local! {
    static SEEDED: Cell<Option<Id>> = const { Cell::new(None) };
}

/// The first `N` bytes of the SHA-256 of `parts`, each led by its length so that none can run into the next.
pub(crate) fn hash<const N: usize>(parts: &[&[u8]]) -> [u8; N] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    let digest = hasher.finalize();
    std::array::from_fn(|index| digest[index])
}

impl Id {
    /// The same parts give the same id on every machine.
    pub fn derive(parts: &[&[u8]]) -> Self {
        Self(hash(parts))
    }

    /// The id of a record that belongs to this one.
    pub fn child(self, role: &str) -> Self {
        Self::derive(&[&self.0, role.as_bytes()])
    }

    /// For a simulation, so that its seed replays it: from now on this thread's random ids follow from `seed`.
    #[doc(hidden)]
    pub fn seed_this_thread(seed: u64) {
        SEEDED.set(Some(Self::derive(&[&seed.to_le_bytes()])));
    }

    pub fn random() -> Self {
        if let Some(next) = SEEDED.get() {
            SEEDED.set(Some(next.child("next")));
            return next;
        }
        let mut bytes = [0; ID_BYTES];
        getrandom::fill(&mut bytes).expect("the system has a source of randomness");
        Self(bytes)
    }

    pub(crate) fn from_bytes(bytes: [u8; ID_BYTES]) -> Self {
        Self(bytes)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The prefix that people see.
    pub fn short(self) -> String {
        let mut text = self.to_string();
        text.truncate(SHORT_CHARS);
        text
    }

    /// The lowest and the highest id that start with `prefix`.
    pub fn bounds(prefix: &str) -> Result<(Self, Self)> {
        if prefix.is_empty() {
            return Err(not_an_id(prefix));
        }
        let padded = |text: String| text.parse::<Self>().map_err(|_| not_an_id(prefix));
        Ok((padded(format!("{prefix:0<ID_CHARS$}"))?, padded(format!("{prefix:z<ID_CHARS$}"))?))
    }

    pub fn starts_with(self, prefix: &str) -> bool {
        Self::bounds(prefix).is_ok_and(|(low, high)| (low..=high).contains(&self))
    }
}

fn not_an_id(text: &str) -> Error {
    let shown: String = text.chars().take(40).collect();
    codes::BAD_ID
        .error(format!("{shown:?} is not an id"))
        .hint("An id is up to 16 letters and digits, as listings print it. Any unique start of one will do.")
}

impl FromStr for Id {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut bytes = [0; ID_BYTES];
        if text.len() != ID_CHARS || BASE32.decode_mut(text.as_bytes(), &mut bytes).is_err() {
            return Err(not_an_id(text));
        }
        Ok(Self(bytes))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        BASE32.encode_write(&self.0, formatter)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
        } else {
            Deserialize::deserialize(deserializer).map(Self)
        }
    }
}

/// Gives a type that is written as a string the schema of one.
macro_rules! string_schema {
    ($type:ty) => {
        impl schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                String::json_schema(generator)
            }
        }
    };
}

string_schema!(Id);
string_schema!(crate::Time);
string_schema!(crate::BlobId);

impl ToSql for Id {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(assign)
    }
}

impl FromSql for Id {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        FromSql::column_result(value).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_prefix_in_any_case_brackets_the_id() {
        let id = Id::derive(&[b"example"]);
        let text = id.to_string();
        assert_eq!(text.parse::<Id>().unwrap(), id);
        for length in 1..=ID_CHARS {
            assert!(id.starts_with(&text[..length]));
            assert!(id.starts_with(&text[..length].to_uppercase()));
        }
        assert!(!Id::derive(&[b"exam", b"ple"]).starts_with(&id.short()));
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "hello world", "é", "0123456789abcdefg"] {
            assert_eq!(Id::bounds(text).unwrap_err().code, codes::BAD_ID, "{text}");
        }
    }
}
