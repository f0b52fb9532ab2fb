//! A project's one queue on this node. Whatever waits is served as a batch, with one look at the log and
//! one commit, so the cost of a round trip and of a sync is shared.

use std::any::Any;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use leftoff_ledger::{Id, Result};
use leftoff_work::role::Role;
use tokio::sync::oneshot;

use super::Hub;
use super::access::Caller;
use super::batch::{Serving, Turn};
use super::projection::Projection;
use crate::codes;
use crate::runtime::{held, panicked};

/// Each costs three descriptors and up to 2 MB of cache.
const OPEN_MAX: usize = 128;
const WAITING_MAX: usize = 4096;
const BATCH_MAX: usize = 256;

pub(super) type Outcome = Result<Box<dyn Any + Send>>;

pub(super) type Work = Box<dyn FnOnce(&mut Turn<'_>) -> Outcome + Send>;

pub(super) struct Job {
    pub need: Need,
    pub work: Work,
    pub reply: oneshot::Sender<Outcome>,
}

pub(super) struct Need {
    pub caller: Arc<Caller>,
    pub role: Role,
    pub writes: bool,
    /// The requests whose standing the job will ask about.
    pub requests: Vec<Id>,
}

impl Need {
    /// What needs more than a reader's role writes.
    pub fn new(caller: Arc<Caller>, role: Role) -> Self {
        Self { caller, role, writes: role > Role::Reader, requests: Vec::new() }
    }
}

/// What lasts from one batch to the next.
#[derive(Default)]
pub(super) struct Kept {
    pub projection: Option<Projection>,
    /// When each token last renewed its leases through this node.
    pub renewed: HashMap<Id, Instant>,
}

struct Desk {
    waiting: Vec<Job>,
    /// `None` while a thread is serving the desk.
    kept: Option<Kept>,
    used_at: Instant,
}

#[derive(Default)]
pub(super) struct Desks(Mutex<HashMap<String, Desk>>);

impl Desks {
    pub fn count(&self) -> usize {
        held(&self.0).len()
    }

    /// Returns what the desk keeps if nobody is serving it, and the caller then has to.
    fn queue(&self, project: &str, job: Job) -> Result<Option<Kept>> {
        let mut desks = held(&self.0);
        let desk = match desks.get_mut(project) {
            Some(desk) => desk,
            None => desks.entry(project.to_owned()).or_insert(Desk {
                waiting: Vec::new(),
                kept: Some(Kept::default()),
                used_at: Instant::now(),
            }),
        };
        if desk.waiting.len() >= WAITING_MAX {
            return Err(
                codes::RATE_LIMITED.error(format!("{WAITING_MAX} requests are waiting for this project"))
            );
        }
        desk.waiting.push(job);
        Ok(desk.kept.take())
    }

    /// The next batch. With none, the desk is idle again, and the one that was idle longest may be closed.
    fn next(&self, project: &str, kept: Kept) -> Option<(Vec<Job>, Kept)> {
        let mut desks = held(&self.0);
        let desk = desks.get_mut(project).expect("a desk that is being served stays");
        if !desk.waiting.is_empty() {
            return Some((desk.waiting.drain(..desk.waiting.len().min(BATCH_MAX)).collect(), kept));
        }
        (desk.kept, desk.used_at) = (Some(kept), Instant::now());
        if desks.len() > OPEN_MAX {
            let idle = desks.iter().filter(|(_, desk)| desk.kept.is_some());
            let oldest = idle.min_by_key(|(_, desk)| desk.used_at).map(|(name, _)| name.clone());
            oldest.and_then(|name| desks.remove(&name));
        }
        None
    }

    /// Closes the idle projections whose files were deleted, so that their space is freed.
    pub fn close_deleted(&self) {
        let is_deleted = |kept: &Kept| kept.projection.as_ref().is_some_and(|open| !open.dir.exists());
        held(&self.0).retain(|_, desk| !desk.kept.as_ref().is_some_and(is_deleted));
    }
}

impl Hub {
    /// Runs `work` on the project as its log now stands. A write is answered after its commit.
    pub(super) async fn visit<R: Send + 'static>(
        self: &Arc<Self>,
        project: &str,
        need: Need,
        work: impl FnOnce(&mut Turn<'_>) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        let answer = self.submit(project, need, Box::new(|turn| Ok(Box::new(work(turn)?)))).await?;
        Ok(*answer.downcast().expect("a job's answer comes back as it went"))
    }

    async fn submit(self: &Arc<Self>, project: &str, need: Need, work: Work) -> Outcome {
        if !super::manage::is_name(project) {
            return Err(super::log::no_project(project));
        }
        let (reply, answer) = oneshot::channel();
        if let Some(mut kept) = self.desks.queue(project, Job { need, work, reply })? {
            let (hub, project) = (self.clone(), project.to_owned());
            tokio::task::spawn_blocking(move || {
                while let Some((jobs, mut serving)) = hub.desks.next(&project, kept) {
                    let serve = || Serving { hub: &hub, name: &project, kept: &mut serving }.serve(jobs);
                    kept =
                        if catch_unwind(AssertUnwindSafe(serve)).is_ok() { serving } else { Kept::default() };
                }
            });
        }
        answer.await.unwrap_or_else(|_| Err(panicked()))
    }
}
