//! Starting an agent client, and choosing the stopped session that it should take up.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use leftoff_ledger::{Error, Id, IoContext, Lock, Record, Result, View};
use leftoff_work::codes::{BAD_INPUT, SESSION_LIVE, TEXT_PURGED};
use leftoff_work::lane::LaneRef;
use leftoff_work::machine::{Liveness, Process};

use leftoff_work::session::{self, AgentSession, Client, Run, Session, Status, TurnState};
use leftoff_work::trace::{self, Turn, UnknownCall};
use leftoff_work::{Named, text};
use serde::Serialize;

use crate::environment::session_variable;
use crate::{Target, Workspace, Write, codes, process, replace_file, transcript};

/// How many of the newest sessions are looked at for the one that stopped last.
const CANDIDATES_MAX: usize = 50;
const REQUEST_BYTES_MAX: usize = 4000;
const GO_ON: &str = "Continue this work: ";

/// A client's command line. Nothing runs until it is asked to.
#[derive(Clone, Debug, Serialize)]
pub struct Launch {
    pub client: Client,
    pub arguments: Vec<String>,
    pub dir: PathBuf,
}

impl Launch {
    /// A new interactive session. `prompt` must not start with a dash.
    pub fn fresh(client: Client, prompt: Option<String>, dir: PathBuf) -> Self {
        let flag = (client == Client::Gemini && prompt.is_some()).then(|| "--prompt-interactive".to_owned());
        Self { client, arguments: flag.into_iter().chain(prompt).collect(), dir }
    }

    /// The session itself, with its conversation.
    pub fn reopen(agent: &AgentSession, dir: PathBuf) -> Result<Self> {
        if agent.client_id.starts_with('-') {
            return Err(BAD_INPUT
                .error(format!(
                    "{} would be read as an option, not a session",
                    text::code(&agent.client_id, 60)
                ))
                .hint("Hand the work to another client with --client."));
        }
        let verb = match agent.client {
            Client::Claude | Client::Gemini => "--resume",
            Client::Codex => "resume",
            Client::Pi => "--session",
        };
        Ok(Self { client: agent.client, arguments: vec![verb.to_owned(), agent.client_id.clone()], dir })
    }

    /// The program's name and its arguments.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        [self.client.name()].into_iter().chain(self.arguments.iter().map(String::as_str))
    }

    /// Fails if the client is not installed. The new session is nobody's subagent.
    pub fn command(&self) -> Result<Command> {
        let program = which::which(self.client.name()).map_err(|_| self.cannot_run("it is not on PATH"))?;
        let mut command = Command::new(program);
        command
            .args(&self.arguments)
            .current_dir(&self.dir)
            .env("PWD", &self.dir)
            .env_remove("LEFTOFF_SESSION");
        Client::ALL.iter().for_each(|client| _ = command.env_remove(session_variable(*client)));
        Ok(command)
    }

    /// Replaces this process with `command`, and so returns only if that fails.
    pub fn exec(&self, mut command: Command) -> Error {
        self.cannot_run(command.exec())
    }

    fn cannot_run(&self, why: impl std::fmt::Display) -> Error {
        codes::CANNOT_RUN
            .error(format!("cannot run {}: {why}", self.client.name()))
            .hint("Install it and put it on PATH, or choose another with --client.")
    }
}

/// How a stopped session goes on.
#[derive(Clone, Debug, Serialize)]
pub struct Continuation {
    pub id: Id,
    pub actor: String,
    /// Another client takes over from the packet, rather than the session's own from its conversation.
    pub handed_over: bool,
    pub unknown: Vec<UnknownCall>,
    #[serde(flatten)]
    pub launch: Launch,
}

/// Whether nothing is at work in it, though its client may still be open.
fn is_stopped(run: &Run, status: Status, agent: &AgentSession) -> bool {
    let is_idle = match run.turn {
        TurnState::Working => false,
        TurnState::Stalled => true,
        // The process is Codex's daemon, which outlives the interface.
        TurnState::Finished => agent.client == Client::Codex,
    };
    status.is_over() || (status == Status::Live && is_idle)
}

fn held(session: &Record<Session>, holder: &str, hint: &str) -> Error {
    let (id, actor) = (session.id.short(), text::line(&session.actor, text::NAME_BYTES_MAX));
    SESSION_LIVE.error(format!("session {id} of {actor} {holder}")).hint(hint)
}

