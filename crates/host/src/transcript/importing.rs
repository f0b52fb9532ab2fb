//! Streaming a transcript into the store.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use leftoff_ledger::{Author, IoContext, Request, Result, Time, Tx, View};
use leftoff_work::checkpoint::recover;
use leftoff_work::dismissal::Dismissal;
use leftoff_work::lane::LaneRef;
use leftoff_work::session::{self, AgentSession, Arrival, Client, Exit, Run, Session, Status};
use leftoff_work::trace::{CallOutcome, Happening, Replay, Replayed, Turn};
use leftoff_work::{Named, text};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Overdue, Told, finding, format};
use crate::setup::Limits;
use crate::site::Site;
use crate::{Workspace, codes, now};

const ROW_BYTES_MAX: u64 = 64 * 1024 * 1024;
const BUFFER_BYTES: usize = 256 * 1024;
/// In a repository's whole past, what was cut short longer ago than this needs nobody's attention.
const RECENT: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// What an import added, or would add.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Imported {
    pub sessions: usize,
    pub turns: usize,
    pub calls: usize,
    /// Sessions that were in the record before.
    pub already_recorded: usize,
    /// Sessions in a folder where recording is off.
    pub excluded: usize,
    /// Rows that are torn, too long or not understood.
    pub rows_skipped: usize,
}

/// One transcript on its way in.
struct Import<'a> {
    workspace: &'a mut Workspace,
    path: &'a Path,
    client: Client,
    dry_run: bool,
    quiet_before: Time,
    limits: Limits,
    started_in: Option<PathBuf>,
    told: Told,
    /// From the first event on.
    replay: Option<(AgentSession, Replay)>,
    /// Nothing more of it is wanted.
    is_dropped: bool,
    counts: &'a mut Imported,
}

impl Workspace {
    /// Brings in one session, marked as reconstructed. One that hooks recorded is left as it is.
    pub fn import_transcript(&mut self, path: &Path, client: Client, dry_run: bool) -> Result<Imported> {
        let mut counts = Imported::default();
        Import::new(self, path, client, dry_run, &mut counts)?.run()?;
        Ok(counts)
    }

    /// Brings in transcripts from [`Self::past_transcripts`]. One that cannot be read is a warning.
    pub fn import_past(&mut self, transcripts: &[(Client, PathBuf)]) -> Result<Imported> {
        let mut counts = Imported::default();
        let quiet_before = Time::from_micros(now().micros() - RECENT.as_micros() as i64);
        for (client, path) in transcripts {
            match (Import { quiet_before, ..Import::new(self, path, *client, false, &mut counts)? }).run() {
                Err(error) if error.code == codes::BAD_FILE => self.warnings.push(error.message),
                result => result?,
            }
        }
        Ok(counts)
    }
}

impl<'a> Import<'a> {
    fn new(
        workspace: &'a mut Workspace,
        path: &'a Path,
        client: Client,
        dry_run: bool,
        counts: &'a mut Imported,
    ) -> Result<Self> {
        let started_in = finding::started_in(client, path);
        Ok(Self {
            limits: Limits::read(&workspace.environment.home)?,
            told: Told { dir: started_in.clone(), ..Told::default() },
            quiet_before: Time::default(),
            replay: None,
            is_dropped: false,
            workspace,
            path,
            client,
            dry_run,
            started_in,
            counts,
        })
    }

    fn run(mut self) -> Result<()> {
        if self.started_in.as_ref().is_some_and(|dir| !self.limits.covers(dir)) {
            self.counts.excluded += 1;
            return Ok(());
        }
        self.read(self.path)?;
        if self.told.session_id.is_none() {
            return Err(codes::BAD_FILE
                .error(format!("{} names no session of {}", self.path.display(), self.client.name()))
                .hint("Give a transcript as the client wrote it, from its first line."));
        }
        for subagent in finding::subagents(self.client, self.path) {
            let Some((_, replay)) = &mut self.replay else { break };
            replay.enter_subagent();
            self.read(&subagent)?;
        }
        self.store(true)
    }

