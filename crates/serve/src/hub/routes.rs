//! Every route of the API, as one table from which both the router and the OpenAPI document are made.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, header};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt};
use leftoff_host::hub::wire::{self, API, Cursor, Pushed, Renewal, Renewed};
use leftoff_ledger::{Page, Result};
use leftoff_work::role::Role;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::access::Caller;
use super::manage::CHORES;
use super::transfer::PULL_BYTES_MAX;
use super::{Hub, mcp};
use crate::api::http::JSON;
use crate::api::{ACTIONS, Call, Reply, Shape, parse, whole};
use crate::backend::{Disposal, Retained};

type Handler = Box<dyn Fn(Asked) -> BoxFuture<'static, Result<Response>> + Send + Sync>;

pub(super) struct Route {
    pub method: Method,
    pub path: String,
    pub summary: &'static str,
    /// The least role in the path's project. With none, any token gets as far as the handler.
    pub role: Option<Role>,
    /// Its fields. A POST takes them as a JSON body, unless it has a body of another kind.
    pub inputs: Vec<Shape>,
    /// The media type of such a body.
    pub body: Option<&'static str>,
    pub output: Output,
    pub handle: Handler,
}

pub(super) enum Output {
    /// An envelope, with this as its `data`.
    Data(Shape),
    Media(&'static str),
}

/// A request that has got past the token, the role and the limits.
pub(super) struct Asked {
    pub hub: Arc<Hub>,
    pub caller: Arc<Caller>,
    pub project: String,
    pub fields: Map<String, Value>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "`Call::of` reads the field")]
struct OnLane {
    /// Read only this lane, or write to it. A packet and a write default to `main`.
    lane: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Requested {
    /// Made and kept by the caller. The same id and fields always get the first answer.
    #[schemars(length(min = 1, max = 200))]
    request_id: String,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "`Call::of` reads the field")]
struct Succeeding {
    /// The request that this is an edit of. That one's id is then barred.
    replaces_request_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Covering {
    /// The accepted checkpoint that says the same.
    checkpoint: String,
}

#[derive(Deserialize, JsonSchema)]
struct After {
    /// A cursor, or 0 for the start.
    after: Option<Cursor>,
}

#[derive(Deserialize, JsonSchema)]
struct Portion {
    /// The answer ends with the op that takes it past this, and by 8 MiB.
    bytes: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct Pushing {
    /// Take all or nothing, and nothing if another write stands against it.
    exclusive: Option<bool>,
}

fn data<T: JsonSchema>() -> Output {
    Output::Data(|generator| generator.subschema_for::<T>())
}

fn ok(data: impl Serialize) -> Result<Response> {
    Reply::ok(data).map(IntoResponse::into_response)
}

impl Asked {
    fn get<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        parse(&self.fields)
    }

    async fn dispose(self, disposal: Disposal) -> Result<Response> {
        let Requested { request_id } = self.get()?;
        Ok(self.hub.dispose(self.caller, &self.project, request_id, disposal).await?.into_response())
    }
}

fn route<F: Future<Output = Result<Response>> + Send + 'static>(
    (method, role, name): (Method, Option<Role>, &str),
    summary: &'static str,
    (inputs, output): (&[Shape], Output),
    handle: impl Fn(Asked) -> F + Send + Sync + 'static,
) -> Route {
    let path = match role {
        Some(_) => format!("{API}/projects/{{project}}/{name}"),
        None if name.starts_with('/') => name.to_owned(),
        None => format!("{API}/{name}"),
    };
    Route {
        method,
        path,
        summary,
        role,
        inputs: inputs.to_vec(),
        body: None,
        output,
        handle: Box::new(move |asked| handle(asked).boxed()),
    }
}

fn method(writes: bool) -> Method {
    if writes { Method::POST } else { Method::GET }
}

pub(super) fn all() -> Vec<Route> {
    let actions = ACTIONS.iter().map(|action| {
        let writes = action.role > Role::Reader;
        let inputs = [action.input, OnLane::json_schema, Requested::json_schema, Succeeding::json_schema];
        let shapes = (&inputs[..if writes { 4 } else { 2 }], Output::Data(action.output));
        route(
            (method(writes), Some(action.role), action.name),
            action.summary,
            shapes,
            move |asked: Asked| async move {
                let call = Call::of(action.name.to_owned(), asked.fields)?;
                Ok(asked.hub.call(asked.caller, &asked.project, call).await?.into_response())
            },
        )
    });
    let chores = CHORES.iter().map(|chore| {
        let shapes = (&[chore.input][..], Output::Data(chore.output));
        route(
            (method(chore.writes), None, &format!("hub/{}", chore.name)),
            chore.summary,
            shapes,
            move |asked: Asked| async move {
                let caller = asked.hub.present(asked.caller).await?;
                ok(asked.hub.ask(move |_, db| chore.run(db, &caller, &asked.fields)).await?)
            },
        )
    });
    actions.chain(chores).chain(requests()).chain(transfers()).chain(about_the_hub()).collect()
}

