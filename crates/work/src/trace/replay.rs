//! Rebuilding a trace from a client's transcript. Each record's id comes from its place in the transcript,
//! so a second import stores only what is new.

use std::collections::BTreeMap;

use leftoff_ledger::{Id, Kind, Result, Time, Tx, View};

use super::record::change_plan;
use super::{Action, Call, CallKey, CallOutcome, CallResult, CallStart, Happening, Report, Said, Turn};
use crate::session::{PlanItem, TurnState};

/// How many records are held before they are stored, which keeps memory flat.
const HELD_MAX: usize = 1000;

pub struct Replay {
    session: Id,
    pub turn: TurnState,
    pub turn_at: Time,
    pub worked: bool,
    pub plan: Vec<PlanItem>,
    /// The times of the first and the last event.
    pub span: Option<(Time, Time)>,
    clock: Time,
    in_subagent: bool,
    turns: Vec<Turn>,
    turns_taken: u64,
    called_in_turn: bool,
    calls: BTreeMap<Id, Call>,
}

/// Records that will not change any more.
#[derive(Default)]
pub struct Replayed {
    pub turns: Vec<(Id, Turn)>,
    pub calls: Vec<(Id, Call)>,
}

impl Replay {
    pub fn new(session: Id) -> Self {
        Self {
            session,
            turn: TurnState::Finished,
            turn_at: Time::default(),
            worked: false,
            plan: Vec::new(),
            span: None,
            clock: Time::default(),
            in_subagent: false,
            turns: Vec::new(),
            turns_taken: 0,
            called_in_turn: false,
            calls: BTreeMap::new(),
        }
    }

    /// What follows ran alongside the session's turns, and only its calls count.
    pub fn enter_subagent(&mut self) {
        (self.in_subagent, self.clock) = (true, Time::default());
    }

    pub fn apply(&mut self, at: Time, happening: Happening) {
        // Rows can share a millisecond, and their order must hold.
        self.clock = at.max(self.clock.next());
        let at = self.clock;
        self.span = Some(self.span.map_or((at, at), |(first, last)| (first.min(at), last.max(at))));
        match happening {
            Happening::CallBegan { key, action } => self.begin(key, action),
            Happening::CallEnded { key, action, report, plan } => {
                self.begin(key, action);
                if let (true, Some(change)) = (self.end(key, &report), plan) {
                    change_plan(&mut self.plan, &change);
                }
            }
            Happening::CallsReported(reports) => reports.iter().for_each(|(key, it)| _ = self.end(*key, it)),
            _ if self.in_subagent => {}
            Happening::Prompted(prompt) => {
                let is_repeat = |turn: &Turn| turn.prompt.as_ref() == Some(&prompt) && !self.called_in_turn;
                if self.turn != TurnState::Working || !self.turns.last().is_some_and(is_repeat) {
                    self.begin_turn(Some(prompt));
                }
            }
            Happening::TurnEnded { message, stalled } => {
                if let Some(text) = message {
                    self.current_turn().reply = Some(Said { text, at });
                }
                (self.turn, self.turn_at) =
                    (if stalled { TurnState::Stalled } else { TurnState::Finished }, at);
            }
            Happening::Started(_) | Happening::PermissionAsked(_) | Happening::Ended { .. } => {}
        }
    }

    /// For a turn whose prompt the client never wrote.
    pub fn begin_unprompted_turn(&mut self, at: Time) {
        if !self.in_subagent {
            self.clock = at.max(self.clock.next());
            self.begin_turn(None);
        }
    }

    fn begin_turn(&mut self, prompt: Option<String>) {
        self.turns.push(Turn { session: self.session, at: self.clock, prompt, reply: None });
        (self.turn, self.turn_at, self.called_in_turn) = (TurnState::Working, self.clock, false);
    }

    fn current_turn(&mut self) -> &mut Turn {
        if self.turns.is_empty() {
            self.turns.push(Turn { session: self.session, at: self.clock, prompt: None, reply: None });
        }
        self.turns.last_mut().expect("there is a turn")
    }

    fn begin(&mut self, key: CallKey, action: Action) {
        let Some(id) = key.record_id(self.session).filter(|id| !self.calls.contains_key(id)) else { return };
        if !self.in_subagent && self.turn != TurnState::Working {
            self.current_turn();
            (self.turn, self.turn_at) = (TurnState::Working, self.clock);
        }
        self.called_in_turn = true;
        self.worked |= action.can_write();
        // Its lane is known once it is stored.
        let start = CallStart::in_session(self.session, Id::default(), self.clock, action);
        self.calls.insert(id, Call { start, asked: false, result: None });
    }

    fn end(&mut self, key: CallKey, report: &Report) -> bool {
        let call = key.record_id(self.session).and_then(|id| self.calls.get_mut(&id));
        call.is_some_and(|call| call.end(report, self.clock, None))
    }

    pub fn is_full(&self) -> bool {
        self.calls.len() + self.turns.len() >= HELD_MAX
    }

    /// Before the transcript's end, the last turn and the calls that may yet get a result are kept back.
    pub fn take(&mut self, at_end: bool) -> Replayed {
        let is_open = |call: &Call| matches!(call.outcome(), None | Some(CallOutcome::Background));
        let takes_all = at_end || self.calls.values().filter(|call| is_open(call)).count() > HELD_MAX / 2;
        let mut calls: Vec<_> = self.calls.extract_if(.., |_, call| takes_all || !is_open(call)).collect();
        for (_, call) in &mut calls {
            call.result.get_or_insert(CallResult::unseen(CallOutcome::Unknown));
        }
        let mut turns = Vec::new();
        for turn in self.turns.drain(..self.turns.len().saturating_sub(usize::from(!at_end))) {
            self.turns_taken += 1;
            turns.push((self.session.child(&format!("turn {}", self.turns_taken)), turn));
        }
        Replayed { turns, calls }
    }
}

impl Replayed {
    /// How many of the turns, and of the calls, are not stored yet.
    pub fn count_new(&self, view: &View<'_>) -> Result<(usize, usize)> {
        fn absent<T: Kind>(view: &View<'_>, records: &[(Id, T)]) -> Result<usize> {
            records.iter().map(|(id, _)| Ok(usize::from(view.get::<T>(*id)?.is_none()))).sum()
        }
        Ok((absent(view, &self.turns)?, absent(view, &self.calls)?))
    }

    pub fn store(&mut self, tx: &mut Tx<'_>, lane_id: Id) -> Result<()> {
        self.turns.iter().try_for_each(|(id, turn)| tx.put(*id, turn))?;
        self.calls.iter_mut().try_for_each(|(id, call)| {
            call.start.lane_id = lane_id;
            tx.put(*id, call)
        })
    }
}