    fn read(&mut self, path: &Path) -> Result<()> {
        let unreadable = |error| {
            codes::BAD_FILE.error(format!("cannot read {}: {error}", path.display())).hint("Check the path.")
        };
        let mut input = BufReader::with_capacity(BUFFER_BYTES, File::open(path).map_err(unreadable)?);
        let (mut format, mut line) = (format(self.client), Vec::new());
        while !self.is_dropped {
            line.clear();
            match input.by_ref().take(ROW_BYTES_MAX).read_until(b'\n', &mut line).map_err(unreadable)? as u64
            {
                0 => break,
                ROW_BYTES_MAX if !line.ends_with(b"\n") => drop(input.skip_until(b'\n').map_err(unreadable)?),
                _ => {}
            }
            let row = str::from_utf8(&line).map_or_else(|_| String::from_utf8_lossy(&line), Into::into);
            let row = row.trim_start_matches('\u{feff}').trim();
            if !row.is_empty() && format.read(row, &mut self.told).is_err() {
                self.counts.rows_skipped += 1;
            }
            self.apply()?;
        }
        format.finish(&mut self.told);
        self.apply()
    }

    /// Replays what the latest row told.
    fn apply(&mut self) -> Result<()> {
        let (overdue, latest) =
            (std::mem::take(&mut self.told.overdue), std::mem::take(&mut self.told.happenings));
        let overdue = overdue
            .into_iter()
            .map(|Overdue { at, happening, opens_turn }| (happening, None, Some(at), opens_turn));
        let at = self.told.at;
        let latest = latest.into_iter().map(|(happening, own_dir)| (happening, own_dir, at, false));
        for (mut happening, own_dir, at, opens_turn) in overdue.chain(latest) {
            let Some((id, at)) = self.told.session_id.as_ref().zip(at) else { continue };
            if self.replay.is_none() && !self.is_dropped {
                self.open(AgentSession::new(self.client, id.clone())?)?;
            }
            let dir = self.told.dir.as_ref().unwrap_or(&self.workspace.dir);
            let dir = own_dir.map_or_else(|| dir.clone(), |own| dir.join(own));
            if self.limits.is_empty() || self.limits.admit(&dir, &mut happening) {
                self.localize(&dir, &mut happening);
                let Some((_, replay)) = &mut self.replay else { break };
                if opens_turn {
                    replay.begin_unprompted_turn(at);
                }
                replay.apply(at, happening);
            }
        }
        if self.replay.as_ref().is_some_and(|(_, replay)| replay.is_full()) {
            self.store(false)
        } else {
            Ok(())
        }
    }

    fn open(&mut self, agent: AgentSession) -> Result<()> {
        let (is_known, is_observed) = self.workspace.read(|workspace, view| {
            Ok((Turn::latest(view, agent.id())?.is_some(), is_observed(workspace, view, &agent)?))
        })?;
        self.is_dropped = is_observed;
        *if is_known || is_observed {
            &mut self.counts.already_recorded
        } else {
            &mut self.counts.sessions
        } += 1;
        self.replay = (!is_observed).then(|| (agent.clone(), Replay::new(agent.id())));
        Ok(())
    }

    /// The checkout at hand, if the session ran in it.
    fn site(&self) -> Option<&Site> {
        self.workspace
            .site
            .as_ref()
            .filter(|site| self.started_in.as_ref().is_some_and(|it| it.starts_with(site.root())))
    }

    /// By name alone, since the files may be long gone.
    fn localize(&self, dir: &Path, happening: &mut Happening) {
        let Some(action) = happening.action_mut() else { return };
        let root = self.site().map(Site::root).or(self.started_in.as_deref()).unwrap_or(&self.workspace.dir);
        let inside = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned();
        action.dir = action.command.as_ref().map(|_| inside(dir)).filter(|dir| !dir.is_empty());
        action.paths.iter_mut().for_each(|path| *path = inside(&dir.join(&*path)));
    }

