//! Closing out, saving a closeout's answers as they are typed, and recovering what was cut short.

use std::path::Path;

use leftoff_ledger::{Answer, Id, Outcome, Record, Result, Time};
use leftoff_work::checkpoint::{self, Answers, Checkpoint, Closeout, Draft, Timing};
use leftoff_work::lane::OnLane;
use leftoff_work::session::Run;
use leftoff_work::snapshot::Moment;
use leftoff_work::{Machine, text, when};
use serde::Deserialize;

use crate::scan::Extent;
use crate::sync::Occasion;
use crate::{Workspace, Write, codes, now, process, read_text};

const FILE_BYTES_MAX: u64 = 16 * 1024 * 1024;

pub type Closed = OnLane<Record<Checkpoint>>;

/// A closeout that was kept in a file: its fields alone, what a `not_saved` answer echoed, or a browser's
/// recovery copy.
#[derive(Default)]
pub struct Saved {
    pub request_id: Option<String>,
    /// The `--lane` that it was given with.
    pub lane: Option<String>,
    /// Whose request it is. A request id counts once for each person.
    pub account: Option<String>,
    /// The request that it is an edited successor of.
    pub replaces_request_id: Option<String>,
    pub closeout: Closeout,
}

impl Saved {
    pub fn read(path: &Path) -> Result<Self> {
        let bad = |why: String| {
            codes::BAD_FILE.error(format!("{} is not a closeout: {why}", path.display())).hint(
                r#"It should be JSON such as {"outcome": "partial", "summary": "…", "next": "…"}, or the output of a closeout that was not saved."#,
            )
        };
        let json: serde_json::Value = serde_json::from_str(&read_text(path, FILE_BYTES_MAX)?)
            .map_err(|error| bad(error.to_string()))?;
        let saved = json.get("data").unwrap_or(&json);
        let mut fields = saved
            .get("fields")
            .unwrap_or(saved)
            .as_object()
            .cloned()
            .ok_or_else(|| bad("it is not an object".to_owned()))?;
        let mut beside = |name: &str| {
            let value = fields.remove(name).or_else(|| saved.get(name).cloned());
            Option::deserialize(value.unwrap_or_default()).map_err(|error| bad(format!("{name}: {error}")))
        };
        let (request_id, lane) = (beside("request_id")?, beside("lane")?);
        let (account, replaces_request_id): (Option<String>, _) =
            (beside("account")?, beside("replaces_request_id")?);
        let known = serde_json::to_value(Closeout::default())?;
        if let Some(unknown) = fields.keys().find(|name| known.get(name).is_none()) {
            let names: Vec<&str> =
                known.as_object().into_iter().flat_map(|known| known.keys()).map(String::as_str).collect();
            return Err(bad(format!("it has the unknown field {unknown:?}"))
                .hint(format!("The fields are: {}, lane, request_id.", names.join(", "))));
        }
        if let Some(serde_json::Value::String(outcome)) = fields.get_mut("outcome") {
            *outcome = outcome.trim().to_lowercase();
        }
        fields.retain(|_, value| !value.is_null());
        Ok(Self {
            request_id,
            lane,
            account: account.map(|account| text::name("person", &account)).transpose()?,
            replaces_request_id,
            closeout: Closeout::deserialize(serde_json::Value::Object(fields))
                .map_err(|error| bad(error.to_string()))?,
        })
    }
}

/// A time as someone typed it, in their time zone.
pub fn typed_time(text: &str) -> Result<Time> {
    let parsed = when::parse(text, &jiff::ZonedDateTime::now());
    parsed
        .map(Time::from)
        .map_err(|error| leftoff_work::codes::BAD_TIME.error(error.message).hint(error.hint))
}

impl Workspace {
    /// `draft` is the draft that the closeout completes.
    pub fn closeout(
        &mut self,
        closeout: &Closeout,
        request_id: Option<String>,
        draft: Option<Id>,
    ) -> Result<Answer<Closed>> {
        closeout.validate()?;
        let at = closeout.at.as_deref().map(typed_time).transpose()?;
        let scan = (!closeout.retroactive)
            .then_some((Moment::At("at a closeout"), Extent { recheck_unpushed: true, ..Extent::default() }));
        if let Some(session) = &closeout.session {
            self.read(|_, view| leftoff_work::session::find(view, session))?;
            // The account then stands beside the recovered one, whichever of the two was asked for first.
            // If storage fails here it fails below too, and there the fields are echoed.
            match self.recover() {
                Err(error) if error.outcome() != Outcome::NotSaved => return Err(error),
                _ => {}
            }
        }
        self.write_on_tree(
            Write { verb: "closeout", request_id, fields: closeout },
            scan,
            |workspace, tx, taken| {
                let timing = if closeout.retroactive {
                    Timing::Retroactive { at }
                } else {
                    Timing::Live { snapshot: taken.map(|taken| taken.snapshot) }
                };
                let lane = workspace.lane(tx)?;
                let closed = checkpoint::closeout(tx, closeout, &lane, timing)?;
                draft.into_iter().try_for_each(|draft| tx.remove::<Draft>(draft))?;
                Ok(closed)
            },
        )
        .inspect(|_| self.sync_briefly(Occasion::Closeout))
    }

    /// This person's latest closeout on the lane that was begun and not finished.
    pub fn abandoned_draft(&mut self) -> Result<Option<Record<Draft>>> {
        self.read(|workspace, view| {
            let (lane, person) = (workspace.lane_id(view)?, workspace.person());
            Ok(Draft::abandoned(view, &workspace.machine())?
                .into_iter()
                .find(|draft| Some(draft.lane_id) == lane && draft.person == person))
        })
    }

    /// Stores the answers so far under `id`. `at` is when the work stopped, if that was not just now.
    pub fn save_draft(&mut self, id: Id, answers: &Answers, at: Option<Time>) -> Result<()> {
        let answers = answers.cleaned()?;
        let process = process::current()?;
        let scan = at.is_none().then_some((Moment::At("at a closeout"), Extent::default()));
        let saved = self.write_on_tree(
            Write { verb: "draft", request_id: None, fields: &answers },
            scan,
            |workspace, tx, taken| {
                let (author, lane_id) = (tx.author(), workspace.lane(tx)?.ensure(tx)?);
                let draft = Draft {
                    lane_id,
                    session: author.session.filter(|_| at.is_none()),
                    actor: author.actor.clone(),
                    person: author.person.clone(),
                    process: process.clone(),
                    at: at.unwrap_or(tx.now()),
                    snapshot: taken.map(|taken| taken.snapshot),
                    answers: answers.clone(),
                };
                tx.put(id, &draft)
            },
        );
        saved.map(drop)
    }

    /// Returns the new checkpoints. Where there is nothing to recover, nothing is written.
    pub fn recover(&mut self) -> Result<Vec<Closed>> {
        let author = self.read(|workspace, view| {
            let machine: &dyn Machine = &workspace.machine();
            let over = Run::unsettled(view, 1, |run| run.status(machine).is_over())?;
            let idle = over.is_empty()
                && Draft::abandoned(view, machine)?.is_empty()
                && workspace.spool().waiting().is_empty();
            (!idle).then(|| workspace.author(view)).transpose()
        })?;
        let Some(author) = author else { return Ok(Vec::new()) };
        self.prepare()
            .and_then(|()| {
                self.commit(|workspace, batch| {
                    checkpoint::recover(batch, &workspace.machine(), &author, now())
                })
            })
            .map_err(crate::write::unconfirmed)
    }
}
