//! The agents' tools over streamable HTTP. There are no sessions, so any node can answer any call.

use std::sync::Arc;

use axum::body::Body;
use axum::http::{Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use leftoff_ledger::Result;
use leftoff_ledger::codes::INTERNAL;
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::text;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

use super::routes::Asked;
use crate::api::http::{JSON, JSON_BYTES_MAX, Refusal, read_body};
use crate::api::{Call, TOOL_PREFIX};
use crate::codes::FORBIDDEN;
use crate::mcp::{Server, ToolCall};

pub(super) async fn serve(Asked { hub, caller, project, headers, body, .. }: Asked) -> Result<Response> {
    // Not every message reaches the project's desk, so the caller is held against the database here.
    let caller = hub.present_member(caller, &project).await?;
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(JSON_BYTES_MAX)
        .with_allowed_hosts(hub.hosts.clone())
        .with_allowed_origins(
            hub.hosts.iter().flat_map(|host| ["http", "https"].map(|scheme| format!("{scheme}://{host}"))),
        )
        .enforce_origin_validation();
    let answer = move |asked: ToolCall<'_>| {
        let (hub, caller, project) = (hub.clone(), caller.clone(), project.clone());
        let call = Call {
            action: format!("{TOOL_PREFIX}{}", asked.tool.name),
            lane: asked.common.lane,
            request_id: asked.common.request_id,
            replaces_request_id: asked.common.replaces_request_id,
            fields: asked.arguments,
        };
        async move { hub.call(caller, &project, call).await?.answer() }.boxed()
    };
    let server = Server { answer: Arc::new(answer), is_hosted: true };
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    let mut request = Request::post("/").body(Body::from(body)).expect("the request is well formed");
    *request.headers_mut() = headers;
    explained(service.handle(request).await.into_response()).await
}

/// The transport refuses in plain text. That becomes the usual error, with the status that it had.
async fn explained(response: Response) -> Result<Response> {
    let status = response.status();
    let is_json_rpc = response.headers().get(header::CONTENT_TYPE).is_some_and(|media| media == JSON);
    if status.is_success() || is_json_rpc {
        return Ok(response);
    }
    let (code, hint) = match status {
        StatusCode::NOT_ACCEPTABLE => {
            (BAD_INPUT, "Send the header `Accept: application/json, text/event-stream`.")
        }
        StatusCode::UNSUPPORTED_MEDIA_TYPE => {
            (BAD_INPUT, "Send the header `Content-Type: application/json`.")
        }
        StatusCode::FORBIDDEN => (
            FORBIDDEN,
            "Use the address that the hub listens on, and no other site's Origin. Behind a proxy, a hub needs --public-url.",
        ),
        _ if status.is_server_error() => (INTERNAL, INTERNAL.meaning),
        _ => (BAD_INPUT, "Correct the request's headers, as MCP's streamable HTTP transport specifies them."),
    };
    let said = read_body(response.into_body(), JSON_BYTES_MAX).await?;
    let why = text::line(&String::from_utf8_lossy(&said), 300);
    Ok((status, Refusal(code.error(format!("the MCP request was refused: {why}")).hint(hint)))
        .into_response())
}
