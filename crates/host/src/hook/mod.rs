//! Hooks: a client's payload becomes an event, and the event is recorded. A hook never fails its agent.

pub(crate) mod claude;
pub(crate) mod codex;
pub(crate) mod gemini;
pub(crate) mod payload;
pub(crate) mod pi;
mod recording;
mod spooling;

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use leftoff_ledger::Result;
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::session::{AgentSession, Client};
use leftoff_work::trace::Event;
use payload::Payload;
pub(crate) use spooling::take_in;

use crate::environment::{claude_pid, path_variable};
use crate::{Environment, codes, process};

/// Well above a payload that holds a 50 MB file twice.
const PAYLOAD_BYTES_MAX: u64 = 256 * 1024 * 1024;
const PATH_BYTES_MAX: usize = 4096;

/// Where an event happened.
struct Whereabouts {
    /// Where the agent's shell is.
    dir: PathBuf,
    /// Where the session began, if the client tells.
    started_in: Option<PathBuf>,
}

/// What a hook has to say.
#[derive(Default)]
struct Reply {
    to_agent: Option<String>,
    to_user: Option<String>,
}

/// The events that set-up registers a hook for. pi has an extension instead.
pub(crate) fn events(client: Client) -> &'static [&'static str] {
    match client {
        Client::Claude => claude::EVENTS,
        Client::Codex => codex::EVENTS,
        Client::Gemini => gemini::EVENTS,
        Client::Pi => &[],
    }
}

/// Records the payload, and returns what to print for the client. A failure is recorded as a gap.
pub fn run(client: Option<Client>, input: impl Read) -> Result<Option<String>> {
    let started_in = match client {
        Some(Client::Claude) => path_variable("CLAUDE_PROJECT_DIR"),
        Some(Client::Gemini) => path_variable("GEMINI_PROJECT_DIR"),
        _ => None,
    };
    let place = Whereabouts { dir: std::env::current_dir().unwrap_or_default(), started_in };
    run_at(&Environment::read()?, place, client, input)
}

fn run_at(
    environment: &Environment,
    mut place: Whereabouts,
    client: Option<Client>,
    input: impl Read,
) -> Result<Option<String>> {
    contained(|| handle(environment, &mut place, client, input)).inspect_err(|error| {
        // There is nobody left to tell if this fails too.
        let _ = contained(|| spooling::note_gap(environment.clone(), &place, error));
    })
}

fn contained<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(leftoff_ledger::codes::INTERNAL.error("leftoff panicked")))
}

/// Updates `place` as soon as the payload tells it, so that a gap is noted in the right project.
fn handle(
    environment: &Environment,
    place: &mut Whereabouts,
    client: Option<Client>,
    input: impl Read,
) -> Result<Option<String>> {
    let text = read_payload(input)?;
    if text.is_empty() {
        return Err(BAD_INPUT.error("the client sent no payload, as when it is killed just then"));
    }
    let parsed = payload::parse::<Payload<'_>>(&text);
    if let Some(dir) = parsed.as_ref().map_or_else(|_| payload::dir_of(&text), |payload| payload.cwd.clone())
    {
        place.dir = place.dir.join(dir);
    }
    let client = client.ok_or_else(|| BAD_INPUT.error("the hook's command names no known client"))?;
    let payload = parsed?;
    let happenings = match client {
        Client::Claude => Vec::from_iter(claude::translate(&payload)),
        Client::Codex => codex::translate(&payload, place),
        Client::Gemini => Vec::from_iter(gemini::translate(&payload, place)),
        Client::Pi => Vec::from_iter(pi::translate(&payload)),
    };
    let mut reply = Reply::default();
    for happening in happenings {
        let pid = match client {
            Client::Claude => claude_pid(),
            _ => payload.pid,
        };
        // A subagent's transcript is not the session's.
        let is_usable =
            |path: &String| payload.agent_id.is_none() && (1..PATH_BYTES_MAX).contains(&path.len());
        let event = Event {
            agent: AgentSession::new(client, payload.session_id.clone())?,
            process: pid.map_or_else(process::launcher, process::identify),
            transcript: payload.transcript_path.clone().filter(is_usable),
            happening,
        };
        reply = recording::record(environment.clone(), place, event)?;
    }
    Ok(reply.printed(&payload.hook_event_name))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Target, Workspace};

    struct Panics;

    impl Read for Panics {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            panic!("on purpose")
        }
    }

    #[test]
    fn a_panic_becomes_a_gap() {
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().join("app");
        let mut git = std::process::Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        assert!(git.args(["init", "-q"]).arg(&dir).output().unwrap().status.success());
        let environment = Environment {
            home: scratch.path().join("store"),
            actor: None,
            session: None,
            agents: Vec::new(),
        };

        let place = Whereabouts { dir: dir.clone(), started_in: None };
        assert!(run_at(&environment, place, Some(Client::Claude), Panics).is_err());

        let target = Target { dir: Some(dir), ..Target::default() };
        let mut workspace = Workspace::open(environment, &target, leftoff_ledger::Access::Read).unwrap();
        assert_eq!(workspace.packet(false).unwrap().gaps[0].cause, "leftoff panicked");
    }
}
