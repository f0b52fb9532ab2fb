//! Tool calls and checks: what began, and what is known of how it ended.

use leftoff_ledger::{Id, Key, Kind, Record, Result, Scope, Time, View};
use serde::{Deserialize, Serialize};

use super::Report;
use crate::machine::Process;
use crate::shell::{self, Impact};
use crate::{is_default, text};

const COMMAND_BYTES_MAX: usize = 4096;
const PATHS_MAX: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub start: CallStart,
    /// The client asked the user for permission, so the call may never have run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub asked: bool,
    /// `None` while it is open.
    pub result: Option<CallResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallStart {
    pub session: Option<Id>,
    pub lane_id: Id,
    pub at: Time,
    #[serde(flatten)]
    pub action: Action,
    /// The tree that it began on.
    pub snapshot: Option<Id>,
    /// For a check: the leftoff process that runs it.
    pub runner: Option<Process>,
    /// For a check: the globs that its result depends on. Empty means the whole tree.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub globs: Vec<String>,
    /// For a client that gives calls no id: a digest of the input, to pair the end with.
    pub pairing: Option<Id>,
}

/// What a call does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    pub tool: String,
    pub impact: Impact,
    pub command: Option<String>,
    /// Where the command ran, relative to the checkout. `None` at its top.
    pub dir: Option<String>,
    /// The files that the tool names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The exit code may be that of the wrong part of the command.
    #[serde(default, skip_serializing_if = "is_default")]
    pub masked: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallResult {
    pub outcome: CallOutcome,
    /// `None` where nobody saw it end.
    pub at: Option<Time>,
    pub exit_code: Option<i32>,
    pub tail: Option<String>,
    /// The tree that it ended on.
    pub snapshot: Option<Id>,
}

crate::named_enum! {
    pub enum CallOutcome {
        /// It ran to its end. A command's exit code says how, where the client gave one.
        Finished = "finished",
        /// The tool reported an error.
        Failed = "failed",
        /// It was refused, and did not run.
        Denied = "denied",
        /// It went on in the background, and its end has not been seen.
        Background = "background",
        Unknown = "unknown",
    }
}

impl Action {
    pub fn tool(tool: &str, impact: Impact, paths: impl IntoIterator<Item = String>) -> Self {
        let paths =
            paths.into_iter().take(PATHS_MAX).filter(|path| path.len() <= COMMAND_BYTES_MAX).collect();
        Self {
            tool: text::head(tool, text::NAME_BYTES_MAX),
            impact,
            command: None,
            dir: None,
            paths,
            masked: false,
        }
    }

    pub fn shell(tool: &str, command: &str) -> Self {
        let analysis = shell::analyze(command);
        Self {
            command: Some(text::head(command, COMMAND_BYTES_MAX)),
            masked: analysis.masked_exit,
            ..Self::tool(tool, analysis.impact, [])
        }
    }

    /// Whether it can change files, other than through leftoff, which records its own changes.
    pub fn can_write(&self) -> bool {
        self.impact > Impact::SelfRecorded
    }

    /// Whether it writes only the files that it names.
    pub fn is_edit(&self) -> bool {
        self.command.is_none() && self.impact == Impact::Edits && !self.paths.is_empty()
    }

    /// The command, or the tool with its files.
    pub fn label(&self) -> String {
        match &self.command {
            Some(command) => command.clone(),
            None if self.paths.is_empty() => self.tool.clone(),
            None => format!("{} {}", self.tool, text::some_of(&self.paths, self.paths.len(), 3)),
        }
    }

    /// Equal for two runs of the same thing.
    pub fn identity(&self) -> Id {
        Id::derive(&[self.label().as_bytes(), self.dir.as_deref().unwrap_or_default().as_bytes()])
    }
}

impl CallStart {
    pub(super) fn in_session(session: Id, lane_id: Id, at: Time, action: Action) -> Self {
        Self {
            session: Some(session),
            lane_id,
            at,
            action,
            snapshot: None,
            runner: None,
            globs: Vec::new(),
            pairing: None,
        }
    }
}

impl CallResult {
    pub fn unseen(outcome: CallOutcome) -> Self {
        Self { outcome, at: None, exit_code: None, tail: None, snapshot: None }
    }
}

impl Kind for Call {
    const NAME: &'static str = "call";
    const SCOPE: Scope = Scope::Local;

