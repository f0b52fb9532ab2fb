//! Running a command at most once under its key.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use leftoff_ledger::{Answer, Error, Id, Outcome, Result};
use leftoff_work::codes::EFFECT_UNKNOWN;
use leftoff_work::effect::{self, Begin, EffectReport, EffectStatus, Move, Output, Start, Witness};
use leftoff_work::text;

use crate::command::{self, Ended, Held};
use crate::{Workspace, Write, process};

const TAIL_BYTES: usize = 4096;
const EVIDENCE_TEXT_BYTES: usize = 300;

#[derive(Clone, Debug, Default)]
pub struct RunEffect {
    pub key: String,
    pub command: Vec<OsString>,
    /// A shell command that exits 0 if the effect has happened, and 1 if it has not.
    pub probe: Option<String>,
    pub retry: bool,
    /// For the command, and for the probe.
    pub timeout: Option<Duration>,
    /// Standard output is taken by our own answer, so the command's goes to standard error.
    pub stdout_is_taken: bool,
}

/// An effect, with where and for what it runs.
pub(crate) struct Job<'a> {
    pub effect: &'a RunEffect,
    /// The command, as it is recorded.
    pub line: String,
    pub dir: PathBuf,
    pub variables: Vec<(String, OsString)>,
    pub task: Option<Id>,
}

impl Job<'_> {
    fn command(&self, words: &[OsString]) -> Result<Command> {
        let mut command = command::in_dir(words, &self.dir)?;
        command.envs(self.variables.iter().cloned()).env("LEFTOFF_EFFECT_KEY", self.effect.key.trim());
        Ok(command)
    }

    fn cannot_run(&self, why: impl std::fmt::Display) -> Error {
        command::cannot_run(&self.line, &self.dir, why)
    }

    /// What the probe says, and the evidence for it.
    fn probe(&self, probe: &str) -> Result<(EffectStatus, String)> {
        let cannot_run = |error| command::cannot_run(probe, &self.dir, error);
        let mut command = self.command(&command::shell(probe))?;
        command.stdin(Stdio::null());
        let ended = Held::spawn(command, true)
            .and_then(|held| held.release(self.effect.timeout))
            .map_err(cannot_run)?;
        let (verdict, how) = match exit_code(&ended) {
            Ok(0) => (EffectStatus::Succeeded, "gave exit 0".to_owned()),
            Ok(1) => (EffectStatus::NotRun, "gave exit 1".to_owned()),
            Ok(code) => (EffectStatus::Unknown, format!("gave exit {code}")),
            Err(cause) => (EffectStatus::Unknown, cause),
        };
        Ok((
            verdict,
            format!("the probe {} {how}", text::code(&text::head(probe, EVIDENCE_TEXT_BYTES), usize::MAX)),
        ))
    }
}

/// The code of a command that ran to its end, or else what cut it short.
fn exit_code(ended: &Ended) -> Result<i32, String> {
    match ended.ran.status.code() {
        _ if ended.timed_out => Err("timed out".to_owned()),
        // `timeout` and shells pass on with these codes that their own child was cut short.
        Some(124) => Err("gave exit 124, which stands for a timeout".to_owned()),
        Some(code @ 130..=143) => Err(format!("gave exit {code}, which stands for signal {}", code - 128)),
        Some(code) => Ok(code),
        None => Err(format!("was ended by signal {}", ended.ran.status.signal().unwrap_or_default())),
    }
}

impl Workspace {
    /// The outcome is `Ok` if the command ran now, and `AlreadyApplied` if its result was known or probed.
    pub fn run_effect(
        &mut self,
        effect: &RunEffect,
        request_id: Option<String>,
    ) -> Result<Answer<EffectReport>> {
        let line = command::line(&effect.command)?;
        self.run_job(
            &Job { effect, line, dir: self.dir.clone(), variables: Vec::new(), task: None },
            request_id,
        )
    }

    pub(crate) fn run_job(
        &mut self,
        job: &Job<'_>,
        request_id: Option<String>,
    ) -> Result<Answer<EffectReport>> {
        let probe = job.effect.probe.as_deref().map(|probe| text::required("probe", probe)).transpose()?;
        let begin = Begin { key: job.effect.key.clone(), command: job.line.clone(), retry: job.effect.retry };
        self.consult_hub()?;
        let mut abandoned = None;
        loop {
            let next = self.read(|workspace, view| effect::next_move(view, &workspace.machine(), &begin))?;
            match (next, &probe) {
                (Move::Replay(data), _) => return Ok(Answer { data, outcome: Outcome::AlreadyApplied }),
                // Its runner may have stored a result and ended since this read began. The next one would show it.
                (Move::Unknown(effect), _) if abandoned.replace(effect.run) != Some(effect.run) => continue,
                (Move::Unknown(effect), Some(probe)) if effect.pids.is_empty() => {
                    self.settle_by_probe(&effect, job.probe(probe)?)?;
                    continue;
                }
                (Move::Unknown(effect), _) => return Err(effect::unknown_error(&effect)),
                // A command can fail after it has done its work.
                (Move::Retry, Some(probe)) => match job.probe(probe)? {
                    (EffectStatus::NotRun, _) => {}
                    (EffectStatus::Succeeded, evidence) => return self.record_probed(job, &begin, &evidence),
                    (_, evidence) => {
                        return Err(EFFECT_UNKNOWN
                            .error(format!("nothing was tried again, since {evidence}"))
                            .hint("Fix the probe, or look at the target and leave the probe out."));
                    }
                },
                (Move::Start | Move::Retry, _) => {}
            }
            return self.run_once(job, &begin, request_id);
        }
    }