    fn store(&mut self, at_end: bool) -> Result<()> {
        let seat = self.site().map(Site::seat);
        let Some((agent, replay)) = &mut self.replay else { return Ok(()) };
        let Some((first_at, last_at)) = replay.span else { return Ok(()) };
        let mut records = replay.take(at_end);
        if !self.limits.exclude.is_empty() {
            // As in a hook: what was cut from a long command may have named an excluded folder.
            let cut = records.calls.iter_mut().filter(|(_, call)| call.start.action.label().ends_with('…'));
            cut.filter_map(|(_, call)| call.result.as_mut()).for_each(|result| result.tail = None);
        }
        let (turns, calls) = self.workspace.read(|_, view| records.count_new(view))?;
        self.counts.turns += turns;
        self.counts.calls += calls;
        if self.dry_run {
            return Ok(());
        }
        let (id, actor) = (agent.id(), self.client.actor().to_owned());
        let author = Author { person: self.workspace.person(), actor, session: Some(id) };
        let request = |at| Request::new("import", None, &(), author.clone(), at);
        let branch = self.told.branch.as_ref().filter(|name| *name != "HEAD");
        let branch = branch.and_then(|name| text::name("lane", name).ok());
        let transcript = std::path::absolute(self.path).on_file("find", self.path)?;
        self.workspace.prepare()?;
        self.workspace.commit(|workspace, batch| {
            batch.request(&request(first_at)?, |tx| {
                if Run::of(tx, id)?.is_none() {
                    let lane_id = branch
                        .map_or_else(|| workspace.lane(tx), |name| Ok(LaneRef::Branch(name)))?
                        .ensure(tx)?;
                    session::ensure(
                        tx,
                        Arrival { id, agent: Some(agent.clone()), lane_id, seat, process: None },
                    )?;
                }
                tx.update(id, |session: &mut Session| session.reconstructed = true).map(drop)
            })?;
            batch.request(&request(now())?, |tx| {
                let Some(mut run) = Run::of(tx, id)? else { return Ok(()) };
                records.store(tx, run.lane_id)?;
                let edits =
                    records.calls.iter().filter(|(_, call)| call.outcome() == Some(CallOutcome::Finished));
                let edits = edits.map(|(_, call)| &call.start.action).filter(|action| action.is_edit());
                run.note_files(
                    edits.flat_map(|edit| &edit.paths).filter(|path| !path.starts_with('/')).cloned(),
                );
                quieten(tx, &records, self.quiet_before)?;
                if !at_end {
                    // Until it is whole, nobody may take it for live or write its account.
                    return Run { settled: true, ..run }.save(tx);
                }
                if run.exit.as_ref().is_none_or(|exit| exit.at < last_at) {
                    (run.turn, run.turn_at, run.worked) = (replay.turn, replay.turn_at, replay.worked);
                    run.exit = Some(Exit { reason: "end of the transcript".to_owned(), at: last_at });
                    (run.plan, run.settled) = (replay.plan.clone(), false);
                    run.transcript = Some(transcript.to_string_lossy().into_owned());
                    if last_at < self.quiet_before && run.ending() == Status::Interrupted {
                        Dismissal::record(tx, id)?;
                    }
                }
                run.save(tx)
            })?;
            recover(batch, &workspace.machine(), &author, now()).map(drop)
        })
    }
}

/// Whether hooks have the session's trace, or it is still running.
fn is_observed(workspace: &Workspace, view: &View<'_>, agent: &AgentSession) -> Result<bool> {
    let Some(run) = Run::of(view, agent.id())? else {
        return Ok(workspace.environment.agents.contains(agent));
    };
    let reconstructed = view.get::<Session>(agent.id())?.is_some_and(|session| session.reconstructed);
    let has_trace = Turn::latest(view, agent.id())?.is_some();
    Ok((has_trace && (run.process.is_some() || !reconstructed))
        || run.status(&workspace.machine()) == Status::Live)
}

/// Dismisses the unknown calls from before `time`.
fn quieten(tx: &mut Tx<'_>, records: &Replayed, time: Time) -> Result<()> {
    for (id, call) in &records.calls {
        let is_unknown = matches!(call.outcome(), Some(CallOutcome::Unknown | CallOutcome::Background));
        if is_unknown && call.start.at < time && !Dismissal::covers(tx, *id, call.start.at)? {
            Dismissal::record(tx, *id)?;
        }
    }
    Ok(())
}
