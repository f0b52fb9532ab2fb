//! The hub: one shared server for a team and its agents.
//!
//! The database holds each project's ordered log, the accounts, leases and retained requests. A node holds
//! nothing that it cannot build again: it keeps a projection of each project, as a ledger, and answers with
//! the same actions as the command line.

mod access;
mod batch;
mod calls;
mod database;
mod desk;
mod feed;
mod leases;
mod log;
pub mod manage;
mod mcp;
mod node;
mod observe;
mod openapi;
mod pages;
mod projection;
mod purge;
mod retained;
mod router;
mod routes;
mod transfer;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use access::{Caller, Callers, TokenHash};
pub use database::Database;
use database::Db;
use leftoff_ledger::{Id, Result};
use leftoff_work::role::Role;
pub use node::{Options, serve};
use tokio::sync::{Semaphore, watch};

use crate::codes;
use crate::runtime::blocking;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Requests a second, for each token on each node.
    pub rate: NonZeroU32,
    /// Open streams, for each token on each node.
    pub streams: usize,
    /// How long a claim outlasts its holder's last activity.
    pub lease: Duration,
}

/// One node.
struct Hub {
    database: Database,
    /// The folder of its projections.
    cache: PathBuf,
    /// The values of `Host` that it answers browsers at.
    hosts: Vec<String>,
    limits: Limits,
    rates: governor::DefaultKeyedRateLimiter<Id>,
    callers: Callers,
    desks: desk::Desks,
    /// A permit for each byte of pushed ops that it may hold unpacked.
    push_room: Arc<Semaphore>,
    feeds: feed::Feeds,
    metrics: observe::Metrics,
    /// The database's, as last seen.
    epoch: watch::Sender<String>,
    stopping: watch::Sender<bool>,
}

impl Hub {
    /// For what needs the database and no project's ledger.
    async fn ask<R: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &mut dyn Db) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        let hub = self.clone();
        blocking(move || hub.database.with(|db| work(&hub, db))).await
    }

    /// Turns away a bad token, a caller without the role, and one over the rate, before any body is read.
    async fn admit(self: &Arc<Self>, token: &str, wanted: Option<(&str, Role)>) -> Result<Arc<Caller>> {
        let hash = TokenHash::of(token);
        let may =
            |caller: &Arc<Caller>| wanted.map_or(Ok(()), |(project, role)| caller.require(project, role));
        let known = self.callers.remembered(hash);
        if let Some(token) = known.as_ref().and_then(|caller| caller.token.as_ref())
            && self.rates.check_key(&token.id).is_err()
        {
            return Err(codes::RATE_LIMITED
                .error(format!("a token's requests are limited to {} a second", self.limits.rate)));
        }
        match known {
            Some(caller) if may(&caller).is_ok() => Ok(caller),
            _ => {
                let caller = self.ask(move |hub, db| hub.callers.load(db, hash)).await?;
                may(&caller).map(|()| caller)
            }
        }
    }

    /// The caller as the database has it now, for what goes to no project's desk.
    async fn present(self: &Arc<Self>, caller: Arc<Caller>) -> Result<Arc<Caller>> {
        self.ask(move |hub, db| access::epoch(db).and_then(|epoch| hub.callers.at(db, &caller, &epoch))).await
    }

    /// Fails unless the caller may read the project now.
    async fn present_member(self: &Arc<Self>, caller: Arc<Caller>, project: &str) -> Result<Arc<Caller>> {
        self.visit(project, desk::Need::new(caller.clone(), Role::Reader), |_| Ok(())).await.map(|()| caller)
    }
}
