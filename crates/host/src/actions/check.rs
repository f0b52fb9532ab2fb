//! Running a command as a check: live output, and a record of its exit code and its tree.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bstr::ByteSlice;
use leftoff_ledger::{Answer, Id, Outcome, Page, Paging, Record, Result};
use leftoff_work::snapshot::{self, Comparer, Comparison, Moment, Snapshot};
use leftoff_work::text;
use leftoff_work::trace::check::{self, NewCheck};
use leftoff_work::trace::{self, Action, Call, CallOutcome, Evidence, Report};
use serde::Serialize;

use crate::command::{self, Ran};
use crate::scan::Extent;
use crate::site::Site;
use crate::{Workspace, Write, codes, process};

/// What a shell reports of a command that Ctrl-C ended, and of one that could not be started.
const INTERRUPTED: i32 = 130;
const NOT_STARTED: i32 = 126;

#[derive(Default)]
pub struct Check {
    pub command: Vec<OsString>,
    pub globs: Vec<String>,
    /// Standard output is taken by our own answer, so the command's goes to standard error.
    pub stdout_is_taken: bool,
    /// Set at Ctrl-C. However the command then exits, that is not its result.
    pub interrupted: Arc<AtomicBool>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CheckRun {
    #[serde(flatten)]
    pub evidence: Evidence,
    /// It was interrupted, or leftoff was killed while it ran.
    pub outcome_unknown: bool,
}

pub struct Checked {
    pub run: Answer<CheckRun>,
    /// What a shell would report: the command's code, or 128 plus the signal that ended it.
    pub exit_code: i32,
    /// Each tells of work that the command destroyed.
    pub alarms: Vec<String>,
}

impl CheckRun {
    fn of(comparer: &Comparer<'_>, call: Record<Call>) -> Result<Self> {
        let outcome_unknown = call.outcome().is_none_or(|outcome| outcome == CallOutcome::Unknown);
        let mut evidence = Evidence::of(comparer, call)?;
        if outcome_unknown {
            evidence.comparison = Comparison::unknown("it was cut short");
        }
        Ok(Self { evidence, outcome_unknown })
    }

    pub fn describe_exit(&self) -> String {
        if self.outcome_unknown { "outcome unknown".to_owned() } else { self.evidence.describe_exit() }
    }
}

impl Workspace {
    pub fn check(&mut self, check: &Check, request_id: Option<String>) -> Result<Checked> {
        let (site, dir) = (self.require_site()?, self.dir_in_checkout()?);
        let (line, command) = (command::line(&check.command)?, command::in_dir(&check.command, dir)?);
        let typed = text::fields("--path", &check.globs)?;
        let globs = typed.iter().map(|glob| self.pattern(glob)).collect::<Result<Vec<_>>>()?;
        let (action, unmatched) =
            (Action { dir: site.place(dir), ..Action::shell("check", &line) }, unmatched(site, &globs)?);
        self.warnings.extend(unmatched.iter().map(|glob| {
            format!(
                "--path {} matches no file that git sees, so only a new one can make this result stale",
                text::shell_word(glob)
            )
        }));

        let runner = process::current()?;
        let write = Write { verb: "check", request_id, fields: &(&line, &globs, &action.dir) };
        let scan = (Moment::Before(&action), Extent::default());
        let begun = self.write_on_tree(write, Some(scan), |workspace, tx, taken| {
            let (lane_id, snapshot) = (workspace.lane(tx)?.ensure(tx)?, taken.map(|taken| taken.snapshot));
            if let Some(snapshot) = snapshot {
                snapshot::label_before(tx, snapshot, &action, false)?;
            }
            let (action, globs, runner) = (action.clone(), globs.clone(), runner.clone());
            check::begin(tx, NewCheck { lane_id, action, globs, snapshot, runner })
        })?;
        if begun.outcome == Outcome::AlreadyApplied {
            return self.replay_check(begun);
        }
        let (report, exit_code) = self.run_check(command, check);
        self.finish_check(begun.data, &action, &report, exit_code)
    }

