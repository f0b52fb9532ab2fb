//! Hosted writes. One that meets a conflict or a pause is retained, apart from the project's history, until
//! its author retries, covers or discards it.

use std::collections::HashMap;
use std::sync::Arc;

use leftoff_host::actions::Shown;
use leftoff_host::{Guest, now};
use leftoff_ledger::redact::{redact, redact_json};
use leftoff_ledger::{Answer, Error, Id, Outcome, Paging, Request, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::role::Role;
use leftoff_work::{Named, text};
use serde_json::{Value, json};

use super::Hub;
use super::access::Caller;
use super::batch::Turn;
use super::database::{Db, values};
use super::desk::Need;
use crate::api::{Call, Reply, TOOL_PREFIX, written};
use crate::backend::{Disposal, Retained};
use crate::codes;

const RETAINED_MAX: i64 = 100;
const RETAINED_BYTES_MAX: i64 = 32 << 20;

leftoff_work::named_enum! {
    /// All but the first bar the request's id for good.
    pub enum Standing {
        Retained = "retained",
        Discarded = "discarded",
        Covered = "covered",
        Replaced = "replaced",
    }
}

/// Of the requests that a batch is about. Most have none.
#[derive(Default)]
pub(super) struct Standings(HashMap<Id, Standing>);

impl Standings {
    pub fn load(db: &mut dyn Db, project: Id, requests: &[Id]) -> Result<Self> {
        let mut standings = HashMap::new();
        if !requests.is_empty() {
            let sql = format!(
                "SELECT id, state FROM requests WHERE project = $2 AND id IN {}",
                db.dialect().listed
            );
            for mut row in db.query(&sql, values![serde_json::to_string(requests)?, project])? {
                standings.insert(
                    row.take()?,
                    Standing::parse(&row.take::<String>()?).unwrap_or(Standing::Discarded),
                );
            }
        }
        Ok(Self(standings))
    }
}

/// Secrets are redacted before anything reaches the disk, as they would be from the op.
fn redacted(call: &Call) -> Call {
    let mut call = call.clone();
    call.fields.values_mut().for_each(redact_json);
    call
}

/// A claim and an effect's key ask for a turn now. They hold no work, and an answer later would mislead.
fn only_asks_for_a_turn(call: &Call) -> bool {
    let tool_action =
        call.fields.get("action").and_then(Value::as_str).filter(|_| call.action.starts_with(TOOL_PREFIX));
    matches!(call.action.as_str(), "task/claim" | "effect/begin")
        || matches!(tool_action, Some("claim" | "begin"))
}

fn paused(call: &Call) -> Error {
    let error = codes::HUB_PAUSED.error("hosted writes to this project are paused");
    if only_asks_for_a_turn(call) { error.hint("Ask again after `leftoff hub resume`.") } else { error }
}

/// Gives the caller back all that is needed to send it again.
fn echoing(error: Error, call: &Call, account: &str) -> Error {
    let Call { request_id, lane, fields, .. } = call;
    error.data(json!({ "account": account, "request_id": request_id, "lane": lane, "fields": fields }))
}

impl Turn<'_> {
    fn key(&self, request_id: &str) -> Id {
        Request::key_of(&self.caller.account, request_id)
    }

    fn run(&mut self, call: &Call) -> Result<Answer<Reply>> {
        let guest = self.caller.guest(call.lane.clone(), call.action.starts_with(TOOL_PREFIX));
        let role = self.caller.role(self.name).unwrap_or(guest.role);
        let role = if guest.agent.is_some() { role.min(Role::Writer) } else { role };
        self.workspace.receive(Guest { role, ..guest });
        call.run(self.workspace)
    }

    fn retained(&mut self, request_id: &str) -> Result<Retained> {
        let sql = "SELECT content FROM requests WHERE project = $1 AND id = $2 AND content IS NOT NULL";
        let mut row =
            self.db.first(sql, values![self.head.project, self.key(request_id)])?.ok_or_else(|| {
                leftoff_ledger::codes::NOT_FOUND
                    .error(format!("no request {} of yours is retained", text::code(request_id, 200)))
                    .hint("List them: leftoff hub request list")
            })?;
        Ok(serde_json::from_slice(&row.take::<Vec<u8>>()?)?)
    }

    /// With no standing, the request is in the log now and needs no row.
    fn set(&mut self, request_id: &str, standing: Option<Standing>, content: Option<Vec<u8>>) -> Result<()> {
        let (project, key) = (self.head.project, self.key(request_id));
        self.db.execute("DELETE FROM requests WHERE project = $1 AND id = $2", values![project, key])?;
        self.pending.standings.0.remove(&key);
        let Some(standing) = standing else { return Ok(()) };
        self.pending.standings.0.insert(key, standing);
        let row = values![project, key, &*self.caller.account, standing.name(), now(), content];
        self.db.execute("INSERT INTO requests VALUES ($1, $2, $3, $4, $5, $6)", row).map(drop)
    }

    fn write(&mut self, call: &Call, request_id: &str) -> Result<Answer<Reply>> {
        let standing = self.pending.standings.0.get(&self.key(request_id)).copied();
        match standing {
            Some(Standing::Retained) if self.retained(request_id)?.call != redacted(call) => {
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
            true => call.check_succession(self.workspace).and_then(|()| Err(paused(call))),
            false => self.run(call),
        };
        let is_kept = |error: &Error| {
            error.code == codes::HUB_PAUSED
                || (error.outcome() == Outcome::Conflict
                    && error.code != leftoff_ledger::codes::REQUEST_REUSED)
        };
        let replaces = !answer.as_ref().is_err_and(|error| error.code == codes::ALREADY_ACCEPTED);
        let answer = match answer {
            Err(error) if is_kept(&error) && !only_asks_for_a_turn(call) => {
                Err(self.retain(call, request_id, error)?)
            }
            Ok(answer) => standing.map(|_| self.set(request_id, None, None)).transpose().map(|_| answer),
            refused => return refused,
        };
        // Its successor now stands for it, so the earlier request must not arrive late and count too.
        if let Some(earlier) = &call.replaces_request_id
            && replaces
            && !answer.as_ref().is_err_and(|error| error.code == codes::RETAINED_FULL)
            && matches!(self.pending.standings.0.get(&self.key(earlier)), None | Some(Standing::Retained))
        {
            self.set(earlier, Some(Standing::Replaced), None)?;
        }
        answer
    }

    /// Returns what the caller is told.
    fn retain(&mut self, call: &Call, request_id: &str, mut refusal: Error) -> Result<Error> {
        let (account, code) = (self.caller.account.clone(), refusal.code.name.to_owned());
        let reason = redact(&refusal.message).into_owned();
        let content =
            serde_json::to_vec(&Retained { account, call: redacted(call), at: now(), code, reason })?;
        let sql = "SELECT count(*), CAST(coalesce(sum(length(content)), 0) AS BIGINT) FROM requests
                   WHERE project = $1 AND account = $2 AND state = 'retained' AND id <> $3";
        let used =
            self.db.first(sql, values![self.head.project, &*self.caller.account, self.key(request_id)])?;
        let mut used = used.expect("a count has a row");
        if used.take::<i64>()? >= RETAINED_MAX
            || used.take::<i64>()? + content.len() as i64 > RETAINED_BYTES_MAX
        {
            let limit = format!("{RETAINED_MAX} retained requests, or {} MiB", RETAINED_BYTES_MAX >> 20);
            return Ok(codes::RETAINED_FULL
                .error(format!(
                    "not saved: {refusal}; and it cannot be retained, since you have {limit} of them here"
                ))
                .hint(
                    "Keep the fields, retry or discard some (`leftoff hub request list`), and send it again.",
                ));
        }
        self.set(request_id, Some(Standing::Retained), Some(content))?;
        let mut data = refusal.data.take().map_or_else(|| json!({}), |data| *data);
        data.as_object_mut().map(|data| data.insert("retained".to_owned(), request_id.into()));
        Ok(refusal.data(data))
    }

    fn dispose(&mut self, request_id: &str, disposal: Disposal) -> Result<Answer<Reply>> {
        let (standing, checkpoint) = match disposal {
            Disposal::Retry => {
                let call = self.retained(request_id)?.call;
                self.caller.require(self.name, call.role()?)?;
                return self.write(&call, request_id);
            }
            Disposal::Discard => (Standing::Discarded, None),
            Disposal::Cover(id) => match self.workspace.show(&id, &Paging::default())? {
                Shown::Checkpoint(detail) => (Standing::Covered, Some(detail.checkpoint.id)),
                _ => {
                    return Err(BAD_INPUT
                        .error(format!("{} is not a checkpoint", text::code(&id, 80)))
                        .hint("`leftoff history` lists them."));
                }
            },
        };
        let data = json!({ "request_id": request_id, "state": standing, "checkpoint": checkpoint });
        if self.pending.standings.0.get(&self.key(request_id)) == Some(&standing) {
            return written(Answer { data, outcome: Outcome::AlreadyApplied });
        }
        self.retained(request_id)?;
        self.pending.has_erased = true;
        self.set(request_id, Some(standing), None).and_then(|()| written(Answer::new(data)))
    }
}

impl Hub {
    pub(super) async fn call(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        project: &str,
        call: Call,
    ) -> Result<Answer<Reply>> {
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

    pub(super) async fn retained(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        project: &str,
    ) -> Result<Vec<Retained>> {
        self.visit(project, Need::new(caller, Role::Reader), |turn| {
            let sql = "SELECT content FROM requests WHERE project = $1 AND account = $2 AND state = 'retained' ORDER BY at DESC";
            let rows = turn.db.query(sql, values![turn.head.project, &*turn.caller.account])?;
            rows.into_iter().map(|mut row| Ok(serde_json::from_slice(&row.take::<Vec<u8>>()?)?)).collect()
        })
        .await
    }

    pub(super) async fn download(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        project: &str,
        request_id: String,
    ) -> Result<Retained> {
        self.visit(project, Need::new(caller, Role::Reader), move |turn| turn.retained(&request_id)).await
    }

    /// Someone who has lost the right to write can still erase what they sent.
    pub(super) async fn dispose(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        project: &str,
        request_id: String,
        disposal: Disposal,
    ) -> Result<Answer<Reply>> {
        let mut ids = vec![request_id.clone()];
        if let Disposal::Retry = disposal {
            ids.extend(
                self.download(caller.clone(), project, request_id.clone()).await?.call.replaces_request_id,
            );
        }
        let requests = ids.iter().map(|id| Request::key_of(&caller.account, id)).collect();
        let need = Need { caller, role: Role::Reader, writes: true, requests };
        self.visit(project, need, move |turn| turn.dispose(&request_id, disposal)).await
    }
}
