//! What a project's hub decides: claims, effects' keys and approvals.
//!
//! Such a write is made here as any other, and then offered to the hub before it commits. The hub takes it
//! only if nobody else's write stands against it. If one does, this machine syncs and decides again.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use leftoff_ledger::{Error, Id, Kind, LoggedOp, Op, Outcome, Result, Scope, View, bundle};
use leftoff_work::effect::EffectRun;
use leftoff_work::graph::{Node, Status};
use leftoff_work::role::Role;
use leftoff_work::task::Progress;

use super::automatic::Job;
use super::{Limits, Medium, Occasion, Remote};
use crate::hub::{Address, Client};
use crate::{Workspace, codes};

const PATIENCE: Duration = Duration::from_secs(15);
const DECISIONS_MAX: usize = 100;
/// The hub counts an op once, however often it is sent.
const SENDS_MAX: usize = 3;

/// What a write is to the hub, from the least to the most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stake {
    #[default]
    None,
    /// The end of a task, a claim or a run, which others may be waiting for.
    News,
    Turn,
    Vouch,
}

#[derive(Default)]
pub(crate) struct Arbiter {
    /// How the latest sync for a decision went.
    consulted: Option<Result<()>>,
    /// Of the latest write.
    stake: Cell<Stake>,
}

fn stake(op: &Op) -> Stake {
    let progress = |json: Option<&str>| {
        serde_json::from_str::<Progress>(json.filter(|_| op.header.verb != "import")?).ok()
    };
    let claims_now = |json| {
        progress(json).and_then(|progress| progress.claim).is_some_and(|claim| claim.at == op.header.at)
    };
    let is_finished = |json| progress(json).is_some_and(|progress| progress.state != Status::Open);
    let stakes = op.writes().map(|write| match (write.change.kind.as_str(), write.field.name.as_str()) {
        (Node::NAME, "progress") if claims_now(write.value) => Stake::Turn,
        (EffectRun::NAME, "key") => Stake::Turn,
        (Node::NAME, "progress") if !write.field.replaces.is_empty() || is_finished(write.value) => {
            Stake::News
        }
        (EffectRun::NAME, "result") => Stake::News,
        _ => Stake::None,
    });
    if Role::needed_for(op) == Role::Approver { Stake::Vouch } else { stakes.max().unwrap_or_default() }
}

fn needed(cause: &Error, stake: Stake) -> Error {
    if cause.code != codes::REMOTE_UNREACHABLE {
        return cause.clone();
    }
    let error = codes::HUB_NEEDED.error(format!("this project's hub decides that, and did not: {cause}"));
    match stake {
        Stake::Vouch => error.hint("Try again when it can be reached."),
        _ => error.hint("Try again when it can be reached. With --offline it goes ahead, marked, and someone else may do the same."),
    }
}

impl Workspace {
    fn hub_remote(&self) -> Result<Option<Remote>> {
        let remotes = if self.is_hosted { Vec::new() } else { self.remote_store().all()? };
        Ok(remotes.into_iter().find(|remote| remote.kind == Medium::Hub))
    }

    /// A project has at most one.
    pub fn hub(&self) -> Result<Option<Address>> {
        self.hub_remote()?.map(|remote| Address::parse(&remote.address)).transpose()
    }

    fn hub_client(&self, remote: &Remote) -> Result<Client> {
        Client::new(&self.environment.home, Address::parse(&remote.address)?, Some(Instant::now() + PATIENCE))
    }

    /// The approvals and waivers that the hub has accepted. `None` with no hub, where all of them count.
    pub(crate) fn accepted_by_hub(&self) -> Result<Option<BTreeSet<Id>>> {
        Ok(self.hub_remote()?.map(|remote| self.remote_store().state(&remote).hub.vouched))
    }

    pub(crate) fn is_offline(&self) -> bool {
        self.may_go_offline && matches!(self.arbiter.consulted, Some(Err(_)))
    }

