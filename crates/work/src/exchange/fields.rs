//! Taking the fields that leftoff models out of a JSON object. What is left over is kept as it is.

use jiff::civil::{Date, DateTime};
use leftoff_ledger::{Result, Time};
use serde_json::{Map, Value};

use super::bad;

pub(super) struct Fields(pub Map<String, Value>);

/// A string, or a number that stands for one.
pub(super) fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

impl Fields {
    pub fn of(value: Value, what: impl FnOnce() -> String) -> Result<Self> {
        match value {
            Value::Object(fields) => Ok(Self(fields)),
            _ => {
                Err(bad(format!("{} is not a JSON object", what())).hint("Fix it, or export the file again."))
            }
        }
    }

    /// Takes a field if `read` understands it. One that it does not understand stays among the extras.
    pub fn take<T>(&mut self, name: &str, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        let value = read(self.0.get(name)?)?;
        self.0.remove(name);
        Some(value)
    }

    pub fn text(&mut self, name: &str) -> Option<String> {
        self.take(name, text_of)
    }

    /// A time with no offset is taken as UTC, so that every machine reads it alike.
    pub fn time(&mut self, name: &str) -> Option<Time> {
        self.take(name, |value| {
            let text = value.as_str()?.trim();
            let civil =
                || text.parse::<DateTime>().ok().or_else(|| Some(text.parse::<Date>().ok()?.at(0, 0, 0, 0)));
            let timestamp = text
                .parse::<jiff::Timestamp>()
                .ok()
                .or_else(|| jiff::tz::Offset::UTC.to_timestamp(civil()?).ok());
            timestamp.map(Time::from)
        })
    }

    /// A list, or the values of a map, each with its key or its place.
    pub fn members(&mut self, name: &str) -> Vec<(String, Value)> {
        match self.0.remove(name) {
            Some(Value::Array(items)) => {
                items.into_iter().enumerate().map(|(index, item)| ((index + 1).to_string(), item)).collect()
            }
            Some(Value::Object(items)) => items.into_iter().collect(),
            other => {
                self.0.extend(other.map(|other| (name.to_owned(), other)));
                Vec::new()
            }
        }
    }

    pub fn texts(&mut self, name: &str) -> Vec<String> {
        self.take(name, |value| value.as_array()?.iter().map(text_of).collect()).unwrap_or_default()
    }

    /// What is left, as JSON text.
    pub fn rest(mut self) -> Option<String> {
        self.0.retain(|_, value| !value.is_null() && value.as_str() != Some(""));
        let mut rest = Value::Object(self.0);
        // Decoded first, since a secret can hide behind JSON's escapes.
        leftoff_ledger::redact::redact_json(&mut rest);
        rest.sort_all_objects();
        rest.as_object().is_some_and(|fields| !fields.is_empty()).then(|| rest.to_string())
    }
}
