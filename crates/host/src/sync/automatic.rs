//! Running an exchange on a store, and the ones that run unasked within a time limit.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use leftoff_ledger::{Access, Id, Ledger, Op, Progress, Result};
use leftoff_work::{Machine, SCHEMA, reconcile, text};

use super::link::Link;
use super::remote::Remotes;
use super::{Exchange, Limits, Medium, Remote, Report, State};
use crate::local::Local;
use crate::{Workspace, now, replace_file};

const START_LIMIT: Duration = Duration::from_secs(2);
const PUSH_LIMIT: Duration = Duration::from_secs(5);
/// Lets an exchange that has met its deadline save its place.
const GRACE: Duration = Duration::from_millis(100);
const HURRIED_CHUNK_BYTES: u64 = 1 << 20;
const STORE_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Occasion {
    SessionStart,
    MidTurn,
    /// The agent changed nothing, but it is at work, which renews its leases.
    Reading,
    TurnEnd,
    Closeout,
    /// Something happened that others on the hub may be waiting for.
    HubNews,
}

/// One exchange. It opens the store by itself, so that it can run on a thread that nobody has to wait for.
pub(super) struct Job {
    pub store_dir: PathBuf,
    pub remotes: Remotes,
    /// The agent session whose activity this is.
    pub session: Option<Id>,
    pub remote: Remote,
    pub limits: Limits,
    pub progress: Progress,
    pub only_pull: bool,
    /// Forget what earlier syncs noted.
    pub full: bool,
    pub work: Option<Op>,
}

impl Job {
    pub fn new(workspace: &Workspace, remote: Remote) -> Self {
        let (limits, progress) = Default::default();
        Self {
            store_dir: workspace.store_dir(),
            remotes: workspace.remote_store(),
            session: workspace.environment.agents.first().map(|agent| agent.id()),
            remote,
            limits,
            progress,
            only_pull: false,
            full: false,
            work: None,
        }
    }

    pub fn run(self) -> Result<Report> {
        let remotes = self.remotes;
        let mut opened = remotes.open(&self.remote, self.limits.deadline)?;
        let mut ledger = Ledger::open(&self.store_dir, SCHEMA, Access::Write, STORE_PATIENCE)?;
        let (mut state, mut report) = (remotes.state(&self.remote), Report::default());
        if self.full {
            state.forget();
        }
        let mut save = |ledger: &Ledger, state: &State, report: &mut Report| {
            note_cycles(ledger, &remotes, std::mem::take(&mut report.suspects))?;
            remotes.save_state(&self.remote, state)
        };
        // A closure cannot be generic over the transport.
        macro_rules! exchange {
            ($transport:expr) => {
                Exchange {
                    ledger: &mut ledger,
                    transport: $transport,
                    state: &mut state,
                    audience: self.remote.audience(),
                    limits: self.limits,
                    progress: self.progress,
                    report: &mut report,
                    save: &mut save,
                    is_elsewhere: |checkout| Local::default().is_gone(checkout),
                }
            };
        }
        let result = match &mut opened.link {
            Link::Files(files) if self.only_pull => exchange!(&mut **files).pull(),
            Link::Files(files) => exchange!(&mut **files).sync(self.work),
            Link::Hub(client) => exchange!(&mut *client)
                .run(self.only_pull)
                .and_then(|()| remotes.renewal(&self.remote).renew(&ledger, client, self.session)),
        };
        report.purge_waits = ledger.has_unfinished_purge();
        state.problem =
            result.as_ref().err().map(|error| error.message.clone()).or_else(|| shortfall(&report));
        save(&ledger, &state, &mut report)?;
        result.map(|()| report)
    }
}

fn shortfall(report: &Report) -> Option<String> {
    match (report.deferred, report.unread.len()) {
        (0, 0) if report.purge_waits => {
            Some("purged text stays in this store's files until `leftoff sync`".to_owned())
        }
        (0, 0) => None,
        (0, unread) => Some(format!("{} could not be read", text::count(unread, "file"))),
        (ops, _) => Some(format!("up to {} there wait for `leftoff sync`", text::count(ops as usize, "op"))),
    }
}

pub(super) fn noted_suspects(remotes: &Remotes) -> BTreeSet<Id> {
    serde_json::from_slice(&std::fs::read(remotes.suspects_file()).unwrap_or_default()).unwrap_or_default()
}

/// Notes the nodes of each cycle, so that the packet need not search the whole graph.
pub(super) fn note_cycles(ledger: &Ledger, remotes: &Remotes, mut suspects: BTreeSet<Id>) -> Result<()> {
    if suspects.is_empty() {
        return Ok(());
    }
    let noted = noted_suspects(remotes);
    suspects.extend(&noted);
    let cycles = ledger.read(|view| reconcile::cycles_from(view, &suspects))?;
    let nodes: BTreeSet<Id> = cycles.into_iter().flat_map(|cycle| cycle.nodes).collect();
    if nodes == noted { Ok(()) } else { replace_file(&remotes.suspects_file(), &serde_json::to_vec(&nodes)?) }
}

impl Workspace {
    /// Best effort: a failure is a warning, and the packet tells of it until a sync succeeds.
    pub(crate) fn sync_briefly(&mut self, occasion: Occasion) {
        let store = self.remote_store();
        let mut remotes = store.all().unwrap_or_default();
        remotes.retain(|remote| match occasion {
            Occasion::SessionStart | Occasion::Closeout => true,
            Occasion::HubNews => remote.kind == Medium::Hub,
            _ if remote.kind == Medium::Hub => store.renewal(remote).has_come(),
            Occasion::MidTurn => remote.personal && store.pace(remote).allows(now()),
            Occasion::Reading => false,
            Occasion::TurnEnd => remote.personal,
        });
        if remotes.is_empty() {
            return;
        }
        let only_pull = occasion == Occasion::SessionStart;
        let limit = if only_pull { START_LIMIT } else { PUSH_LIMIT };
        let started = Instant::now();
        let end = started + limit;
        let limits = Limits { chunk_bytes: HURRIED_CHUNK_BYTES, deadline: Some(end - GRACE) };
        // A folder on a dead mount blocks with no way to time out, so each remote gets a thread.
        let start = |remote: Remote| {
            let (sender, receiver) = mpsc::channel();
            let job = Job { limits, only_pull, ..Job::new(self, remote.clone()) };
            std::thread::spawn(move || sender.send(job.run()).is_ok());
            (remote, receiver)
        };
        for (remote, receiver) in remotes.into_iter().map(start).collect::<Vec<_>>() {
            let why = match receiver.recv_timeout(end.saturating_duration_since(Instant::now())) {
                Ok(Ok(report)) => shortfall(&report),
                Ok(Err(error)) => Some(error.message),
                Err(_) => {
                    super::git::await_hurried();
                    // The thread may never get to say so.
                    let mut state = store.state(&remote);
                    state.problem = Some(format!("{} did not answer in time", remote.address));
                    let _ = store.save_state(&remote, &state);
                    state.problem
                }
            };
            if occasion == Occasion::MidTurn {
                store.pace(&remote).charge(now(), started.elapsed(), why.is_some());
            }
            let name = &remote.name;
            self.warnings.extend(why.map(|why| {
                format!("saved here, but the sync with {name} stopped short: {why}\nFinish it with `leftoff sync {name}`.")
            }));
        }
    }
}