    /// Syncs with the hub, if there is one, so that what follows is decided on its view. A failure only
    /// stops a write that the hub has to decide.
    pub(crate) fn consult_hub(&mut self) -> Result<()> {
        if let Some(remote) = self.hub_remote()? {
            let limits = Limits { deadline: Some(Instant::now() + PATIENCE), ..Limits::default() };
            self.arbiter.consulted = Some(Job { limits, ..Job::new(self, remote) }.run().map(drop));
        }
        Ok(())
    }

    /// Without the hub, it is not known that there is no such task, or none ready.
    pub(crate) fn doubting_absence(&self, error: Error) -> Error {
        match &self.arbiter.consulted {
            Some(Err(cause)) if error.outcome() == Outcome::NotFound && !self.may_go_offline => {
                needed(cause, Stake::Turn)
            }
            _ => error,
        }
    }

    /// Runs a write, again if need be, until the hub has decided it.
    pub(crate) fn arbitrated<R>(&mut self, mut write: impl FnMut(&mut Self) -> Result<R>) -> Result<R> {
        let (account, mut written) = (self.account.clone(), write(self));
        for _ in 0..DECISIONS_MAX {
            let Some(remote) =
                self.hub_remote_if(written.as_ref().is_err_and(|error| error.code == codes::OVERTAKEN))?
            else {
                break;
            };
            self.consult_hub()?;
            if self.arbiter.stake.get() == Stake::Vouch && self.account.is_none() {
                // The hub takes an approval only in the name of the account that sends it.
                let identity = self.hub_client(&remote)?.manage("whoami", Default::default());
                self.account = Some(
                    identity.map_err(|error| needed(&error, Stake::Vouch))?["user"]
                        .as_str()
                        .unwrap_or_default()
                        .to_owned(),
                );
            }
            written = write(self);
        }
        self.account = account;
        let is_cut_off = matches!(self.arbiter.consulted, Some(Err(_)));
        if self.arbiter.stake.take() > Stake::None && written.is_ok() && !is_cut_off {
            self.sync_briefly(Occasion::HubNews);
        }
        written
    }

    fn hub_remote_if(&self, is_wanted: bool) -> Result<Option<Remote>> {
        if is_wanted { self.hub_remote() } else { Ok(None) }
    }

    /// Offers the hub the ops after `seq`, which are not committed yet, if they are its to decide.
    pub(crate) fn offer_to_hub(&self, view: &View<'_>, seq: i64) -> Result<()> {
        let Some(remote) = self.hub_remote().unwrap_or_default() else { return Ok(()) };
        let mut ops: Vec<LoggedOp> = Vec::new();
        view.each_op_after(seq, |logged| {
            ops.extend((logged.op.header.scope == Scope::Shared).then_some(logged));
            Ok(())
        })?;
        let stake = ops.iter().map(|logged| stake(&logged.op)).max().unwrap_or_default();
        self.arbiter.stake.set(stake);
        match &self.arbiter.consulted {
            _ if stake < Stake::Turn || (stake == Stake::Turn && self.is_offline()) => return Ok(()),
            Some(Err(cause)) => return Err(needed(cause, stake)),
            Some(Ok(())) if stake == Stake::Turn || self.account.is_some() => {}
            _ => return Err(codes::OVERTAKEN.error("the hub has not been asked yet")),
        }
        let mut bundle = Vec::new();
        let mut writer = bundle::Writer::new(view, &mut bundle)?;
        ops.into_iter().try_for_each(|logged| writer.add(logged))?;
        writer.finish()?;
        let (client, mut sent) = (self.hub_client(&remote)?, 0);
        loop {
            sent += 1;
            match client.push(&bundle, true) {
                Err(error) if error.code == codes::REMOTE_UNREACHABLE && sent < SENDS_MAX => {}
                Err(error) if error.code == codes::REMOTE_UNREACHABLE => {
                    return Err(codes::HUB_UNKNOWN.error(format!(
                        "the hub may have accepted it, and nothing was started here: {error}"
                    )));
                }
                pushed => return pushed.map(drop),
            }
        }
    }
}
