//! Read-only SQL. The views are temporary, so an ordinary open never pays for parsing them.

use rusqlite::functions::FunctionFlags;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::types::ValueRef;
use serde_json::{Value, json};

use crate::cell::{Removal, State};
use crate::{Error, Id, Ledger, Op, Result, codes};

fn describe_op(header: &[u8], body: &[u8]) -> Result<String> {
    let op = Op::open(header.to_vec(), body.to_vec())?;
    let write = |write: crate::Write<'_>| {
        json!([write.change.kind, write.change.record, write.field.name, write.value])
    };
    let (header, writes) = (&op.header, op.writes().map(write).collect::<Vec<_>>());
    let described = json!({
        "id": header.key, "at": header.at, "clock": header.clock, "scope": header.scope, "actor": header.actor,
        "session": header.session, "verb": header.verb, "purged": op.is_purged(), "writes": writes,
    });
    Ok(described.to_string())
}

fn describe_record(id: &[u8], state: &[u8]) -> Result<String> {
    let state: State = postcard::from_bytes(state)?;
    let id = Id::from_bytes(id.try_into().map_err(|_| Error::damaged("a record's id cannot be read"))?);
    let (removed, conflicted) = (state.removal() == Removal::Removed, !state.conflicted_fields().is_empty());
    let described = json!({
        "id": id, "version": state.version(), "removed": removed, "conflicted": conflicted, "value": state.json(),
    });
    Ok(described.to_string())
}

impl Ledger {
    /// Runs one statement that only reads. Returns its columns, and gives `row` each row until it returns false.
    pub fn query(mut self, sql: &str, mut row: impl FnMut(Vec<Value>) -> bool) -> Result<Vec<String>> {
        self.read(|view| view.op_count())?;
        type Describe = fn(&[u8], &[u8]) -> Result<String>;
        for (name, describe) in [("op_json", describe_op as Describe), ("record_json", describe_record)] {
            self.connection.create_scalar_function(
                name,
                2,
                FunctionFlags::SQLITE_DETERMINISTIC,
                move |call| {
                    let [first, second] =
                        [0, 1].map(|index| call.get_raw(index).as_blob().unwrap_or_default());
                    describe(first, second).map_err(|error| rusqlite::Error::UserFunctionError(error.into()))
                },
            )?;
        }
        self.connection.execute_batch(include_str!("views.sql"))?;
        self.connection.authorizer(Some(|context: AuthContext<'_>| match context.action {
            AuthAction::Select
            | AuthAction::Read { .. }
            | AuthAction::Function { .. }
            | AuthAction::Recursive => Authorization::Allow,
            _ => Authorization::Deny,
        }))?;
        let mut run = || {
            let mut statement = self.connection.prepare(sql)?;
            let columns: Vec<String> = statement.column_names().map(str::to_owned).collect();
            if columns.is_empty() || !statement.readonly() {
                return Err(rusqlite::Error::InvalidQuery);
            }
            let mut rows = statement.query([])?;
            while let Some(found) = rows.next()? {
                let values = (0..columns.len()).map(|index| found.get_ref(index).map(to_json));
                if !row(values.collect::<Result<_, _>>()?) {
                    break;
                }
            }
            Ok(columns)
        };
        run().map_err(|error: rusqlite::Error| match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DatabaseCorrupt) => error.into(),
            _ if error.to_string().contains("the store is damaged") => Error::damaged("a row cannot be decoded"),
            _ => codes::BAD_QUERY
                .error(format!("cannot run the query: {error}"))
                .hint("Give one SELECT over the views `log`, `writes` and `items`. See `leftoff store query --help`."),
        })
    }
}

fn to_json(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(bytes) => data_encoding::HEXLOWER.encode(bytes).into(),
    }
}
