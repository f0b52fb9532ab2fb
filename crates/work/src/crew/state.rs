//! How an agent stands, from its hooks and its process.

use std::time::Duration;

use leftoff_ledger::{Id, Record, Result, Time, View};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Member, Stage};
use crate::Named;
use crate::graph::Node;
use crate::machine::{Liveness, Machine};
use crate::session::{Client, Run, TurnState};
use crate::snapshot::Snapshot;
use crate::trace::Call;

/// No hook fires before a folder is trusted, so a client that is silent for this long is probably asking.
pub const SILENCE_MAX: Duration = Duration::from_secs(30);
/// Tools that are a question to the user.
const QUESTIONS: &[&str] = &["AskUserQuestion", "ExitPlanMode", "ask_user", "request_user_input"];

crate::named_enum! {
    pub enum State {
        Working = "working",
        Idle = "idle",
        NeedsInput = "needs_input",
        Dead = "dead",
        Unknown = "unknown",
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct MemberSummary {
    pub id: Id,
    pub version: Id,
    pub name: String,
    pub state: State,
    pub reason: Option<String>,
    /// The command that deals with the state.
    pub hint: Option<String>,
    pub stage: Stage,
    pub client: Option<Client>,
    pub command: Option<String>,
    pub task: Option<Id>,
    pub task_title: Option<String>,
    pub task_finished: bool,
    /// Set while the agent's claim is the task's latest.
    pub fence: Option<Id>,
    pub session: Option<Id>,
    pub dir: String,
    pub branch: Option<String>,
    /// How many files were uncommitted at its checkout's latest snapshot.
    pub dirty: Option<usize>,
    pub pane: Option<String>,
    pub pid: Option<u32>,
}

fn state(
    view: &View<'_>,
    machine: &dyn Machine,
    member: &Member,
    now: Time,
) -> Result<(State, Option<String>)> {
    let because = |state, reason: &str| Ok((state, Some(reason.to_owned())));
    let Some(life) = member.life.as_ref().filter(|_| member.stage >= Stage::Launch) else {
        return because(
            State::Unknown,
            &format!("its start has not got past the {} stage", member.stage.name()),
        );
    };
    match machine.liveness(&life.pane.process) {
        Liveness::Dead => return Ok((State::Dead, None)),
        Liveness::Unknown => return because(State::Unknown, "it runs on another machine or in a container"),
        Liveness::Alive if member.program.client().is_none() => return Ok((State::Working, None)),
        Liveness::Alive => {}
    }
    let Some(run) = Run::of(view, life.session)?.filter(|_| life.session != life.id) else {
        return match now.since(life.at) < SILENCE_MAX {
            true => because(State::Unknown, "starting: no hook has fired yet"),
            false => because(
                State::NeedsInput,
                "no hook has fired: probably a trust prompt, or `leftoff setup` was not run",
            ),
        };
    };
    if run.status(machine).is_over() {
        return because(State::Unknown, "its session has ended, and its process still runs");
    }
    match run.turn {
        TurnState::Finished => Ok((State::Idle, None)),
        TurnState::Stalled => because(State::Idle, "its last turn was cut short"),
        TurnState::Working => {
            let asks =
                |call: &Record<Call>| call.asked || QUESTIONS.contains(&call.start.action.tool.as_str());
            match Call::open(view, run.session)?.into_iter().find(asks) {
                Some(call) => because(
                    State::NeedsInput,
                    &format!("it asks about {}", crate::text::code(&call.start.action.label(), 120)),
                ),
                None => Ok((State::Working, None)),
            }
        }
    }
}

pub fn summarize(
    view: &View<'_>,
    machine: &dyn Machine,
    member: &Record<Member>,
    now: Time,
) -> Result<MemberSummary> {
    let (state, reason) = state(view, machine, member, now)?;
    let (life, task) = (member.life.as_ref(), view.follow::<Node>(member.task)?);
    let checkout = life.map(|life| Snapshot::latest(view, life.worktree)).transpose()?.flatten();
    let task_finished = task.as_ref().is_some_and(|task| task.is_finished());
    let verb = match state {
        _ if member.stage == Stage::Closed => None,
        State::NeedsInput => Some("attach"),
        State::Dead if task_finished => Some("close"),
        State::Dead => Some("revive"),
        _ => (member.stage < Stage::Launch).then_some("revive"),
    };
    let held = task.as_ref().and_then(|task| task.claim()).map(|claim| claim.fence);
    let client = member.program.client();
    Ok(MemberSummary {
        id: member.id,
        version: member.version,
        name: member.name.clone(),
        state,
        reason,
        hint: verb.map(|verb| format!("leftoff agent {verb} {}", crate::text::shell_word(&member.name))),
        stage: member.stage,
        client,
        command: client.is_none().then(|| member.program.label().to_owned()),
        task: member.task,
        task_title: task.map(|task| task.value.title),
        task_finished,
        fence: life.and_then(|life| life.fence).filter(|fence| Some(*fence) == held),
        session: life.map(|life| life.session),
        dir: member.dir.clone(),
        dirty: checkout.as_ref().map(|snapshot| snapshot.changed),
        branch: checkout.and_then(|snapshot| snapshot.value.checkout.branch).or(member.branch.clone()),
        pane: life.map(|life| life.pane.id.clone()),
        pid: life.map(|life| life.pane.process.pid),
    })
}
