//! Recording a translated event, with a snapshot where the event calls for one.

use std::path::Path;
use std::time::Duration;

use leftoff_ledger::{Access, Author, Batch, Request, Result, Time, View};
use leftoff_work::checkpoint::recover;
use leftoff_work::gap::Gap;
use leftoff_work::session::{Run, TurnState};
use leftoff_work::shell::Impact;
use leftoff_work::snapshot::{self, Capture, Loss, Moment, Worktree};
use leftoff_work::trace::{self, Event, Happening, Observed};

use super::{Reply, Whereabouts, spooling};
use crate::project::Registry;
use crate::scan::{self, Extent, HURRIED};
use crate::setup::Limits;
use crate::site::Site;
use crate::sync::Occasion;
use crate::{Environment, Workspace, now};

/// How long a hook waits for the store before it spools its event.
const STORE_PATIENCE: Duration = Duration::from_millis(300);
const GIT_PATIENCE: Duration = Duration::from_secs(5);

/// The project that an event belongs to. `None` outside any project, and where recording is off.
pub(super) fn workspace(environment: Environment, place: &Whereabouts, limits: &Limits) -> Option<Workspace> {
    let registry = Registry(&environment.home);
    let dir = place.dir.clone();
    let started_in = place.started_in.clone().filter(|started_in| *started_in != dir);
    if !limits.covers(&dir) || started_in.as_ref().is_some_and(|started_in| !limits.covers(started_in)) {
        return None;
    }
    let resolved = dir.canonicalize().ok();
    let locate = |dir: &Path| registry.locate(&dir.canonicalize().ok()?);
    let common_dir = |site: &Site| site.repository.as_ref().map(|repository| repository.common_dir.clone());
    // The agent's shell may wander off, but its session stays with the project that it began in.
    let found = match (
        resolved.as_deref().and_then(|dir| registry.locate(dir)),
        started_in.as_deref().and_then(locate),
    ) {
        (Some(here), _) if here.0.is_recording_off() => return None,
        (Some(here), Some(home)) if common_dir(&here.0) != common_dir(&home.0) => Some(home),
        (here, home) => here.or(home),
    };
    let (site, project) = match found {
        Some((site, project)) => (Some(site), project),
        // The call may just have deleted its own checkout.
        None => (None, Some(registry.once_at(&dir).filter(|_| !dir.exists())?)),
    };
    if site.as_ref().is_some_and(Site::is_recording_off) {
        return None;
    }
    let dir = resolved.unwrap_or(dir);
    let mut workspace = Workspace::at(environment, site, project, dir, Access::Write);
    workspace.patience = STORE_PATIENCE;
    workspace.site.iter_mut().for_each(|site| site.git.patience = GIT_PATIENCE);
    Some(workspace)
}

pub(super) fn record(mut environment: Environment, place: &Whereabouts, mut event: Event) -> Result<Reply> {
    let limits = Limits::read(&environment.home)?;
    if !limits.admit(&place.dir, &mut event.happening) {
        return Ok(Reply::default());
    }
    // The payload names the session. What the environment says may be an outer agent's.
    (environment.session, environment.agents) = (None, vec![event.agent.clone()]);
    let Some(mut workspace) = workspace(environment, place, &limits) else {
        return Ok(Reply::default());
    };
    localize(&workspace, &mut event);
    let actor = workspace.environment.actor.clone().unwrap_or_else(|| event.agent.client.actor().to_owned());
    let author = Author { person: workspace.person(), actor, session: Some(event.agent.id()) };
    workspace.register()?;
    if matches!(event.happening, Happening::Started(_)) {
        workspace.sync_briefly(Occasion::SessionStart);
    }
    let at = now();
    let losses = match store(&mut workspace, &event, &author, at) {
        Ok(losses) => losses,
        Err(_) => spooling::defer(&workspace, &event, &author, at).map(|()| Vec::new())?,
    };
    if is_worth_sending(&event.happening) {
        workspace.sync_briefly(Occasion::MidTurn);
    } else if matches!(event.happening, Happening::CallEnded { .. }) {
        workspace.sync_briefly(Occasion::Reading);
    }
    match &event.happening {
        Happening::Started(source) => {
            let packet = workspace.packet(*source == trace::StartSource::Compact);
            let told = packet.map(|packet| packet.injection(*source));
            let cannot = |error| {
                Some(format!(
                    "leftoff cannot read this project's record, so earlier work may exist that is not shown: {error}"
                ))
            };
            Ok(Reply { to_agent: told.unwrap_or_else(cannot), to_user: None })
        }
        Happening::CallEnded { .. } => Ok(rescue(&workspace, &losses)),
        Happening::TurnEnded { .. } => {
            workspace.sync_briefly(Occasion::TurnEnd);
            Ok(Reply {
                to_agent: None,
                to_user: workspace.warnings.pop().map(|why| format!("leftoff: {why}")),
            })
        }
        _ => Ok(Reply::default()),
    }
}

/// What another machine needs if this one dies before the turn ends.
fn is_worth_sending(happening: &Happening) -> bool {
    match happening {
        Happening::Prompted(_) => true,
        Happening::CallBegan { action, .. } => action.can_write() && !action.is_edit(),
        Happening::CallEnded { action, .. } => action.can_write(),
        _ => false,
    }
}

/// Makes the action's places relative to the checkout.
fn localize(workspace: &Workspace, event: &mut Event) {
    let Some((site, action)) = workspace.site.as_ref().zip(event.happening.action_mut()) else { return };
    if action.command.is_some() {
        action.dir = site.place(&workspace.dir);
    }
    for path in &mut action.paths {
        let inside =
            site.relative(&workspace.dir, Path::new(path)).filter(|inside| !inside.as_os_str().is_empty());
        *path = inside.unwrap_or_else(|| workspace.dir.join(&*path)).to_string_lossy().into_owned();
    }
}

