//! What a hook does when it cannot write: it leaves the event, or word of its loss, for the next write.

use std::time::Duration;

use leftoff_ledger::redact::redact_json;
use leftoff_ledger::{Author, Batch, Error, Request, Result, Spool, Spooled, Time};
use leftoff_work::gap::Gap;
use leftoff_work::lane::LaneRef;
use leftoff_work::session::{Run, Seat};
use leftoff_work::text;
use leftoff_work::trace::{self, Event, Observed};
use serde::{Deserialize, Serialize};

use super::Whereabouts;
use crate::setup::Limits;
use crate::site::Site;
use crate::{Environment, Workspace, now};

/// After this long, a spool file that is not whole has no writer any more.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);
/// Bounds what one write spends on a backlog. The next write goes on.
const TAKEN_AT_ONCE_MAX: usize = 2000;

#[derive(Serialize, Deserialize)]
enum Deferred {
    Event { event: Box<Event>, person: String, actor: String, branch: Option<String>, seat: Option<Seat> },
    Gap(String),
}

fn put(workspace: &Workspace, at: Time, deferred: &Deferred) -> Result<()> {
    let mut json = serde_json::to_value(deferred)?;
    redact_json(&mut json);
    workspace.spool().put(at, json.to_string().as_bytes())
}

pub(super) fn defer(workspace: &Workspace, event: &Event, author: &Author, at: Time) -> Result<()> {
    let site = workspace.site.as_ref();
    let (person, actor) = (author.person.clone(), author.actor.clone());
    put(
        workspace,
        at,
        &Deferred::Event {
            event: Box::new(event.clone()),
            person,
            actor,
            branch: site.and_then(Site::branch),
            seat: site.map(Site::seat),
        },
    )
}

pub(super) fn note_gap(environment: Environment, place: &Whereabouts, error: &Error) -> Result<()> {
    let limits = Limits::read(&environment.home)?;
    let Some(mut workspace) = super::recording::workspace(environment, place, &limits) else { return Ok(()) };
    workspace.register()?;
    put(&workspace, now(), &Deferred::Gap(text::head(&error.message, 300)))?;
    // Any commit takes the spool in. If this one fails, a later one will.
    workspace.commit(|_, _| Ok(()))
}

/// Records what is waiting, and returns the files to discard once the commit is synced.
pub(crate) fn take_in(batch: &mut Batch<'_>, spool: &Spool) -> Result<Vec<Spooled>> {
    let mut waiting = spool.waiting();
    waiting.retain(|spooled| spooled.whole || now().since(spooled.at) > ABANDONED_AFTER);
    waiting.truncate(TAKEN_AT_ONCE_MAX);
    for spooled in &waiting {
        let Some(bytes) = spooled.read() else { continue };
        // The file's name is the request id, so an event is taken in once even if discarding it fails.
        let request = |author: Author| {
            Request::new("hook", Some(format!("spool {}", spooled.name)), &(), author, spooled.at)
        };
        let cause = match serde_json::from_slice(&bytes) {
            Ok(Deferred::Event { event, person, actor, branch, seat }) => {
                let request = request(Author { person, actor, session: Some(event.agent.id()) })?;
                let recorded = batch.attempt(|batch| {
                    batch.request(&request, |tx| {
                        let kept = Run::of(tx, event.agent.id())?
                            .map_or(LaneRef::Default, |run| LaneRef::Id(run.lane_id));
                        let lane_id = branch.map_or(kept, LaneRef::Branch).ensure(tx)?;
                        trace::record(
                            tx,
                            &event,
                            Observed { lane_id, seat, snapshot: None, files: Vec::new() },
                        )
                    })
                })?;
                match recorded {
                    Ok(_) => continue,
                    Err(error) if error.code == leftoff_ledger::codes::STORAGE => return Err(error),
                    Err(error) => error.message,
                }
            }
            Ok(Deferred::Gap(cause)) => cause,
            Err(_) => "a hook could not save its event: it was killed, or the disk was full".to_owned(),
        };
        let author = Author { person: String::new(), actor: "leftoff".to_owned(), session: None };
        batch.request(&request(author)?, |tx| tx.create(&Gap { at: spooled.at, cause }).map(drop))?;
    }
    Ok(waiting)
}
