//! Closing an agent, with nothing of its work lost.

use std::path::Path;

use leftoff_ledger::{Id, Result};
use leftoff_work::codes::SESSION_LIVE;
use leftoff_work::crew::{self, Member, MemberSummary, Stage};

use leftoff_work::machine::Liveness;
use leftoff_work::snapshot::{Snapshot, Worktree, restore_elsewhere};
use leftoff_work::text;
use schemars::JsonSchema;
use serde::Serialize;

use super::worktree::has_branch;
use super::{EXIT_PATIENCE, clear_away, liveness, tmux, wait_until};
use crate::actions::is_unsaved;
use crate::git::{Git, Status};
use crate::{Workspace, Write, codes, now, process};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Closed {
    pub id: Id,
    pub name: String,
    /// The branch that keeps its unmerged commits.
    pub kept_branch: Option<String>,
    /// The snapshot that keeps its uncommitted work.
    pub snapshot: Option<Id>,
    /// The command that puts that work into a new folder.
    pub command: Option<String>,
}

impl Workspace {
    /// A lane's name and agents, if it has any. With no `lane`, the current one.
    pub fn agents_on_lane(
        &mut self,
        lane: Option<&str>,
        if_version: Option<&str>,
    ) -> Result<Option<(String, Vec<MemberSummary>)>> {
        self.read(|workspace, view| {
            let Some(lane) = workspace.lane_or_current(view, lane)?.find(view)? else { return Ok(None) };
            let mut members = Member::all(view)?;
            members.retain(|member| member.life.as_ref().is_some_and(|life| life.lane_id == lane.id));
            if members.is_empty() {
                return Ok(None);
            }
            lane.expect_version(if_version)?;
            let agents =
                members.iter().map(|member| crew::summarize(view, &workspace.machine(), member, now()));
            Ok(Some((lane.value.name, agents.collect::<Result<_>>()?)))
        })
    }

    pub fn close_agent(&mut self, name: &str, discard: bool) -> Result<Closed> {
        let (_lock, member) = self.locked_member(name)?;
        let has_worktree = member.branch.is_some() && Path::new(&member.dir).exists();
        let status =
            |workspace: &Self| has_worktree.then(|| workspace.worktree_status(&member, discard)).transpose();
        status(self)?;
        end_process(&member)?;
        self.require_quiet(&member)?;
        // It may have written more before it stopped.
        let status = status(self)?;
        let mut closed = Closed {
            id: member.id,
            name: member.name.clone(),
            kept_branch: None,
            snapshot: None,
            command: None,
        };
        if status.as_ref().is_some_and(|status| !status.files.is_empty()) {
            closed.snapshot = Some(self.keep_dirty_work(&member)?);
        }
        if let Some(branch) = &member.branch {
            if !has_worktree && let Some(life) = &member.life {
                let last = self.read(|_, view| Snapshot::latest(view, life.worktree))?;
                closed.snapshot = last.filter(|last| last.changed > 0).map(|last| last.id);
            }
            closed.kept_branch = self.remove_worktree(&member, branch, status)?;
        }
        closed.command = closed.snapshot.map(|id| restore_elsewhere(&self.machine(), id));
        self.write(Write { verb: "agent close", request_id: None, fields: &name }, |_, tx| {
            crew::end(tx, &member)?;
            let removed = member.life.as_ref().filter(|_| has_worktree).map(|life| life.worktree);
            if let Some(worktree) = tx.follow::<Worktree>(removed)? {
                // It was asked for, so it is no loss to report.
                tx.update(worktree.id, |worktree: &mut Worktree| worktree.gone = true)?;
            }
            tx.update(member.id, |member: &mut Member| member.stage = Stage::Closed).map(drop)
        })?;
        clear_away(&member);
        Ok(closed)
    }

