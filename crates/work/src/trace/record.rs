//! Recording one event from a hook.

use leftoff_ledger::{Id, Record, Result, Tx, View};

use super::{
    Action, Call, CallKey, CallOutcome, CallResult, CallStart, Event, Happening, PlanChange, Report, Said,
    Turn,
};
use crate::session::{self, Arrival, Exit, PlanItem, PlanStatus, Run, Seat, TurnState};

const PLAN_ITEMS_MAX: usize = 50;
/// How far back a call with no id is looked for when its end comes late or twice.
const PAIRED_CALLS_MAX: usize = 16;

/// What the machine saw beside the event.
pub struct Observed {
    pub lane_id: Id,
    pub seat: Option<Seat>,
    /// The tree at this moment, if it was looked at.
    pub snapshot: Option<Id>,
    /// Files that this session alone has changed.
    pub files: Vec<String>,
}

pub fn record(tx: &mut Tx<'_>, event: &Event, observed: Observed) -> Result<()> {
    let Observed { lane_id, seat, snapshot, files } = observed;
    let (id, now) = (event.agent.id(), tx.now());
    let process = event.process.clone();
    let mut run = session::ensure(
        tx,
        Arrival { id, agent: Some(event.agent.clone()), lane_id, seat: seat.clone(), process },
    )?;
    // An event that waited in the spool, or trails the session's end, does not bring the session back.
    let trailing = run.exit.as_ref().is_some_and(|exit| now < exit.at || run.process == event.process);
    if !trailing || matches!(event.happening, Happening::Started(_) | Happening::Prompted(_)) {
        if run.settled {
            // What it did before has its checkpoint.
            (run.worked, run.turn) = (false, TurnState::Finished);
        }
        (run.exit, run.settled, run.lane_id) = (None, false, lane_id);
        run.seat = seat.or(run.seat);
        run.process = event.process.clone().or(run.process);
    }
    run.transcript = event.transcript.clone().or(run.transcript);
    run.note_files(files);

    match &event.happening {
        Happening::Started(_) => {}
        Happening::Prompted(prompt) => {
            // Hooks that are registered twice repeat the prompt before anything has come of it.
            let last_call_at = tx.last_time(Call::of_session(id))?;
            let echo = |turn: Record<Turn>| {
                run.turn == TurnState::Working
                    && turn.prompt.as_ref() == Some(prompt)
                    && last_call_at < Some(turn.at)
            };
            if !Turn::latest(tx, id)?.is_some_and(echo) {
                // Escape gives no event, so a new prompt is the first sign that open calls are over.
                abandon_open_calls(tx, id)?;
                tx.create(&Turn { session: id, at: now, prompt: Some(prompt.clone()), reply: None })?;
                (run.turn, run.turn_at) = (TurnState::Working, now);
            }
        }
        Happening::CallBegan { key, action } => {
            if key.find(tx, id)?.is_none() {
                begin_call(tx, &mut run, *key, action, snapshot)?;
            }
        }
        Happening::CallEnded { key, action, report, plan } => {
            let call = match key.find(tx, id)? {
                Some(call) => call,
                None => match closed_call(tx, id, *key, report)? {
                    Some(call) => call,
                    None => begin_call(tx, &mut run, *key, action, None)?,
                },
            };
            if end_call(tx, call, report, snapshot)?
                && let Some(change) = plan
            {
                change_plan(&mut run.plan, change);
            }
        }
        Happening::PermissionAsked(action) => {
            let same = |call: &Record<Call>| call.start.action.label() == action.label();
            if let Some(call) = Call::open(tx, id)?.into_iter().rfind(same) {
                tx.update(call.id, |call: &mut Call| call.asked = true)?;
            }
        }
        Happening::CallsReported(reports) => {
            for (key, report) in reports {
                let Some(call) = key.find(tx, id)? else { continue };
                match report.outcome {
                    // The client asked for permission and then went on with no result: it was refused.
                    CallOutcome::Unknown if call.result.is_none() && call.asked => {
                        end_call(tx, call, &Report::bare(CallOutcome::Denied), None)?
                    }
                    CallOutcome::Unknown | CallOutcome::Denied if call.result.is_some() => false,
                    _ => end_call(tx, call, report, snapshot)?,
                };
            }
        }
        Happening::TurnEnded { message, stalled } => {
            abandon_open_calls(tx, id)?;
            if let Some(text) = message.clone() {
                let mut turn = current_turn(tx, id)?;
                if turn.reply.as_ref().is_none_or(|said| said.text != text) {
                    turn.reply = Some(Said { text, at: now });
                    tx.put(turn.id, &turn.value)?;
                }
            }
            (run.turn, run.turn_at) = (if *stalled { TurnState::Stalled } else { TurnState::Finished }, now);
        }
        Happening::Ended { reason } => {
            run.exit.get_or_insert_with(|| Exit { reason: reason.clone(), at: now });
        }
    }
    run.save(tx)?;
    crate::crew::greet(tx, event)
}

