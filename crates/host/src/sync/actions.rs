//! Adding, listing and comparing remotes; `sync` and `clone`.

use std::path::Path;

use leftoff_ledger::{Access, Answer, IoContext, Outcome, Progress, Result};
use leftoff_work::codes::{BAD_INPUT, NAME_TAKEN};
use leftoff_work::reconcile::RemoteView;
use leftoff_work::reconcile::work::SentWork;
use leftoff_work::text;
use schemars::JsonSchema;
use serde::Serialize;

use super::automatic::Job;
use super::remote::Remotes;
use super::{Comparison, Medium, Remote, Report};
use crate::hub::{Address, Client};
use crate::{Environment, Target, Workspace};

const CONFLICTS_COUNTED_MAX: usize = 100;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Added {
    #[serde(flatten)]
    pub remote: Remote,
    /// What it is sent, and who can read that.
    pub disclosure: String,
}

#[derive(Clone, Debug, Default)]
pub struct SyncRequest {
    pub dry_run: bool,
    /// Send the lane's latest snapshot and unpushed commits too.
    pub with_work: bool,
    /// Paths in it to send even if they look secret.
    pub allow: Vec<String>,
    /// Read and check every chunk again.
    pub full: bool,
    /// For a dry run: how many ops to list each way.
    pub limit: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Synced {
    #[serde(flatten)]
    pub remote: Remote,
    #[serde(flatten)]
    pub report: Report,
    /// For a dry run: what would go each way.
    #[serde(flatten)]
    pub comparison: Option<Comparison>,
    pub work: Option<SentWork>,
    /// Conflicts that stand now, counted no further than 100.
    pub conflicts: usize,
}

impl Workspace {
    pub(super) fn remote_store(&self) -> Remotes {
        Remotes::of(self)
    }

    /// The named remote, or all of them. It is an error if that is none.
    pub fn chosen_remotes(&self, name: Option<&str>) -> Result<Vec<Remote>> {
        let mut remotes = self.remote_store().all()?;
        remotes.retain(|remote| name.is_none_or(|name| name == remote.name));
        let missing = |what: String, hint| Err(leftoff_ledger::codes::NOT_FOUND.error(what).hint(hint));
        match name {
            _ if !remotes.is_empty() => Ok(remotes),
            Some(name) => missing(
                format!("there is no remote {}", text::code(name, 80)),
                "List them: leftoff remote list",
            ),
            None => missing(
                "this project has no remote".to_owned(),
                "Add a folder, a git URL or a hub: leftoff remote add NAME WHERE",
            ),
        }
    }

    pub fn remotes(&mut self) -> Result<Vec<(Remote, RemoteView)>> {
        let remotes = self.remote_store().all()?;
        self.read(|workspace, view| {
            remotes
                .into_iter()
                .map(|remote| workspace.remote_view(view, &remote).map(|seen| (remote, seen)))
                .collect()
        })
    }

    /// It sends nothing, and does not reach for the remote.
    pub fn add_remote(&mut self, name: &str, address: &str, personal: bool) -> Result<Answer<Added>> {
        let remote = Remote::new(name, address, personal, &self.dir)?;
        let is_inside = |site: &crate::site::Site| Path::new(&remote.address).starts_with(site.root());
        if personal && self.site.as_ref().is_some_and(is_inside) {
            return Err(BAD_INPUT
                .error("a personal remote inside the checkout would be saved in the snapshots that it holds")
                .hint("Choose a place outside the checkout."));
        }
        let outcome = match self
            .remote_store()
            .all()?
            .into_iter()
            .find(|known| known.name.eq_ignore_ascii_case(name))
        {
            Some(known) if known == remote => Outcome::AlreadyApplied,
            Some(known) => {
                return Err(NAME_TAKEN
                    .error(format!("there is already a remote {}, at {}", known.name, known.address))
                    .hint(format!("Choose another name (for `clone`, with --name), or first run: leftoff remote remove {}", known.name)));
            }
            None => {
                self.require_no_other_hub(&remote)?;
                self.prepare()?;
                self.remote_store().save(&remote).map(|()| Outcome::Ok)?
            }
        };
        Ok(Answer { data: Added { disclosure: remote.disclosure(), remote }, outcome })
    }

    /// Two hubs could each give one task to someone.
    fn require_no_other_hub(&self, remote: &Remote) -> Result<()> {
        let is_other =
            |known: &Remote| known.kind == Medium::Hub && remote.kind == Medium::Hub && known != remote;
        self.remote_store().all()?.into_iter().find(is_other).map_or(Ok(()), |known| {
            Err(NAME_TAKEN
                .error(format!(
                    "a project has one hub, and this one's is {}, at {}",
                    known.name, known.address
                ))
                .hint(format!("To move it, first run: leftoff remote remove {}", known.name)))
        })
    }

