//! The one error type: what happened, which outcome that is, and how to fix it.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Answer, codes};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How a command ended. Scripts depend on these names and on their exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    AlreadyApplied,
    Error,
    Invalid,
    NotFound,
    Conflict,
    RecoveryRequired,
    OwnerDied,
    Blocked,
    Unknown,
    NotSaved,
    Timeout,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Ok | Self::AlreadyApplied => 0,
            Self::Error => 1,
            Self::Invalid => 2,
            Self::NotFound => 3,
            Self::Conflict => 4,
            Self::RecoveryRequired => 5,
            Self::OwnerDied => 6,
            Self::Blocked => 7,
            Self::Unknown => 8,
            Self::NotSaved => 9,
            Self::Timeout => 124,
        }
    }
}

/// A stable error code, declared with [`codes!`](crate::codes!).
#[derive(Debug, PartialEq, Eq)]
pub struct Code {
    pub name: &'static str,
    pub outcome: Outcome,
    /// Its cause and its fix, for the error reference.
    pub meaning: &'static str,
}

/// Declares a crate's error codes, and `ALL`, which the error reference is generated from.
#[macro_export]
macro_rules! codes {
    ($($constant:ident = $name:literal, $outcome:ident, $meaning:literal;)*) => {
        $(#[doc = $meaning]
        pub const $constant: &$crate::Code =
            &$crate::Code { name: $name, outcome: $crate::Outcome::$outcome, meaning: $meaning };)*
        pub const ALL: &[&$crate::Code] = &[$($constant),*];
    };
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: &'static Code,
    pub message: String,
    pub hint: Option<String>,
    /// What a program needs in order to go on, such as the fields of a write that was not saved.
    pub data: Option<Box<serde_json::Value>>,
}

/// The one object that `--json`, the API and the MCP tools answer with.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Envelope<T> {
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub code: String,
    pub message: String,
    pub hint: String,
}

impl<'a, T> From<&'a Answer<T>> for Envelope<&'a T> {
    fn from(answer: &'a Answer<T>) -> Self {
        Self { outcome: answer.outcome, data: Some(&answer.data), error: None }
    }
}

impl<'a> From<&'a Error> for Envelope<&'a serde_json::Value> {
    fn from(error: &'a Error) -> Self {
        let (code, hint) = (error.code.name.to_owned(), error.advice().to_owned());
        let failure = Failure { code, message: error.message.clone(), hint };
        Self { outcome: error.outcome(), data: error.data.as_deref(), error: Some(failure) }
    }
}

impl Code {
    pub fn error(&'static self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into(), hint: None, data: None }
    }
}

impl Error {
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn data(mut self, data: serde_json::Value) -> Self {
        self.data = Some(Box::new(data));
        self
    }

    /// Its hint, or else what its code means.
    pub fn advice(&self) -> &str {
        self.hint.as_deref().unwrap_or(self.code.meaning)
    }

    pub fn outcome(&self) -> Outcome {
        self.code.outcome
    }

    pub(crate) fn damaged(what: impl std::fmt::Display) -> Self {
        codes::STORE_DAMAGED.error(format!("the store is damaged: {what}")).hint(
            "Nothing was changed or deleted. `leftoff doctor --deep` shows the extent, and \
             `leftoff store salvage --reason TEXT` rebuilds the store from its two copies of the log.",
        )
    }

    fn storage(what: impl std::fmt::Display) -> Self {
        codes::STORAGE
            .error(what.to_string())
            .hint("Check that LEFTOFF_HOME is on a local disk, has free space and is writable.")
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
        match error.sqlite_error_code() {
            Some(DatabaseCorrupt | NotADatabase) => Self::damaged(error),
            Some(_) => Self::storage(format!("the database failed: {error}")),
            None => Self::damaged(format!("a row cannot be read: {error}")),
        }
    }
}

impl From<postcard::Error> for Error {
    fn from(error: postcard::Error) -> Self {
        Self::damaged(format!("stored bytes cannot be decoded: {error}"))
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        codes::INTERNAL.error(format!("cannot convert JSON: {error}"))
    }
}

/// Names the action and the file in an I/O error.
pub trait IoContext<T> {
    /// For the store's own files.
    fn in_store(self, action: &str, path: &Path) -> Result<T>;
    /// For any other file.
    fn on_file(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    fn in_store(self, action: &str, path: &Path) -> Result<T> {
        self.on_file(action, path).map_err(Error::storage)
    }

    fn on_file(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| codes::IO.error(format!("cannot {action} {}: {error}", path.display())))
    }
}
