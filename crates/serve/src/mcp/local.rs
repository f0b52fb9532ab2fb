//! Serving one agent on standard input and output.

use std::cell::RefCell;

use futures_util::FutureExt;
use leftoff_host::{Environment, Target, Visitor, Workspace};
use leftoff_ledger::{Answer, Result, codes};
use rmcp::ServiceExt;
use serde_json::Value;

use super::{Server, ToolCall};

thread_local! {
    /// Kept between calls only for its open database. The project and the lane are found anew each time.
    static LAST: RefCell<Option<Workspace>> = const { RefCell::new(None) };
}

/// Returns when the client closes its end. `default` is where calls go that name no place.
pub fn serve_stdio(environment: Environment, default: Target) -> Result<()> {
    let failed = |error: &dyn std::fmt::Display| {
        codes::IO
            .error(format!("the MCP connection failed: {error}"))
            .hint("An agent client starts this command. `leftoff setup` registers it.")
    };
    let lineage = leftoff_host::process::lineage();
    let answer =
        move |call: ToolCall<'_>| std::future::ready(answer(&environment, &default, &lineage, call)).boxed();
    let server = Server { answer: std::sync::Arc::new(answer), is_hosted: false };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .map_err(|error| failed(&error))?;
    let served = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(|error| failed(&error)),
            Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(&error)),
        }
    });
    // A read of standard input may still be blocked, and would hold up an orderly shutdown for good.
    runtime.shutdown_background();
    served
}

fn answer(
    environment: &Environment,
    default: &Target,
    lineage: &[u32],
    call: ToolCall<'_>,
) -> Result<Answer<Value>> {
    let visitor = Visitor {
        name: call.context.client_info().map(|client| client.name),
        codex_session: call.context.meta.get("sessionId").and_then(Value::as_str).map(str::to_owned),
        lineage,
    };
    let asked = call.common.target(default.dir.clone());
    let follows_session = asked.dir == default.dir;
    let target = Target {
        project: default.project.clone(),
        lane: asked.lane.or(default.lane.clone()),
        dir: asked.dir,
    };
    let mut workspace =
        Workspace::visit(environment.clone(), &target, &visitor, follows_session, LAST.take())?;
    let answer = (call.tool.run)(&mut workspace, &call.arguments, call.common.request_id);
    let warnings = std::mem::take(&mut workspace.warnings);
    LAST.set(Some(workspace));
    answer.map(|mut answer| {
        if let Some(fields) = answer.data.as_object_mut() {
            fields.insert("warnings".to_owned(), warnings.into());
        }
        answer
    })
}
