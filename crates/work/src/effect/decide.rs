//! Beginning, ending and settling effects.

use leftoff_ledger::redact::redact;
use leftoff_ledger::{Error, Id, Kind, Record, Result, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::report::{is_like_id, look_up, not_found};
use super::{
    Effect, EffectReport, EffectRun, EffectStatus, Output, RunReport, RunResult, Witness, checked_key,
    report, settle_command, show_command, status,
};
use crate::dismissal::Dismissal;
use crate::session::{Run, Status};
use crate::trace::Call;
use crate::{Machine, Named, codes, text};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Begin {
    /// Names the action, such as `deploy-v1.4.2`. It happens once under this key.
    pub key: String,
    /// The command, or what is about to be done.
    pub command: String,
    /// Try again after a failure.
    #[serde(default)]
    pub retry: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Settle {
    /// The effect's key, or the id of a call that gave no result.
    pub key: String,
    #[serde(rename = "as")]
    pub status: EffectStatus,
    /// What shows it.
    pub evidence: String,
}

/// What a key's record allows.
pub enum Move {
    /// It has not happened.
    Start,
    /// It failed, and another try was asked for.
    Retry,
    /// It has a result, so nothing is to be done.
    Replay(EffectReport),
    /// Nothing may run until it is settled.
    Unknown(EffectReport),
}

/// What is filled in for a new run.
pub struct Start {
    pub run: Id,
    pub lane_id: Id,
    pub task: Option<Id>,
    /// `None` where the caller performs the effect itself.
    pub witness: Option<Witness>,
}

pub fn unknown_error(effect: &EffectReport) -> Error {
    let wait = if effect.pids.is_empty() { "" } else { "Wait for it to end. " };
    codes::EFFECT_UNKNOWN
        .error(format!("effect {}", effect.describe_unknown(200)))
        .hint(format!("{wait}Look at the target, then: {}", settle_command(&super::handle(effect))))
        .data(serde_json::to_value(effect).unwrap_or_default())
}

fn in_progress(run: &RunReport) -> Error {
    codes::EFFECT_RUNNING
        .error(format!("effect {}", run.describe_unknown(200)))
        .hint(format!("Wait for it to end, then: {}", show_command(&run.key)))
}

/// Whether `blanked` can be what a purge has left of `original`.
fn was_blanked_to(original: &str, blanked: &str) -> bool {
    let fits = |(was, is): (u8, u8)| was == is || is == b'*';
    original != blanked && original.len() == blanked.len() && original.bytes().zip(blanked.bytes()).all(fits)
}

pub fn next_move(view: &View<'_>, machine: &dyn Machine, begin: &Begin) -> Result<Move> {
    let (key, command) = (checked_key(&begin.key)?, text::required("command", &begin.command)?);
    let Some(effect) = Effect::keyed(view, &key)? else { return Ok(Move::Start) };
    let effect = report(view, machine, effect)?;
    if !effect.conflicts.is_empty() {
        return Err(codes::EFFECT_CONFLICT
            .error(format!("effect {} was run on two machines", text::code(&key, 200)))
            .hint(format!(
                "See both with `{}`, then say what stands: {}",
                show_command(&key),
                settle_command(&key)
            )));
    }
    let command = redact(&command);
    if view.is_purged(&view.require::<EffectRun>(effect.run)?, |run| vec![&run.command])? {
        if !was_blanked_to(&command, &effect.command) {
            return Err(codes::TEXT_PURGED
                .error(format!(
                    "a purge has changed the command of effect {}, and this is not the original",
                    text::code(&key, 200)
                ))
                .hint(format!(
                    "Give the original command or a new key, or see its result: {}",
                    show_command(&key)
                )));
        }
    } else if effect.command != command {
        return Err(codes::EFFECT_CONFLICT
            .error(format!(
                "key {} belongs to another command: {}",
                text::code(&key, 200),
                text::code(&effect.command, 300)
            ))
            .hint("Give the same command to get its receipt, or a new key for a new action."));
    }
    Ok(match effect.status {
        EffectStatus::Unknown if effect.running => return Err(in_progress(&effect)),
        EffectStatus::Unknown => Move::Unknown(effect),
        EffectStatus::NotRun => Move::Start,
        EffectStatus::Failed if begin.retry => Move::Retry,
        EffectStatus::Failed | EffectStatus::Succeeded => Move::Replay(effect),
    })
}

/// Stores a run as unknown, and returns true. Where the key has a result, it writes nothing and returns false.
pub fn begin(tx: &mut Tx<'_>, machine: &dyn Machine, begin: &Begin, start: Start) -> Result<bool> {
    match next_move(tx, machine, begin)? {
        Move::Replay(_) => Ok(false),
        Move::Unknown(effect) => Err(unknown_error(&effect)),
        Move::Start | Move::Retry => {
            store(tx, machine, checked_key(&begin.key)?, text::required("command", &begin.command)?, start)?;
            Ok(true)
        }
    }
}

fn store(tx: &mut Tx<'_>, machine: &dyn Machine, key: String, command: String, start: Start) -> Result<()> {
    let (Start { run, lane_id, task, witness }, author) = (start, tx.author());
    let (at, actor, session) = (tx.now(), author.actor.clone(), author.session);
    let offline = machine.deciding() == crate::machine::Deciding::Offline;
    let id = Effect::keyed(tx, &key)?.map_or_else(|| Effect::id(&key), |effect| effect.id);
    tx.put(
        run,
        &EffectRun {
            effect: id,
            key: key.clone(),
            command,
            lane_id,
            task,
            at,
            actor,
            session,
            offline,
            result: None,
        },
    )?;
    tx.put(id, &Effect { key, run })?;
    witness.map_or(Ok(()), |witness| tx.put(Witness::id(run), &witness))
}

fn conclude(
    tx: &mut Tx<'_>,
    run: Id,
    status: EffectStatus,
    exit_code: Option<i32>,
    evidence: Option<String>,
) -> Result<()> {
    let result = RunResult { status, at: tx.now(), actor: tx.author().actor.clone(), exit_code, evidence };
    tx.update(run, |run: &mut EffectRun| run.result = Some(result)).map(drop)
}

/// Records how a command ended. With no exit code it stays unknown.
pub fn end(tx: &mut Tx<'_>, run: Id, exit_code: Option<i32>, output: Output) -> Result<()> {
    tx.update(Witness::id(run), |witness: &mut Witness| witness.output = Some(output))?;
    let Some(code) = exit_code else { return Ok(()) };
    conclude(tx, run, if code == 0 { EffectStatus::Succeeded } else { EffectStatus::Failed }, exit_code, None)
}

/// Settles one run, unless it has got a result meanwhile.
pub fn settle_run(tx: &mut Tx<'_>, run: Id, verdict: EffectStatus, evidence: &str) -> Result<()> {
    if status(&tx.require(run)?) != EffectStatus::Unknown {
        return Ok(());
    }
    conclude(tx, run, verdict, None, Some(evidence.to_owned()))
}

/// Returns the effect's id, and whether anything changed.
pub fn settle(tx: &mut Tx<'_>, machine: &dyn Machine, settle: &Settle) -> Result<(Id, bool)> {
    let (verdict, evidence) = (settle.status, text::required("evidence", &settle.evidence)?);
    if verdict == EffectStatus::Unknown {
        return Err(codes::BAD_INPUT
            .error("unknown settles nothing")
            .hint("Use succeeded, failed or not-run."));
    }
    let effect = match look_up(tx, &settle.key)? {
        Some(effect) => effect,
        None => of_call(tx, machine, &settle.key)?,
    };
    // After a merge, the runs of both machines stand.
    let sides = effect.conflicts.iter().flat_map(|conflict| &conflict.sides);
    let standing: Vec<Id> =
        sides.filter_map(|side| side.value.as_str()?.parse().ok()).chain([effect.run]).collect();
    let (mut changed, mut agreeing) = (!effect.conflicts.is_empty(), None);
    for run in tx.all::<EffectRun>(EffectRun::of_effect(effect.id).ascending())? {
        let run = RunReport::of(tx, machine, run)?;
        if run.status == EffectStatus::Unknown {
            // A server that the command started may live on after a success. Anything else may yet act.
            if run.running || (!run.pids.is_empty() && verdict != EffectStatus::Succeeded) {
                return Err(in_progress(&run));
            }
            settle_run(tx, run.run, verdict, &evidence)?;
            changed = true;
        }
        if standing.contains(&run.run) && [verdict, EffectStatus::Unknown].contains(&run.status) {
            agreeing = Some(run.run);
        }
    }
    let Some(run) = agreeing.or(changed.then_some(effect.run).filter(|_| effect.conflicts.is_empty())) else {
        let effect = report(tx, machine, effect)?;
        return Err(codes::EFFECT_CONFLICT
            .error(format!(
                "effect {} is on record as {} ({}), which contradicts {}",
                text::code(&effect.key, 200),
                effect.status.name(),
                effect.state(),
                verdict.name()
            ))
            .hint(format!("A result stands for good. See it: {}", show_command(&effect.key))));
    };
    tx.update(effect.id, |effect: &mut Effect| effect.run = run)?;
    tx.affirm::<Effect>(effect.id, "run")?;
    Ok((effect.id, changed))
}

/// Files a call that a hook saw begin as an effect. Its command line is local, so it stays out of the record.
fn of_call(tx: &mut Tx<'_>, machine: &dyn Machine, prefix: &str) -> Result<Record<Effect>> {
    let found = if is_like_id(prefix) { tx.resolve(prefix, &[Call::NAME])? } else { None };
    let call = tx.follow::<Call>(found.map(|(_, id)| id))?.ok_or_else(|| not_found(prefix))?;
    let (key, id) = (format!("call/{}", call.id), call.id.short());
    if let Some(effect) = Effect::keyed(tx, &key)? {
        return Ok(effect);
    }
    if let Some(outcome) = call.outcome().filter(|_| !call.is_unknown()) {
        return Err(codes::EFFECT_CONFLICT
            .error(format!("call {id} already has a result: {}", outcome.name()))
            .hint("`leftoff review` lists the calls that have none."));
    }
    let session = Run::follow(tx, call.start.session)?;
    if call.result.is_none() && session.is_some_and(|run| run.status(machine) == Status::Live) {
        return Err(codes::EFFECT_RUNNING
            .error(format!("call {id} is still open in a live session"))
            .hint("Wait for its result."));
    }
    Dismissal::record(tx, call.id)?;
    let start = Start { run: tx.new_id(), lane_id: call.start.lane_id, task: None, witness: None };
    store(tx, machine, key.clone(), format!("call {id}, which a hook saw begin"), start)?;
    tx.require(Effect::id(&key))
}
