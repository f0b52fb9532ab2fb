//! Crews: agents in tmux panes and worktrees. There is no daemon: each command works from the record.

mod close;
mod control;
mod health;
mod list;
pub mod pane;
mod start;
mod talk;
mod tmux;
mod worktree;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use close::Closed;
pub(crate) use health::Finding;
use leftoff_ledger::{Access, Id, Lock, Record, Result, create_private_dir};
use leftoff_work::crew::{self, Member, MemberSummary};
use leftoff_work::machine::Liveness;
use leftoff_work::session::{Run, Status, TurnState};
use leftoff_work::{text, trace};
pub use list::{Crew, Orphan};
pub use start::{Revival, Spawn};
pub use talk::{Delivery, Told};

use crate::{Target, Workspace, Write, codes, now, process};

/// In the environment of all that an agent starts, with the id of that start.
const LIFE_VARIABLE: &str = "LEFTOFF_AGENT_LIFE";
const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// How long processes get to exit after their terminal has gone.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

/// Whether `holds` came true in time.
fn wait_until(patience: Duration, mut holds: impl FnMut() -> Result<bool>) -> Result<bool> {
    let started = Instant::now();
    while !holds()? {
        if started.elapsed() >= patience {
            return Ok(false);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(true)
}

fn liveness(member: &Member) -> Liveness {
    member.life.as_ref().map_or(Liveness::Dead, |life| process::liveness(&life.pane.process))
}

/// Removes what a dead agent's start left outside the record: its pane and its private folder.
fn clear_away(member: &Member) {
    let Some(life) = &member.life else { return };
    // After a restart neither is there.
    let _ = tmux::kill(life);
    pane::remove_private_dir(life.pane.private_dir.as_ref());
}

impl Workspace {
    /// Only one command at a time starts, closes or writes to an agent.
    fn lock_agent(&mut self, name: &str) -> Result<Lock> {
        let dir = self.store_dir().join("agents");
        create_private_dir(&dir)?;
        // A purged name holds asterisks.
        Lock::acquire(
            &dir.join(crew::check_name(&name.replace('*', "x"))?.to_ascii_lowercase()),
            self.patience,
        )
    }

    fn member(&mut self, name: &str) -> Result<Record<Member>> {
        self.read(|_, view| Member::require(view, name))
    }

    /// The agent as it is once no other command works on it, and hooks that had to wait are on record.
    fn locked_member(&mut self, name: &str) -> Result<(Lock, Record<Member>)> {
        self.member(name)?;
        let lock = self.lock_agent(name)?;
        self.take_in_hooks()?;
        Ok((lock, self.member(name)?))
    }

    fn take_in_hooks(&mut self) -> Result<()> {
        if self.spool().waiting().is_empty() { Ok(()) } else { self.commit(|_, _| Ok(())) }
    }

    fn member_summary(&mut self, id: Id) -> Result<MemberSummary> {
        self.read(|workspace, view| crew::summarize(view, &workspace.machine(), &view.require(id)?, now()))
    }

    fn edit_member(
        &mut self,
        verb: &'static str,
        id: Id,
        edit: impl Fn(&mut Member),
    ) -> Result<Record<Member>> {
        self.write(Write { verb, request_id: None, fields: &id }, |_, tx| tx.update(id, &edit).map(drop))?;
        self.read(|_, view| view.require(id))
    }

    /// The workspace in an agent's folder.
    fn at_member(&self, member: &Member) -> Result<Self> {
        let target = Target { dir: Some(member.dir.clone().into()), ..Target::default() };
        let there = Self::open(self.environment.clone(), &target, Access::Write)?;
        if there.project.id != self.project.id {
            return Err(codes::IN_THE_WAY
                .error(format!("{} is no longer a checkout of this project", member.dir))
                .hint("Move that folder away, and try again."));
        }
        Ok(there)
    }

    pub(crate) fn worktrees_dir(&self) -> PathBuf {
        let home = &self.environment.home;
        home.canonicalize().unwrap_or(home.clone()).join("worktrees").join(self.project.id.short())
    }

    /// Refuses while anything of an agent whose pane is gone is still at work.
    fn require_quiet(&mut self, member: &Member) -> Result<()> {
        let mut pids = Vec::new();
        let is_quiet = wait_until(EXIT_PATIENCE, || {
            pids = self.survivors(member)?;
            Ok(pids.is_empty())
        })?;
        if is_quiet {
            return Ok(());
        }
        let listed: Vec<String> = pids.iter().map(u32::to_string).collect();
        Err(leftoff_work::codes::SESSION_LIVE
            .error(format!(
                "commands of agent {} still run: pid {}",
                member.name,
                text::some_of(&listed, listed.len(), 10)
            ))
            .hint(format!("Wait for them, or end them: kill {}", listed.join(" ")))
            .data(serde_json::json!({ "pids": pids })))
    }

    fn survivors(&mut self, member: &Member) -> Result<Vec<u32>> {
        let Some(life) = &member.life else { return Ok(Vec::new()) };
        if life.session == life.id {
            return Ok(process::marked(&format!("{LIFE_VARIABLE}={}", life.id), life.at));
        }
        self.read(|workspace, view| {
            let Some(run) = Run::of(view, life.session)? else { return Ok(Vec::new()) };
            // Some clients finish their turn in a process that outlives the pane.
            if run.status(&workspace.machine()) == Status::Live && run.turn == TurnState::Working {
                return Ok(run.process.iter().map(|process| process.pid).collect());
            }
            let runs = [(run.clone(), run.ending())];
            let unknown = trace::unknown_calls(view, &workspace.machine(), run.lane_id, &runs)?;
            Ok(unknown
                .into_iter()
                .filter(|call| call.session == Some(run.session))
                .flat_map(|call| call.pids)
                .collect())
        })
    }
}