    fn replay_check(&mut self, begun: Answer<Id>) -> Result<Checked> {
        let run = begun.try_map(|id| {
            self.read_comparing(|_, view, comparer| CheckRun::of(comparer, view.require(id)?))
        })?;
        let exit_code = run.data.evidence.exit_code.ok_or_else(|| {
            codes::CHECK_UNKNOWN
                .error("a check with this request id began, and gave no exit code")
                .hint("To run it again, use a new request id.")
        })?;
        Ok(Checked { run, exit_code, alarms: Vec::new() })
    }

    fn run_check(&mut self, command: Command, check: &Check) -> (Report, i32) {
        let is_interrupted = || check.interrupted.load(Ordering::SeqCst);
        if is_interrupted() {
            return (Report::bare(CallOutcome::Unknown), INTERRUPTED);
        }
        match command::run(command, check.stdout_is_taken) {
            Ok(Ran { output, .. }) if is_interrupted() => {
                (Report::new(CallOutcome::Unknown, None, &output), INTERRUPTED)
            }
            Ok(Ran { status, output, .. }) => match status.code() {
                Some(code) => (Report::new(CallOutcome::Finished, Some(code), &output), code),
                None => (
                    Report::new(CallOutcome::Failed, None, &output),
                    128 + status.signal().unwrap_or_default(),
                ),
            },
            Err(error) => {
                self.warnings.push(format!("the command could not be started: {error}"));
                (Report::new(CallOutcome::Failed, None, &error.to_string()), NOT_STARTED)
            }
        }
    }

    fn finish_check(&mut self, id: Id, action: &Action, report: &Report, exit_code: i32) -> Result<Checked> {
        let losses = std::cell::RefCell::new(Vec::new());
        let write = Write { verb: "check", request_id: None, fields: &(id, exit_code) };
        let scan = (Moment::After(action), Extent::default());
        let ended_on = self.write_on_tree(write, Some(scan), |_, tx, taken| {
            losses.replace(taken.map(|taken| taken.losses.clone()).unwrap_or_default());
            let snapshot = taken.map(|taken| taken.snapshot);
            if let Some(basis) = tx.require::<Call>(id)?.start.snapshot
                && snapshot.is_some_and(|snapshot| snapshot != basis)
            {
                snapshot::label_before(tx, basis, action, true)?;
            }
            check::finish(tx, id, report.clone(), snapshot).map(|()| snapshot)
        })?;
        // The checkout has only just been scanned, so that snapshot stands for the present.
        let run = self.read(|workspace, view| {
            let tree = view.follow::<Snapshot>(ended_on.data)?.map(|last| last.tree(view)).transpose()?;
            CheckRun::of(&Comparer::new(view, &workspace.machine(), tree.as_ref()), view.require(id)?)
        })?;
        let alarms = losses.take().iter().map(|loss| loss.alarm(&self.machine())).collect();
        Ok(Checked { run: Answer::new(run), exit_code, alarms })
    }

    /// The commands that came to an end, and the checks that the packet lists as unknown.
    pub fn checks(&mut self, paging: &Paging) -> Result<Page<CheckRun>> {
        let so_far = Paging { limit: Some(paging.slice_end()?.saturating_add(1)), cursor: None };
        self.read_comparing(|workspace, view, comparer| {
            let Some(lane) = workspace.lane_id(view)? else { return Ok(Page::default()) };
            let ended = check::list(view, comparer, lane, &so_far)?.items.into_iter();
            let mut runs =
                Vec::from_iter(ended.map(|evidence| CheckRun { evidence, outcome_unknown: false }));
            for unknown in trace::unknown_calls(view, &workspace.machine(), lane, &[])? {
                let call = view.require::<Call>(unknown.id)?;
                if call.start.runner.is_some() {
                    runs.push(CheckRun::of(comparer, call)?);
                }
            }
            runs.sort_by_key(|run| std::cmp::Reverse(run.evidence.at));
            paging.slice(runs)
        })
    }
}

/// A mistyped glob would keep a result fresh for ever.
fn unmatched(site: &Site, globs: &[String]) -> Result<Vec<String>> {
    let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let files = if globs.is_empty() { None } else { site.git.run(listing).ok() };
    let mut unmatched = Vec::new();
    for glob in globs {
        let set = snapshot::globs(std::slice::from_ref(glob))?;
        if files
            .as_ref()
            .is_some_and(|files| !files.split_str("\0").any(|path| set.is_match(path.to_path_lossy())))
        {
            unmatched.push(glob.clone());
        }
    }
    Ok(unmatched)
}
