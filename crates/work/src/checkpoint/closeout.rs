//! Closing out: someone says how the work stands.

use leftoff_ledger::{Id, Record, Result, Time, Tx};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Checkpoint, CodeState, Origin, Quality, WorkOutcome};
use crate::lane::{LaneNames, LaneRef, OnLane};
use crate::session::{Run, Session};
use crate::snapshot::Snapshot;
use crate::{codes, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Answers {
    pub outcome: Option<WorkOutcome>,
    /// What was done, and what was confirmed.
    pub summary: Option<String>,
    /// The first thing that whoever comes next should do.
    pub next: Option<String>,
    /// What stands in the way, or is still unknown.
    pub blockers: Vec<String>,
    /// Commands that still have to be run.
    pub needs_check: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Closeout {
    #[serde(flatten)]
    pub answers: Answers,
    /// Record what is known, and list what is missing.
    pub degraded: bool,
    /// The account is of earlier work.
    pub retroactive: bool,
    /// When that work stopped, as typed.
    pub at: Option<String>,
    /// The session that did it.
    pub session: Option<String>,
}

/// What the request's times and the checkout came to.
pub enum Timing {
    Live { snapshot: Option<Id> },
    Retroactive { at: Option<Time> },
}

impl Answers {
    /// Trimmed and within the limits, with blank answers taken as not given.
    pub fn cleaned(&self) -> Result<Self> {
        Ok(Self {
            outcome: self.outcome,
            summary: text::field("summary", self.summary.as_deref())?,
            next: text::field("next step", self.next.as_deref())?,
            blockers: text::fields("blocker", &self.blockers)?,
            needs_check: text::fields("needed check", &self.needs_check)?,
        })
    }

    pub fn missing(&self) -> Vec<String> {
        let answers = [
            ("outcome", self.outcome.is_some()),
            ("summary", self.summary.is_some()),
            ("next", self.next.is_some()),
        ];
        answers.into_iter().filter(|(_, given)| !given).map(|(name, _)| name.to_owned()).collect()
    }
}

impl Closeout {
    /// The cleaned answers, if the request can be recorded as it stands.
    pub fn validate(&self) -> Result<Answers> {
        if !self.retroactive && (self.at.is_some() || self.session.is_some()) {
            return Err(codes::BAD_INPUT
                .error("--at and --session are for an account of earlier work")
                .hint("Add --retroactive."));
        }
        let answers = self.answers.cleaned()?;
        let missing = answers.missing();
        if !missing.is_empty() && !self.degraded {
            let flags: Vec<String> = missing.iter().map(|name| format!("--{name}")).collect();
            return Err(codes::MISSING_ANSWERS
                .error(format!("the closeout lacks: {}", missing.join(", ")))
                .hint(format!(
                    "Add {}, or add --degraded to record what is known and list the rest as missing.",
                    flags.join(", ")
                ))
                .data(serde_json::json!({ "missing": missing })));
        }
        Ok(answers)
    }
}

impl Checkpoint {
    /// A checkpoint with no session and no code. Its quality follows from its answers and its origin.
    pub(super) fn new(
        lane_id: Id,
        origin: Origin,
        answers: Answers,
        (actor, person): (String, String),
        at: Time,
    ) -> Self {
        let missing = answers.missing();
        let Answers { outcome, summary, next, blockers, needs_check } = answers;
        Self {
            lane_id,
            session: None,
            actor,
            person,
            quality: if missing.is_empty() && origin != Origin::Recovered {
                Quality::Complete
            } else {
                Quality::Degraded
            },
            origin,
            ending: None,
            started_at: None,
            at,
            recorded_at: at,
            outcome,
            summary,
            next,
            blockers,
            needs_check,
            missing,
            saw: None,
            code: CodeState::default(),
        }
    }
}

pub fn closeout(
    tx: &mut Tx<'_>,
    request: &Closeout,
    lane: &LaneRef,
    timing: Timing,
) -> Result<OnLane<Record<Checkpoint>>> {
    let answers = request.validate()?;
    let (author, now) = (tx.author(), tx.now());
    let session = match (&timing, &request.session) {
        (Timing::Live { .. }, _) => tx.follow::<Session>(author.session)?,
        (_, prefix) => prefix.as_ref().map(|prefix| crate::session::find(tx, prefix)).transpose()?,
    };
    let run = Run::follow(tx, session.as_ref().map(|session| session.id))?;
    let (origin, at, lane_id, code) = match timing {
        Timing::Live { snapshot } => {
            let code = CodeState::of(tx, tx.follow::<Snapshot>(snapshot)?, run.as_ref())?;
            if let Some(run) = run {
                Run { worked: false, closed_at: Some(now), ..run }.save(tx)?;
            }
            (Origin::Live, now, lane.ensure(tx)?, code)
        }
        // Today's checkout says nothing of earlier work, so the code comes from that session or not at all.
        Timing::Retroactive { at } => {
            let earlier = session.as_ref().map(|session| Checkpoint::last_of(tx, session.id)).transpose()?;
            let earlier = earlier.flatten().map(|checkpoint| checkpoint.value);
            let last_active = run.as_ref().map(|run| run.last_active(tx)).transpose()?;
            let at = at.or(last_active.max(earlier.as_ref().map(|earlier| earlier.at))).unwrap_or(now);
            let own_lane = run.map(|run| run.lane_id).or(session.as_ref().map(|session| session.lane_id));
            let lane =
                own_lane.filter(|_| !matches!(lane, LaneRef::Named(_))).map_or(lane.clone(), LaneRef::Id);
            (
                Origin::Retroactive,
                at,
                lane.ensure(tx)?,
                earlier.map(|earlier| earlier.code).unwrap_or_default(),
            )
        }
    };
    let mut checkpoint = Checkpoint {
        session: session.as_ref().map(|session| session.id),
        started_at: session.map(|session| session.started_at),
        recorded_at: now,
        code,
        ..Checkpoint::new(lane_id, origin, answers, (author.actor.clone(), author.person.clone()), at)
    };
    if origin == Origin::Live {
        checkpoint.saw = Some(crate::reconcile::open_ends(tx, lane_id)?.iter().map(|end| end.id).collect());
    }
    // Its writer knows it to be partial, even if every question has some answer.
    if request.degraded {
        checkpoint.quality = Quality::Degraded;
    }
    let checkpoint = tx.create(&checkpoint)?;
    LaneNames::default().label(tx, lane_id, checkpoint)
}
