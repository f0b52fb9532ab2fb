//! What only the machine that holds the checkout can tell.

use bstr::{BStr, BString};
use leftoff_ledger::{Id, Record, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::snapshot::{GitFile, Stat, Worktree};

/// A process, named so that a reused pid is never taken for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Process {
    pub machine: Id,
    pub boot: Id,
    pub pid_namespace: u64,
    pub pid: u32,
    /// In the system's own unit.
    pub started: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    Alive,
    Dead,
    /// On another machine, or in another container.
    Unknown,
}

/// Where a claim or an effect's key is being decided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Deciding {
    /// On this machine, with the consent of the project's hub if it has one.
    #[default]
    Here,
    /// On this machine alone, though the project has a hub.
    Offline,
    OnHub,
}

/// A command that may have outlived the agent that started it.
pub struct Orphan<'a> {
    pub command: &'a str,
    pub started_at: Time,
    /// The checkout that it ran in.
    pub dir: &'a str,
    /// The client's id of the session, which its commands carry in their environment.
    pub session: Option<&'a str>,
    /// Whether a process with that id in its environment can only be a leftover.
    pub session_is_over: bool,
    /// Whether the session began no later call, whose leftover it might be instead.
    pub was_last: bool,
}

/// How one path differs between two commits.
#[derive(Clone, Debug)]
pub struct BaseChange {
    pub path: BString,
    pub old: Option<GitFile>,
    pub new: Option<GitFile>,
}

/// Where the checkout's commit stands against a recorded one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "relation", rename_all = "snake_case")]
pub enum Ancestry {
    Ahead {
        commits: usize,
    },
    Behind {
        commits: usize,
    },
    /// Each has commits that the other lacks: an amend, a rebase or another branch.
    Diverged,
    /// The repository does not hold the recorded commit.
    Missing,
}

/// A version of a file that a commit or a stash holds.
#[derive(Clone, Debug)]
pub struct Kept {
    pub path: BString,
    pub oid: String,
    /// The stash that holds it, if no commit does.
    pub stash: Option<String>,
    /// It was made after the time that was asked about.
    pub recent: bool,
}

/// Each default is the answer of a server, which has no checkout and sees no process.
pub trait Machine {
    fn liveness(&self, _process: &Process) -> Liveness {
        Liveness::Unknown
    }

    fn deciding(&self) -> Deciding {
        Deciding::Here
    }

    /// The pids that are still at work on the command.
    fn survivors(&self, _orphan: &Orphan<'_>) -> Vec<u32> {
        Vec::new()
    }

    /// `None` as a commit is the empty tree. The answer is `None` if either commit is missing.
    fn base_changes(&self, _from: Option<&str>, _to: Option<&str>) -> Option<Vec<BaseChange>> {
        None
    }

    fn ancestry(&self, _recorded: &str, _present: &str) -> Ancestry {
        Ancestry::Missing
    }

    /// The files in every stash, and in commits made since `since` that `base` does not hold.
    fn kept_since(&self, _base: Option<&str>, _since: Time) -> Vec<Kept> {
        Vec::new()
    }

    fn stashes(&self) -> Vec<String> {
        Vec::new()
    }

    /// A file in the checkout, if it is there.
    fn stat(&self, _path: &BStr) -> Option<Stat> {
        None
    }

    /// Whether a checkout that was once on this machine is no longer there.
    fn is_gone(&self, _worktree: &Record<Worktree>) -> bool {
        false
    }

    /// A shell word for a new folder that is outside the checkout, wherever it is typed.
    fn outside_checkout(&self, name: &str) -> String {
        format!("~/{name}")
    }

    /// The branches that `branch` may have been started from, the likeliest first.
    fn parent_branches(&self, _branch: &str) -> Vec<String> {
        Vec::new()
    }

    /// The branches with commits that the default branch lacks.
    fn unmerged_branches(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A reader with no checkout.
pub struct Nowhere;

impl Machine for Nowhere {}