    fn settle_by_probe(
        &mut self,
        effect: &EffectReport,
        (verdict, evidence): (EffectStatus, String),
    ) -> Result<()> {
        let unseen = verdict == EffectStatus::NotRun && !effect.visible;
        if unseen || verdict == EffectStatus::Unknown {
            let mut error = effect::unknown_error(effect);
            let doubt = if unseen { ", but the run cannot be seen from here and may yet act" } else { "" };
            error.message = format!("{}; {evidence}{doubt}", error.message);
            return Err(error);
        }
        let write = Write { verb: "effect probe", request_id: None, fields: &effect.key };
        self.write(write, |_, tx| effect::settle_run(tx, effect.run, verdict, &evidence)).map(drop)
    }

    fn record_probed(
        &mut self,
        job: &Job<'_>,
        begin: &Begin,
        evidence: &str,
    ) -> Result<Answer<EffectReport>> {
        self.write(Write { verb: "effect probe", request_id: None, fields: begin }, |workspace, tx| {
            let (run, lane_id) = (tx.new_id(), workspace.lane(tx)?.ensure(tx)?);
            if effect::begin(
                tx,
                &workspace.machine(),
                begin,
                Start { run, lane_id, task: job.task, witness: None },
            )? {
                effect::settle_run(tx, run, EffectStatus::Succeeded, evidence)?;
            }
            Ok(())
        })?;
        self.effect_answer(&begin.key, false)
    }

    fn run_once(
        &mut self,
        job: &Job<'_>,
        begin: &Begin,
        request_id: Option<String>,
    ) -> Result<Answer<EffectReport>> {
        // Random, so that one request sent on two machines is still seen to have run twice.
        let run = Id::random();
        let mut command = job.command(&job.effect.command)?;
        command.env("LEFTOFF_EFFECT_RUN", run.to_string());
        let held = Held::spawn(command, job.effect.stdout_is_taken).map_err(|error| job.cannot_run(error))?;
        let witness = Witness { runner: process::current()?, child: held.child.clone(), output: None };
        let begun =
            self.write(Write { verb: "effect run", request_id, fields: begin }, |workspace, tx| {
                let lane_id = workspace.lane(tx)?.ensure(tx)?;
                let start = Start { run, lane_id, task: job.task, witness: Some(witness.clone()) };
                effect::begin(tx, &workspace.machine(), begin, start)
            })?;
        let runs = begun.data && begun.outcome == Outcome::Ok;
        if runs {
            let write = Write { verb: "effect end", request_id: None, fields: &begin.key };
            match held.release(job.effect.timeout) {
                Ok(ended) => self.record_end(write, run, &ended)?,
                Err(error) => {
                    let evidence = format!("it could not be started: {error}");
                    self.write(write, |_, tx| effect::settle_run(tx, run, EffectStatus::NotRun, &evidence))?;
                    return Err(job.cannot_run(error));
                }
            }
        }
        let answer = self.effect_answer(&begin.key, runs)?;
        match answer.data.status {
            EffectStatus::Unknown => Err(effect::unknown_error(&answer.data)),
            _ => Ok(answer),
        }
    }

    fn record_end(&mut self, write: Write<'_, String>, run: Id, ended: &Ended) -> Result<()> {
        let (key, code) = (write.fields, exit_code(ended));
        let output = Output {
            tail: Some(text::tail(&ended.ran.output, TAIL_BYTES)).filter(|tail| !tail.is_empty()),
            digest: Some(ended.ran.digest.clone()),
            cut_short: code.clone().err(),
        };
        let stored = self.write(write, |_, tx| effect::end(tx, run, code.clone().ok(), output.clone()));
        stored.map(drop).map_err(|error| {
            let how = code.map_or_else(|cause| cause, |code| format!("gave exit {code}"));
            EFFECT_UNKNOWN
                .error(format!("the command {how}, but that could not be recorded: {error}"))
                .hint(format!("Do not repeat it. Once the store works: {}", effect::settle_command(key)))
        })
    }
}
