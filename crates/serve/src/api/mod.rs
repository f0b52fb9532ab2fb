//! The actions that can be called by name, with JSON: by the HTTP API, by the web app, and again by a retry.

mod actions;
pub(crate) mod http;

pub(crate) use actions::ACTIONS;
use leftoff_host::Workspace;
use leftoff_ledger::{Answer, Envelope, Outcome, Page, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::role::Role;
use leftoff_work::text;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::codes;
use crate::tools::{Common, TOOLS};

/// Starts the name of an MCP tool, where it stands among actions.
pub(crate) const TOOL_PREFIX: &str = "mcp:";

/// Holds a page of 20 items, so that most replies are written without being moved.
const REPLY_BYTES_USUAL: usize = 8 << 10;

/// Runs an action with its fields and its request id.
pub(crate) type Run<T> = fn(&mut Workspace, &Map<String, Value>, Option<String>) -> Result<T>;

/// Gives the schema of a request's fields, or of a response.
pub(crate) type Shape = fn(&mut SchemaGenerator) -> Schema;

/// The object that `--json` prints for an answer, as text. It is written once, and sent as it is.
pub(crate) struct Reply(Vec<u8>);

impl Reply {
    pub fn of(answer: &Answer<impl Serialize>) -> Result<Self> {
        let mut json = Vec::with_capacity(REPLY_BYTES_USUAL);
        serde_json::to_writer(&mut json, &Envelope::from(answer))?;
        Ok(Self(json))
    }

    pub fn ok(data: impl Serialize) -> Result<Self> {
        Self::of(&Answer::new(data))
    }

    pub fn answer<T: DeserializeOwned>(&self) -> Result<Answer<T>> {
        #[derive(Deserialize)]
        struct Done<T> {
            outcome: Outcome,
            data: T,
        }
        let Done { outcome, data } = serde_json::from_slice(&self.0)?;
        Ok(Answer { outcome, data })
    }
}

enum Runner {
    Action(Run<Reply>),
    Tool(Run<Answer<Value>>),
}

pub(crate) struct Action {
    pub name: &'static str,
    pub summary: &'static str,
    /// The least role that may call it. A reader's actions change nothing.
    pub role: Role,
    pub input: Shape,
    pub output: Shape,
    run: Run<Reply>,
}

/// The fields of a request that has none.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Nothing {}

/// A list that is not cut into pages.
pub(crate) fn whole<T>(items: Vec<T>) -> Page<T> {
    Page { items, next: None }
}

/// One call of an action, whole. It is what a hub retains, and what a recovery copy holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    pub fn run(&self, workspace: &mut Workspace) -> Result<Answer<Box<RawValue>>> {
        self.reply(workspace)?.answer()
    }

    /// As [`Self::run`], for sending on.
    pub(crate) fn reply(&self, workspace: &mut Workspace) -> Result<Reply> {
        let (_, runner) = self.find()?;
        self.check_succession(workspace)?;
        let (fields, request_id) = (&self.fields, self.request_id.clone());
        match runner {
            Runner::Action(run) => run(workspace, fields, request_id),
            Runner::Tool(run) => Reply::of(&run(workspace, fields, request_id)?),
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

pub(crate) fn parse<T: DeserializeOwned>(fields: &Map<String, Value>) -> Result<T> {
    T::deserialize(fields).map_err(|error| {
        // It can quote a whole value.
        let why = text::line(&error.to_string(), 1000);
        BAD_INPUT
            .error(format!("the arguments do not fit: {why}"))
            .hint("Correct them as the schema says, and send them again.")
    })
}
