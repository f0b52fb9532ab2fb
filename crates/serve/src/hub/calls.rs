//! Hosted calls: an action that runs here, in an account's name. A write counts once for its request id.

use std::sync::Arc;

use leftoff_host::Guest;
use leftoff_ledger::{Error, Id, Outcome, Request, Result};
use leftoff_work::Named;
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::role::Role;
use serde_json::{Value, json};

use super::Hub;
use super::access::Caller;
use super::batch::Turn;
use super::desk::Need;
use super::retained::{Standing, redacted};
use crate::api::{Call, Reply, TOOL_PREFIX};
use crate::codes;

/// A claim and an effect's key ask for a turn now. They hold no work, and an answer later would mislead.
fn only_asks_for_a_turn(call: &Call) -> bool {
    let tool_action =
        call.fields.get("action").and_then(Value::as_str).filter(|_| call.action.starts_with(TOOL_PREFIX));
    matches!(call.action.as_str(), "task/claim" | "effect/begin")
        || matches!(tool_action, Some("claim" | "begin"))
}

/// It may have given up replacing another, as a caller is told to after `already_accepted`.
fn is_again(call: &Call, retained: Call) -> bool {
    let replaces_request_id = retained.replaces_request_id.filter(|_| call.replaces_request_id.is_some());
    Call { replaces_request_id, ..retained } == redacted(call)
}

/// Gives the caller back all that is needed to send it again.
fn echoing(error: Error, call: &Call, account: &str) -> Error {
    let Call { request_id, lane, fields, .. } = call;
    error.data(json!({ "account": account, "request_id": request_id, "lane": lane, "fields": fields }))
}

impl Turn<'_> {
    fn run(&mut self, call: &Call) -> Result<Reply> {
        let guest = self.caller.guest(call.lane.clone(), call.action.starts_with(TOOL_PREFIX));
        let role = self.caller.role(self.name).unwrap_or(guest.role);
        let is_agent = guest.agent.is_some();
        let role = if is_agent { role.min(Role::Writer) } else { role };
        self.workspace.receive(Guest { role, ..guest });
        // No grant raises an agent above a writer.
        let is_beyond_agents = |error: &Error| is_agent && error.code == codes::FORBIDDEN;
        call.reply(self.workspace).map_err(|error| {
            if is_beyond_agents(&error) { error.hint("Ask a person to do it.") } else { error }
        })
    }

    /// The hub's pause and a project's are ended apart.
    fn paused(&self) -> Error {
        let (what, hint) = match self.head.is_hub_paused {
            true => {
                ("hub", "An admin ends the pause, on the hub's server, with `leftoff hub resume`.".to_owned())
            }
            false => {
                ("project", format!("An owner ends the pause with `leftoff hub resume -p {}`.", self.name))
            }
        };
        codes::HUB_PAUSED.error(format!("hosted writes to this {what} are paused")).hint(hint)
    }

    pub fn write(&mut self, call: &Call, request_id: &str) -> Result<Reply> {
        let standing = self.standing(request_id);
        match standing {
            Some(Standing::Retained) if !is_again(call, self.retained(request_id)?.call) => {
                return Err(leftoff_ledger::codes::REQUEST_REUSED
                    .error(format!("request id {request_id:?} is retained with other fields"))
                    .hint(
                        "Give the edited request a fresh id, and name this one as `replaces_request_id`.",
                    ));
            }
            Some(Standing::Retained) | None => {}
            Some(barred) => {
                return Err(
                    codes::REQUEST_BARRED.error(format!("request {request_id:?} was {}", barred.name()))
                );
            }
        }
        let answer = match self.head.is_paused && self.workspace.accepted(request_id)?.is_none() {
            true => call.check_succession(self.workspace).and_then(|()| Err(self.paused())),
            false => self.run(call),
        };
        let is_kept = |error: &Error| {
            error.code == codes::HUB_PAUSED
                || (error.outcome() == Outcome::Conflict
                    && error.code != leftoff_ledger::codes::REQUEST_REUSED)
        };
        let answer = match answer {
            Err(error) if is_kept(&error) && !only_asks_for_a_turn(call) => {
                Err(self.retain(call, request_id, error)?)
            }
            Ok(answer) => standing.map(|_| self.set(request_id, None, None)).transpose().map(|_| answer),
            refused => return refused,
        };
        // Its successor now stands for it, so the earlier request must not arrive late and count too.
        if let Some(earlier) = &call.replaces_request_id
            && !answer.as_ref().is_err_and(|error| {
                error.code == codes::RETAINED_FULL || error.code == codes::ALREADY_ACCEPTED
            })
            && matches!(self.standing(earlier), None | Some(Standing::Retained))
        {
            self.set(earlier, Some(Standing::Replaced), None)?;
        }
        answer
    }
}

impl Hub {
    pub(super) async fn call(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        project: &str,
        call: Call,
    ) -> Result<Reply> {
        let mut need = Need::new(caller.clone(), call.role()?);
        if !need.writes {
            return self.visit(project, need, move |turn| turn.run(&call)).await;
        }
        let request_id = call.request_id.clone().ok_or_else(|| {
            BAD_INPUT.error("a write to a hub needs a `request_id`").hint(format!(
                "Make one, such as {}. Keep it until you have the answer, and send it again to retry.",
                Id::random()
            ))
        })?;
        for id in call.replaces_request_id.iter().chain([&request_id]) {
            Request::check_id(id)?;
            need.requests.push(Request::key_of(&caller.account, id));
        }
        let call = Arc::new(call);
        let sent = call.clone();
        let answer = self.visit(project, need, move |turn| turn.write(&sent, &request_id)).await;
        answer.map_err(|error| {
            if error.outcome() == Outcome::NotSaved { echoing(error, &call, &caller.account) } else { error }
        })
    }
}
