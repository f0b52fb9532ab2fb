//! Spawning and reviving. Both store a stage and then do it, so either takes up what the other left.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use leftoff_ledger::{Answer, Id, Outcome, Record, Result, crash_point};
use leftoff_work::codes::{BAD_INPUT, SESSION_LIVE};
use leftoff_work::crew::{self, Birth, Life, Member, MemberSummary, Program, Stage, State};
use leftoff_work::machine::Liveness;
use leftoff_work::session::Client;
use leftoff_work::snapshot::{Moment, Snapshot};

use leftoff_work::{task, text};
use serde::Serialize;

use super::pane::{BRIEF_FILE, Waiting};
use super::tmux::Tmux;
use super::{LIFE_VARIABLE, clear_away, control, liveness};
use crate::launch::Launch;
use crate::scan::Extent;
use crate::{Workspace, Write, codes, replace_file};

#[derive(Clone, Debug, Serialize)]
pub struct Spawn {
    pub name: String,
    pub program: Program,
    pub prompt: Option<String>,
    pub task: Option<String>,
    pub worktree: bool,
}

/// What changes at a revival.
#[derive(Clone, Debug, Default)]
pub struct Revival {
    pub client: Option<Client>,
    pub arguments: Vec<String>,
}

impl Revival {
    /// One client's flags mean nothing to another, so they go with it.
    fn program(&self, old: &Program) -> Result<Program> {
        match self.client.or(old.client()) {
            client if client == old.client() && self.arguments.is_empty() => Ok(old.clone()),
            Some(client) => Ok(Program::Client { client, arguments: self.arguments.clone() }),
            None => Err(BAD_INPUT
                .error("a plain command takes no further arguments")
                .hint("Leave them out, or add --client.")),
        }
    }
}

/// Fails if the client is not installed.
fn command(program: &Program, first_input: Option<String>, dir: &str) -> Result<Command> {
    match program {
        Program::Client { client, arguments } => {
            let mut launch = Launch::fresh(*client, first_input, dir.into());
            launch.arguments.extend(arguments.iter().cloned());
            launch.command()
        }
        Program::Command(line) => {
            let mut command = Command::new("/bin/sh");
            command.args(["-c", line]);
            Ok(command)
        }
    }
}

impl Workspace {
    /// With `attempt`, the same request may be made any number of times, and starts one agent.
    pub fn spawn_agent(&mut self, spawn: &Spawn, attempt: Option<String>) -> Result<Answer<MemberSummary>> {
        let name = crew::check_name(&spawn.name)?;
        let prompt = text::field("prompt", spawn.prompt.as_deref())?;
        spawn.program.check()?;
        Tmux::find()?;
        command(&spawn.program, None, "")?;
        let root = self.require_site()?.root().to_owned();
        if spawn.worktree {
            self.require_commit()?;
        }
        let task =
            self.read(|_, view| spawn.task.as_deref().map(|id| Ok(task::find(view, id)?.id)).transpose())?;
        self.prepare()?;
        let _lock = self.lock_agent(name)?;
        let dir = if spawn.worktree { self.worktrees_dir().join(name) } else { root };
        let member = Member {
            name: name.to_owned(),
            program: spawn.program.clone(),
            prompt,
            task,
            dir: dir.to_string_lossy().into_owned(),
            branch: spawn.worktree.then(|| format!("agent/{name}")),
            stage: Stage::Worktree,
            restoring: None,
            life: None,
        };
        let enlisted = self.write(
            Write { verb: "agent spawn", request_id: attempt, fields: spawn },
            |workspace, tx| {
                if spawn.worktree && dir.exists() && Member::named(tx, name)?.is_none() {
                    return Err(codes::IN_THE_WAY
                        .error(format!("{} exists, and is no agent's", dir.display()))
                        .hint("Choose another name, or move that folder away."));
                }
                workspace.as_caller(|caller| crew::enlist(tx, caller, &member))
            },
        )?;
        let member = self.read(|_, view| view.require::<Member>(enlisted.data))?;
        let outcome = if member.stage >= Stage::Started { enlisted.outcome } else { Outcome::Ok };
        if member.stage == Stage::Launch && liveness(&member) != Liveness::Alive {
            return Err(codes::AGENT_UNKNOWN
                .error(format!("an earlier spawn of {name} was cut off at its launch, and the agent is not running. It may have run"))
                .hint(format!("Look at {}, then: leftoff agent revive {name}", text::shell_word(&member.dir))));
        }
        Ok(Answer { data: self.bring_up(member)?, outcome })
    }

    /// The names of the dead and the half made. What exited 0, and a command that finished its task, are left.
    pub fn agents_to_revive(&mut self) -> Result<Vec<String>> {
        let crew = self.crew()?;
        let is_done = |agent: &MemberSummary| {
            (agent.task_finished && agent.client.is_none()) || crew.exit_codes.get(&agent.name) == Some(&0)
        };
        let is_due = |agent: &&MemberSummary| {
            agent.stage < Stage::Launch || (agent.state == State::Dead && !is_done(agent))
        };
        Ok(crew.items.iter().filter(is_due).map(|agent| agent.name.clone()).collect())
    }

