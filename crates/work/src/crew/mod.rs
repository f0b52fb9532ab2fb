//! Crews: agents that leftoff started on this machine, each in a tmux pane.

mod brief;
mod life;
mod state;

pub use brief::brief;
use leftoff_ledger::{Id, Key, Kind, Record, Result, Scope, Time, Tx, View, looks_purged};
pub use life::{Birth, begin, end, greet, interrupt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use state::{MemberSummary, SILENCE_MAX, State, summarize};

use crate::machine::Process;
use crate::session::Client;
use crate::task::{self, Caller, ClaimTask};
use crate::{Named, codes, text};

const INDEX: &str = "ag";
const NAME_BYTES_MAX: usize = 40;

/// One agent of the crew, through all its deaths and revivals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub program: Program,
    /// What it is told beside the packet and its task.
    pub prompt: Option<String>,
    pub task: Option<Id>,
    pub dir: String,
    /// Set if `dir` is a worktree that was made for it.
    pub branch: Option<String>,
    pub stage: Stage,
    /// The snapshot that its worktree is being rebuilt from.
    pub restoring: Option<Id>,
    pub life: Option<Life>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    Client { client: Client, arguments: Vec<String> },
    Command(String),
}

crate::named_enum! {
    /// Each stage is stored before it is done.
    pub enum Stage {
        Worktree = "worktree",
        Pane = "pane",
        Launch = "launch",
        Started = "started",
        Closed = "closed",
    }
}

/// One start of an agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Life {
    /// Also the id of a session that lives as long as the pane's process.
    pub id: Id,
    pub at: Time,
    pub pane: Pane,
    pub worktree: Id,
    pub lane_id: Id,
    /// The session that holds the task: `id`, until the client's own is heard from.
    pub session: Id,
    pub fence: Option<Id>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pane {
    /// The tmux server's socket.
    pub socket: String,
    /// Another server gives out the same ids, so this alone names nothing.
    pub id: String,
    pub process: Process,
    /// A folder that only the user can enter, for the control socket and the brief.
    pub private_dir: String,
}

impl Kind for Member {
    const NAME: &'static str = "agent";
    const SCOPE: Scope = Scope::Local;

    fn index(member: &Record<Self>) -> Vec<Key> {
        if member.stage == Stage::Closed { Vec::new() } else { vec![Self::key(&member.name)] }
    }
}

impl Program {
    pub fn client(&self) -> Option<Client> {
        match self {
            Self::Client { client, .. } => Some(*client),
            Self::Command(_) => None,
        }
    }

    pub fn label(&self) -> &str {
        match self {
            Self::Client { client, .. } => client.name(),
            Self::Command(command) => command,
        }
    }

    /// The record is redacted, so a secret in it would come back as something else at a revival.
    pub fn check(&self) -> Result<()> {
        let line = match self {
            Self::Client { arguments, .. } => arguments.join(" "),
            Self::Command(command) => text::required("command", command)?,
        };
        text::field("command line", Some(&line))?;
        if leftoff_ledger::redact::redact(&line) != line {
            return Err(codes::BAD_INPUT
                .error("the command line seems to hold a secret, and it would be stored")
                .hint("Export the secret instead. The agent gets this shell's environment, which is not stored."));
        }
        Ok(())
    }
}

impl Member {
    /// Some file systems ignore letter case, so names do too.
    fn key(name: &str) -> Key {
        Key::new(INDEX).text(&name.to_ascii_lowercase())
    }

    /// By name.
    pub fn all(view: &View<'_>) -> Result<Vec<Record<Self>>> {
        view.all(Key::new(INDEX).ascending())
    }

    pub fn named(view: &View<'_>, name: &str) -> Result<Option<Record<Self>>> {
        // One whose name was purged must still be found, to be closed.
        let name = if looks_purged(name) { name } else { check_name(name)? };
        view.first(Self::key(name).ascending())
    }

    pub fn require(view: &View<'_>, name: &str) -> Result<Record<Self>> {
        Self::named(view, name)?.ok_or_else(|| {
            leftoff_ledger::codes::NOT_FOUND
                .error(format!("there is no agent {name}"))
                .hint("List them: leftoff agent list")
        })
    }

    /// Refuses to start `program` for the agent, if that would use text that a purge has changed.
    pub fn require_unpurged(view: &View<'_>, member: &Record<Self>, program: &Program) -> Result<()> {
        let is_kept = *program == member.program;
        let is_purged = view.is_purged(member, |member| {
            let line = match &member.program {
                Program::Client { arguments, .. } => arguments.as_slice(),
                Program::Command(command) => std::slice::from_ref(command),
            };
            let place = [&member.name, &member.dir].into_iter().chain(&member.branch);
            place.chain(line.iter().filter(|_| is_kept)).map(String::as_str).collect()
        })?;
        if !is_purged {
            return Ok(());
        }
        let name = text::shell_word(&member.name);
        Err(codes::TEXT_PURGED
            .error(format!(
                "agent {name} cannot be started, since a purge has changed its command line, name or folder"
            ))
            .hint(format!("Close it with `leftoff agent close {name}`, and spawn it anew.")))
    }

    fn is_same_request(&self, other: &Self) -> bool {
        (&self.program, &self.prompt, self.task, &self.dir)
            == (&other.program, &other.prompt, other.task, &other.dir)
    }
}

/// A name becomes part of a path, a branch and a tmux session.
pub fn check_name(name: &str) -> Result<&str> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_plain
        && name.len() <= NAME_BYTES_MAX
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
    {
        return Ok(name);
    }
    Err(codes::BAD_INPUT.error(format!("{} cannot name an agent", text::code(name, 60))).hint(format!(
        "Use up to {NAME_BYTES_MAX} letters, digits, - and _, and start with a letter or a digit."
    )))
}

/// Stores a new member, or finds the same one half made.
pub fn enlist(tx: &mut Tx<'_>, caller: &Caller<'_>, member: &Member) -> Result<Id> {
    member.program.check()?;
    if let Some(known) = Member::named(tx, &member.name)? {
        if known.stage != Stage::Started && known.is_same_request(member) {
            tx.keep_receipt(Scope::Local);
            return Ok(known.id);
        }
        let name = &known.name;
        return Err(codes::NAME_TAKEN.error(format!("there is already an agent {name}")).hint(format!(
            "Choose another name, bring it back with `leftoff agent revive {name}`, or end it with `leftoff agent close {name}`."
        )));
    }
    if let Some(id) = member.task
        && !task::detail(tx, caller.machine, &tx.require(id)?)?.ready
    {
        // This says why not, before anything is made. It passes a task that the caller holds.
        task::claim(tx, caller, &ClaimTask { id: Some(id.to_string()), ..ClaimTask::default() }, None)?;
    }
    Ok(tx.create(member)?.id)
}
