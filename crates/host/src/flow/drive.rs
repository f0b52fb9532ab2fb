//! `flow run`: the one place that executes a flow's commands.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use leftoff_ledger::{Error, Id, Kind, Op, Outcome, Record, Result, create_private_dir};
use leftoff_work::codes::{EFFECT_UNKNOWN, FLOW_LIVE, FLOW_STOPPED, TASK_STATE};
use leftoff_work::effect::{self, EffectStatus};
use leftoff_work::flow::gate::{self, Gate};
use leftoff_work::flow::{
    self, FOLDER_PREFIX, Flow, FlowFile, FlowReport, Instance, NewFlow, Trust, check_words,
};
use leftoff_work::graph::Node;
use leftoff_work::session::{Run, TurnState};
use leftoff_work::task::{ClaimTask, Finish};
use leftoff_work::text;

use crate::actions::check::Check;
use crate::actions::tasks::Ending;
use crate::command::shell;
use crate::effect::{Job, RunEffect};

use crate::{Workspace, Write, process};

#[derive(Clone, Debug, Default)]
pub struct Drive {
    /// An instance, or a flow to start if it has none. With neither, the flow that is live.
    pub source: Option<String>,
    pub new: NewFlow,
    /// Run a failed command again.
    pub retry: bool,
    /// For each command.
    pub timeout: Option<Duration>,
    /// Standard output is taken by our own answer, so the commands' goes to standard error.
    pub stdout_is_taken: bool,
}

