//! Everything that one commit holds: requests that are decided here, and ops that came from elsewhere.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::log::Head;
use crate::redact::{redact, redact_json};
use crate::{Change, Header, Id, Op, Outcome, Result, Scope, Time, Tx, View, codes};

const REQUEST_ID_BYTES_MAX: usize = 200;

/// Who writes.
#[derive(Clone, Debug)]
pub struct Author {
    /// The human behind the write. Request ids are theirs alone.
    pub person: String,
    /// A label: the agent, or the person.
    pub actor: String,
    pub session: Option<Id>,
}

/// One attempt to write. The same id and fields may be sent any number of times.
#[derive(Clone, Debug)]
pub struct Request {
    pub id: String,
    pub verb: &'static str,
    pub author: Author,
    pub at: Time,
    pub(crate) fingerprint: Id,
    /// The id was made just now, so there can be no receipt for it.
    fresh: bool,
}

impl Request {
    /// `fields` are the arguments as typed, without the session, the clock or the checkout, which
    /// may all differ on a retry.
    pub fn new(
        verb: &'static str,
        id: Option<String>,
        fields: &impl Serialize,
        author: Author,
        at: Time,
    ) -> Result<Self> {
        let fresh = id.is_none();
        let id = id.unwrap_or_else(|| Id::random().to_string());
        Self::check_id(&id)?;
        let mut fields = serde_json::to_value(fields)?;
        redact_json(&mut fields);
        fields.sort_all_objects();
        let fingerprint = Id::derive(&[verb.as_bytes(), fields.to_string().as_bytes()]);
        Ok(Self { id, verb, author, at, fingerprint, fresh })
    }

    pub fn check_id(id: &str) -> Result<()> {
        if id.trim().is_empty() || id.len() > REQUEST_ID_BYTES_MAX {
            return Err(codes::BAD_ID
                .error(format!("a request id has 1 to {REQUEST_ID_BYTES_MAX} bytes"))
                .hint("Use a UUID."));
        }
        Ok(())
    }

    /// A request of its own for what is stored alongside this one, such as a snapshot.
    pub fn aside(&self) -> Self {
        Self { id: Id::random().to_string(), fresh: true, ..self.clone() }
    }

    pub fn key(&self) -> Id {
        Self::key_of(&self.author.person, &self.id)
    }

    pub fn key_of(person: &str, id: &str) -> Id {
        Id::derive(&[person.as_bytes(), id.as_bytes()])
    }

    /// The header of an op that it makes, yet to be sealed.
    pub(crate) fn header(&self, key: Id, clock: u64, scope: Scope, changes: Vec<Change>) -> Header {
        Header {
            key,
            clock,
            at: self.at,
            scope,
            actor: redact(&self.author.actor).into_owned(),
            session: self.author.session,
            verb: self.verb.to_owned(),
            changes,
            body_hash: Default::default(),
        }
    }

    /// A request that writes both scopes makes an op for each.
    pub(crate) fn key_for(&self, scope: Scope) -> Id {
        match scope {
            Scope::Shared => self.key(),
            Scope::Local => self.key().child("local"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Answer<R> {
    pub data: R,
    /// `Ok`, or `AlreadyApplied` for the first answer given again.
    pub outcome: Outcome,
}

impl<R> Answer<R> {
    pub fn new(data: R) -> Self {
        Self { data, outcome: Outcome::Ok }
    }

    pub fn map<U>(self, show: impl FnOnce(R) -> U) -> Answer<U> {
        Answer { data: show(self.data), outcome: self.outcome }
    }

    pub fn try_map<U>(self, show: impl FnOnce(R) -> Result<U>) -> Result<Answer<U>> {
        Ok(Answer { data: show(self.data)?, outcome: self.outcome })
    }
}

impl View<'_> {
    /// The first answer to `request`, if it was already applied.
    pub fn receipt<R: DeserializeOwned>(&self, request: &Request) -> Result<Option<Answer<R>>> {
        if request.fresh {
            return Ok(None);
        }
        let mut ops = self.ops_with_key(request.key_for(Scope::Shared))?;
        if ops.is_empty() {
            ops = self.ops_with_key(request.key_for(Scope::Local))?;
        }
        let Some(key) = ops.first().map(|op| op.header.key) else { return Ok(None) };
        let stands =
            |op: &&Op| op.body.fingerprint == request.fingerprint && !ops.iter().any(|twin| twin.shadows(op));
        let first = ops.iter().find(stands).ok_or_else(|| {
            codes::REQUEST_REUSED
                .error(format!(
                    "request id {:?} was already used with other fields (op {})",
                    request.id,
                    key.short()
                ))
                .hint(format!(
                    "If this is a new request, leave the id out or use a fresh one, such as {}",
                    Id::random()
                ))
        })?;
        let data = serde_json::from_str(first.body.reply.as_deref().unwrap_or("null"))?;
        Ok(Some(Answer { data, outcome: Outcome::AlreadyApplied }))
    }
}

pub struct Batch<'a> {
    pub(crate) view: View<'a>,
    pub(crate) head: Head,
    /// A purge has erased text that the files still hold.
    pub(crate) blanked: bool,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(view: View<'a>, head: Head) -> Self {
        Self { view, head, blanked: false }
    }

    pub fn view(&self) -> &View<'a> {
        &self.view
    }

    /// Runs `decide` unless the request was already applied. An error must end the batch, or be
    /// contained by [`Batch::attempt`].
    pub fn request<R: Serialize + DeserializeOwned>(
        &mut self,
        request: &Request,
        decide: impl FnOnce(&mut Tx<'_>) -> Result<R>,
    ) -> Result<Answer<R>> {
        if let Some(answer) = self.view.receipt(request)? {
            return Ok(answer);
        }
        let mut tx = Tx::new(self.view, &mut self.head, request);
        let data = decide(&mut tx)?;
        let mut reply = serde_json::to_value(&data)?;
        redact_json(&mut reply);
        tx.finish((!reply.is_null()).then(|| reply.to_string()))?;
        Ok(Answer::new(data))
    }

    /// Takes back what `work` wrote if it fails, and lets the batch go on.
    pub fn attempt<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<Result<R>> {
        let (connection, head) = (self.view.connection, self.head);
        connection.execute_batch("SAVEPOINT attempt")?;
        let result = work(self);
        if result.is_err() {
            connection.execute_batch("ROLLBACK TO attempt")?;
            self.head = head;
        }
        connection.execute_batch("RELEASE attempt")?;
        Ok(result)
    }
}