fn requests() -> [Route; 5] {
    let (get, post) =
        (|name| (Method::GET, Some(Role::Reader), name), |name| (Method::POST, Some(Role::Reader), name));
    let one = &[Requested::json_schema as Shape][..];
    [
        route(
            get("request/list"),
            "Your retained requests, newest first",
            (&[], data::<Page<Retained>>()),
            async |asked: Asked| ok(whole(asked.hub.retained(asked.caller, &asked.project).await?)),
        ),
        route(
            get("request/show"),
            "Download a retained request of yours",
            (one, data::<Retained>()),
            async |asked: Asked| {
                let Requested { request_id } = asked.get()?;
                ok(asked.hub.download(asked.caller, &asked.project, request_id).await?)
            },
        ),
        route(
            post("request/retry"),
            "Send a retained request again, as it was",
            (one, data::<Value>()),
            |asked| asked.dispose(Disposal::Retry),
        ),
        route(
            post("request/cover"),
            "Say that an accepted checkpoint covers a retained request, which erases it and bars its id",
            (&[Requested::json_schema, Covering::json_schema], data::<Value>()),
            async |asked: Asked| {
                let Covering { checkpoint } = asked.get()?;
                asked.dispose(Disposal::Cover(checkpoint)).await
            },
        ),
        route(
            post("request/discard"),
            "Erase a retained request, and bar its id for good",
            (one, data::<Value>()),
            |asked| asked.dispose(Disposal::Discard),
        ),
    ]
}

fn transfers() -> [Route; 6] {
    let [reader, writer, owner] = [Role::Reader, Role::Writer, Role::Owner].map(Some);
    let push = route(
        (Method::POST, writer, "ops"),
        "Send ops, as `leftoff sync` does",
        (&[Pushing::json_schema], data::<Pushed>()),
        push,
    );
    let mcp = route(
        (Method::POST, reader, "mcp"),
        "MCP over streamable HTTP",
        (&[], Output::Media(JSON)),
        mcp::serve,
    );
    [
        Route { body: Some(wire::OPS_MEDIA_TYPE), ..push },
        Route { body: Some(JSON), ..mcp },
        route(
            (Method::GET, reader, "ops"),
            "Fetch the ops after a cursor, as `leftoff sync` does",
            (&[After::json_schema, Portion::json_schema], Output::Media(wire::OPS_MEDIA_TYPE)),
            pull,
        ),
        route(
            (Method::GET, reader, "events"),
            "Each op from now on, or after `Last-Event-ID` or `after`, as server-sent events",
            (&[After::json_schema], Output::Media("text/event-stream")),
            events,
        ),
        route(
            (Method::POST, writer, "leases"),
            "Renew the leases of claims",
            (&[Renewal::json_schema], data::<Renewed>()),
            async |asked: Asked| {
                ok(asked.hub.renew(asked.caller, &asked.project, parse(&asked.fields)?).await?)
            },
        ),
        route(
            (Method::GET, owner, "backup"),
            "The project as a file that `leftoff store verify` and `store restore` take",
            (&[], Output::Media("application/octet-stream")),
            async |asked: Asked| {
                let body = Body::from_stream(asked.hub.backup(asked.caller, &asked.project).await?);
                Ok(([(header::CONTENT_TYPE, "application/octet-stream")], body).into_response())
            },
        ),
    ]
}

async fn push(asked: Asked) -> Result<Response> {
    let Pushing { exclusive } = asked.get()?;
    ok(asked.hub.push(asked.caller, &asked.project, asked.body, exclusive == Some(true)).await?)
}

async fn pull(asked: Asked) -> Result<Response> {
    let (After { after }, Portion { bytes }) = (asked.get()?, asked.get()?);
    let bytes_max = bytes.unwrap_or(u64::MAX).min(PULL_BYTES_MAX);
    let pulled = asked.hub.pull(asked.caller, &asked.project, after.unwrap_or_default(), bytes_max).await?;
    let places =
        [(wire::CURSOR_HEADER, pulled.cursor.to_string()), (wire::HEAD_HEADER, pulled.head.to_string())];
    Ok(([(header::CONTENT_TYPE, wire::OPS_MEDIA_TYPE)], places, pulled.packed).into_response())
}

async fn events(asked: Asked) -> Result<Response> {
    let resumed = asked.headers.get("last-event-id").map(|id| String::from_utf8_lossy(id.as_bytes()).parse());
    let after = resumed.transpose()?.or(asked.get::<After>()?.after);
    let pages = asked.hub.watch(asked.caller, &asked.project, after).await?;
    let body = Body::from_stream(pages.map(|page| Ok::<_, Infallible>(page.text.clone())));
    Ok(([("content-type", "text/event-stream"), ("x-accel-buffering", "no")], body).into_response())
}

fn about_the_hub() -> [Route; 2] {
    const METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    [
        route(
            (Method::GET, None, "openapi.json"),
            "This document",
            (&[], Output::Media(JSON)),
            async |asked: Asked| {
                asked.hub.present(asked.caller).await?;
                Ok(axum::Json(super::openapi::document()).into_response())
            },
        ),
        route(
            (Method::GET, None, "/metrics"),
            "This node's metrics, for Prometheus",
            (&[], Output::Media(METRICS)),
            async |asked: Asked| {
                // They matter most when the database is down, so then the token's last known standing will do.
                match asked.hub.present(asked.caller).await {
                    Err(error) if error.code != crate::codes::HUB_DATABASE => Err(error),
                    _ => Ok(([(header::CONTENT_TYPE, METRICS)], asked.hub.metrics_text()).into_response()),
                }
            },
        ),
    ]
}
