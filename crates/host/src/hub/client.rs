//! Calling a hub's API. Its refusals come back as the errors that they were there.

use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use leftoff_ledger::{Answer, Envelope, Error, Outcome, Result};
use leftoff_work::text;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{Response, StatusCode};
use ureq::{Agent, Body, RequestBuilder};

use super::wire::{self, API, Cursor, Pushed};
use super::{Address, logins};
use crate::{codes, http};

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
/// A node may first have to build a large project's projection.
const ANSWER_PATIENCE: Duration = Duration::from_secs(300);
/// A quiet stream still has a heartbeat every 15 seconds.
const SILENCE_MAX: Duration = Duration::from_secs(45);
const RATE_PAUSE: Duration = Duration::from_millis(250);
const RATE_PATIENCE: Duration = Duration::from_secs(10);
/// Ops that do not compress are a little larger once they are packed.
pub(super) const ANSWER_BYTES_MAX: u64 = wire::OPS_BYTES_MAX as u64 + (1 << 20);
/// A refusal can echo a whole request.
const REFUSAL_BYTES_MAX: u64 = 5 << 20;
const MESSAGE_BYTES_MAX: usize = 4000;

pub struct Client {
    agent: Agent,
    pub address: Address,
    authorization: String,
    deadline: Option<Instant>,
}

/// Ops from a hub.
pub(crate) struct Fetched {
    pub bundle: Vec<u8>,
    pub cursor: Cursor,
    pub head: i64,
}

impl Client {
    /// With `LEFTOFF_TOKEN`, or else the token that was given to `remote login`.
    pub fn new(home: &Path, address: Address, deadline: Option<Instant>) -> Result<Self> {
        let token = logins::token(home, &address)?;
        Self::with_token(address, &token, deadline)
    }