impl Workspace {
    /// Works out how to go on with session `id`, or with the one that stopped last. It changes nothing.
    pub fn continuation(&mut self, id: Option<&str>, client: Option<Client>) -> Result<Continuation> {
        let (session, agent, run, unknown) = self.read(|workspace, view| {
            let session = match id {
                Some(id) => session::find(view, id)?,
                None => workspace.latest_stopped(view)?,
            };
            let Some((agent, run)) = session.agent.clone().zip(Run::of(view, session.id)?) else {
                return Err(BAD_INPUT
                    .error(format!("session {} is not an agent's on this machine", session.id.short()))
                    .hint("Start an agent yourself. `leftoff resume` prints the packet."));
            };
            workspace.require_free(&session, &agent, &run, client)?;
            if client.is_none_or(|client| client == agent.client)
                && view.is_purged(&session, |session| {
                    session.agent.iter().map(|agent| &*agent.client_id).collect()
                })?
            {
                return Err(TEXT_PURGED
                    .error(format!(
                        "session {} cannot be reopened, since a purge has changed its client's id for it",
                        session.id.short()
                    ))
                    .hint("Hand the work to another client with --client."));
            }
            // A stalled session's open calls count, though its process lives.
            let runs = [(run.clone(), run.ending())];
            let mut unknown = trace::unknown_calls(view, &workspace.machine(), run.lane_id, &runs)?;
            unknown.retain(|call| call.session == Some(session.id));
            Ok((session, agent, run, unknown))
        })?;
        let dir = self.dir_of(&agent, &run)?;
        let other = client.filter(|client| *client != agent.client);
        let launch = match other {
            Some(client) => Launch::fresh(client, Some(self.handover_prompt(session.id, &dir)?), dir),
            None => Launch::reopen(&agent, dir)?,
        };
        if other.is_none() && run.transcript.as_ref().is_some_and(|path| !Path::new(path).exists()) {
            self.warnings
                .push("its transcript is gone. If it does not reopen, hand it over with --client.".into());
        }
        Ok(Continuation {
            id: session.id,
            actor: session.value.actor,
            handed_over: other.is_some(),
            unknown,
            launch,
        })
    }

    /// Makes this process, which is about to become the client, the session's one holder.
    pub fn hold(&mut self, continuation: &mut Continuation) -> Result<()> {
        let id = continuation.id;
        let _lock = Lock::acquire(&self.store_dir().join("holders.lock"), self.patience)?;
        let is_open = self.read(|workspace, view| {
            let session = view.require::<Session>(id)?;
            let Some((agent, run)) = session.agent.as_ref().zip(Run::of(view, id)?) else { return Ok(false) };
            workspace.require_free(&session, agent, &run, Some(continuation.launch.client))?;
            Ok(!run.status(&workspace.machine()).is_over())
        })?;
        if is_open && continuation.handed_over {
            // Otherwise the new agent would be told of a live peer, and not of work to take up.
            let write = Write { verb: "session end", request_id: None, fields: &id };
            self.write(write, |_, tx| session::end(tx, &tx.require(id)?))?;
            let Launch { client, dir, .. } = continuation.launch.clone();
            continuation.launch = Launch::fresh(client, Some(self.handover_prompt(id, &dir)?), dir);
        }
        replace_file(&self.holder_file(id), &serde_json::to_vec(&process::current()?)?)
    }

    /// A client's first hook can be long in coming, so the holder is noted before it starts.
    fn holder_file(&self, session: Id) -> PathBuf {
        self.store_dir().join("holders").join(session.to_string())
    }

