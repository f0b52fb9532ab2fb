//! All that leftoff takes from environment variables and the clock.

use std::path::PathBuf;

use leftoff_ledger::{Result, Time};
use leftoff_work::Named;
use leftoff_work::session::{AgentSession, Client};

use crate::codes;

pub fn now() -> Time {
    jiff::Timestamp::now().into()
}

pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

pub(crate) fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// On the user's clock. Finding the time zone is slow, so this is not for quick commands.
pub fn local_time(at: Time) -> String {
    at.timestamp().to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
}

/// The Claude Code that started this process.
pub(crate) fn claude_pid() -> Option<u32> {
    variable("CLAUDE_PID")?.parse().ok()
}

/// The variable in which a client tells its commands their session.
pub(crate) fn session_variable(client: Client) -> &'static str {
    match client {
        Client::Claude => "CLAUDE_CODE_SESSION_ID",
        Client::Codex => "CODEX_SESSION_ID",
        Client::Gemini => "GEMINI_SESSION_ID",
        Client::Pi => "PI_SESSION_ID",
    }
}

#[derive(Clone, Debug)]
pub struct Environment {
    pub home: PathBuf,
    pub actor: Option<String>,
    /// `LEFTOFF_SESSION`, which outranks the client's session.
    pub session: Option<String>,
    /// The agent sessions that this process runs inside: more than one if an agent started another.
    pub agents: Vec<AgentSession>,
}

impl Environment {
    pub fn read() -> Result<Self> {
        let home = path_variable("LEFTOFF_HOME")
            .or_else(|| Some(dirs::data_dir()?.join("leftoff")))
            .and_then(|home| std::path::absolute(home).ok());
        let agent = |client| Some(AgentSession { client, client_id: variable(session_variable(client))? });
        Ok(Self {
            home: home.ok_or_else(|| {
                codes::NO_HOME.error("there is no place for the store").hint("Set LEFTOFF_HOME to a folder.")
            })?,
            actor: variable("LEFTOFF_ACTOR")
                .map(|actor| leftoff_work::text::name("actor", &actor))
                .transpose()?,
            session: variable("LEFTOFF_SESSION"),
            agents: Client::ALL.iter().copied().filter_map(agent).collect(),
        })
    }

    /// Whether an agent client started this process. Some say so without naming their session.
    pub(crate) fn in_agent(&self) -> bool {
        !self.agents.is_empty()
            || ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI"].iter().any(|name| variable(name).is_some())
    }

    /// Refuses what only a person may do.
    pub fn require_person(&self, act: &str) -> Result<()> {
        if self.in_agent() {
            return Err(codes::PERSON_ONLY
                .error(format!("only a person may {act}, and this is an agent's session"))
                .hint("Ask the owner to run this command in their own terminal."));
        }
        Ok(())
    }

    pub(crate) fn login() -> String {
        variable("USER")
            .or_else(|| variable("LOGNAME"))
            .unwrap_or_else(|| format!("user {}", rustix::process::getuid().as_raw()))
    }
}
