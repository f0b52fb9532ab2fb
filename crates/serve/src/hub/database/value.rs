//! The few types that go into a statement and come out of one.

use leftoff_ledger::{Id, Result, Time};
use leftoff_work::Named;
use leftoff_work::role::Role;

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// A statement's parameters.
macro_rules! values {
    ($($value:expr),* $(,)?) => { &[$($crate::hub::database::Value::from($value)),*] };
}
pub(crate) use values;

/// Declares how a type is stored, and how it is read back.
macro_rules! stored {
    ($($type:ty: $variant:ident, $put:expr, $get:expr;)*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant($put(value))
            }
        }

        impl Column for $type {
            fn from(value: Value) -> Option<Self> {
                if let Value::$variant(stored) = value { $get(stored) } else { None }
            }
        }
    )*};
}

stored! {
    i64: Int, std::convert::identity, Some;
    bool: Int, <i64 as From<bool>>::from, |flag| Some(flag != 0);
    Time: Int, Time::micros, |micros| Some(Time::from_micros(micros));
    String: Text, std::convert::identity, Some;
    Id: Text, |id: Id| id.to_string(), |text: String| text.parse().ok();
    Role: Text, |role: Role| role.name().to_owned(), |text: String| Role::parse(&text);
    Vec<u8>: Bytes, std::convert::identity, Some;
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

pub(crate) trait Column: Sized {
    fn from(value: Value) -> Option<Self>;
}

impl<T: Column> Column for Option<T> {
    fn from(value: Value) -> Option<Self> {
        if let Value::Null = value { Some(None) } else { T::from(value).map(Some) }
    }
}

pub(crate) struct Row(pub(super) std::vec::IntoIter<Value>);

impl Row {
    /// The next column.
    pub fn take<T: Column>(&mut self) -> Result<T> {
        self.0.next().and_then(T::from).ok_or_else(|| super::failed("a row does not have the expected form"))
    }
}
