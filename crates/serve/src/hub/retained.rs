//! Hosted writes that met a conflict or a pause. They are kept apart from the project's history, until their
//! author retries, covers or discards them.

use std::collections::HashMap;
use std::sync::Arc;

use leftoff_host::actions::Shown;
use leftoff_host::now;
use leftoff_ledger::redact::{redact, redact_json};
use leftoff_ledger::{Answer, Error, Id, Outcome, Paging, Request, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::role::Role;
use leftoff_work::{Named, text};
use serde_json::json;

use super::Hub;
use super::access::Caller;
use super::batch::Turn;
use super::database::{Db, values};
use super::desk::Need;
use crate::api::{Call, Reply};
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
pub(super) fn redacted(call: &Call) -> Call {
    let mut call = call.clone();
    call.fields.values_mut().for_each(redact_json);
    call
}

impl Turn<'_> {
    fn key(&self, request_id: &str) -> Id {
        Request::key_of(&self.caller.account, request_id)
    }

    /// Of a request that the job's [`Need`] names.
    pub fn standing(&self, request_id: &str) -> Option<Standing> {
        self.pending.standings.0.get(&self.key(request_id)).copied()
    }

    pub fn retained(&mut self, request_id: &str) -> Result<Retained> {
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
    pub fn set(
        &mut self,
        request_id: &str,
        standing: Option<Standing>,
        content: Option<Vec<u8>>,
    ) -> Result<()> {
        let (project, key) = (self.head.project, self.key(request_id));
        self.db.execute("DELETE FROM requests WHERE project = $1 AND id = $2", values![project, key])?;
        self.pending.standings.0.remove(&key);
        let Some(standing) = standing else { return Ok(()) };
        self.pending.standings.0.insert(key, standing);
        let row = values![project, key, &*self.caller.account, standing.name(), now(), content];
        self.db.execute("INSERT INTO requests VALUES ($1, $2, $3, $4, $5, $6)", row).map(drop)
    }

    /// Returns what the caller is told.
    pub fn retain(&mut self, call: &Call, request_id: &str, mut refusal: Error) -> Result<Error> {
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
        let then = match refusal.code == codes::HUB_PAUSED {
            true => format!(
                "Then send it again, or run: leftoff hub request retry {}",
                text::shell_word(request_id)
            ),
            false => "To edit it, send it with a fresh `request_id`, and this one as `replaces_request_id`."
                .to_owned(),
        };
        let hint = format!("{}\nThe request is retained. {then}", refusal.advice());
        Ok(refusal.data(data).hint(hint))
    }

    fn dispose(&mut self, request_id: &str, disposal: Disposal) -> Result<Reply> {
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
        if self.standing(request_id) == Some(standing) {
            return Reply::of(&Answer { data, outcome: Outcome::AlreadyApplied });
        }
        self.retained(request_id)?;
        self.pending.has_erased = true;
        self.set(request_id, Some(standing), None).and_then(|()| Reply::ok(data))
    }
}

impl Hub {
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
    ) -> Result<Reply> {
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