fn rescue(workspace: &Workspace, losses: &[Loss]) -> Reply {
    let lines: Vec<String> =
        losses.iter().map(|loss| format!("leftoff: {}", loss.alarm(&workspace.machine()))).collect();
    let text = (!lines.is_empty()).then(|| lines.join("\n"));
    Reply { to_agent: text.clone(), to_user: text }
}

fn store(workspace: &mut Workspace, event: &Event, author: &Author, at: Time) -> Result<Vec<Loss>> {
    let has_spool = !workspace.spool().waiting().is_empty();
    let plan = workspace.read(|workspace, view| {
        if !has_spool && !trace::is_news(view, event)? {
            return Ok(None);
        }
        let capture = workspace.site.as_ref().map(|site| capture(site, view, event)).transpose();
        Ok(Some(capture.map(Option::flatten)))
    })?;
    let Some(capture) = plan else { return Ok(Vec::new()) };
    let request = Request::new("hook", None, &(), author.clone(), at)?;
    workspace.commit(|workspace, batch| {
        // A resumed session has the id of the one that died, so that one is settled first.
        if matches!(event.happening, Happening::Started(_)) {
            recover(batch, &workspace.machine(), author, at)?;
        }
        store_in(workspace, batch, &request, event, capture)
    })
}

fn store_in(
    workspace: &Workspace,
    batch: &mut Batch<'_>,
    request: &Request,
    event: &Event,
    capture: Result<Option<Capture>>,
) -> Result<Vec<Loss>> {
    let mut losses = Vec::new();
    batch.request(request, |tx| {
        let session = event.agent.id();
        let lane_id = match (&workspace.site, Run::of(tx, session)?) {
            (None, Some(run)) => run.lane_id,
            _ => workspace.lane(tx)?.ensure(tx)?,
        };
        let mut observed = Observed {
            lane_id,
            seat: workspace.site.as_ref().map(Site::seat),
            snapshot: None,
            files: Vec::new(),
        };
        match capture {
            Ok(Some(mut capture)) => {
                let changed = capture.is_new();
                observed.files = std::mem::take(&mut capture.own_files);
                let taken = snapshot::store(tx, lane_id, capture)?;
                match &event.happening {
                    Happening::CallBegan { action, .. } => {
                        snapshot::label_before(tx, taken.snapshot, action, false)?
                    }
                    Happening::CallEnded { key, action, .. } if changed => {
                        let basis = key.find(tx, session)?.and_then(|call| call.start.snapshot);
                        basis
                            .into_iter()
                            .try_for_each(|basis| snapshot::label_before(tx, basis, action, true))?;
                    }
                    _ => {}
                }
                (observed.snapshot, losses) = (Some(taken.snapshot), taken.losses);
            }
            Ok(None) if workspace.site.is_none() => {
                let cause = event.happening.action().map(|action| (session, action));
                losses = snapshot::notice_gone(tx, &workspace.machine(), cause)?;
            }
            Ok(None) => {}
            Err(error) => {
                workspace.site.iter().try_for_each(|site| Worktree::mark_slow(tx, site.seat()))?;
                tx.create(&Gap { at: request.at, cause: format!("no snapshot was taken: {error}") })?;
            }
        }
        trace::record(tx, event, observed)
    })?;
    Ok(losses)
}

/// Scans the checkout if the event can have changed it, or can be about to.
fn capture(site: &Site, view: &View<'_>, event: &Event) -> Result<Option<Capture>> {
    let session = event.agent.id();
    let is_slow = || {
        Ok::<_, leftoff_ledger::Error>(
            view.get::<Worktree>(site.id)?.is_some_and(|worktree| worktree.is_slow()),
        )
    };
    let in_turn = || {
        Ok::<_, leftoff_ledger::Error>(
            Run::of(view, session)?.is_some_and(|run| run.turn == TurnState::Working),
        )
    };
    let moment = match &event.happening {
        Happening::CallBegan { action, .. } => Moment::Before(action),
        Happening::CallEnded { action, .. } => Moment::After(action),
        Happening::Started(_) => Moment::At("at the start of a session"),
        Happening::TurnEnded { .. } => Moment::At("at the end of a turn"),
        // An edit tool's scan takes the rest of the tree as last seen, so see what the user did meanwhile.
        Happening::Prompted(_) => Moment::At("at the start of a turn"),
        Happening::CallsReported(reports)
            if reports.iter().any(|(_, report)| report.exit_code.is_some()) && !is_slow()? =>
        {
            Moment::At("at the end of a background command")
        }
        // Clients give this hook about a second.
        Happening::Ended { .. } if in_turn()? && !is_slow()? => Moment::At("at the end of a session"),
        _ => return Ok(None),
    };
    let mut extent = Extent { time_limit: Some(HURRIED), recheck_unpushed: true, ..Extent::default() };
    let inside: Vec<String>;
    if let Some(action) = event.happening.action() {
        inside = action
            .paths
            .iter()
            .filter(|path| !path.starts_with('/') && !path.starts_with(".git/"))
            .cloned()
            .collect();
        let skipped = if action.is_edit() {
            inside.is_empty()
        } else {
            !action.can_write() || (action.impact < Impact::Removes && is_slow()?)
        };
        if skipped {
            return Ok(None);
        }
        extent.only = if action.is_edit() { &inside } else { &[] };
        extent.recheck_unpushed = action.command.as_ref().is_some_and(|command| command.contains("push"));
    }
    scan::capture(site, view, scan::begin(site, extent.only)?, (Some(session), moment), extent).map(Some)
}