    fn worktree_status(&self, member: &Member, discard: bool) -> Result<Status> {
        let status = Status::parse(&self.at_member(member)?.require_site()?.git.start_status(&[])?.finish()?);
        if discard || status.files.is_empty() {
            return Ok(status);
        }
        let names: Vec<String> =
            status.files.keys().take(5).map(|path| text::code(&path.to_string(), 100)).collect();
        Err(codes::IN_THE_WAY
            .error(format!(
                "agent {} has uncommitted work: {}",
                member.name,
                text::some_of(&names, status.files.len(), 5)
            ))
            .hint(format!(
                "Commit it in {}, or keep it only as a snapshot: leftoff agent close {} --discard",
                text::shell_word(&member.dir),
                text::shell_word(&member.name)
            )))
    }

    fn keep_dirty_work(&self, member: &Member) -> Result<Id> {
        let mut there = self.at_member(member)?;
        there.save_snapshot(Some(&format!("before closing agent {}", member.name)), None)?;
        there.read(|there, view| {
            let id = Snapshot::latest(view, there.require_site()?.id)?
                .map(|snapshot| snapshot.id)
                .unwrap_or_default();
            let entries = view.require::<Snapshot>(id)?.tree(view)?.entries;
            match entries.iter().find(|entry| entry.is_seen_by_git() && is_unsaved(view, entry)) {
                Some(entry) => Err(codes::IN_THE_WAY
                    .error(format!(
                        "a snapshot cannot hold {}, so the worktree was kept",
                        text::code(&entry.name(), 200)
                    ))
                    .hint(format!(
                        "Move or delete that in {}, then close the agent again.",
                        text::shell_word(&member.dir)
                    ))),
                None => Ok(id),
            }
        })
    }

    /// Returns the branch that holds commits which the main checkout lacks.
    fn remove_worktree(
        &mut self,
        member: &Member,
        branch: &str,
        status: Option<Status>,
    ) -> Result<Option<String>> {
        let site = self.require_site()?;
        // This command may have been given in the folder that is about to go.
        let main = Some(Path::new(&self.project.dir)).filter(|dir| dir.is_dir()).unwrap_or(site.root());
        let git = Git { root: main.to_owned(), ..site.git.clone() };
        let _lock = self.lock_worktrees()?;
        let is_merged = |commit: &str| git.run(["merge-base", "--is-ancestor", commit, "HEAD"]).is_ok();
        let mut kept = None;
        if let Some(Status { commit: Some(commit), branch: on, .. }) = &status
            && !is_merged(commit)
        {
            let detached = format!("{branch}-{}", &commit[..8]);
            if on.is_none() && !has_branch(&git, &detached) {
                git.run(["branch", &detached, commit])?;
            }
            kept = Some(on.clone().unwrap_or(detached));
        }
        let removed = git.run(["worktree", "remove", "--force", &member.dir]);
        if status.is_some() {
            removed?;
        }
        if has_branch(&git, branch)
            && !(is_merged(&format!("refs/heads/{branch}")) && git.run(["branch", "-d", branch]).is_ok())
        {
            kept.get_or_insert_with(|| branch.to_owned());
        }
        Ok(kept)
    }
}

/// Hangs up on the agent, as closing its terminal would.
fn end_process(member: &Member) -> Result<()> {
    let Some(life) = member.life.as_ref().filter(|_| liveness(member) != Liveness::Dead) else {
        return Ok(());
    };
    let (name, pid) = (&member.name, life.pane.process.pid);
    let refuse = |why: &str, hint: String| Err(SESSION_LIVE.error(format!("agent {name} {why}")).hint(hint));
    if liveness(member) == Liveness::Unknown {
        return refuse("runs on another machine or in a container", "Close it from there.".to_owned());
    }
    if process::lineage().contains(&pid) {
        return refuse("cannot close itself", "Close it from another terminal.".to_owned());
    }
    // With its pane gone, the process is reported below.
    let _ = tmux::kill(life);
    if wait_until(EXIT_PATIENCE, || Ok(liveness(member) == Liveness::Dead))? {
        return Ok(());
    }
    refuse("has outlived its pane", format!("End it with `kill {pid}`, then close it again."))
}
