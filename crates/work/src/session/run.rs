//! What this machine knows of a session: its process, its turn, and what it has touched.

use leftoff_ledger::{Id, Key, Kind, Record, Result, Scope, Time, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Seat;
use crate::checkpoint::{Checkpoint, Ending};
use crate::is_default;
use crate::machine::{Liveness, Machine, Process};
use crate::trace::Call;

const FILES_MAX: usize = 100;
const PLAN_ITEM_BYTES_MAX: usize = 300;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub session: Id,
    pub lane_id: Id,
    pub seat: Option<Seat>,
    pub process: Option<Process>,
    pub turn: TurnState,
    /// When the turn began or ended. Calls do not move it, so most hooks need not write this record.
    pub turn_at: Time,
    pub exit: Option<Exit>,
    /// It has begun a call that can write, and no checkpoint covers that yet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub worked: bool,
    /// When it last wrote a closeout.
    pub closed_at: Option<Time>,
    /// It is over, and whatever it left has been recovered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub settled: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<PlanItem>,
    /// The first files that it alone was seen to change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// Where the client keeps its own transcript.
    pub transcript: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnState {
    Working,
    Finished,
    /// Cut short by an API error, a usage limit or the user.
    Stalled,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exit {
    pub reason: String,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PlanItem {
    /// The client's id for it, where items are changed one by one.
    pub id: Option<String>,
    pub text: String,
    pub status: PlanStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    InProgress,
    Completed,
    #[serde(alias = "cancelled")]
    Deleted,
    #[serde(other)]
    Pending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Live,
    /// Over, with a closeout that covers its work.
    Ended,
    /// Over after a finished turn. This is how most sessions end.
    EndedWithoutCloseout,
    /// Over in the middle of a turn.
    Interrupted,
    /// On another machine or in another container.
    Unknown,
}

impl PlanItem {
    pub fn new(id: Option<String>, text: &str, status: PlanStatus) -> Self {
        Self { id, text: Self::text(text), status }
    }

    pub fn text(text: &str) -> String {
        crate::text::head(text, PLAN_ITEM_BYTES_MAX)
    }
}

impl Status {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Ended => "ended",
            Self::EndedWithoutCloseout => "ended without closeout",
            Self::Interrupted => "interrupted",
            Self::Unknown => "unknown",
        }
    }

    pub fn is_over(self) -> bool {
        !matches!(self, Self::Live | Self::Unknown)
    }
}

impl Kind for Run {
    const NAME: &'static str = "run";
    const SCOPE: Scope = Scope::Local;

    fn index(run: &Record<Self>) -> Vec<Key> {
        if run.settled { Vec::new() } else { vec![Key::new("r").time(run.turn_at)] }
    }
}

impl Run {
    pub(super) fn begin(
        session: Id,
        lane_id: Id,
        seat: Option<Seat>,
        process: Option<Process>,
        turn: TurnState,
        turn_at: Time,
    ) -> Self {
        Self {
            session,
            lane_id,
            seat,
            process,
            turn,
            turn_at,
            exit: None,
            worked: false,
            closed_at: None,
            settled: false,
            plan: Vec::new(),
            files: Vec::new(),
            transcript: None,
        }
    }

    pub fn of(view: &View<'_>, session: Id) -> Result<Option<Self>> {
        Ok(view.get(session.child(Self::NAME))?.map(|run| run.value))
    }

    pub(crate) fn follow(view: &View<'_>, session: Option<Id>) -> Result<Option<Self>> {
        session.map_or(Ok(None), |session| Self::of(view, session))
    }

    pub fn save(&self, tx: &mut Tx<'_>) -> Result<()> {
        tx.put(self.session.child(Self::NAME), self)
    }

    /// The runs that are live, or dead and not yet recovered, newest first.
    pub fn unsettled(
        view: &View<'_>,
        limit: usize,
        mut keep: impl FnMut(&Self) -> bool,
    ) -> Result<Vec<Self>> {
        view.pick(Key::new("r").descending(), limit, |run: Record<Self>| Ok(keep(&run).then_some(run.value)))
    }

    pub fn worktree(&self) -> Option<Id> {
        self.seat.as_ref().map(|seat| seat.worktree)
    }

    pub fn status(&self, machine: &dyn Machine) -> Status {
        if self.exit.is_none() && !self.settled {
            match self.process.as_ref().map_or(Liveness::Unknown, |process| machine.liveness(process)) {
                Liveness::Alive => return Status::Live,
                Liveness::Unknown => return Status::Unknown,
                Liveness::Dead => {}
            }
        }
        self.ending()
    }

    /// How it would count if it were over. A process that exits cleanly in mid-turn is still interrupted.
    pub fn ending(&self) -> Status {
        let finished = self.turn == TurnState::Finished;
        match self.closed_at {
            Some(closed_at) if !self.worked && (finished || closed_at >= self.turn_at) => Status::Ended,
            _ if finished => Status::EndedWithoutCloseout,
            _ => Status::Interrupted,
        }
    }

    /// Whether it leaves something that no checkpoint tells yet.
    pub fn needs_account(&self, view: &View<'_>) -> Result<bool> {
        // It was resumed and finished a turn, so its last account no longer says how it ended.
        let is_outdated =
            |last: Record<Checkpoint>| last.ending == Some(Ending::Interrupted) && last.at < self.turn_at;
        Ok(!self.settled
            && (self.worked
                || self.ending() == Status::Interrupted
                || Checkpoint::last_of(view, self.session)?.is_some_and(is_outdated)))
    }

    /// Its last sign of work. Leaving a finished session open overnight does not move it.
    pub fn last_active(&self, view: &View<'_>) -> Result<Time> {
        // Most sessions ended after their last call, which then need not be loaded.
        if self.turn == TurnState::Finished
            && view.last_time(Call::of_session(self.session))? < Some(self.turn_at)
        {
            return Ok(self.turn_at);
        }
        let call = view.first::<Call>(Call::of_session(self.session).descending())?;
        let call_at =
            call.map(|call| call.result.as_ref().and_then(|result| result.at).unwrap_or(call.start.at));
        let exit_at = self.exit.as_ref().filter(|_| self.turn == TurnState::Working).map(|exit| exit.at);
        Ok([call_at, exit_at].into_iter().flatten().fold(self.turn_at, Time::max))
    }

    pub fn note_files(&mut self, paths: impl IntoIterator<Item = String>) {
        for path in paths {
            if self.files.len() < FILES_MAX && !self.files.contains(&path) {
                self.files.push(path);
            }
        }
    }
}
