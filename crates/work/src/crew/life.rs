//! An agent's start and end, and how its claim follows it from session to session.

use leftoff_ledger::{Id, Record, Result, Tx};

use super::{Life, Member, Pane, Stage, brief};
use crate::graph::Node;
use crate::session::{self, Arrival, Run, Seat, Session, TurnState};
use crate::task::{self, Caller, ClaimTask};
use crate::trace::{self, Event, Happening};

/// A pane that waits to become the agent.
pub struct Birth {
    pub id: Id,
    pub pane: Pane,
    pub seat: Seat,
    pub lane_id: Id,
}

/// Gives the pane a session, and that session the task. A revived agent goes without a task that is
/// no longer to be had.
pub fn begin(tx: &mut Tx<'_>, caller: &Caller<'_>, member: Id, birth: Birth) -> Result<Record<Member>> {
    let member = tx.require::<Member>(member)?;
    let Birth { id, pane, seat, lane_id } = birth;
    let (at, worktree, person) = (tx.now(), seat.worktree, tx.author().person.clone());
    let actor = format!("agent {}", member.name);
    tx.put(
        id,
        &Session { actor: actor.clone(), person, agent: None, lane_id, started_at: at, reconstructed: false },
    )?;
    let process = Some(pane.process.clone());
    let mut run = session::ensure(tx, Arrival { id, agent: None, lane_id, seat: Some(seat), process })?;
    // It has no trace, so its end is no sign of interrupted work. Its claim tells what is unfinished.
    run.turn = TurnState::Finished;
    run.save(tx)?;
    let mut fence = None;
    if let Some(task) = tx.follow::<Node>(member.task)?
        && (member.life.is_none() || task::detail(tx, caller.machine, &task)?.ready)
    {
        let request = ClaimTask { id: Some(task.id.to_string()), ..ClaimTask::default() };
        fence = Some(task::claim(tx, caller, &request, None)?.fence);
        pass_claim(tx, Some(task.id), fence, id, Some(actor))?;
    }
    let life = Life { id, at, pane, worktree, lane_id, session: id, fence };
    tx.update(member.id, |member: &mut Member| (member.stage, member.life) = (Stage::Launch, Some(life)))
}

/// The fence stays, so the one in the brief holds whichever session has the claim.
fn pass_claim(
    tx: &mut Tx<'_>,
    task: Option<Id>,
    fence: Option<Id>,
    to: Id,
    actor: Option<String>,
) -> Result<()> {
    let is_held = |task: &Record<Node>| task.claim().is_some_and(|claim| Some(claim.fence) == fence);
    let Some(task) = tx.follow::<Node>(task)?.filter(is_held) else { return Ok(()) };
    let pass = |task: &mut Node| {
        if let Some(claim) = task.progress.as_mut().and_then(|progress| progress.claim.as_mut()) {
            claim.session = Some(to);
            claim.actor = actor.unwrap_or_else(|| claim.actor.clone());
        }
    };
    tx.update(task.id, pass).map(drop)
}

/// Passes an agent's claim to the session that its client has begun. That is known by the pane's
/// process, or else by the brief, since some clients run their hooks from another process.
pub fn greet(tx: &mut Tx<'_>, event: &Event) -> Result<()> {
    let briefed = match &event.happening {
        Happening::Started(_) => None,
        Happening::Prompted(prompt) if brief::is_brief(prompt) => Some(prompt),
        _ => return Ok(()),
    };
    let session = event.agent.id();
    for member in Member::all(tx)? {
        let Some(life) = member.life.as_ref().filter(|life| life.session != session) else { continue };
        if member.program.client() != Some(event.agent.client) {
            continue;
        }
        let Some(mut earlier) = Run::of(tx, life.session)? else { continue };
        let is_first = life.session == life.id;
        let is_its = match briefed {
            Some(prompt) => is_first && prompt.starts_with(&brief::address(&member.name, life.id)),
            None => {
                let succeeds = earlier.exit.is_some() && earlier.process == event.process;
                event.process.as_ref().is_some_and(|process| succeeds || *process == life.pane.process)
            }
        };
        if is_its {
            if is_first {
                earlier.settled = true;
                earlier.save(tx)?;
            }
            pass_claim(tx, member.task, life.fence, session, None)?;
            let life = Some(Life { session, ..life.clone() });
            return tx.update(member.id, |member: &mut Member| member.life = life).map(drop);
        }
    }
    Ok(())
}

/// Ends the session of an agent whose pane is gone. Codex's would otherwise last as long as its daemon.
pub fn end(tx: &mut Tx<'_>, member: &Member) -> Result<()> {
    let session = tx.follow::<Session>(member.life.as_ref().map(|life| life.session))?;
    match session.filter(|session| session.agent.is_some()) {
        Some(session) => session::end(tx, &session),
        None => Ok(()),
    }
}

/// For a client that reports nothing when its turn is cut short.
pub fn interrupt(tx: &mut Tx<'_>, session: Id) -> Result<()> {
    let Some(mut run) = Run::of(tx, session)?.filter(|run| run.turn == TurnState::Working) else {
        return Ok(());
    };
    trace::abandon_open_calls(tx, session)?;
    (run.turn, run.turn_at) = (TurnState::Stalled, tx.now());
    run.save(tx)
}
