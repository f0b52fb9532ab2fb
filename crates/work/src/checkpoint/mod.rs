//! Checkpoints: immutable accounts of how a session ended.

mod closeout;
mod draft;
mod recover;

pub use closeout::{Answers, Closeout, Timing, closeout};
pub use draft::Draft;
use leftoff_ledger::{Id, Key, Kind, Page, Paging, Record, Result, Scope, Text, Time, View};
pub use recover::{from_draft, from_trace, recover};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::lane::{LaneNames, OnLane};
use crate::session::{Run, Status};
use crate::snapshot::Snapshot;

const FILES_MAX: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Checkpoint {
    pub lane_id: Id,
    pub session: Option<Id>,
    pub actor: String,
    pub person: String,
    pub quality: Quality,
    pub origin: Origin,
    /// For a recovered checkpoint: how the session ended.
    pub ending: Option<Ending>,
    /// When its session began.
    pub started_at: Option<Time>,
    /// When the work stopped. History is in this order.
    pub at: Time,
    pub recorded_at: Time,
    pub outcome: Option<WorkOutcome>,
    pub summary: Option<String>,
    pub next: Option<String>,
    pub blockers: Vec<String>,
    pub needs_check: Vec<String>,
    /// The answers that nobody gave.
    pub missing: Vec<String>,
    /// For a live closeout: the lane's latest closeouts that its machine had then. It shows where a lane forked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saw: Option<Vec<Id>>,
    #[serde(flatten)]
    pub code: CodeState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Quality {
    Complete,
    Degraded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Written at the time.
    Live,
    /// Written later, from memory.
    Retroactive,
    /// Made by leftoff from a trace or a draft.
    Recovered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Its last turn finished.
    Finished,
    Interrupted,
    /// Someone began a closeout and did not finish it.
    Draft,
}

crate::named_enum! {
    pub enum WorkOutcome {
        Done = "done",
        Partial = "partial",
        Blocked = "blocked",
        Abandoned = "abandoned",
    }
}

/// The code that a record was about. It names files, but holds none of their content.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CodeState {
    pub branch: Option<String>,
    pub commit: Option<String>,
    /// A digest of the uncommitted content.
    pub tree: Option<Id>,
    /// It is local, so on another machine this may name nothing.
    pub snapshot: Option<Id>,
    #[serde(default)]
    pub files: Vec<String>,
}

impl CodeState {
    /// The snapshot's dirty files, and those that the run changed and has since committed.
    pub fn of(view: &View<'_>, snapshot: Option<Record<Snapshot>>, run: Option<&Run>) -> Result<Self> {
        let mut state =
            Self { files: run.map(|run| run.files.clone()).unwrap_or_default(), ..Self::default() };
        if let Some(snapshot) = snapshot {
            let others: Vec<String> = snapshot
                .tree(view)?
                .dirty()
                .map(|entry| entry.name())
                .filter(|name| !state.files.contains(name))
                .take(FILES_MAX)
                .collect();
            state.files.extend(others);
            (state.snapshot, state.tree) = (Some(snapshot.id), Some(snapshot.digest));
            (state.branch, state.commit) = (snapshot.value.checkout.branch, snapshot.value.checkout.commit);
        }
        state.files.truncate(FILES_MAX);
        state.files.sort();
        Ok(state)
    }
}

impl Kind for Checkpoint {
    const NAME: &'static str = "checkpoint";
    const SCOPE: Scope = Scope::Shared;

    fn index(checkpoint: &Record<Self>) -> Vec<Key> {
        let lane = checkpoint.lane_id;
        let keys = [
            Some(Self::everywhere()),
            Some(Self::on_lane(lane)),
            checkpoint.session.map(|session| Key::new("ks").id(session)),
            checkpoint.next.is_some().then(|| Key::new("kn").id(lane)),
            checkpoint.is_written().then(|| Self::written_on(lane)),
        ];
        // An account that someone gives for a recovered session's last moment comes after the recovered one.
        keys.into_iter().flatten().map(|key| key.time(checkpoint.at).time(checkpoint.recorded_at)).collect()
    }

    fn text(&self) -> Option<Text> {
        let rest = self.next.iter().chain(&self.blockers).chain(&self.needs_check);
        let body = rest.map(String::as_str).collect::<Vec<_>>().join("\n");
        (self.summary.is_some() || !body.is_empty())
            .then(|| Text { title: self.summary.clone().unwrap_or_default(), body })
    }
}

impl Checkpoint {
    pub fn everywhere() -> Key {
        Key::new("k")
    }

    pub fn on_lane(lane: Id) -> Key {
        Key::new("kl").id(lane)
    }

    pub fn written_on(lane: Id) -> Key {
        Key::new("kw").id(lane)
    }

    pub fn of_session(view: &View<'_>, session: Id, limit: usize) -> Result<Vec<Record<Self>>> {
        view.list(Key::new("ks").id(session).descending(), limit)
    }

    pub(crate) fn last_of(view: &View<'_>, session: Id) -> Result<Option<Record<Self>>> {
        Ok(Self::of_session(view, session, 1)?.pop())
    }

    /// The newest checkpoints that state a next step.
    pub fn stating_next(view: &View<'_>, lane: Id, limit: usize) -> Result<Vec<Record<Self>>> {
        view.list(Key::new("kn").id(lane).descending(), limit)
    }

    /// The first few closeouts that someone wrote for work at or after `since`.
    pub fn written_since(view: &View<'_>, lane: Id, since: Time) -> Result<Vec<Record<Self>>> {
        view.list(Self::written_on(lane).ascending().since(since), 16)
    }

    pub fn is_written(&self) -> bool {
        self.origin != Origin::Recovered
    }

    /// A retroactive account with no time given. It is filed under the time at which it was written.
    pub fn is_undated(&self) -> bool {
        self.origin == Origin::Retroactive && self.at == self.recorded_at
    }

    pub fn session_status(&self) -> Status {
        match self.ending {
            None => Status::Ended,
            Some(Ending::Finished) => Status::EndedWithoutCloseout,
            Some(Ending::Interrupted | Ending::Draft) => Status::Interrupted,
        }
    }
}

/// Checkpoints in the order in which the work happened, newest first.
pub fn history(
    view: &View<'_>,
    lane: Option<Id>,
    paging: &Paging,
) -> Result<Page<OnLane<Record<Checkpoint>>>> {
    let mut lanes = LaneNames::default();
    view.page(
        lane.map_or(Checkpoint::everywhere(), Checkpoint::on_lane).descending(),
        paging,
        |checkpoint: Record<Checkpoint>| lanes.label(view, checkpoint.lane_id, checkpoint).map(Some),
    )
}
