//! From a request to its route's handler: the token, the role, the limits and the fields.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{RawPathParams, Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, any, get, on};
use axum::{RequestExt, Router};
use leftoff_host::hub::wire::{API, OPS_BYTES_MAX, OPS_MEDIA_TYPE};
use leftoff_ledger::Result;
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::text;
use serde_json::{Map, Value};

use super::Hub;
use super::access::{self, unauthorized};
use super::observe::Served;
use super::routes::{self, Asked, Route};
use crate::api::http::{JSON_BYTES_MAX, Refusal, read_body};

/// A route, with the schema of each of its fields.
struct Endpoint {
    route: Route,
    properties: Map<String, Value>,
}

fn bearer(headers: &HeaderMap) -> Result<&str> {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token);
    token.ok_or_else(|| unauthorized("this needs a token"))
}

impl Endpoint {
    async fn serve(&self, hub: Arc<Hub>, mut request: Request) -> Response {
        let parameters = request.extract_parts::<RawPathParams>().await.ok();
        let project =
            parameters.iter().flatten().next().map(|(_, name)| name.to_ascii_lowercase()).unwrap_or_default();
        let wanted = self.route.role.map(|role| (project.as_str(), role));
        let (parts, body) = request.into_parts();
        let caller = match async { hub.admit(bearer(&parts.headers)?, wanted).await }.await {
            Ok(caller) => caller,
            Err(error) => return Refusal(error).into_response(),
        };
        let served = Served {
            account: caller.account.clone(),
            project: Some(project.clone()).filter(|name| super::manage::is_name(name)),
        };
        let answer = async {
            let body = match self.route.body {
                _ if self.route.method == Method::GET => Bytes::new(),
                Some(OPS_MEDIA_TYPE) => read_body(body, OPS_BYTES_MAX).await?,
                _ => read_body(body, JSON_BYTES_MAX).await?,
            };
            let fields = if self.route.has_fields_in_query() {
                self.fields_of_query(parts.uri.query().unwrap_or_default())
            } else {
                fields_of_body(&body)?
            };
            self.check_names(&fields)?;
            (self.route.handle)(Asked { hub, caller, project, fields, headers: parts.headers, body }).await
        };
        let mut response = answer.await.unwrap_or_else(|error| Refusal(error).into_response());
        response.extensions_mut().insert(served);
        response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        response
    }

    /// A query holds only text, so the schema says which of it is a number or a flag.
    fn fields_of_query(&self, query: &str) -> Map<String, Value> {
        let typed = |(name, text): (String, String)| {
            let types = self.properties.get(&name).map(|schema| &schema["type"]);
            let is_text = !types
                .map(|types| types.get(0).unwrap_or(types))
                .is_some_and(|kind| kind == "integer" || kind == "boolean");
            let value = if is_text { None } else { serde_json::from_str(&text).ok() };
            (name, value.unwrap_or(Value::String(text)))
        };
        form_urlencoded::parse(query.as_bytes()).into_owned().map(typed).collect()
    }

    /// A misspelt field would otherwise be dropped in silence.
    fn check_names(&self, fields: &Map<String, Value>) -> Result<()> {
        let Some(unknown) = fields.keys().find(|name| !self.properties.contains_key(*name)) else {
            return Ok(());
        };
        let known = Vec::from_iter(self.properties.keys().map(String::as_str)).join(", ");
        let hint = if known.is_empty() {
            "This route takes none.".to_owned()
        } else {
            format!("The fields are: {known}.")
        };
        Err(BAD_INPUT.error(format!("there is no field {}", text::code(unknown, 80))).hint(hint))
    }
}

fn fields_of_body(body: &[u8]) -> Result<Map<String, Value>> {
    let mut fields: Map<String, Value> = serde_json::from_slice(body).map_err(|error| {
        BAD_INPUT
            .error(format!("the body is not a JSON object: {error}"))
            .hint("Send the fields as one JSON object.")
    })?;
    fields.retain(|_, value| !value.is_null());
    Ok(fields)
}

async fn ready(State(hub): State<Arc<Hub>>) -> (StatusCode, &'static str) {
    let is_stopping = *hub.stopping.borrow();
    match hub.ask(|_, db| access::epoch(db)).await {
        _ if is_stopping => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
        Ok(_) => (StatusCode::OK, "ready\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database cannot be reached\n"),
    }
}

async fn unknown(State(hub): State<Arc<Hub>>, request: Request) -> Result<(), Refusal> {
    let (parts, _) = request.into_parts();
    let token = bearer(&parts.headers)?;
    hub.admit(token, None).await?;
    Err(leftoff_ledger::codes::NOT_FOUND
        .error("there is no such route")
        .hint(format!("{API}/openapi.json lists them."))
        .into())
}

async fn wrong_method(hub: State<Arc<Hub>>, request: Request) -> Response {
    match unknown(hub, request).await {
        Err(Refusal(error)) if error.outcome() == leftoff_ledger::Outcome::NotFound => {
            let error = BAD_INPUT
                .error("that route has no such method")
                .hint("A read is a GET. A write, and any message of MCP, is a POST.");
            (StatusCode::METHOD_NOT_ALLOWED, Refusal(error)).into_response()
        }
        refused => refused.into_response(),
    }
}

pub(super) fn api(hub: Arc<Hub>) -> Router {
    let mut router = Router::new()
        .route("/livez", get(async || "alive\n"))
        .route("/readyz", get(ready))
        .route("/api/{*rest}", any(unknown));
    for route in routes::all() {
        let (path, filter) = (
            route.path.clone(),
            if route.method == Method::GET { MethodFilter::GET } else { MethodFilter::POST },
        );
        let properties = route.fields()["properties"].as_object().cloned().unwrap_or_default();
        let endpoint = Arc::new(Endpoint { route, properties });
        router = router
            .route(&path, on(filter, async move |State(hub), request| endpoint.serve(hub, request).await));
    }
    router.method_not_allowed_fallback(wrong_method).with_state(hub)
}