/// Marks the session's open calls as unknown. A result that comes later still counts.
pub fn abandon_open_calls(tx: &mut Tx<'_>, session: Id) -> Result<()> {
    for call in Call::open(tx, session)? {
        tx.update(call.id, |call: &mut Call| call.result = Some(CallResult::unseen(CallOutcome::Unknown)))?;
    }
    Ok(())
}

fn current_turn(tx: &mut Tx<'_>, session: Id) -> Result<Record<Turn>> {
    let at = tx.now();
    Turn::latest(tx, session)?.map_or_else(|| tx.create(&Turn { session, at, prompt: None, reply: None }), Ok)
}

impl CallKey {
    pub(super) fn record_id(self, session: Id) -> Option<Id> {
        let Self::Id(id) = self else { return None };
        Some(Id::derive(&[session.as_bytes(), id.as_bytes()]))
    }

    /// The call that this key names in `session`, if its beginning was recorded.
    pub fn find(self, view: &View<'_>, session: Id) -> Result<Option<Record<Call>>> {
        match self {
            Self::Id(_) => view.follow(self.record_id(session)),
            Self::Input(digest) => {
                Ok(Call::open(view, session)?.into_iter().find(|call| call.start.pairing == Some(digest)))
            }
        }
    }
}

/// The call with no id that this end belongs to, if that was given up on or has had this very end.
fn closed_call(view: &View<'_>, session: Id, key: CallKey, report: &Report) -> Result<Option<Record<Call>>> {
    let CallKey::Input(digest) = key else { return Ok(None) };
    let recent = view.list::<Call>(Call::of_session(session).descending(), PAIRED_CALLS_MAX)?;
    let fits = |result: &CallResult| {
        result.at.is_none() || (result.outcome, result.exit_code) == (report.outcome, report.exit_code)
    };
    let latest = recent.into_iter().find(|call| call.start.pairing == Some(digest));
    Ok(latest.filter(|call| call.result.as_ref().is_some_and(fits)))
}

/// Results that arrive apart from their calls are mostly known, and then nothing needs the writer lock.
pub fn is_news(view: &View<'_>, event: &Event) -> Result<bool> {
    let Happening::CallsReported(reports) = &event.happening else { return Ok(true) };
    for (key, report) in reports {
        if key.find(view, event.agent.id())?.is_some_and(|call| call.learns_from(report)) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn begin_call(
    tx: &mut Tx<'_>,
    run: &mut Run,
    key: CallKey,
    action: &Action,
    snapshot: Option<Id>,
) -> Result<Record<Call>> {
    if run.turn != TurnState::Working && run.exit.is_none() {
        current_turn(tx, run.session)?;
        (run.turn, run.turn_at) = (TurnState::Working, tx.now());
    }
    run.worked |= action.can_write();
    let pairing = if let CallKey::Input(digest) = key { Some(digest) } else { None };
    let start = CallStart {
        snapshot,
        pairing,
        ..CallStart::in_session(run.session, run.lane_id, tx.now(), action.clone())
    };
    let id = key.record_id(run.session).unwrap_or_else(|| tx.new_id());
    tx.put(id, &Call { start, asked: false, result: None })?;
    tx.require(id)
}

/// Returns whether the report was news.
fn end_call(tx: &mut Tx<'_>, mut call: Record<Call>, report: &Report, snapshot: Option<Id>) -> Result<bool> {
    let is_news = call.value.end(report, tx.now(), snapshot);
    if is_news {
        tx.put(call.id, &call.value)?;
    }
    Ok(is_news)
}

pub(super) fn change_plan(plan: &mut Vec<PlanItem>, change: &PlanChange) {
    match change {
        PlanChange::Replace(items) => plan.clone_from(items),
        PlanChange::Add(item) => plan.push(item.clone()),
        PlanChange::Update { id, text, status } => {
            if let Some(item) = plan.iter_mut().find(|item| item.id.as_ref() == Some(id)) {
                item.text = text.clone().unwrap_or_else(|| item.text.clone());
                item.status = status.unwrap_or(item.status);
            }
        }
    }
    plan.retain(|item| item.status != PlanStatus::Deleted);
    // When the plan is full, what is still to do matters more than what is done.
    let mut excess = plan.len().saturating_sub(PLAN_ITEMS_MAX);
    plan.retain(|item| {
        let dropped = excess > 0 && item.status == PlanStatus::Completed;
        excess -= usize::from(dropped);
        !dropped
    });
    plan.truncate(PLAN_ITEMS_MAX);
}
