//! The scripted model's HTTP server.

use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use serde_json::Value;
use tiny_http::{Header, Request, Response, Server};

use crate::ModelRequest;
use crate::api::{Api, Reply};
use crate::script::Script;

pub(crate) struct ModelServer {
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<ModelRequest>>>,
    thread: Option<JoinHandle<()>>,
}

impl ModelServer {
    pub fn start(mut script: Script) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").expect("cannot listen on loopback"));
        let requests = Arc::new(Mutex::new(Vec::new()));
        let thread = thread::spawn({
            let (server, requests) = (Arc::clone(&server), Arc::clone(&requests));
            move || server.incoming_requests().for_each(|request| answer(request, &mut script, &requests))
        });
        Self { server, requests, thread: Some(thread) }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn requests(&self) -> Vec<ModelRequest> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.server.unblock();
        if let Some(Err(panic)) = self.thread.take().map(JoinHandle::join)
            && !thread::panicking()
        {
            std::panic::resume_unwind(panic);
        }
    }
}

/// Errors on the connection are ignored: a client may be killed at any point of an exchange.
fn answer(mut request: Request, script: &mut Script, requests: &Mutex<Vec<ModelRequest>>) {
    let api = Api::serving(request.url());
    let body = serde_json::from_reader::<_, Value>(std::io::BufReader::new(request.as_reader()));
    let (Some(api), Ok(body)) = (api, body) else {
        let _ = request.respond(Response::empty(404));
        return;
    };
    let reply = if script.is_interactive && body["tools"].as_array().is_none_or(Vec::is_empty) {
        Some(Reply::Text("Aside.".into()))
    } else {
        requests.lock().unwrap().push(ModelRequest { body });
        script.next_reply()
    };
    let Some(reply) = reply else {
        let error =
            r#"{"error": {"type": "invalid_request_error", "code": 400, "message": "scripted limit"}}"#;
        let _ = request.respond(Response::from_string(error).with_status_code(400));
        return;
    };
    let content_type = Header::from_bytes("Content-Type", "text/event-stream").unwrap();
    let _ = request.respond(Response::from_string(api.stream(&reply)).with_header(content_type));
}
