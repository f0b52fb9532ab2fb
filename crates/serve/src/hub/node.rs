//! Starting a node, its upkeep while it runs, and stopping it.

use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::serve::ListenerExt;
use leftoff_ledger::{IoContext, Lock, Result, create_private_dir};
use serde_json::json;
use tokio::sync::Semaphore;

use super::pages::Pages;
use super::{Database, Hub, Limits, access, observe, projection, router, transfer};
use crate::runtime::{self, cannot_listen};
use crate::web;

/// How soon a watcher hears of what another node wrote, or loses a stream to a revoked token.
const WATCH_INTERVAL: Duration = Duration::from_millis(20);
const UPKEEP_INTERVAL: Duration = Duration::from_secs(1);
const DRAIN_PATIENCE: Duration = Duration::from_secs(20);

pub struct Options {
    pub database: Database,
    /// Where the node keeps what it can build again.
    pub cache: PathBuf,
    pub listener: TcpListener,
    /// Where users reach it, if that is not where it listens.
    pub url: Option<String>,
    pub limits: Limits,
}

/// Nodes that share a machine each take the first folder that no other has.
fn claim_cache(caches: &Path) -> Result<(PathBuf, Lock)> {
    for dir in (1..).map(|number: u32| caches.join(number.to_string())) {
        create_private_dir(&dir)?;
        match Lock::acquire(&dir.join("lock"), Duration::ZERO) {
            Err(error) if error.code == leftoff_ledger::codes::STORE_BUSY => {}
            lock => return lock.and_then(|lock| Ok((of_this_boot(&dir)?, lock))),
        }
    }
    unreachable!("the numbers do not end")
}

/// Projections are never synced, so those from before a restart of the machine may be damaged.
fn of_this_boot(dir: &Path) -> Result<PathBuf> {
    let current = dir.join(leftoff_host::process::current()?.boot.to_string());
    let kept = std::fs::read_dir(dir).in_store("list", dir)?.flatten().map(|entry| entry.path());
    kept.filter(|path| path.is_dir() && *path != current)
        .try_for_each(|earlier| projection::discard(&earlier))?;
    create_private_dir(&current).map(|()| current)
}

/// The values of `Host` that mean this node.
fn hosts(address: SocketAddr, public_url: Option<&str>) -> Vec<String> {
    let mut hosts = vec![address.to_string(), format!("localhost:{}", address.port())];
    if address.ip().is_unspecified() {
        hosts.extend(["127.0.0.1", "[::1]"].map(|host| format!("{host}:{}", address.port())));
    }
    hosts.extend(public_url.and_then(|url| Some(url.split_once("://")?.1.trim_end_matches('/').to_owned())));
    hosts
}

/// Returns after SIGINT or SIGTERM, once the requests under way are answered. `listening` is told the address.
pub fn serve(options: Options, listening: impl FnOnce(SocketAddr) -> Result<()>) -> Result<()> {
    let Options { database, cache, listener, url, limits } = options;
    let (cache, _lock) = claim_cache(&cache)?;
    runtime::allow_open_files();
    let runtime = tokio::runtime::Runtime::new().map_err(cannot_listen)?;
    let served = runtime.block_on(async {
        let (stop, listener) = (runtime::stop_signal()?, runtime::accepting(listener)?);
        let address = listener.local_addr().map_err(cannot_listen)?;
        let hosts = hosts(address, url.as_deref());
        let (callers, desks, feeds, metrics, epoch, stopping) = Default::default();
        let rates = governor::RateLimiter::keyed(governor::Quota::per_second(limits.rate));
        // The pool's connections must be closed off the async threads, so the last handle stays outside.
        let database = database.clone();
        let hub = Arc::new(Hub {
            database,
            cache,
            hosts,
            limits,
            rates,
            callers,
            desks,
            push_room: Arc::new(Semaphore::new(transfer::UNPACKED_BYTES_MAX)),
            feeds,
            metrics,
            epoch,
            stopping,
        });
        let options = web::Options { hosts: hub.hosts.clone(), public_url: url, ..web::Options::default() };
        let pages = web::router(Arc::new(Pages(hub.clone())), options);
        let app = router::api(hub.clone())
            .merge(pages)
            .layer(axum::middleware::from_fn_with_state(hub.clone(), observe::request));
        tokio::spawn(hub.clone().keep_up());
        tokio::spawn(hub.clone().keep_leases());
        observe::log(
            "info",
            "listening",
            json!({ "address": address, "version": env!("CARGO_PKG_VERSION") }),
        );
        listening(address)?;
        let mut stopping = hub.stopping.subscribe();
        let stopped = async move { drop(stopping.wait_for(|stopping| *stopping).await) };
        let server = axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), app)
            .with_graceful_shutdown(stopped);
        let server = tokio::spawn(server.into_future());
        stop.await;
        hub.stopping.send_replace(true);
        let has_drained = tokio::time::timeout(DRAIN_PATIENCE, server).await.is_ok();
        observe::log("info", "stopped", json!({ "drained": has_drained }));
        Ok(())
    });
    runtime.shutdown_timeout(Duration::from_secs(1));
    served
}

impl Hub {
    /// Follows what other nodes and the `hub` commands change. It only polls, so it needs nothing of the
    /// database that a restart or a pooler could break.
    async fn keep_up(self: Arc<Self>) {
        let mut looked_at = None::<Instant>;
        loop {
            tokio::time::sleep(WATCH_INTERVAL).await;
            let watched = self.feeds.watched();
            if watched.is_empty() && looked_at.is_some_and(|at| at.elapsed() < UPKEEP_INTERVAL) {
                continue;
            }
            looked_at = Some(Instant::now());
            let is_new = self.ask(|_, db| access::epoch(db)).await.is_ok_and(|epoch| {
                self.epoch.send_if_modified(|known| std::mem::replace(known, epoch) != *known)
            });
            if !watched.is_empty() {
                let _ = self.poll_watched(watched).await;
            }
            if is_new {
                let _ = self
                    .ask(|hub, db| projection::tidy(db, &hub.cache).map(|()| hub.desks.close_deleted()))
                    .await;
            }
        }
    }

    async fn keep_leases(self: Arc<Self>) {
        loop {
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            // A failure is tried again in a second, and the readiness probe tells of it.
            let _ = self.settle_leases().await;
            self.rates.retain_recent();
        }
    }
}