    fn require_free(
        &self,
        session: &Record<Session>,
        agent: &AgentSession,
        run: &Run,
        client: Option<Client>,
    ) -> Result<()> {
        let status = run.status(&self.machine());
        let reopens = client.is_none_or(|client| client == agent.client);
        let pid = run.process.as_ref().map_or(0, |process| process.pid);
        if status == Status::Unknown {
            let hint = format!("If it is over, say so first: leftoff session end {}", session.id.short());
            return Err(held(session, "may be live on another machine or in a container", &hint));
        }
        if !is_stopped(run, status, agent) {
            return Err(held(session, &format!("is live in pid {pid}"), "Go on there, or quit it first."));
        }
        if status == Status::Live && reopens && agent.client != Client::Codex {
            let hint = "Go on there, quit it first, or hand the work to another client with --client.";
            return Err(held(session, &format!("is stalled, and still open in pid {pid}"), hint));
        }
        let noted = std::fs::read(self.holder_file(session.id)).unwrap_or_default();
        let holder = serde_json::from_slice::<Process>(&noted).ok();
        // A holder that reopened it and then stalled has nothing to lose.
        let has_stalled = status == Status::Live && run.turn == TurnState::Stalled && !reopens;
        match holder.filter(|holder| process::liveness(holder) == Liveness::Alive && !has_stalled) {
            Some(holder) => {
                let words = format!("is being continued in pid {}", holder.pid);
                Err(held(session, &words, "Go on there, or quit it first."))
            }
            None => Ok(()),
        }
    }

    /// With none stopped, the latest that is not, so that the refusal can name it.
    fn latest_stopped(&self, view: &View<'_>) -> Result<Record<Session>> {
        let mut sessions = view.list::<Session>(Session::everywhere().descending(), CANDIDATES_MAX)?;
        // An old session may have been reopened since.
        for run in Run::unsettled(view, CANDIDATES_MAX, |_| true)? {
            sessions.extend(view.get::<Session>(run.session)?);
        }
        let lane = self.lane_filter(view)?;
        let mut ranked = Vec::new();
        for session in sessions {
            let Some((agent, run)) = session.agent.as_ref().zip(Run::of(view, session.id)?) else { continue };
            let stopped = is_stopped(&run, run.status(&self.machine()), agent);
            let is_empty = Turn::latest(view, session.id)?.is_none();
            if lane.is_none_or(|lane| lane == run.lane_id) && !(stopped && is_empty) {
                ranked.push(((stopped, run.last_active(view)?), session));
            }
        }
        ranked.into_iter().max_by_key(|(rank, _)| *rank).map(|(_, session)| session).ok_or_else(|| {
            leftoff_ledger::codes::NOT_FOUND
                .error("no agent's session is recorded here")
                .hint("`leftoff setup` records sessions from now on, and offers to import past ones.")
        })
    }

    /// Clients look for a session under the folder that it began in.
    fn dir_of(&self, agent: &AgentSession, run: &Run) -> Result<PathBuf> {
        let here = self.site.as_ref().filter(|site| run.worktree().is_none_or(|id| id == site.id));
        let root = match (here, &run.seat) {
            (Some(site), _) => site.root().to_owned(),
            (None, Some(seat)) => seat.dir.clone().into(),
            (None, None) => self.require_site()?.root().to_owned(),
        };
        if !root.is_dir() {
            return Err(codes::NO_CHECKOUT
                .error(format!("the session's folder, {}, is gone", root.display()))
                .hint("`leftoff snapshot list` shows its uncommitted work, and `leftoff snapshot restore ID --to DIR` brings it back."));
        }
        let began =
            run.transcript.as_ref().and_then(|path| transcript::started_in(agent.client, path.as_ref()));
        let dir = began.filter(|dir| dir.starts_with(&root) && dir.is_dir()).unwrap_or(root);
        dir.canonicalize().on_file("find", &dir)
    }

    /// It holds the packet, since the other client's hooks may not be set up or trusted.
    fn handover_prompt(&self, id: Id, dir: &Path) -> Result<String> {
        let target = Target { dir: Some(dir.to_owned()), ..Target::default() };
        let mut there = Self::open(self.environment.clone(), &target, leftoff_ledger::Access::Read)?;
        let (run, request) = there.read(|_, view| Ok((Run::of(view, id)?, Turn::first_prompt(view, id)?)))?;
        let packet =
            there.packet_for_newcomer(Some(run.map_or(LaneRef::Default, |run| LaneRef::Id(run.lane_id))))?;
        let request = request.as_deref().unwrap_or("what the packet describes").trim_start_matches(GO_ON);
        let request = text::inert(&text::clip(request, REQUEST_BYTES_MAX)).into_owned();
        Ok(format!("{packet}\n\n{GO_ON}{request}"))
    }
}