    /// Creates the project on a hub unless it is there, makes that this project's hub, and syncs.
    pub fn publish(&mut self, name: &str, address: &str, progress: &Progress) -> Result<Synced> {
        let mut address = Address::parse(address)?;
        let plain =
            self.project.name.to_lowercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        let project = address.project.get_or_insert(plain).clone();
        let known = self.remote_store().all()?.into_iter().find(|known| known.address == address.to_string());
        let remote = known.map_or_else(|| Remote::new(name, &address.to_string(), false, &self.dir), Ok)?;
        self.require_no_other_hub(&remote)?;
        let client = Client::new(&self.environment.home, address, None)?;
        // An agent's token cannot create a project, but it can fill one that is there.
        if client.fetch(Default::default(), 0).is_err() {
            client.manage("project/create", serde_json::json!({ "project": project }))?;
        }
        self.add_remote(&remote.name, &remote.address, false)?;
        self.sync(remote, &SyncRequest::default(), progress)
    }

    /// What the remote holds stays there, and what came from it stays here.
    pub fn remove_remote(&mut self, name: &str) -> Result<Remote> {
        let remote = self.chosen_remotes(Some(name))?.remove(0);
        self.remote_store().remove(&remote.name).map(|()| remote)
    }

    pub fn compare_with(&mut self, remote: &Remote, limit: usize) -> Result<Comparison> {
        let mut opened = self.remote_store().open(remote, None)?;
        self.read(|workspace, view| {
            let work = workspace.remote_store().state(remote).work_ops(view, &Default::default())?;
            Comparison::of(view, |take| opened.link.each_bundle(take), remote.audience(), &work, limit)
        })
    }

    pub fn sync(&mut self, remote: Remote, request: &SyncRequest, progress: &Progress) -> Result<Synced> {
        if request.with_work && remote.kind == Medium::Hub {
            return Err(BAD_INPUT
                .error("a hub never gets the files of a checkout")
                .hint("Send them through a folder or a git remote, or commit and push them."));
        }
        let mut scanned = request.with_work.then(|| self.scan_work(request)).transpose()?;
        let (mut report, mut comparison) = (Report::default(), None);
        if request.dry_run {
            comparison = Some(self.compare_with(&remote, request.limit)?);
        } else {
            let op = scanned.as_mut().map(|scanned| self.store_work(scanned)).transpose()?;
            if !self.spool().waiting().is_empty() {
                self.commit(|_, _| Ok(()))?;
            }
            let job = Job {
                progress: progress.clone(),
                full: request.full,
                work: op.flatten(),
                ..Job::new(self, remote.clone())
            };
            report = job.run()?;
            self.follow_generation();
        }
        let work = scanned.map(|scanned| scanned.work);
        Ok(Synced { remote, report, comparison, work, conflicts: self.count_conflicts()? })
    }

    fn count_conflicts(&mut self) -> Result<usize> {
        self.read(|workspace, view| {
            let fields: usize =
                view.conflicts(CONFLICTS_COUNTED_MAX)?.iter().map(|record| record.conflicts.len()).sum();
            Ok((fields + workspace.merged_cycles(view)?.len()).min(CONFLICTS_COUNTED_MAX))
        })
    }
}

/// Takes a remote's record into the project at `target`, which is made if there is none. It sends nothing.
pub fn clone(
    environment: Environment,
    target: &Target,
    (name, address, personal): (&str, &str, bool),
    progress: &Progress,
) -> Result<(Workspace, Synced)> {
    let dir = target.dir()?;
    let remote = Remote::new(name, address, personal, &dir)?;
    // Run in a home folder by mistake, it would have every file there recorded from then on.
    if target.project.is_none()
        && crate::project::Registry(&environment.home).locate(&dir).is_none()
        && dir.read_dir().is_ok_and(|mut entries| entries.next().is_some())
    {
        return Err(crate::codes::NO_CHECKOUT
            .error(format!("{} is in no git repository and no project", dir.display()))
            .hint("Run it in your checkout of the code. To record this plain folder and all below it, first run: leftoff init"));
    }
    // A wrong address must leave no project behind.
    leftoff_ledger::create_private_dir(&environment.home)?;
    let scratch = tempfile::tempdir_in(&environment.home).in_store("write in", &environment.home)?;
    let holds_a_record = remote.link(&environment.home, scratch.path(), None)?.holds_a_record()?;
    drop(scratch);
    if !holds_a_record {
        return Err(leftoff_ledger::codes::NOT_FOUND
            .error(format!("{} holds no record of leftoff's", remote.address))
            .hint("Check the address. On the machine that has the record, run `leftoff remote add NAME WHERE`, then `leftoff sync`."));
    }
    if target.project.is_none() {
        crate::actions::init(environment.clone(), target, None)?;
    }
    let mut workspace = Workspace::open(environment, target, Access::Write)?;
    workspace.add_remote(name, address, personal)?;
    let report =
        Job { progress: progress.clone(), only_pull: true, ..Job::new(&workspace, remote.clone()) }.run()?;
    workspace.follow_generation();
    let conflicts = workspace.count_conflicts()?;
    Ok((workspace, Synced { remote, report, comparison: None, work: None, conflicts }))
}
