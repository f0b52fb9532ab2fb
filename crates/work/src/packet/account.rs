//! A lane's accounts: its checkpoints, and what recovery would make of the sessions that have none yet.

use leftoff_ledger::{Id, Record, Result, View};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Machine;
use crate::checkpoint::{Checkpoint, Draft, Ending, Origin, WorkOutcome, from_draft, from_trace};
use crate::dismissal::Dismissal;
use crate::session::{Run, Status};
use crate::trace::Turn;

/// How far back a lane is read, which keeps the cost flat.
const CHECKPOINTS_MAX: usize = 12;
pub(crate) const RUNS_MAX: usize = 24;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Account {
    /// The checkpoint, or the session or draft that has none yet.
    pub id: Id,
    pub standing: Standing,
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Stored,
    /// Its session is over, and `recover` has not run yet.
    Unrecovered,
    /// Its process cannot be seen from here, so it may still be running.
    Unseen,
    /// The reader's own session, so far.
    Own,
}

impl From<Record<Checkpoint>> for Account {
    fn from(checkpoint: Record<Checkpoint>) -> Self {
        Self { id: checkpoint.id, standing: Standing::Stored, checkpoint: checkpoint.value }
    }
}

impl std::ops::Deref for Account {
    type Target = Checkpoint;

    fn deref(&self) -> &Checkpoint {
        &self.checkpoint
    }
}

impl Account {
    pub fn is_cut_short(&self) -> bool {
        self.standing != Standing::Own && matches!(self.ending, Some(Ending::Interrupted | Ending::Draft))
    }

    /// Whether it leaves work for someone to pick up.
    pub fn is_unfinished(&self) -> bool {
        self.is_cut_short()
            || (self.is_written()
                && !matches!(self.outcome, Some(WorkOutcome::Done | WorkOutcome::Abandoned)))
    }

    /// The id to dismiss it by. It stays the same when recovery stores the account.
    pub fn handle(&self) -> Id {
        self.session.filter(|_| !self.is_written()).unwrap_or(self.id)
    }

    pub fn is_dismissed(&self, view: &View<'_>) -> Result<bool> {
        Ok(Dismissal::covers(view, self.handle(), self.at)?
            || (self.id != self.handle() && Dismissal::covers(view, self.id, self.at)?))
    }

    /// Whether this account's author came after `earlier` had stopped, and so could take up its work.
    pub fn follows(&self, earlier: &Self) -> bool {
        self.started_at.unwrap_or(self.at) >= earlier.at && self.id != earlier.id
    }
}

pub struct Accounts {
    /// Newest first, one for each session.
    pub list: Vec<Account>,
    /// Recovered accounts that a written one for the same session stands in front of.
    pub behind: Vec<Account>,
    /// The lane's unsettled runs.
    pub runs: Vec<(Run, Status)>,
}

impl Accounts {
    /// `runs` and `drafts` are those of this lane. `own` is a live session whose account so far is wanted.
    pub fn of(
        view: &View<'_>,
        machine: &dyn Machine,
        lane: Id,
        runs: Vec<Run>,
        drafts: &[Record<Draft>],
        own: Option<Id>,
    ) -> Result<Self> {
        let runs: Vec<(Run, Status)> = runs
            .into_iter()
            .map(|run| {
                let status = run.status(machine);
                (run, status)
            })
            .collect();
        let mut all: Vec<Account> = Vec::new();
        for draft in drafts.iter().filter(|draft| draft.lane_id == lane) {
            all.push(Account {
                id: draft.id,
                standing: Standing::Unrecovered,
                checkpoint: from_draft(view, draft)?,
            });
        }
        for (run, status) in &runs {
            let standing = match status {
                _ if own == Some(run.session) => Standing::Own,
                Status::Live => continue,
                _ if !run.needs_account(view)? => continue,
                Status::Unknown => Standing::Unseen,
                _ => Standing::Unrecovered,
            };
            all.extend(from_trace(view, run)?.map(|checkpoint| Account {
                id: run.session,
                standing,
                checkpoint,
            }));
        }
        // A session that was resumed and is at work again is a peer, and no longer an interrupted one.
        let is_resumed = |account: &Account| {
            account.ending == Some(Ending::Interrupted)
                && runs.iter().any(|(run, status)| {
                    *status == Status::Live
                        && account.session == Some(run.session)
                        && run.turn_at > account.at
                })
        };
        let stored = view.list(Checkpoint::on_lane(lane).descending(), CHECKPOINTS_MAX)?;
        all.extend(stored.into_iter().map(Account::from).filter(|account| !is_resumed(account)));
        all.sort_by_key(|account| std::cmp::Reverse((account.at, account.is_written())));

        let (mut list, mut behind) = (Vec::<Account>::new(), Vec::new());
        for account in all {
            let newer =
                list.iter().position(|newer| account.session.is_some() && newer.session == account.session);
            match newer {
                None => list.push(account),
                Some(index)
                    if list[index].standing != Standing::Own && account.speaks_for(view, &list[index])? =>
                {
                    behind.push(std::mem::replace(&mut list[index], account));
                }
                Some(index) if list[index].speaks_for(view, &account)? => behind.push(account),
                Some(_) => {}
            }
        }
        Ok(Self { list, behind, runs })
    }

    /// Whether `account` was cut short and nobody has taken up its work or dismissed it.
    pub fn is_open(&self, view: &View<'_>, account: &Account) -> Result<bool> {
        let takes_up = |later: &Account| {
            later.follows(account) && !later.is_cut_short() && later.person == account.person
        };
        Ok(account.is_cut_short() && !self.list.iter().any(takes_up) && !account.is_dismissed(view)?)
    }
}

impl Checkpoint {
    /// Whether this account stands in front of a recovered one of the same session.
    fn speaks_for(&self, view: &View<'_>, recovered: &Self) -> Result<bool> {
        Ok(match (self.origin, self.session) {
            // Whatever time it gives, it was written after the session's end.
            (Origin::Retroactive, _) => !recovered.is_written() && self.recorded_at >= recovered.at,
            // Agents often close out and then commit. Only a new prompt outdates what they said.
            (Origin::Live, Some(session))
                if recovered.ending == Some(Ending::Finished) && self.at <= recovered.at =>
            {
                Turn::latest(view, session)?.is_some_and(|turn| turn.at <= self.at)
            }
            _ => false,
        })
    }
}
