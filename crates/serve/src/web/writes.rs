//! What the pages' forms send. Each gets the same JSON answer as from the API.

use axum::response::{IntoResponse, Response};
use leftoff_ledger::Result;
use leftoff_work::codes::BAD_INPUT;
use serde::Deserialize;

use super::{App, no_page};
use crate::api::Call;
use crate::backend::{Disposal, Visit};

const EARLIER_MAX: usize = 100;

#[derive(Deserialize)]
struct Sent {
    #[serde(flatten)]
    call: Call,
    /// The requests before the one that this replaces, of which the browser never learnt the outcome.
    #[serde(default)]
    earlier: Vec<String>,
}

impl App {
    pub(super) async fn write(&self, visit: Visit, verb: &str, body: &[u8]) -> Result<Response> {
        let unfit =
            |why: String| BAD_INPUT.error(format!("the form cannot be read: {why}")).hint("Reload the page.");
        let Sent { mut call, earlier } =
            serde_json::from_slice(body).map_err(|error| unfit(error.to_string()))?;
        let request_id = call.request_id.clone().ok_or_else(|| unfit("it has no request id".to_owned()))?;
        let answer = match verb {
            "call" => {
                if !earlier.is_empty() {
                    call.replaces_request_id =
                        self.accepted(visit.clone(), earlier).await?.or(call.replaces_request_id);
                }
                self.backend.call(visit, call).await
            }
            "retained" => {
                let text = |name: &str| {
                    call.fields.get(name).and_then(|value| value.as_str()).unwrap_or_default().to_owned()
                };
                let disposal = match call.action.as_str() {
                    "retry" => Disposal::Retry,
                    "cover" => Disposal::Cover(text("checkpoint")),
                    "discard" => Disposal::Discard,
                    _ => return Err(no_page()),
                };
                self.backend.dispose(visit, request_id, disposal).await
            }
            _ => Err(no_page()),
        };
        answer.map(IntoResponse::into_response)
    }

    /// The first of these requests that was accepted after all.
    async fn accepted(&self, visit: Visit, ids: Vec<String>) -> Result<Option<String>> {
        let find = move |workspace: &mut leftoff_host::Workspace| {
            for id in ids.into_iter().take(EARLIER_MAX) {
                if workspace.accepted(&id)?.is_some() {
                    return Ok(Some(id));
                }
            }
            Ok(None)
        };
        self.backend.read(visit, None, find).await
    }
}
