//! Turns: a prompt, the calls that followed it, and the agent's last message.

use leftoff_ledger::{Id, Key, Kind, Page, Paging, Record, Result, Scope, Text, Time, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, CallOutcome};
use crate::text;

/// How many of a turn's calls a page shows.
const CALLS_SHOWN_MAX: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub session: Id,
    pub at: Time,
    /// `None` where recording began in the middle of the turn.
    pub prompt: Option<String>,
    pub reply: Option<Said>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Said {
    pub text: String,
    pub at: Time,
}

impl Kind for Turn {
    const NAME: &'static str = "turn";
    const SCOPE: Scope = Scope::Local;

    fn index(turn: &Record<Self>) -> Vec<Key> {
        vec![Self::of_session(turn.session).time(turn.at)]
    }

    fn text(&self) -> Option<Text> {
        self.prompt.clone().map(|prompt| Text { title: String::new(), body: prompt })
    }
}

impl Turn {
    pub fn of_session(session: Id) -> Key {
        Key::new("t").id(session)
    }

    pub fn first_prompt(view: &View<'_>, session: Id) -> Result<Option<String>> {
        let prompt = |turn: Record<Self>| Ok(turn.value.prompt);
        Ok(view.pick(Self::of_session(session).ascending(), 1, prompt)?.pop())
    }

    pub fn latest(view: &View<'_>, session: Id) -> Result<Option<Record<Self>>> {
        view.first(Self::of_session(session).descending())
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TurnPage {
    pub at: Time,
    pub prompt: Option<String>,
    pub calls: Vec<CallLine>,
    /// Earlier calls of the turn that are not shown.
    pub calls_left_out: usize,
    pub reply: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CallLine {
    pub id: Id,
    pub at: Time,
    pub call: String,
    /// Absent while the call is open.
    pub outcome: Option<CallOutcome>,
    pub exit_code: Option<i32>,
    pub tail: Option<String>,
}

/// A session's turns with their calls, newest first.
pub fn turns(view: &View<'_>, session: Id, paging: &Paging) -> Result<Page<TurnPage>> {
    let page =
        view.page(Turn::of_session(session).descending(), paging, |turn: Record<Turn>| Ok(Some(turn.value)))?;
    page.try_map(|turn| {
        let later = Turn::of_session(session).ascending().since(turn.at.next());
        let mut range = Call::of_session(session).descending().since(turn.at);
        if let Some(next) = view.first::<Turn>(later)? {
            range = range.before(next.at);
        }
        let mut calls =
            view.pick(range.clone(), CALLS_SHOWN_MAX, |call: Record<Call>| Ok(Some(line(call))))?;
        calls.reverse();
        let calls_left_out = view.count(range, usize::MAX)? - calls.len();
        Ok(TurnPage {
            at: turn.at,
            prompt: turn.prompt,
            calls,
            calls_left_out,
            reply: turn.reply.map(|said| said.text),
        })
    })
}

fn line(call: Record<Call>) -> CallLine {
    CallLine {
        id: call.id,
        at: call.start.at,
        call: text::clip(&call.start.action.label(), 500).into_owned(),
        outcome: call.outcome(),
        exit_code: call.result.as_ref().and_then(|result| result.exit_code),
        tail: call.value.result.and_then(|result| result.tail),
    }
}
