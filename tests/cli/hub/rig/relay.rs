//! A network between a client and a node, which can be cut or lose answers.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

type Rule = Box<dyn FnMut(&str) -> bool + Send>;

#[derive(Default)]
struct State {
    target: Option<String>,
    loses: Option<Rule>,
}

pub struct Relay {
    pub url: String,
    state: Arc<Mutex<State>>,
}

fn copy(mut from: &TcpStream, mut to: &TcpStream, mut passes: impl FnMut(&[u8]) -> bool) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        if !passes(&buffer[..length]) || to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}

fn carry(client: &TcpStream, state: &Mutex<State>) {
    let target = state.lock().unwrap().target.clone();
    let Some(Ok(node)) = target.map(TcpStream::connect) else { return };
    let _ = (client.set_nodelay(true), node.set_nodelay(true));
    let is_lost = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| copy(&node, client, |_| !is_lost.load(Ordering::SeqCst)));
        copy(client, &node, |sent| {
            let head = String::from_utf8_lossy(&sent[..sent.len().min(200)]);
            let loses = state.lock().unwrap().loses.as_mut().is_some_and(|rule| rule(&head));
            is_lost.fetch_or(loses, Ordering::SeqCst);
            true
        });
    });
}

impl Relay {
    pub fn to(url: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        relay.lead_to(Some(url));
        let state = relay.state.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || carry(&client, &state));
            }
        });
        relay
    }

    /// With `None`, new connections get nowhere.
    pub fn lead_to(&self, url: Option<&str>) {
        self.state.lock().unwrap().target = url.map(|url| url.trim_start_matches("http://").to_owned());
    }

    /// The node gets each request whose start `rule` picks, and its answer is lost.
    pub fn lose_answers(&self, rule: impl FnMut(&str) -> bool + Send + 'static) {
        self.state.lock().unwrap().loses = Some(Box::new(rule));
    }
}
