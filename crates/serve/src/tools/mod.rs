//! The tools that an agent is given. There are few, since every one costs tokens in every session.
//! What only a person may do, such as confirming or approving, is not among them.

mod bound;
mod effect;
mod reading;
mod record;
mod schema;
mod task;
mod writing;

use std::path::PathBuf;

use leftoff_host::{Target, Workspace};
use leftoff_ledger::{Answer, Paging, Result};
use leftoff_work::codes::BAD_INPUT;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::{Run, parse};
pub(crate) use bound::bounded;

const ITEMS_MAX: usize = 50;

/// One tool: its arguments, whose doc comments the model reads, and what it does with them.
trait Action: DeserializeOwned + JsonSchema {
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    const READ_ONLY: bool;

    fn run(self, workspace: &mut Workspace, request_id: Option<String>) -> Result<Answer<Value>>;
}

/// An [`Action`] with its type erased.
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub read_only: bool,
    pub schema: fn() -> Map<String, Value>,
    pub(crate) run: Run<Answer<Value>>,
}

impl Tool {
    /// Whether this call of it changes nothing.
    pub(crate) fn reads(&self, arguments: &Map<String, Value>) -> bool {
        let action = arguments.get("action").and_then(Value::as_str);
        self.read_only || matches!(action, Some("ready" | "list" | "show"))
    }
}

pub const TOOLS: &[Tool] = &[
    tool::<reading::Resume>(),
    tool::<writing::Closeout>(),
    tool::<record::Record>(),
    tool::<writing::Link>(),
    tool::<reading::Query>(),
    tool::<reading::Show>(),
    tool::<reading::Trace>(),
    tool::<reading::Search>(),
    tool::<reading::Activity>(),
    tool::<task::Task>(),
    tool::<writing::Lane>(),
    tool::<effect::Effect>(),
];

const fn tool<A: Action>() -> Tool {
    Tool {
        name: A::NAME,
        description: A::DESCRIPTION,
        read_only: A::READ_ONLY,
        schema: schema::of::<A>,
        run: run::<A>,
    }
}

fn run<A: Action>(
    workspace: &mut Workspace,
    arguments: &Map<String, Value>,
    request_id: Option<String>,
) -> Result<Answer<Value>> {
    parse::<A>(arguments)?.run(workspace, request_id)
}

/// The arguments that every tool takes.
#[derive(Default, Deserialize)]
pub(crate) struct Common {
    dir: Option<PathBuf>,
    pub lane: Option<String>,
    pub request_id: Option<String>,
    pub replaces_request_id: Option<String>,
}

impl Common {
    /// Takes them out of `arguments`. Models often send null, or an empty text, for what they mean to leave out.
    pub fn take(arguments: &mut Map<String, Value>) -> Result<Self> {
        arguments.retain(|_, value| !value.is_null() && value.as_str() != Some(""));
        Self::split_from(arguments)
    }

    pub fn split_from(arguments: &mut Map<String, Value>) -> Result<Self> {
        parse(
            &["dir", "lane", "request_id", "replaces_request_id"]
                .into_iter()
                .filter_map(|name| arguments.remove_entry(name))
                .collect(),
        )
    }

    /// `dir` is where the caller is known to work.
    pub fn target(&self, dir: Option<PathBuf>) -> Target {
        let given = self.dir.as_ref().map(|given| dir.clone().unwrap_or_default().join(given));
        Target { dir: given.or(dir), project: None, lane: self.lane.clone() }
    }
}

fn json<T: Serialize>(answer: Answer<T>) -> Result<Answer<Value>> {
    answer.try_map(|data| Ok(serde_json::to_value(data)?))
}

fn paging(limit: Option<usize>, cursor: Option<String>) -> Paging {
    Paging { limit: Some(Paging { limit, cursor: None }.limit().min(ITEMS_MAX)), cursor }
}

fn data(data: impl Serialize) -> Result<Answer<Value>> {
    json(Answer::new(data))
}

/// Refuses fields that this use of the tool would drop in silence.
fn unused(purpose: &str, fields: &[(&str, bool)]) -> Result<()> {
    match fields.iter().find(|(_, given)| *given) {
        Some((name, _)) => Err(BAD_INPUT
            .error(format!("`{name}` cannot be used to {purpose}"))
            .hint(format!("Call the tool again without `{name}`."))),
        None => Ok(()),
    }
}

/// A field that this use of the tool cannot do without.
fn needed<T>(value: Option<T>, name: &str, purpose: &str) -> Result<T> {
    value.ok_or_else(|| {
        BAD_INPUT
            .error(format!("`{name}` is needed to {purpose}"))
            .hint(format!("Call the tool again with `{name}`."))
    })
}
