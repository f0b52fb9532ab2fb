//! Logs and metrics. Neither holds a token, a query string or anything that was recorded.

use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use leftoff_ledger::{Code, Error};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use serde::Serialize;
use serde_json::json;

use super::Hub;

pub(super) struct Metrics {
    registry: Registry,
    requests: Family<[(&'static str, String); 2], Counter>,
    seconds: Histogram,
    ops: Counter,
    batches: Counter,
    streams: Gauge,
    projects: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        let (requests, ops, batches, streams, projects) = Default::default();
        let (registry, seconds) =
            (Registry::with_prefix("leftoff"), Histogram::new(exponential_buckets(0.0005, 2.0, 15)));
        let mut metrics = Self { registry, requests, seconds, ops, batches, streams, projects };
        let registry = &mut metrics.registry;
        registry.register("requests", "Requests, by route and status", metrics.requests.clone());
        registry.register(
            "request_duration_seconds",
            "Time to the start of a response",
            metrics.seconds.clone(),
        );
        registry.register("ops", "Ops that this node has sent to the log", metrics.ops.clone());
        registry.register("batches", "Batches of writes, each with one commit", metrics.batches.clone());
        registry.register("streams", "Open event streams and backups", metrics.streams.clone());
        registry.register("open_projects", "Projects that this node has open", metrics.projects.clone());
        metrics
    }
}

impl Metrics {
    pub fn committed(&self, ops: usize) {
        self.batches.inc();
        self.ops.inc_by(ops as u64);
    }
}

impl Hub {
    pub(super) fn metrics_text(&self) -> String {
        self.metrics.streams.set(self.feeds.streams() as i64);
        self.metrics.projects.set(self.desks.count() as i64);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.metrics.registry)
            .expect("a string takes any text");
        text
    }
}

/// One JSON object a line, on standard error.
pub(super) fn log(level: &str, event: &str, fields: impl Serialize) {
    #[derive(Serialize)]
    struct Line<'a, T> {
        at: leftoff_ledger::Time,
        level: &'a str,
        event: &'a str,
        #[serde(flatten)]
        fields: T,
    }
    let mut line =
        serde_json::to_vec(&Line { at: leftoff_host::now(), level, event, fields }).unwrap_or_default();
    line.push(b'\n');
    let _ = std::io::stderr().write_all(&line);
}

pub(super) fn failure(project: &str, error: &Error) {
    let message = leftoff_ledger::redact::redact(&error.message);
    log("error", "failure", json!({ "project": project, "code": error.code.name, "message": message }));
}

/// Who a response went to, for its line in the log.
#[derive(Clone, Serialize)]
pub(super) struct Served {
    pub account: String,
    pub project: Option<String>,
}

pub(super) async fn request(State(hub): State<Arc<Hub>>, request: Request, next: Next) -> Response {
    #[derive(Serialize)]
    struct Line<'a> {
        method: &'a str,
        route: &'a str,
        status: u16,
        micros: u128,
        code: Option<&'a str>,
        #[serde(flatten)]
        served: Option<&'a Served>,
    }
    let (started, method, route) =
        (Instant::now(), request.method().clone(), request.extensions().get::<MatchedPath>().cloned());
    let response = next.run(request).await;
    let (route, status, took) =
        (route.as_ref().map_or("other", MatchedPath::as_str), response.status(), started.elapsed());
    hub.metrics
        .requests
        .get_or_create(&[("route", route.to_owned()), ("status", status.as_str().to_owned())])
        .inc();
    hub.metrics.seconds.observe(took.as_secs_f64());
    if status.is_server_error() || !["/livez", "/readyz"].contains(&route) {
        let (code, served) =
            (response.extensions().get::<&'static Code>().map(|code| code.name), response.extensions().get());
        let line = Line {
            method: method.as_str(),
            route,
            status: status.as_u16(),
            micros: took.as_micros(),
            code,
            served,
        };
        log(if status.is_server_error() { "error" } else { "info" }, "request", line);
    }
    response
}
