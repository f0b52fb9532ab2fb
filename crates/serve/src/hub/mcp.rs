//! The agents' tools over streamable HTTP. There are no sessions, so any node can answer any call.

use std::sync::Arc;

use axum::body::Body;
use axum::http::Request;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use leftoff_ledger::Result;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

use super::Limits;
use super::routes::Asked;
use crate::api::{Call, TOOL_PREFIX};
use crate::mcp::{Server, ToolCall};

pub(super) async fn serve(Asked { hub, caller, project, headers, body, .. }: Asked) -> Result<Response> {
    // Not every message reaches the project's desk, so the caller is held against the database here.
    let caller = hub.present_member(caller, &project).await?;
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(Limits::BODY_BYTES_MAX)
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
        async move {
            hub.call(caller, &project, call).await?.try_map(|data| Ok(serde_json::from_str(data.get())?))
        }
        .boxed()
    };
    let server = Server { answer: Arc::new(answer), is_hosted: true };
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    let mut request = Request::post("/").body(Body::from(body)).expect("the request is well formed");
    *request.headers_mut() = headers;
    Ok(service.handle(request).await.into_response())
}