    pub(super) fn with_token(address: Address, token: &str, deadline: Option<Instant>) -> Result<Self> {
        let token = token.trim_start_matches('\u{feff}').trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(codes::UNAUTHORIZED
                .error("that is not a token")
                .hint("A token is one word that starts with lohub_."));
        }
        // Neither a proxy nor a redirect may take the token anywhere else in clear text.
        let config =
            if address.hub.starts_with("https") { http::config() } else { http::plain_config().proxy(None) };
        let agent = config
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_PATIENCE))
            .build()
            .into();
        Ok(Self { agent, address, authorization: format!("Bearer {token}"), deadline })
    }

    fn in_project(&self, name: &str) -> Result<String> {
        Ok(format!("projects/{}/{name}", self.address.require_project()?))
    }

    pub(super) fn unreachable(&self, why: impl std::fmt::Display) -> Error {
        let why = text::line(&why.to_string(), 300);
        let hint = match why.contains("certificate") {
            true => {
                "Check the address. If a private authority signed the hub's certificate, name its file in SSL_CERT_FILE."
            }
            false => "Nothing here is lost. Check the address and that the hub runs, then try again.",
        };
        codes::REMOTE_UNREACHABLE.error(format!("cannot reach {}: {why}", self.address.hub)).hint(hint)
    }

    /// For an answer that came, and is not one that a hub gives.
    pub(super) fn stranger(&self, why: impl std::fmt::Display) -> Error {
        let why = text::line(&why.to_string(), 300);
        codes::REMOTE_UNREACHABLE.error(format!("{} does not answer as a hub does: {why}", self.address.hub)).hint(
            "Nothing here is lost. Check the address, that the hub runs, and any proxy in front of it. Then try again.",
        )
    }

    fn prepared<B>(&self, request: RequestBuilder<B>, silence_max: Duration) -> RequestBuilder<B> {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let config = request.header("authorization", &self.authorization).config().timeout_global(left);
        config.timeout_per_read(Some(silence_max)).timeout_per_write(Some(ANSWER_PATIENCE)).build()
    }

    fn get(&self, path: &str, query: &Value, silence_max: Duration) -> Result<Response<Body>> {
        let pairs = query.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let pairs = pairs
            .map(|(name, value)| (name, value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
        let request =
            || self.agent.get(format!("{}{API}/{path}", self.address.hub)).query_pairs(pairs.clone());
        self.accepted(|| self.prepared(request(), silence_max).call())
    }

    fn post(&self, path: &str, media_type: &str, body: &[u8]) -> Result<Response<Body>> {
        let request =
            || self.agent.post(format!("{}{API}/{path}", self.address.hub)).content_type(media_type);
        self.accepted(|| self.prepared(request(), ANSWER_PATIENCE).send(body))
    }

    fn bytes(&self, response: Response<Body>, bytes_max: u64) -> Result<Vec<u8>> {
        response.into_body().into_with_config().limit(bytes_max).read_to_vec().map_err(|error| match error {
            ureq::Error::BodyExceedsLimit(_) => {
                self.stranger(format!("it sent over {} MiB", bytes_max >> 20))
            }
            error => self.unreachable(error),
        })
    }

    /// A request over the rate was not served, so it is sent again, while there is time.
    fn accepted(&self, send: impl Fn() -> Result<Response<Body>, ureq::Error>) -> Result<Response<Body>> {
        let last_try = self.deadline.unwrap_or_else(|| Instant::now() + RATE_PATIENCE);
        let response = loop {
            let response = send().map_err(|error| self.unreachable(error))?;
            if response.status() != StatusCode::TOO_MANY_REQUESTS || Instant::now() + RATE_PAUSE >= last_try {
                break response;
            }
            std::thread::sleep(RATE_PAUSE);
        };
        if response.status().is_success() { Ok(response) } else { Err(self.refusal(response)?) }
    }

    fn refusal(&self, response: Response<Body>) -> Result<Error> {
        let status = response.status();
        let Ok(Envelope { error: Some(failure), data, .. }) =
            serde_json::from_slice(&self.bytes(response, REFUSAL_BYTES_MAX)?)
        else {
            return Err(self.stranger(status));
        };
        let mut known =
            [leftoff_ledger::codes::ALL, leftoff_work::codes::ALL, codes::ALL].into_iter().flatten().copied();
        // A fault in the hub's storage must not read as one in this machine's.
        let code = known
            .find(|code| code.name == failure.code)
            .filter(|code| !status.is_server_error() && code.outcome != Outcome::RecoveryRequired);
        let [message, hint] =
            [&failure.message, &failure.hint].map(|said| text::clip(said, MESSAGE_BYTES_MAX));
        let error =
            code.unwrap_or(codes::REMOTE_UNREACHABLE).error(format!("{}: {message}", self.address.hub));
        Ok(Error { data: data.map(Box::new), ..error.hint(hint) })
    }

    fn answer<T: DeserializeOwned>(&self, response: Response<Body>) -> Result<Answer<T>> {
        match serde_json::from_slice(&self.bytes(response, ANSWER_BYTES_MAX)?) {
            Ok(Envelope {
                outcome: outcome @ (Outcome::Ok | Outcome::AlreadyApplied),
                data: Some(data),
                ..
            }) => Ok(Answer { data, outcome }),
            Ok(_) => Err(self.stranger("its answer holds no result")),
            Err(error) => Err(self.stranger(error)),
        }
    }

    fn exchange<T: DeserializeOwned>(&self, path: &str, fields: &Value) -> Result<Answer<T>> {
        let reads = ["/whoami", "/list", "/show"].iter().any(|ending| path.ends_with(ending));
        self.answer(match reads {
            true => self.get(path, fields, ANSWER_PATIENCE)?,
            false => self.post(path, "application/json", &serde_json::to_vec(fields)?)?,
        })
    }

    /// One of the chores that manage accounts, tokens, projects and roles.
    pub fn manage(&self, chore: &str, fields: Value) -> Result<Value> {
        Ok(self.exchange(&format!("hub/{chore}"), &fields)?.data)
    }

    pub fn call<T: DeserializeOwned>(&self, name: &str, fields: &Value) -> Result<Answer<T>> {
        self.exchange(&self.in_project(name)?, fields)
    }

    pub fn backup(&self) -> Result<impl Read + use<>> {
        Ok(self.get(&self.in_project("backup")?, &Value::Null, ANSWER_PATIENCE)?.into_body().into_reader())
    }

    pub(super) fn events(&self, after: Option<Cursor>) -> Result<impl Read + use<>> {
        let query = serde_json::json!({ "after": after });
        let body = self.get(&self.in_project("events")?, &query, SILENCE_MAX)?.into_body();
        if body.mime_type() != Some("text/event-stream") {
            return Err(self.stranger("it sent no stream of events"));
        }
        Ok(body.into_reader())
    }

    pub(crate) fn fetch(&self, after: Cursor, bytes_max: u64) -> Result<Fetched> {
        let query = serde_json::json!({ "after": after, "bytes": bytes_max });
        let response = self.get(&self.in_project("ops")?, &query, ANSWER_PATIENCE)?;
        let header = |name| response.headers().get(name)?.to_str().ok();
        let places = || {
            Some((
                header(wire::CURSOR_HEADER)?.parse::<Cursor>().ok()?,
                header(wire::HEAD_HEADER)?.parse().ok()?,
            ))
        };
        // An answer leads on towards the log's end, or is there already.
        let fits = |(cursor, head): &(Cursor, i64)| {
            (after.seq..=*head).contains(&cursor.seq) && (cursor.seq > after.seq || cursor.seq == *head)
        };
        let (cursor, head) =
            places().filter(fits).ok_or_else(|| self.stranger("its ops have no place in a log"))?;
        let bundle =
            wire::unpack(&self.bytes(response, ANSWER_BYTES_MAX)?).map_err(|error| self.stranger(error))?;
        Ok(Fetched { bundle, cursor, head })
    }

    pub(crate) fn push(&self, bundle: &[u8], is_exclusive: bool) -> Result<Pushed> {
        let path = self.in_project(&format!("ops?exclusive={is_exclusive}"))?;
        Ok(self.answer(self.post(&path, wire::OPS_MEDIA_TYPE, &wire::pack(bundle)?)?)?.data)
    }
}
