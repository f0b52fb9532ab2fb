//! Effects as they are shown: the shared record, with what this machine saw of it.

use leftoff_ledger::{Id, Kind, Page, Paging, Record, Result, Time, View};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Effect, EffectRun, EffectStatus, Output, Witness, status};
use crate::machine::{Liveness, Machine, Orphan};
use crate::{Named, text};

const RUNS_SHOWN_MAX: usize = 50;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RunReport {
    pub run: Id,
    pub key: String,
    pub command: String,
    pub status: EffectStatus,
    /// The leftoff process that started it is still waiting for it.
    pub running: bool,
    /// The command's processes that are still alive.
    pub pids: Vec<u32>,
    /// Whether this machine can tell if its processes are alive.
    pub visible: bool,
    pub at: Time,
    pub actor: String,
    pub session: Option<Id>,
    pub task: Option<Id>,
    /// It began without asking the project's hub.
    pub offline: bool,
    pub ended_at: Option<Time>,
    pub exit_code: Option<i32>,
    pub evidence: Option<String>,
    pub settled_by: Option<String>,
    #[serde(flatten)]
    pub output: Output,
}

/// An effect, as the run that counts for it.
pub type EffectReport = Record<RunReport>;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct EffectDetail {
    #[serde(flatten)]
    pub effect: EffectReport,
    /// Earlier tries, and runs on other machines, newest first.
    pub other_runs: Vec<RunReport>,
}

impl RunReport {
    pub(super) fn of(view: &View<'_>, machine: &dyn Machine, run: Record<EffectRun>) -> Result<Self> {
        let (status, witness) = (status(&run), view.get::<Witness>(Witness::id(run.id))?);
        let (mut running, mut pids, mut visible) = (false, Vec::new(), witness.is_some());
        if let Some(witness) = witness.as_ref().filter(|_| status == EffectStatus::Unknown) {
            running = witness.output.is_none() && machine.liveness(&witness.runner) == Liveness::Alive;
            match machine.liveness(&witness.child) {
                Liveness::Alive => pids.push(witness.child.pid),
                Liveness::Unknown => visible = false,
                Liveness::Dead if running => {}
                // What the command started carries the run's id in its environment.
                Liveness::Dead => {
                    pids = machine.survivors(&Orphan {
                        command: "",
                        started_at: Time::from_micros(run.at.micros() - 1_000_000),
                        dir: "",
                        session: Some(&run.id.to_string()),
                        session_is_over: true,
                        was_last: true,
                    });
                }
            }
        }
        let EffectRun { key, command, task, at, actor, session, offline, result, .. } = run.value;
        let result = result.filter(|_| status != EffectStatus::Unknown);
        Ok(Self {
            run: run.id,
            key,
            command,
            status,
            running,
            pids,
            visible,
            at,
            actor,
            session,
            task,
            offline,
            ended_at: result.as_ref().map(|result| result.at),
            exit_code: result.as_ref().and_then(|result| result.exit_code),
            settled_by: result
                .as_ref()
                .and_then(|result| result.evidence.as_ref().map(|_| result.actor.clone())),
            evidence: result.and_then(|result| result.evidence),
            output: witness.and_then(|witness| witness.value.output).unwrap_or_default(),
        })
    }

    /// "exit 3", "running" or "settled as failed".
    pub fn state(&self) -> String {
        let state = match self.exit_code {
            _ if self.running => "running".to_owned(),
            _ if self.status == EffectStatus::Unknown => "unknown".to_owned(),
            Some(code) => format!("exit {code}"),
            None => format!("settled as {}", self.status.name().replace('_', "-")),
        };
        if self.offline { state + " (begun offline)" } else { state }
    }

