//! Making and removing an agent's worktree. This is where leftoff writes to the repository.

use std::path::Path;

use leftoff_ledger::{Lock, Result, create_private_dir};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::crew::Member;
use leftoff_work::snapshot::Snapshot;
use leftoff_work::text;

use crate::actions::Restore;
use crate::git::{Git, Repository};
use crate::{Workspace, codes};

pub(super) fn has_branch(git: &Git, branch: &str) -> bool {
    git.run(["show-ref", "--verify", "--quiet", &format!("refs/heads/{branch}")]).is_ok()
}

impl Workspace {
    pub(super) fn require_commit(&self) -> Result<()> {
        if self.require_site()?.commit().is_none() {
            return Err(BAD_INPUT
                .error("a worktree needs a git repository with a commit")
                .hint("Commit something first, or leave out --worktree."));
        }
        Ok(())
    }

    /// Git fails when it meets a worktree that another process is just making.
    pub(super) fn lock_worktrees(&self) -> Result<Lock> {
        Lock::acquire(&self.store_dir().join("worktrees.lock"), self.patience)
    }

    /// Does nothing that is already done.
    pub(super) fn make_worktree(&mut self, member: &Member) -> Result<()> {
        let Some(own_branch) = &member.branch else { return Ok(()) };
        let (dir, git) = (Path::new(&member.dir), self.require_site()?.git.clone());
        let snapshot = self.read(|_, view| view.follow::<Snapshot>(member.restoring))?;
        let lock = self.lock_worktrees()?;
        if !dir.exists() {
            create_private_dir(&self.worktrees_dir())?;
            // Git may still have the lost folder registered. Pruning would forget the user's own too.
            let _ = git.run(["worktree", "remove", "--force", &member.dir]);
            let checkout = snapshot.as_ref().map(|snapshot| &snapshot.checkout);
            let branch = checkout.map_or(Some(own_branch), |checkout| checkout.branch.as_ref());
            let base = checkout.and_then(|checkout| checkout.commit.as_deref()).unwrap_or("HEAD");
            match branch {
                Some(branch) if has_branch(&git, branch) => {
                    if member.life.is_none() {
                        self.warnings.push(format!(
                            "branch {branch} exists, so the agent goes on from its last commit"
                        ));
                    }
                    git.run(["worktree", "add", "--", &member.dir, branch])
                }
                Some(branch) => git.run(["worktree", "add", "-b", branch, "--", &member.dir, base]),
                None => git.run(["worktree", "add", "--detach", "--", &member.dir, base]),
            }
            .map_err(|error| error.hint(format!("Fix that, then: leftoff agent revive {}", member.name)))?;
        }
        drop(lock);
        // Git writes the index when it has checked everything out.
        if Repository::at(dir).is_none_or(|repository| !repository.git_dir.join("index").exists()) {
            let (quoted, name) = (text::shell_word(&member.dir), &member.name);
            return Err(codes::IN_THE_WAY.error(format!("{} is not a whole worktree", member.dir)).hint(format!(
                "Move it away, run `git worktree unlock {quoted}` if git has it locked, then: leftoff agent revive {name}"
            )));
        }
        if let Some(snapshot) = snapshot.filter(|snapshot| snapshot.changed > 0) {
            let restore = Restore { id: snapshot.id.to_string(), delete: true, ..Restore::default() };
            let restored = self.at_member(member)?.restore(&restore, None)?.data;
            self.warnings.push(format!(
                "the worktree of {} was gone, and is rebuilt from snapshot {}",
                member.name,
                snapshot.id.short()
            ));
            self.warnings
                .extend(restored.not_saved.iter().map(|file| format!("not in the snapshot: {file}")));
        }
        Ok(())
    }
}
