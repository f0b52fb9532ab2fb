//! A client of the API that shares no code with the product's.

use std::io::{BufRead, BufReader, Lines, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use ureq::http::{Request, Response};
use ureq::{Agent, Body, BodyReader};

use super::{column, text};

#[derive(Clone)]
pub struct Api {
    agent: Agent,
    pub url: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// A text, if it is not JSON.
    pub body: Value,
}

impl Reply {
    pub fn of(mut response: Response<Body>) -> Option<Self> {
        let body = response.body_mut().with_config().limit(u64::MAX).read_to_string().ok()?;
        let body = serde_json::from_str(&body).unwrap_or_else(|_| body.into());
        Some(Self { status: response.status().as_u16(), body })
    }

    #[track_caller]
    pub fn data(mut self) -> Value {
        assert_eq!(self.status, 200, "{:#}", self.body);
        self.body["data"].take()
    }

    /// Gives the whole answer.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Value {
        assert_eq!((self.status, &self.body["error"]["code"]), (status, &json!(code)), "{:#}", self.body);
        self.body
    }
}

impl Api {
    pub fn new(url: &str, token: &str) -> Self {
        let config = Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0);
        let agent = config.timeout_global(Some(Duration::from_secs(120))).build().into();
        Self { agent, url: url.to_owned(), token: token.to_owned() }
    }

    /// `path` is in the project `app`, or with one slash in the API, or with two at the top. With a body it is a POST.
    pub fn open(&self, path: &str, body: Option<&[u8]>, headers: &[(&str, &str)]) -> Option<Response<Body>> {
        let path = match path.strip_prefix('/') {
            Some(top) if top.starts_with('/') => top.to_owned(),
            Some(path) => format!("/api/v1/{path}"),
            None => format!("/api/v1/projects/app/{path}"),
        };
        let mut request = Request::builder().uri(format!("{}{path}", self.url));
        if !self.token.is_empty() {
            request = request.header("authorization", format!("Bearer {}", self.token));
        }
        request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        match body {
            Some(body) => {
                if !headers.iter().any(|(name, _)| *name == "content-type") {
                    request = request.header("content-type", "application/json");
                }
                self.agent.run(request.method("POST").body(body).unwrap()).ok()
            }
            None => self.agent.run(request.body(()).unwrap()).ok(),
        }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.open(path, None, &[]).and_then(Reply::of).expect("an answer")
    }

    pub fn try_post(&self, path: &str, fields: &Value) -> Option<Reply> {
        let accept = [("accept", "application/json, text/event-stream")];
        self.open(path, Some(fields.to_string().as_bytes()), &accept).and_then(Reply::of)
    }

    #[track_caller]
    pub fn post(&self, path: &str, fields: Value) -> Reply {
        self.try_post(path, &fields).expect("an answer")
    }

    /// With a fresh request id.
    #[track_caller]
    pub fn write(&self, path: &str, mut fields: Value) -> Reply {
        static SENT: AtomicUsize = AtomicUsize::new(0);
        fields["request_id"] = format!("fresh-{}", SENT.fetch_add(1, Ordering::Relaxed)).into();
        self.post(path, fields)
    }

    /// Gives the node's id.
    #[track_caller]
    pub fn add(&self, kind: &str, title: &str) -> String {
        text(&self.write("add", json!({ "kind": kind, "title": title })).data()["id"]).to_owned()
    }

    /// What an MCP tool answers.
    #[track_caller]
    pub fn tool(&self, name: &str, arguments: Value) -> Value {
        let params = json!({ "name": name, "arguments": arguments });
        let mut reply =
            self.post("mcp", json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }));
        assert_eq!(reply.status, 200, "{reply:?}");
        reply.body["result"]["structuredContent"].take()
    }

    #[track_caller]
    pub fn items(&self, path: &str) -> Vec<Value> {
        self.get(path).data()["items"].as_array().unwrap().clone()
    }

    /// Of the project's nodes, sorted.
    #[track_caller]
    pub fn titles(&self) -> Vec<String> {
        column(&self.items("list?limit=0"), "title")
    }

    /// `None` if the stream is refused, or ends before it says anything.
    pub fn events(&self, last_event_id: Option<&str>) -> Option<Events> {
        let headers = Vec::from_iter(last_event_id.map(|id| ("last-event-id", id)));
        let response = self.open("events", None, &headers).filter(|response| response.status() == 200)?;
        Some(Events(BufReader::new(response.into_body().into_reader()).lines()))
    }
}

/// The whole answer to a POST that states no length, and has sent `bytes` of its body so far.
pub fn send_unended(url: &str, headers: &[(&str, &str)], bytes: usize) -> String {
    let (host, path) = url.trim_start_matches("http://").split_once('/').unwrap();
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!(
        "POST /{path} HTTP/1.1\r\nhost: {host}\r\n{headers}connection: close\r\ntransfer-encoding: chunked\r\n\r\n{bytes:x}\r\n"
    );
    let mut stream = TcpStream::connect(host).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    stream.write_all(head.as_bytes()).and_then(|()| stream.write_all(&vec![0; bytes])).unwrap();
    std::io::read_to_string(stream).unwrap()
}

#[derive(Debug, Default)]
pub struct Event {
    pub name: String,
    pub id: String,
    pub data: Value,
}

/// Server-sent events, until the stream ends.
pub struct Events(Lines<BufReader<BodyReader<'static>>>);

impl Iterator for Events {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        let mut event = Event::default();
        loop {
            let line = self.0.next()?.map_err(|error| {
                assert!(!error.to_string().contains("timeout"), "the stream neither went on nor ended");
            });
            let line = line.ok()?;
            match line.split_once(": ") {
                Some(("event", name)) => event.name = name.to_owned(),
                Some(("id", id)) => event.id = id.to_owned(),
                Some(("data", data)) => event.data = serde_json::from_str(data).ok()?,
                _ if line.is_empty() && !event.name.is_empty() => return Some(event),
                _ => {}
            }
        }
    }
}

impl Events {
    pub fn ops(self) -> impl Iterator<Item = Event> {
        self.filter(|event| event.name == "op")
    }
}
