//! The control socket of our pi extension: one JSON line each way.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use leftoff_ledger::Result;
use leftoff_work::crew::Life;
use leftoff_work::text;
use serde::{Deserialize, Serialize};

use crate::codes;

pub(super) const SOCKET_VARIABLE: &str = "LEFTOFF_CTL_SOCKET";
pub(super) const SOCKET_FILE: &str = "ctl";
const VERSION: u32 = 1;
const PATIENCE: Duration = Duration::from_secs(15);
const REPLY_BYTES_MAX: u64 = 64 * 1024;

#[derive(Serialize)]
struct Request<'a> {
    op: &'a str,
    text: Option<&'a str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Reply {
    error: Option<String>,
    version: u32,
    ops: Vec<String>,
    pub idle: bool,
}

pub(super) struct Control<'a> {
    name: &'a str,
    socket: PathBuf,
}

impl<'a> Control<'a> {
    /// Fails unless the extension answers, and knows every one of `ops`.
    pub fn open(name: &'a str, life: &Life, ops: &[&str]) -> Result<Self> {
        let control = Self { name, socket: Path::new(&life.pane.private_dir).join(SOCKET_FILE) };
        let hello = control.ask("hello", None).map_err(|mut error| {
            if error.code == codes::AGENT_UNKNOWN {
                error.code = codes::CTL_REFUSED;
            }
            error
        })?;
        if hello.version < VERSION || ops.iter().any(|op| !hello.ops.iter().any(|known| known == op)) {
            return Err(codes::CTL_OUTDATED
                .error(format!("agent {name} runs an outdated extension (version {})", hello.version))
                .hint(format!(
                    "Run `leftoff setup pi`, then type /reload in pi: leftoff agent attach {name}"
                )));
        }
        Ok(control)
    }

    pub fn ask(&self, op: &str, text: Option<&str>) -> Result<Reply> {
        let name = self.name;
        let refused = |why: &str| {
            codes::CTL_REFUSED
                .error(format!("ctl refused: agent {name}: {}", text::line(why, 300)))
                .hint(format!("Look at it with `leftoff agent attach {name}`. Typing /reload there opens the socket again."))
        };
        let stream = UnixStream::connect(&self.socket).map_err(|error| match error.kind() {
            ErrorKind::NotFound => codes::CTL_MISSING
                .error(format!("ctl missing: agent {name} has no control socket, so it is still starting or lacks our extension"))
                .hint(format!("Run `leftoff setup pi`, then type /reload in pi: leftoff agent attach {name}")),
            _ => refused(&error.to_string()),
        })?;
        let request = serde_json::to_string(&Request { op, text })? + "\n";
        let exchange = || {
            stream
                .set_read_timeout(Some(PATIENCE))
                .and_then(|()| stream.set_write_timeout(Some(PATIENCE)))
                .ok()?;
            (&stream).write_all(request.as_bytes()).ok()?;
            let mut line = String::new();
            BufReader::new((&stream).take(REPLY_BYTES_MAX)).read_line(&mut line).ok()?;
            serde_json::from_str::<Reply>(&line).ok()
        };
        let reply = exchange().ok_or_else(|| {
            codes::AGENT_UNKNOWN
                .error(format!("agent {name} did not answer `{op}` on its control socket"))
                .hint(format!("Look before you repeat it: leftoff agent read {name}"))
        })?;
        match &reply.error {
            Some(why) => Err(refused(why).hint(format!("Deal with that there: leftoff agent attach {name}"))),
            None => Ok(reply),
        }
    }
}