    /// What is known of a run that has no result.
    pub fn describe_unknown(&self, command_bytes: usize) -> String {
        let what = match &self.output.cut_short {
            _ if self.running => "is running now".to_owned(),
            Some(cause) => format!("{}, so it may or may not have happened", text::line(cause, 100)),
            None => "began and gave no result".to_owned(),
        };
        let alive = match &self.pids[..] {
            [] => String::new(),
            pids if self.running => format!(" ({})", text::pids(pids)),
            pids => format!("; it is still running ({})", text::pids(pids)),
        };
        format!("{} ({}) {what}{alive}", text::code(&self.key, 200), text::code(&self.command, command_bytes))
    }
}

pub fn report(view: &View<'_>, machine: &dyn Machine, effect: Record<Effect>) -> Result<EffectReport> {
    let run = view.require::<EffectRun>(effect.run)?;
    let version = Id::derive(&[effect.version.as_bytes(), run.version.as_bytes()]);
    let run = RunReport::of(view, machine, run)?;
    Ok(Record { version, ..effect.map(|_| run) })
}

/// The effect with this key, or whose id starts with it.
pub(super) fn look_up(view: &View<'_>, key: &str) -> Result<Option<Record<Effect>>> {
    match Effect::keyed(view, key)? {
        None if is_like_id(key) => view.follow(view.resolve(key, &[Effect::NAME])?.map(|(_, id)| id)),
        found => Ok(found),
    }
}

/// A mistyped key as short as `a` must not be taken for the start of another effect's id.
pub(super) fn is_like_id(key: &str) -> bool {
    key.len() >= 4 && Id::bounds(key).is_ok()
}

pub(super) fn not_found(key: &str) -> leftoff_ledger::Error {
    leftoff_ledger::codes::NOT_FOUND
        .error(format!("there is no effect {}", text::code(key, 200)))
        .hint("List them: leftoff effect list")
}

pub fn show(view: &View<'_>, machine: &dyn Machine, key: &str) -> Result<EffectDetail> {
    let effect = look_up(view, key)?.ok_or_else(|| not_found(key))?;
    let other = |run: Record<EffectRun>| {
        (run.id != effect.run).then(|| RunReport::of(view, machine, run)).transpose()
    };
    let other_runs = view.pick(EffectRun::of_effect(effect.id).descending(), RUNS_SHOWN_MAX, other)?;
    Ok(EffectDetail { other_runs, effect: report(view, machine, effect)? })
}

/// Newest first, by the run that counts.
pub fn list(
    view: &View<'_>,
    machine: &dyn Machine,
    lane: Option<Id>,
    only: Option<EffectStatus>,
    paging: &Paging,
) -> Result<Page<EffectReport>> {
    let key =
        if only == Some(EffectStatus::Unknown) { EffectRun::unknown() } else { EffectRun::everywhere() };
    let current = |run: Record<EffectRun>| {
        let wanted =
            lane.is_none_or(|lane| lane == run.lane_id) && only.is_none_or(|only| only == status(&run));
        Ok(view.get::<Effect>(run.effect)?.filter(|effect| wanted && effect.run == run.id))
    };
    view.page(key.descending(), paging, current)?.try_map(|effect| report(view, machine, effect))
}

/// The runs with no result, newest first, each with its lane. The outside world has no lanes, so all count.
pub fn unknown(view: &View<'_>, machine: &dyn Machine, limit: usize) -> Result<Vec<(Id, EffectReport)>> {
    view.pick(EffectRun::unknown().descending(), limit, |run: Record<EffectRun>| {
        let (lane, id, version) = (run.lane_id, run.effect, run.version);
        let value = RunReport::of(view, machine, run)?;
        Ok(Some((lane, Record { id, version, value, conflicts: Vec::new() })))
    })
}

/// The keys of a step's runs that have no result.
pub fn unknown_of_task(view: &View<'_>, task: Id) -> Result<Vec<String>> {
    let key = |run: Record<EffectRun>| Ok(Some(run.value.key));
    view.pick(EffectRun::unknown_of_task(task).ascending(), usize::MAX, key)
}