/// What `flow run` tells its caller as it goes. An error in reply stops it.
pub enum Progress<'a> {
    /// This machine has not agreed to the flow as it now is, for the reason given. Its commands run only
    /// if the reply is `Ok`.
    Untrusted(&'a Flow, &'static str),
    Running(&'a str),
    Done(&'a str),
}

type Listener<'a> = &'a dyn Fn(Progress<'_>) -> Result<()>;

impl Workspace {
    /// Returns only a flow that is done. Wherever else it stops, the error says why.
    pub fn run_flow(&mut self, drive: &Drive, tell: Listener<'_>) -> Result<FlowReport> {
        // An approval or a cancellation may be waiting there.
        self.consult_hub()?;
        let flow = self.flow_to_run(drive)?;
        if let Some(cancelled) = &flow.cancelled {
            return Err(TASK_STATE
                .error(format!("flow {} was cancelled: {}", flow.label(), text::line(&cancelled.why, 300)))
                .hint("Begin a new instance with `leftoff flow start`."));
        }
        self.read(|_, view| Instance::of(view, flow.clone())?.require_unpurged(view))?;
        let trust = Trust::id(&flow, process::current()?.machine)?;
        if self.read(|_, view| view.get::<Trust>(trust))?.is_none() {
            let history = self.read(|_, view| view.history(Flow::NAME, flow.id))?;
            let why = match history.iter().any(Op::is_purged) {
                true => "has had text purged, so its commands need your consent",
                false => "was not started on this machine",
            };
            tell(Progress::Untrusted(&flow, why))?;
            let write = Write { verb: "flow trust", request_id: None, fields: &flow.id };
            self.write(write, |_, tx| tx.put(trust, &Trust { flow: flow.id }))?;
        }
        let outer = (self.environment.session.clone(), self.dir.clone());
        self.dir = self.require_site()?.root().to_owned();
        let mut session = None;
        let result = self.drive_steps(&flow, drive, &mut session, tell);
        let ended = session.map_or(Ok(()), |session| self.end_own_session(session));
        (self.environment.session, self.dir) = outer;
        result.and(ended)?;
        self.flow_report(flow.id)
    }

    fn flow_to_run(&mut self, Drive { source, new, .. }: &Drive) -> Result<Record<Flow>> {
        let source = source.as_deref();
        let found = match source.map(|source| (source, self.flow_text(source))) {
            Some((source, Ok(text))) => {
                let file = FlowFile::parse(source, &text)?;
                let look = |workspace: &Self, view: &leftoff_ledger::View<'_>| {
                    flow::named(view, file.name(), new.name.as_deref(), workspace.lane_id(view)?)
                };
                match self.read(look)? {
                    Some(instance) => instance.flow,
                    None => {
                        let id = self.start_from(source, &text, new, None)?.data;
                        return self.read(|_, view| view.require(id));
                    }
                }
            }
            Some((_, Err(error))) if error.outcome() != Outcome::NotFound => return Err(error),
            _ => {
                self.read(|workspace, view| {
                    let named = source
                        .zip(new.name.as_deref())
                        .map(|(flow, name)| flow::named(view, flow, Some(name), None));
                    named
                        .transpose()?
                        .flatten()
                        .map_or_else(|| workspace.find_flow(view, source.or(new.name.as_deref())), Ok)
                })?
                .flow
            }
        };
        let differs = |(name, value): &(&String, &String)| {
            found.plan.settings.get(*name).map(String::as_str) != Some(value.trim())
        };
        let other_name = new.name.as_ref().filter(|name| name.trim() != found.instance).map(|_| "name");
        match new.settings.iter().find(differs).map(|(name, _)| name.as_str()).or(other_name) {
            None => Ok(found),
            Some(name) => Err(FLOW_LIVE
                .error(format!("flow {} was started with another {}", found.label(), text::code(name, 80)))
                .hint(format!("Go on with it (`leftoff flow run {}`), or begin another with `leftoff flow start` and --name NAME.", found.id.short()))),
        }
    }

    /// A step that has to wait does not hold up those beside it. The first one to stop is reported, and
    /// whatever awaits approval is submitted.
    fn drive_steps(
        &mut self,
        flow: &Record<Flow>,
        drive: &Drive,
        session: &mut Option<Id>,
        tell: Listener<'_>,
    ) -> Result<()> {
        let mut stopped: Option<Error> = None;
        for place in 0..flow.plan.steps.len() {
            // The plan is the one that was agreed to, whatever a sync brings meanwhile.
            let instance = self.read(|_, view| Instance::of(view, flow.clone()))?;
            if !instance.is_next(place) {
                continue;
            }
            let (name, task) = (&instance.step(place).name, instance.task_id(place).to_string());
            let driven = self.admit(&instance, place).and_then(|()| {
                if session.is_none() {
                    *session = Some(self.begin_own_session()?);
                }
                let claim =
                    self.claim(&ClaimTask { id: Some(task.clone()), ..ClaimTask::default() }, None)?;
                let end = Finish {
                    id: task,
                    fence: Some(claim.data.claimed.fence.to_string()),
                    ..Finish::default()
                };
                let done = self
                    .perform(&instance, place, drive, tell)
                    .and_then(|()| self.finish(Ending::Done, &end, None));
                // If this fails too, the claim still ends with the session.
                done.inspect_err(|_| _ = self.finish(Ending::Release, &end, None))
            });
            match driven {
                Ok(_) => tell(Progress::Done(name))?,
                Err(error) if error.outcome() == Outcome::Blocked => _ = stopped.get_or_insert(error),
                Err(error) => return Err(error),
            }
        }
        let Some(stopped) = stopped else { return Ok(()) };
        for step in self.flow_report(flow.id)?.steps.iter().filter(|step| step.proposal.is_some()) {
            self.submit(&step.id.to_string(), None)?;
        }
        Err(stopped)
    }

    /// Refuses a step that is a person's, or that lacks what has to come before its command.
    fn admit(&mut self, instance: &Instance, place: usize) -> Result<()> {
        let (step, id) = (instance.step(place), instance.task_id(place));
        let sight = self.sight_of(&id.to_string())?;
        self.read(|workspace, view| {
            // A step may have been reopened since the run began.
            instance.require_unpurged(view)?;
            let (task, mut unmet) =
                (view.require::<Node>(id)?, gate::inherited(view, instance, place, &sight)?);
            if step.run.is_none() && !step.approval && unmet.is_empty() {
                let skip = if step.optional {
                    format!(" (or `leftoff task skip {}`)", id.short())
                } else {
                    String::new()
                };
                let dir = step
                    .dir
                    .as_ref()
                    .map(|_| format!(" in {}", workspace.step_dir(instance, place).display()));
                let body = step
                    .body
                    .as_ref()
                    .map(|body| format!("\n{}", text::quote(body, "", 2000)))
                    .unwrap_or_default();
                return Err(FLOW_STOPPED
                    .error(format!("step {} is for a person or an agent: {}{body}", step.name, step.title))
                    .hint(format!(
                        "Do it{}, then `leftoff task done {}`{skip} and `leftoff flow run {}`.",
                        dir.unwrap_or_default(),
                        id.short(),
                        instance.flow.id.short()
                    ))
                    .data(serde_json::json!({ "id": id, "step": step.name })));
            }
            unmet.extend(gate::consent(view, instance, place, &sight)?);
            gate::require(&task, if step.run.is_some() { "run" } else { "done" }, unmet)?;
            match effect::unknown_of_task(view, id)?
                .into_iter()
                .find(|key| *key != instance.effect_key(place))
            {
                None => Ok(()),
                Some(key) => Err(EFFECT_UNKNOWN
                    .error(format!("step {} was run before a reopening, and gave no result", step.name))
                    .hint(format!("Look at the target, then: {}", effect::settle_command(&key)))),
            }
        })
    }

    fn step_dir(&self, instance: &Instance, place: usize) -> PathBuf {
        let Some(dir) = &instance.step(place).dir else { return self.dir.clone() };
        dir.strip_prefix(FOLDER_PREFIX)
            .map_or_else(|| self.dir.join(dir), |dir| self.flow_folder(instance.flow.id).join(dir))
    }

    /// Runs the step's command as an effect, and then those of its checks that do not hold.
    fn perform(
        &mut self,
        instance: &Instance,
        place: usize,
        drive: &Drive,
        tell: Listener<'_>,
    ) -> Result<()> {
        let (flow, step, task) = (&instance.flow, instance.step(place), instance.task_id(place));
        let &Drive { retry, timeout, stdout_is_taken, .. } = drive;
        if let Some(script) = &step.run {
            tell(Progress::Running(&step.name))?;
            let folder = self.flow_folder(flow.id);
            create_private_dir(&folder)?;
            let settings = flow
                .plan
                .settings
                .iter()
                .map(|(name, value)| (format!("FLOW_{}", name.to_uppercase()), value.into()));
            let own = [
                ("FLOW_NAME", OsString::from(&flow.instance)),
                ("FLOW_ID", flow.id.short().into()),
                ("LEFTOFF_FLOW_DIR", folder.into()),
            ];
            let variables = settings.chain(own.map(|(name, value)| (name.to_owned(), value))).collect();
            let (key, command, probe) = (instance.effect_key(place), shell(script), step.probe.clone());
            let effect = &RunEffect { key, command, probe, retry, timeout, stdout_is_taken };
            let job = Job {
                effect,
                line: script.clone(),
                dir: self.step_dir(instance, place),
                variables,
                task: Some(task),
            };
            let ran = self.run_job(&job, None)?.data;
            if ran.status != EffectStatus::Succeeded {
                return Err(FLOW_STOPPED
                    .error(format!("the command of step {} failed: {}", step.name, ran.state()))
                    .hint(format!(
                        "See `leftoff effect show {}`. Fix the cause, then: leftoff flow run {} --retry",
                        text::shell_word(&ran.key),
                        flow.id.short()
                    ))
                    .data(serde_json::json!({ "id": task, "step": step.name, "gate": Gate::Effect, "exit_code": ran.exit_code })));
            }
        }
        for command in &step.checks {
            if gate::check(command, &self.sight_of(&task.to_string())?)?.is_some() {
                let command = check_words(command).into_iter().flatten().map(OsString::from).collect();
                self.check(&Check { command, stdout_is_taken, ..Check::default() }, None)?;
            }
        }
        Ok(())
    }

    /// A claim lives as long as its session, and this one lives as long as this process.
    fn begin_own_session(&mut self) -> Result<Id> {
        let process = process::current()?;
        let begun =
            self.write(Write { verb: "flow run", request_id: None, fields: &() }, |workspace, tx| {
                let id = tx.new_id();
                let run = workspace.arrive(tx, id, None, Some(process.clone()))?;
                // The flow tells where a killed run stopped, so its session need not stand as interrupted too.
                Run { turn: TurnState::Finished, ..run }.save(tx).map(|()| id)
            })?;
        self.environment.session = Some(begun.data.to_string());
        Ok(begun.data)
    }

    fn end_own_session(&mut self, session: Id) -> Result<()> {
        self.write(Write { verb: "flow run", request_id: None, fields: &session }, |_, tx| {
            Run::of(tx, session)?.map_or(Ok(()), |run| Run { worked: false, settled: true, ..run }.save(tx))
        })
        .map(drop)
    }
}