    pub fn revive_agent(&mut self, name: &str, revival: &Revival) -> Result<MemberSummary> {
        let (_lock, member) = self.locked_member(name)?;
        if let Some(life) = member.life.as_ref().filter(|_| liveness(&member) != Liveness::Dead) {
            let state = match liveness(&member) {
                Liveness::Alive => "is still running",
                _ => "may be running on another machine or in a container",
            };
            return Err(SESSION_LIVE
                .error(format!("agent {name} {state} (pid {})", life.pane.process.pid))
                .hint(format!("Look at it with `leftoff agent attach {name}`, and quit it there first.")));
        }
        let program = revival.program(&member.program)?;
        self.read(|_, view| Member::require_unpurged(view, &member, &program))?;
        program.check()?;
        Tmux::find()?;
        command(&program, None, "")?;
        self.require_quiet(&member)?;
        let is_gone = !Path::new(&member.dir).exists();
        if is_gone && member.branch.is_none() {
            return Err(codes::NO_CHECKOUT
                .error(format!("agent {name} worked in {}, which is gone", member.dir))
                .hint(format!("`leftoff snapshot list` shows its uncommitted work. To forget the agent: leftoff agent close {name}")));
        }
        self.write(Write { verb: "agent revive", request_id: None, fields: &name }, |_, tx| {
            crew::end(tx, &member)?;
            let lost =
                member.life.as_ref().filter(|_| is_gone).map(|life| Snapshot::latest(tx, life.worktree));
            let restoring = lost.transpose()?.flatten().map(|snapshot| snapshot.id).or(member.restoring);
            let revive = |member: &mut Member| {
                (member.program, member.stage, member.restoring) =
                    (program.clone(), Stage::Worktree, restoring);
            };
            tx.update(member.id, revive).map(drop)
        })?;
        clear_away(&member);
        let member = self.member(name)?;
        let revived = self.bring_up(member)?;
        if let Some(task) = revived.task.filter(|_| revived.fence.is_none() && !revived.task_finished) {
            self.warnings.push(format!(
                "{name} came back without task {}, which is blocked or held by another",
                task.short()
            ));
        }
        Ok(revived)
    }

    /// Does the stages that are left. The agent must be locked.
    fn bring_up(&mut self, mut member: Record<Member>) -> Result<MemberSummary> {
        if member.stage <= Stage::Pane {
            self.read(|_, view| Member::require_unpurged(view, &member, &member.program))?;
            crash_point("spawn-worktree");
            self.make_worktree(&member)?;
            crash_point("spawn-worktree-made");
            member = self.edit_member("agent spawn", member.id, |member| {
                (member.stage, member.restoring) = (Stage::Pane, None)
            })?;
            crash_point("spawn-pane");
            let mut there = self.at_member(&member)?;
            member = there.launch(&member)?;
            self.warnings.append(&mut there.warnings);
            crash_point("spawn-launched");
        }
        if member.stage == Stage::Launch {
            self.edit_member("agent spawn", member.id, |member| member.stage = Stage::Started)?;
        }
        self.member_summary(member.id)
    }

    /// To be called in the agent's folder.
    fn launch(&mut self, member: &Record<Member>) -> Result<Record<Member>> {
        let packet = self.packet_for_newcomer(None)?;
        let id = Id::random();
        let waiting = Waiting::open(&member.name, id, member.dir.as_ref())?;
        crash_point("spawn-pane-open");
        let scan = (Moment::At("at the start of an agent"), Extent::default());
        self.write_on_tree(
            Write { verb: "agent spawn", request_id: None, fields: &id },
            Some(scan),
            |workspace, tx, _| {
                let (seat, lane_id) = (workspace.require_site()?.seat(), workspace.lane(tx)?.ensure(tx)?);
                let birth = Birth { id, pane: waiting.pane.clone(), seat, lane_id };
                workspace.as_caller(|caller| crew::begin(tx, caller, member.id, birth)).map(drop)
            },
        )?;
        crash_point("spawn-launch");
        let (born, life, brief) = self.read(|_, view| {
            let born = view.require::<Member>(member.id)?;
            let life = born.life.clone().expect("the life was just stored");
            let brief = crew::brief(view, &born, &life, member.life.is_some())?;
            Ok((born, life, brief))
        })?;
        let first_input = format!("{packet}\n\n{brief}");
        let variables = self.variables(&born, &life, &first_input)?;
        waiting.launch(&command(&born.program, Some(first_input), &born.dir)?, variables)?;
        Ok(born)
    }

    fn variables(
        &self,
        member: &Member,
        life: &Life,
        first_input: &str,
    ) -> Result<Vec<(&'static str, OsString)>> {
        let private_dir = Path::new(&life.pane.private_dir);
        let mut variables = vec![
            ("PWD", member.dir.clone().into()),
            ("LEFTOFF_HOME", self.environment.home.clone().into()),
            ("LEFTOFF_TMUX_SOCKET", life.pane.socket.clone().into()),
            ("LEFTOFF_AGENT", member.name.clone().into()),
            (LIFE_VARIABLE, life.id.to_string().into()),
        ];
        if let Some((task, fence)) = member.task.zip(life.fence) {
            variables.extend([
                ("LEFTOFF_TASK", task.to_string().into()),
                ("LEFTOFF_FENCE", fence.to_string().into()),
            ]);
        }
        match member.program.client() {
            Some(Client::Pi) => {
                variables.push((control::SOCKET_VARIABLE, private_dir.join(control::SOCKET_FILE).into()))
            }
            Some(_) => {}
            None => {
                let file = private_dir.join(BRIEF_FILE);
                replace_file(&file, format!("{first_input}\n").as_bytes())?;
                variables.extend([
                    ("LEFTOFF_BRIEF", file.into()),
                    ("LEFTOFF_SESSION", life.id.to_string().into()),
                ]);
            }
        }
        Ok(variables)
    }
}