    fn index(call: &Record<Self>) -> Vec<Key> {
        let CallStart { session, lane_id, at, action, runner, .. } = &call.start;
        let mut keys = Vec::new();
        if let Some(session) = *session {
            keys.push(Self::of_session(session));
            keys.extend((call.result.is_none() && runner.is_none()).then(|| Self::open_in(session)));
        }
        if action.can_write() {
            match call.result.as_ref().map(|result| result.outcome) {
                None => keys.extend(runner.is_some().then(|| Self::unknown_on(*lane_id))),
                Some(CallOutcome::Unknown | CallOutcome::Background) => keys.push(Self::unknown_on(*lane_id)),
                Some(CallOutcome::Denied) => keys.push(Self::denied_on(*lane_id)),
                Some(CallOutcome::Finished | CallOutcome::Failed) => {
                    keys.push(Self::runs_of(*lane_id, action));
                    if action.command.is_some() {
                        keys.push(Self::commands_on(*lane_id));
                        keys.extend(call.failed().then(|| Self::failures_on(*lane_id)));
                        keys.extend(runner.is_some().then(|| Self::checks_on(*lane_id)));
                    }
                }
            }
        }
        keys.into_iter().map(|key| key.time(*at)).collect()
    }
}

impl Call {
    pub fn of_session(session: Id) -> Key {
        Key::new("cs").id(session)
    }

    fn open_in(session: Id) -> Key {
        Key::new("co").id(session)
    }

    pub(super) fn unknown_on(lane: Id) -> Key {
        Key::new("cu").id(lane)
    }

    pub fn denied_on(lane: Id) -> Key {
        Key::new("cd").id(lane)
    }

    /// The runs of one command that came to an end.
    fn runs_of(lane: Id, action: &Action) -> Key {
        Key::new("cr").id(lane).id(action.identity())
    }

    pub(crate) fn commands_on(lane: Id) -> Key {
        Key::new("cl").id(lane)
    }

    pub(super) fn failures_on(lane: Id) -> Key {
        Key::new("cf").id(lane)
    }

    pub(super) fn checks_on(lane: Id) -> Key {
        Key::new("ck").id(lane)
    }

    /// The session's calls that have no result yet, oldest first.
    pub fn open(view: &View<'_>, session: Id) -> Result<Vec<Record<Self>>> {
        view.all(Self::open_in(session).ascending())
    }

    /// Whether the same thing has since been run to an end.
    pub fn ran_later(&self, view: &View<'_>) -> Result<bool> {
        Ok(view.last_time(Self::runs_of(self.start.lane_id, &self.start.action))? > Some(self.start.at))
    }

    /// Whether `report` tells more than is known.
    pub(super) fn learns_from(&self, report: &Report) -> bool {
        let Some(known) = &self.result else { return true };
        match known.outcome {
            CallOutcome::Unknown if known.at.is_none() => true,
            CallOutcome::Unknown | CallOutcome::Background => {
                report.outcome != known.outcome && report.outcome != CallOutcome::Unknown
            }
            CallOutcome::Finished => known.exit_code.is_none() && report.exit_code.is_some(),
            CallOutcome::Failed | CallOutcome::Denied => false,
        }
    }

    /// Returns whether the report was news.
    pub(super) fn end(&mut self, report: &Report, at: Time, snapshot: Option<Id>) -> bool {
        if !self.learns_from(report) {
            return false;
        }
        let earlier = self.result.take();
        let finished = earlier.as_ref().filter(|earlier| earlier.outcome == CallOutcome::Finished);
        // An exit code that comes late does not move the end.
        let (at, snapshot) = finished.map_or((Some(at), snapshot), |earlier| (earlier.at, earlier.snapshot));
        // What a reading command printed is a file's contents, which the trace does not keep.
        let tail = report.tail.clone().filter(|_| self.start.action.can_write());
        let tail = tail.or_else(|| earlier?.tail);
        self.result =
            Some(CallResult { outcome: report.outcome, at, exit_code: report.exit_code, tail, snapshot });
        true
    }

    pub fn outcome(&self) -> Option<CallOutcome> {
        self.result.as_ref().map(|result| result.outcome)
    }

    /// Whether nobody has seen how it ended.
    pub(crate) fn is_unknown(&self) -> bool {
        matches!(self.outcome(), None | Some(CallOutcome::Unknown | CallOutcome::Background))
    }

    pub fn failed(&self) -> bool {
        let failed = |result: &CallResult| {
            result.outcome == CallOutcome::Failed || result.exit_code.is_some_and(|code| code != 0)
        };
        self.result.as_ref().is_some_and(failed)
    }
}
