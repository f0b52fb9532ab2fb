//! Hooks: a client's payload becomes an event, and the event is recorded. A hook never fails its agent.

mod claude;
mod payload;
mod recording;
mod spooling;

use std::io::Read;
use std::path::PathBuf;

use leftoff_ledger::Result;
use leftoff_work::Named;
use leftoff_work::session::Client;
use leftoff_work::trace::Event;
pub(crate) use spooling::take_in;

use crate::{Environment, codes};

/// Well above a payload that holds a 50 MB file twice.
const PAYLOAD_BYTES_MAX: u64 = 256 * 1024 * 1024;

/// A payload, translated.
struct Translated {
    event: Event,
    /// Where the agent's shell is.
    dir: Option<PathBuf>,
    /// The client's name for the event, which a reply has to repeat.
    event_name: String,
}

/// What a hook has to say.
#[derive(Default)]
struct Reply {
    to_agent: Option<String>,
    to_user: Option<String>,
}

/// Records the payload, and returns what to print for the client. A failure is recorded as a gap.
pub fn run(client: Option<Client>, input: impl Read) -> Result<Option<String>> {
    let mut dir = None;
    let attempt = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let payload = read_payload(input)?;
        let client = client
            .ok_or_else(|| leftoff_work::codes::BAD_INPUT.error("the hook's command names no known client"));
        let translated = client.and_then(|client| translate(client, &payload));
        dir = match &translated {
            Ok(translated) => translated.as_ref().and_then(|translated| translated.dir.clone()),
            Err(_) => payload::dir_of(&payload),
        };
        let Some(translated) = translated? else { return Ok(None) };
        let event_name = translated.event_name.clone();
        Ok(recording::record(Environment::read()?, translated)?.printed(&event_name))
    }));
    let result = attempt.unwrap_or_else(|_| Err(leftoff_ledger::codes::INTERNAL.error("leftoff panicked")));
    result.inspect_err(|error| {
        // There is nobody left to tell if this fails too.
        let _ =
            Environment::read().and_then(|environment| spooling::note_gap(environment, client, dir, error));
    })
}

fn read_payload(input: impl Read) -> Result<String> {
    let mut bytes = Vec::with_capacity(8 * 1024);
    let read = input.take(PAYLOAD_BYTES_MAX + 1).read_to_end(&mut bytes);
    if read.map_err(|error| codes::BAD_FILE.error(format!("cannot read the payload: {error}")))? as u64
        > PAYLOAD_BYTES_MAX
    {
        return Err(leftoff_ledger::codes::TOO_LARGE
            .error(format!("the payload is over {} MiB", PAYLOAD_BYTES_MAX >> 20)));
    }
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

/// `None` for an event that tells nothing worth keeping.
fn translate(client: Client, payload: &str) -> Result<Option<Translated>> {
    match client {
        Client::Claude => claude::translate(payload),
        other => Err(leftoff_work::codes::BAD_INPUT.error(format!("there is no hook for {}", other.name()))),
    }
}

/// The variable in which a client names the folder that it was started in.
fn project_dir(client: Client) -> Option<PathBuf> {
    let name = match client {
        Client::Claude => "CLAUDE_PROJECT_DIR",
        Client::Gemini => "GEMINI_PROJECT_DIR",
        Client::Codex | Client::Pi => return None,
    };
    std::env::var_os(name).filter(|dir| !dir.is_empty()).map(PathBuf::from)
}

impl Reply {
    /// The shape that every client with command hooks accepts.
    fn printed(self, event_name: &str) -> Option<String> {
        let mut reply = serde_json::Map::new();
        if let Some(text) = self.to_agent {
            reply.insert(
                "hookSpecificOutput".into(),
                serde_json::json!({ "hookEventName": event_name, "additionalContext": text }),
            );
        }
        reply.extend(self.to_user.map(|text| ("systemMessage".into(), text.into())));
        (!reply.is_empty()).then(|| serde_json::Value::Object(reply).to_string())
    }
}
