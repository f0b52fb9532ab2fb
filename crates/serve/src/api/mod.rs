//! The actions that can be called by name, with JSON: by the HTTP API, by the web app, and again by a retry.

mod actions;

pub use actions::ACTIONS;
use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use leftoff_host::Workspace;
use leftoff_ledger::{Answer, Envelope, Error, Outcome, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::role::Role;
use schemars::{Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

use crate::codes;
use crate::tools::{Common, TOOLS};

/// Starts the name of an MCP tool, where it stands among actions.
pub(crate) const TOOL_PREFIX: &str = "mcp:";

/// Runs an action with its fields and its request id.
pub(crate) type Run<T = Reply> = fn(&mut Workspace, Map<String, Value>, Option<String>) -> Result<Answer<T>>;

/// An answer's data as JSON text, which spares building a tree of it only to write that out.
pub type Reply = Box<RawValue>;

pub(crate) fn written(answer: Answer<impl Serialize>) -> Result<Answer<Reply>> {
    answer.try_map(|data| Ok(to_raw_value(&data)?))
}

enum Runner {
    Action(Run),
    Tool(Run<Value>),
}

pub struct Action {
    pub name: &'static str,
    pub summary: &'static str,
    /// The least role that may call it. A reader's actions change nothing.
    pub role: Role,
    pub input: fn(&mut SchemaGenerator) -> Schema,
    pub output: fn(&mut SchemaGenerator) -> Schema,
    run: Run,
}

/// One call of an action, whole. It is what a hub retains, and what a recovery copy holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Call {
    pub action: String,
    pub lane: Option<String>,
    pub request_id: Option<String>,
    /// The request that this is an edited successor of.
    pub replaces_request_id: Option<String>,
    pub fields: Map<String, Value>,
}

impl Call {
    /// `fields` hold the lane and the request ids too.
    pub(crate) fn of(action: String, mut fields: Map<String, Value>) -> Result<Self> {
        let Common { lane, request_id, replaces_request_id, .. } = Common::split_from(&mut fields)?;
        Ok(Self { action, lane, request_id, replaces_request_id, fields })
    }

    /// The least role that may make it.
    pub(crate) fn role(&self) -> Result<Role> {
        Ok(self.find()?.0)
    }

    fn find(&self) -> Result<(Role, Runner)> {
        let found = match self.action.strip_prefix(TOOL_PREFIX) {
            Some(name) => TOOLS.iter().find(|tool| tool.name == name).map(|tool| {
                (if tool.reads(&self.fields) { Role::Reader } else { Role::Writer }, Runner::Tool(tool.run))
            }),
            None => ACTIONS
                .iter()
                .find(|known| known.name == self.action)
                .map(|found| (found.role, Runner::Action(found.run))),
        };
        found.ok_or_else(|| {
            leftoff_ledger::codes::NOT_FOUND
                .error(format!("there is no action {:?}", self.action))
                .hint("A hub lists them at /api/v1/openapi.json.")
        })
    }

    /// `workspace` is already aimed at the call's lane.
    pub fn run(&self, workspace: &mut Workspace) -> Result<Answer<Reply>> {
        let (_, runner) = self.find()?;
        self.check_succession(workspace)?;
        let (fields, request_id) = (self.fields.clone(), self.request_id.clone());
        match runner {
            Runner::Action(run) => run(workspace, fields, request_id),
            Runner::Tool(run) => written(run(workspace, fields, request_id)?),
        }
    }

    /// Only another request, which was not accepted, can be replaced.
    pub(crate) fn check_succession(&self, workspace: &mut Workspace) -> Result<()> {
        if let Some(earlier) = &self.replaces_request_id {
            if self.request_id.as_ref() == Some(earlier) {
                return Err(BAD_INPUT
                    .error("a request cannot replace itself")
                    .hint("Give the edited request a fresh `request_id`."));
            }
            let is_retry = self.request_id.as_ref().map(|id| workspace.accepted(id)).transpose()?.flatten();
            if let Some(op) = workspace.accepted(earlier)?.filter(|_| is_retry.is_none()) {
                return Err(codes::ALREADY_ACCEPTED
                    .error(format!("request {earlier:?} was accepted, as op {}", op.short()))
                    .data(json!({ "op": op })));
            }
        }
        Ok(())
    }
}

pub(crate) fn parse<T: DeserializeOwned>(fields: Map<String, Value>) -> Result<T> {
    T::deserialize(Value::Object(fields)).map_err(|error| {
        BAD_INPUT
            .error(format!("the arguments do not fit: {error}"))
            .hint("Correct them as the schema says, and send them again.")
    })
}

pub fn status(error: &Error) -> StatusCode {
    match error.outcome() {
        _ if error.code == codes::UNAUTHORIZED => StatusCode::UNAUTHORIZED,
        _ if [codes::FORBIDDEN, leftoff_host::codes::PERSON_ONLY].contains(&error.code) => {
            StatusCode::FORBIDDEN
        }
        _ if error.code == codes::RATE_LIMITED => StatusCode::TOO_MANY_REQUESTS,
        _ if error.code == leftoff_ledger::codes::TOO_LARGE => StatusCode::PAYLOAD_TOO_LARGE,
        _ if error.code == codes::HUB_DATABASE => StatusCode::SERVICE_UNAVAILABLE,
        _ if error.code == codes::RETAINED_FULL => StatusCode::CONFLICT,
        Outcome::Invalid => StatusCode::BAD_REQUEST,
        Outcome::NotFound => StatusCode::NOT_FOUND,
        Outcome::Conflict | Outcome::Blocked | Outcome::Unknown | Outcome::OwnerDied => StatusCode::CONFLICT,
        Outcome::NotSaved | Outcome::Timeout => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// The same object that `--json` prints.
pub fn respond<T: Serialize>(answer: Result<Answer<T>>) -> Response {
    answer.map_or_else(
        |error| Refusal(error).into_response(),
        |answer| Json(Envelope::from(&answer)).into_response(),
    )
}

/// An error as a response, so that a handler can use `?`.
pub struct Refusal(pub Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, body) = (status(&self.0), Json(Envelope::from(&self.0)));
        let code = axum::Extension(self.0.code);
        match status {
            StatusCode::UNAUTHORIZED => {
                (status, [(header::WWW_AUTHENTICATE, "Bearer")], code, body).into_response()
            }
            StatusCode::TOO_MANY_REQUESTS => {
                (status, [(header::RETRY_AFTER, "1")], code, body).into_response()
            }
            _ => (status, code, body).into_response(),
        }
    }
}
