//! Something at a hub's address that gives every request the answer that the test has chosen.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub struct Canned {
    pub status: u16,
    /// Each with its line's end.
    pub headers: String,
    pub body: Vec<u8>,
    /// Spaces follow the body for as long as the client reads.
    pub is_endless: bool,
}

impl Canned {
    pub fn new(status: u16, headers: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: headers.to_owned(), body: body.into(), is_endless: false }
    }

    /// The answer to a pull that ends at `seq`, of a log that ends at `head`.
    pub fn ops(seq: i64, head: i64, packed: impl Into<Vec<u8>>) -> Self {
        Self::new(200, &format!("leftoff-cursor: {seq}-0123456789abcdef\r\nleftoff-head: {head}\r\n"), packed)
    }

    pub fn endless(self) -> Self {
        Self { is_endless: true, ..self }
    }

    fn send(&self, mut client: &TcpStream) -> std::io::Result<()> {
        BufReader::new(client).lines().map_while(Result::ok).find(String::is_empty);
        write!(client, "HTTP/1.1 {} Canned\r\nconnection: close\r\n{}\r\n", self.status, self.headers)?;
        client.write_all(&self.body)?;
        let spaces = vec![b' '; 1 << 20];
        std::iter::repeat(&spaces).take_while(|_| self.is_endless).try_for_each(|more| client.write_all(more))
    }
}

pub struct Mock {
    /// Of the project `app`.
    pub url: String,
    canned: Arc<Mutex<Canned>>,
}

impl Mock {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock =
            Self { url: format!("http://{}/app", listener.local_addr().unwrap()), canned: Arc::default() };
        let canned = mock.canned.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|client| drop(canned.lock().unwrap().send(&client)));
        });
        mock
    }

    pub fn answer(&self, canned: Canned) {
        *self.canned.lock().unwrap() = canned;
    }
}
