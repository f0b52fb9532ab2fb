//! What the web app needs of whatever holds the projects: this machine, or a hub.

use std::any::Any;

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use leftoff_host::Workspace;
use leftoff_host::project::Project;
use leftoff_ledger::{Id, Result, Time};
use leftoff_work::role::Role;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{Call, Reply};

/// Who is asking, and about which project.
#[derive(Clone)]
pub(crate) struct Visit {
    /// A hub's token, or the secret that `leftoff ui` printed.
    pub secret: String,
    pub project: String,
    /// As in the viewer's [`Membership`].
    pub listed: Option<Project>,
}

pub(crate) struct Viewer {
    /// The account on a hub, or this machine's person.
    pub name: String,
    /// By name.
    pub projects: Vec<Membership>,
}

pub(crate) struct Membership {
    pub name: String,
    pub role: Role,
    /// On this machine. To find it again by its name would mean reading every project's description.
    pub listed: Option<Project>,
}

/// A hosted write that met a conflict or a pause. It is no part of the project's history.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Retained {
    /// Whose request it is. With the call, this makes a file that `leftoff closeout --from` takes.
    pub account: String,
    #[serde(flatten)]
    pub call: Call,
    pub at: Time,
    /// The code and the message of the latest refusal.
    pub code: String,
    pub reason: String,
}

/// What its author does with a retained request.
pub(crate) enum Disposal {
    Retry,
    /// The id of an accepted checkpoint that says the same.
    Cover(String),
    Discard,
}

pub(crate) type Query = Box<dyn FnOnce(&mut Workspace) -> Result<Box<dyn Any + Send>> + Send>;

/// Every method checks the secret, and fails with `unauthorized` or `forbidden`.
pub(crate) trait Backend: Send + Sync {
    /// A hub has accounts and retained requests. It has no checkout, traces or snapshots.
    fn is_hub(&self) -> bool;

    fn viewer(&self, secret: String) -> BoxFuture<'_, Result<Viewer>>;

    /// Runs `query`, which must not write, off the async threads. Use [`read`](dyn Backend::read).
    fn query(
        &self,
        visit: Visit,
        lane: Option<String>,
        query: Query,
    ) -> BoxFuture<'_, Result<Box<dyn Any + Send>>>;

    fn call(&self, visit: Visit, call: Call) -> BoxFuture<'_, Result<Reply>>;

    /// Yields the project's latest op at once, and again whenever that changes. It ends when the secret stops
    /// being good, or the server stops.
    fn changes(&self, visit: Visit) -> BoxFuture<'_, Result<BoxStream<'static, Id>>>;

    /// The viewer's own, newest first.
    fn retained(&self, visit: Visit) -> BoxFuture<'_, Result<Vec<Retained>>>;

    /// A retry answers as the call would.
    fn dispose(&self, visit: Visit, request_id: String, disposal: Disposal) -> BoxFuture<'_, Result<Reply>>;
}

impl dyn Backend {
    pub async fn read<R: Send + 'static>(
        &self,
        visit: Visit,
        lane: Option<String>,
        query: impl FnOnce(&mut Workspace) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        let query: Query = Box::new(|workspace| Ok(Box::new(query(workspace)?)));
        Ok(*self.query(visit, lane, query).await?.downcast().expect("a query's answer comes back as it went"))
    }
}
