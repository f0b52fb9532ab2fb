//! Who is asking: the person, the agent and the session.

use leftoff_ledger::{Author, Id, Result, Tx, View};
use leftoff_work::machine::Process;
use leftoff_work::session::{self, AgentSession, Arrival, Client, Run, Session};
use leftoff_work::{task, text};

use crate::environment::claude_pid;
use crate::git::Config;
use crate::site::Site;
use crate::{Environment, Workspace, codes, process};

impl Workspace {
    pub(crate) fn is_agent(&self) -> bool {
        self.visiting_agent.is_some() || (!self.is_hosted && self.environment.in_agent())
    }

    /// Also refuses an agent that calls through a server.
    pub fn require_person(&self, act: &str) -> Result<()> {
        if !self.is_hosted {
            self.environment.require_person(act)?;
        }
        self.visiting_agent.as_ref().map_or(Ok(()), |_| {
            Err(codes::PERSON_ONLY
                .error(format!("only a person may {act}"))
                .hint("Ask the owner to do it in their own terminal."))
        })
    }

    /// Runs `decide` with who is asking.
    pub(crate) fn as_caller<R>(&self, decide: impl FnOnce(&task::Caller<'_>) -> R) -> R {
        decide(&task::Caller { machine: &self.machine(), is_agent: self.is_agent() })
    }

    pub(crate) fn person(&self) -> String {
        if let Some(account) = &self.account {
            return account.clone();
        }
        let outside_agent = self.environment.actor.clone().filter(|_| !self.is_agent());
        let from_git = |config: &Config| config.text("user.name").or_else(|| config.text("user.email"));
        let named = outside_agent.or_else(|| match &self.site {
            Some(site) => from_git(site.config()),
            None => from_git(&Config::read(None)),
        });
        text::head(&named.unwrap_or_else(Environment::login), text::NAME_BYTES_MAX)
    }

    /// The agent session that this process runs in. Of nested ones, it is the one that began last.
    pub(crate) fn agent(&self, view: &View<'_>) -> Result<Option<&AgentSession>> {
        if self.environment.session.is_some() || self.environment.agents.len() < 2 {
            return Ok(self.environment.agents.first().filter(|_| self.environment.session.is_none()));
        }
        let mut started = Vec::new();
        for agent in &self.environment.agents {
            started.push((view.get::<Session>(agent.id())?.map(|session| session.started_at), agent));
        }
        Ok(started.into_iter().max_by_key(|(at, _)| *at).map(|(_, agent)| agent))
    }

    pub(crate) fn author(&self, view: &View<'_>) -> Result<Author> {
        let person = self.person();
        let (session, actor) = match (&self.environment.session, self.agent(view)?) {
            (Some(prefix), _) => {
                let session = view.find::<Session>(prefix, "").map_err(|error| {
                    error.hint("LEFTOFF_SESSION must name a session of this project (`leftoff session list`). Or unset it.")
                })?;
                (Some(session.id), session.value.actor)
            }
            (None, Some(agent)) => (Some(agent.id()), agent.client.actor().to_owned()),
            (None, None) => (None, self.visiting_agent.clone().unwrap_or_else(|| person.clone())),
        };
        Ok(Author { actor: self.environment.actor.clone().unwrap_or(actor), person, session })
    }

    /// Records a session that begins here and now.
    pub(crate) fn arrive(
        &self,
        tx: &mut Tx<'_>,
        id: Id,
        agent: Option<AgentSession>,
        process: Option<Process>,
    ) -> Result<Run> {
        let (lane_id, seat) = (self.lane(tx)?.ensure(tx)?, self.site.as_ref().map(Site::seat));
        session::ensure(tx, Arrival { id, agent, lane_id, seat, process })
    }

    /// An agent's command may come before any hook, or from a client that has none set up.
    pub(crate) fn ensure_agent_session(&self, tx: &mut Tx<'_>) -> Result<()> {
        let Some(agent) = self.agent(tx)?.cloned() else { return Ok(()) };
        if Run::of(tx, agent.id())?.is_none() {
            let process = claude_pid().filter(|_| agent.client == Client::Claude).and_then(process::identify);
            self.arrive(tx, agent.id(), Some(agent), process)?;
        }
        Ok(())
    }
}
