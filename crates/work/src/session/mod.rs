//! Sessions: who worked, and whether they still do.

mod run;
mod summary;
mod timeline;

use leftoff_ledger::{Id, Key, Kind, Record, Result, Scope, Time, Tx, View};
pub use run::{Exit, PlanItem, PlanStatus, Run, Status, TurnState};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use summary::{SessionSummary, list, summarize};
pub use timeline::{Entry, timeline};

use crate::Named;
use crate::machine::Process;

crate::named_enum! {
    /// The agent clients that have hooks, each by the name of its program.
    pub enum Client {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Pi = "pi",
    }
}

impl Client {
    /// As it appears in the record.
    pub fn actor(self) -> &'static str {
        match self {
            Self::Claude => "claude-code",
            Self::Gemini => "gemini-cli",
            Self::Codex | Self::Pi => self.name(),
        }
    }
}

/// A session as its client names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AgentSession {
    pub client: Client,
    pub client_id: String,
}

impl AgentSession {
    pub fn new(client: Client, client_id: String) -> Result<Self> {
        if client_id.is_empty() || client_id.len() > crate::text::NAME_BYTES_MAX {
            return Err(crate::codes::BAD_INPUT.error("the session id is empty or too long"));
        }
        Ok(Self { client, client_id })
    }

    /// Hooks and the agent's own commands arrive at the same id with no lookup.
    pub fn id(&self) -> Id {
        Id::derive(&[b"session", self.client.name().as_bytes(), self.client_id.as_bytes()])
    }
}

/// A session's identity, which is all that other machines learn of it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Session {
    pub actor: String,
    pub person: String,
    pub agent: Option<AgentSession>,
    /// The lane that it started on.
    pub lane_id: Id,
    pub started_at: Time,
    /// Its trace was read from the client's transcript afterwards, and may lack what the client never wrote.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub reconstructed: bool,
}

impl Kind for Session {
    const NAME: &'static str = "session";
    const SCOPE: Scope = Scope::Shared;

    fn index(session: &Record<Self>) -> Vec<Key> {
        vec![Self::everywhere().time(session.started_at)]
    }
}

impl Session {
    /// By the time at which each began.
    pub fn everywhere() -> Key {
        Key::new("e")
    }
}

/// The session with this id, or with this id of its client's.
pub fn find(view: &View<'_>, id: &str) -> Result<Record<Session>> {
    for &client in Client::ALL {
        if let Some(session) = view.get(AgentSession { client, client_id: id.to_owned() }.id())? {
            return Ok(session);
        }
    }
    view.find(id, "leftoff session list")
}

/// Where on this machine a session works.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seat {
    pub worktree: Id,
    pub dir: String,
}

/// What is known of a session when it is first seen.
pub struct Arrival {
    pub id: Id,
    pub agent: Option<AgentSession>,
    pub lane_id: Id,
    pub seat: Option<Seat>,
    pub process: Option<Process>,
}

/// The session's run, which is begun if this is the first that the store hears of it.
pub fn ensure(tx: &mut Tx<'_>, arrival: Arrival) -> Result<Run> {
    if let Some(run) = Run::of(tx, arrival.id)? {
        return Ok(run);
    }
    let Arrival { id, agent, lane_id, seat, process } = arrival;
    let (author, now) = (tx.author(), tx.now());
    // A person's session has no turns: it is at work from its start to its end.
    let turn = if agent.is_some() { TurnState::Finished } else { TurnState::Working };
    if tx.get::<Session>(id)?.is_none() {
        let (actor, person) = (author.actor.clone(), author.person.clone());
        tx.put(id, &Session { actor, person, agent, lane_id, started_at: now, reconstructed: false })?;
    }
    let run = Run::begin(id, lane_id, seat, process, turn, now);
    run.save(tx)?;
    Ok(run)
}

/// Ends a session by hand: a person's own, or one whose process cannot be seen from here.
pub fn end(tx: &mut Tx<'_>, session: &Record<Session>) -> Result<()> {
    let Some(mut run) = Run::of(tx, session.id)?.filter(|run| run.exit.is_none() && !run.settled) else {
        return Ok(());
    };
    if session.agent.is_none() {
        run.turn = TurnState::Finished;
    }
    // An agent's last sign of life stays what it was: nobody saw it stop just now.
    let at = if session.agent.is_none() { tx.now() } else { run.last_active(tx)? };
    run.exit = Some(Exit { reason: "ended by hand".to_owned(), at });
    run.save(tx)
}
