//! Writing to a workspace: one request, decided and committed once.

use leftoff_ledger::{Access, Answer, Batch, Error, Id, Ledger, Outcome, Request, Result, Time, Tx, View};

use leftoff_work::snapshot::{self, Moment, Taken};
use leftoff_work::{SCHEMA, text};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::scan::{self, Extent};

use crate::{Workspace, hook, now};

/// One write, as it was asked for.
pub struct Write<'a, F> {
    pub verb: &'static str,
    pub request_id: Option<String>,
    pub fields: &'a F,
}

impl Workspace {
    /// One commit, which first takes in whatever hooks have spooled. The project must be prepared.
    pub(crate) fn commit<R>(&mut self, work: impl FnOnce(&Self, &mut Batch<'_>) -> Result<R>) -> Result<R> {
        self.connect(Access::Write)?;
        let (mut ledger, access) = self.ledger.take().expect("the ledger was just opened");
        let mut taken_in = Vec::new();
        let result = ledger.write(|batch| {
            if !self.is_hosted {
                taken_in = hook::take_in(batch, &self.spool())?;
            }
            work(self, batch)
        });
        self.ledger = Some((ledger, access));
        result.inspect(|_| taken_in.into_iter().for_each(|spooled| spooled.discard()))
    }

    pub(crate) fn request<F: Serialize>(
        &self,
        view: &View<'_>,
        write: &Write<'_, F>,
        at: Time,
    ) -> Result<Request> {
        Request::new(
            write.verb,
            write.request_id.clone(),
            &(write.fields, &self.named_lane),
            self.author(view)?,
            at,
        )
    }

    /// The op that this person's request with that id made, if it was accepted.
    pub fn accepted(&mut self, request_id: &str) -> Result<Option<Id>> {
        let key = Request::key_of(&self.person(), request_id);
        Ok(self.read(|_, view| view.ops_with_key(key))?.first().map(|_| key))
    }

    /// Decides and stores one request.
    pub(crate) fn write<F: Serialize, R: Serialize + DeserializeOwned>(
        &mut self,
        write: Write<'_, F>,
        decide: impl Fn(&Self, &mut Tx<'_>) -> Result<R>,
    ) -> Result<Answer<R>> {
        self.write_on_tree(write, None, |workspace, tx, _| decide(workspace, tx))
    }

    /// As [`Self::write`], but with a snapshot of the checkout first if `scan` is given. A checkout that
    /// cannot be scanned does not stop the write: `decide` gets no snapshot.
    pub(crate) fn write_on_tree<F: Serialize, R: Serialize + DeserializeOwned>(
        &mut self,
        write: Write<'_, F>,
        scan: Option<(Moment<'_>, Extent<'_>)>,
        decide: impl Fn(&Self, &mut Tx<'_>, Option<&Taken>) -> Result<R>,
    ) -> Result<Answer<R>> {
        let mut request_id = write.request_id.clone();
        let begin_scan = |this: &Self| {
            scan.zip(this.site.as_ref()).map(|((_, extent), site)| scan::begin(site, extent.only))
        };
        let attempt = |this: &mut Self| {
            // Git runs while the store is opened. Making a store takes long enough to pass for a slow scan.
            let begun = this.exists().then(|| begin_scan(this)).flatten();
            let request = this.read(|workspace, view| workspace.request(view, &write, now()))?;
            request_id = Some(request.id.clone());
            if !this.exists() {
                // A request that is refused must not leave a project behind, so it is tried on nothing first.
                Ledger::in_memory(SCHEMA)?
                    .write(|batch| batch.request(&request, |tx| decide(this, tx, None)))?;
            }
            this.prepare()?;
            let capture = match scan.zip(begun.or_else(|| begin_scan(this))) {
                Some(((moment, extent), begun)) => match this.read(|workspace, view| {
                    scan::capture(
                        workspace.require_site()?,
                        view,
                        begun?,
                        (request.author.session, moment),
                        extent,
                    )
                }) {
                    Err(error) if scan::cannot_look(&error) => {
                        this.warnings.push(format!("no snapshot was taken: {error}"));
                        None
                    }
                    capture => Some(capture?),
                },
                None => None,
            };
            this.commit(|workspace, batch| {
                if let Some(answer) = batch.view().receipt(&request)? {
                    return Ok(answer);
                }
                let (before, mut taken) = (batch.view().op_count()?, None);
                batch.request(&request.aside(), |tx| {
                    workspace.ensure_agent_session(tx)?;
                    let store = |capture| {
                        let lane = workspace.require_site()?.lane(tx)?.ensure(tx)?;
                        snapshot::store(tx, lane, capture)
                    };
                    taken = capture.map(store).transpose()?;
                    Ok(())
                })?;
                let answer = batch.request(&request, |tx| decide(workspace, tx, taken.as_ref()))?;
                workspace.hold_guest_to_role(batch.view(), before)?;
                workspace.offer_to_hub(batch.view(), before).map(|()| answer)
            })
        };
        self.arbitrated(attempt).map_err(|error| not_saved(error, write.fields, request_id))
    }
}

/// For a write, a storage failure means that it was not saved.
pub(crate) fn unconfirmed(mut error: Error) -> Error {
    if error.code == leftoff_ledger::codes::STORAGE {
        error.code = leftoff_ledger::codes::NOT_SAVED;
    }
    error
}

/// Gives a write that storage did not confirm all that is needed to send it again.
fn not_saved(error: Error, fields: &impl Serialize, request_id: Option<String>) -> Error {
    let mut error = unconfirmed(error);
    if error.outcome() != Outcome::NotSaved {
        return error;
    }
    let request_id = request_id.unwrap_or_else(|| Id::random().to_string());
    let hint = format!(
        "{} Then send it again with --request-id {}",
        error.hint.as_deref().unwrap_or_default(),
        text::shell_word(&request_id)
    );
    error.message = format!("not saved: {}", error.message);
    error.hint(hint.trim_start()).data(serde_json::json!({ "request_id": request_id, "fields": fields }))
}
