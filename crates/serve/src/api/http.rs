//! Bodies, replies and refusals over HTTP, for the API and the pages alike.

use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes, HttpBody};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use leftoff_ledger::codes::TOO_LARGE;
use leftoff_ledger::{Envelope, Error, Outcome, Result};

use super::Reply;
use crate::codes;

pub const JSON: &str = "application/json";
pub const JSON_BYTES_MAX: usize = 4 << 20;
/// A body gets this long, and as long again as its limit takes on a slow line.
const BODY_PATIENCE_SECONDS: usize = 60;
const SLOW_BYTES_PER_SECOND: usize = 120 << 10;

/// One that states a length past the limit is refused unread.
pub async fn read_body(body: Body, bytes_max: usize) -> Result<Bytes> {
    let refused = || {
        let limit = match bytes_max >> 20 {
            0 => format!("{} KiB", bytes_max >> 10),
            mebibytes => format!("{mebibytes} MiB"),
        };
        TOO_LARGE
            .error(format!("the body must arrive whole, and have at most {limit}"))
            .hint("Send less at once.")
    };
    if body.size_hint().lower() > bytes_max as u64 {
        return Err(refused());
    }
    let patience = Duration::from_secs((BODY_PATIENCE_SECONDS + bytes_max / SLOW_BYTES_PER_SECOND) as u64);
    let read = tokio::time::timeout(patience, axum::body::to_bytes(body, bytes_max)).await;
    read.ok().and_then(Result::ok).ok_or_else(refused)
}

pub fn status(error: &Error) -> StatusCode {
    match error.outcome() {
        _ if error.code == codes::UNAUTHORIZED => StatusCode::UNAUTHORIZED,
        _ if [codes::FORBIDDEN, leftoff_host::codes::PERSON_ONLY].contains(&error.code) => {
            StatusCode::FORBIDDEN
        }
        _ if error.code == codes::RATE_LIMITED => StatusCode::TOO_MANY_REQUESTS,
        _ if error.code == TOO_LARGE => StatusCode::PAYLOAD_TOO_LARGE,
        _ if error.code == codes::HUB_DATABASE => StatusCode::SERVICE_UNAVAILABLE,
        _ if error.code == codes::RETAINED_FULL => StatusCode::CONFLICT,
        Outcome::Invalid => StatusCode::BAD_REQUEST,
        Outcome::NotFound => StatusCode::NOT_FOUND,
        Outcome::Conflict | Outcome::Blocked | Outcome::Unknown | Outcome::OwnerDied => StatusCode::CONFLICT,
        Outcome::NotSaved | Outcome::Timeout => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let mut response = Response::new(Body::from(self.0));
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
        response
    }
}

/// An error as a response, so that a handler can use `?`.
pub struct Refusal(pub Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, body) = (status(&self.0), Json(Envelope::from(&self.0)));
        let code = axum::Extension(self.0.code);
        match status {
            StatusCode::UNAUTHORIZED => {
                (status, [(header::WWW_AUTHENTICATE, "Bearer")], code, body).into_response()
            }
            StatusCode::TOO_MANY_REQUESTS => {
                (status, [(header::RETRY_AFTER, "1")], code, body).into_response()
            }
            _ => (status, code, body).into_response(),
        }
    }
}
