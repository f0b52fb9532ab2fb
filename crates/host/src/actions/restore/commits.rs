//! Bringing back the unpushed commits that came with a snapshot. Only this moves a ref of the user's.

use leftoff_ledger::{Result, codes::NOT_FOUND};
use leftoff_work::text;

use super::super::snapshots::find;
use crate::Workspace;
use crate::git::is_oid;

impl Workspace {
    /// Fast-forwards their branch if it is checked out, or else makes a new branch. Returns which, in words.
    pub(super) fn restore_commits(&mut self, id: &str) -> Result<String> {
        let snapshot = self.read(|_, view| find(view, id))?;
        // The snapshot came from another machine, and git would take any other text as an option or a ref.
        let tip = snapshot.checkout.commit.as_deref().filter(|tip| is_oid(tip));
        let (commits, tip) = snapshot.commits.zip(tip).ok_or_else(|| {
            NOT_FOUND
                .error(format!("snapshot {} holds no commits", snapshot.id.short()))
                .hint("Only `leftoff sync --with-work` saves them. Leave out --commits to restore its files.")
        })?;
        let bundle = self.read(|_, view| view.blob(commits.bundle))?;
        let site = self.require_site()?;
        site.git.unbundle(&bundle).map_err(|error| {
            error.hint("If commits below them are missing here, run `git fetch`, and then this again.")
        })?;
        let git = |arguments: &[&str]| site.git.run(arguments.iter());
        let count = text::count(commits.count, "commit");
        let own = site.branch().filter(|branch| snapshot.checkout.branch.as_ref() == Some(branch));
        let forward = [
            "-c",
            "core.hooksPath=/dev/null",
            "merge",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            tip,
        ];
        if let Some(branch) = own.filter(|_| git(&forward).is_ok()) {
            return Ok(format!("Branch {} has its {count}.", text::line(&branch, 200)));
        }
        let branch = format!("leftoff/{}", snapshot.id.short());
        if git(&["merge-base", "--is-ancestor", tip, &format!("refs/heads/{branch}")]).is_err() {
            git(&["branch", &branch, tip])?;
        }
        Ok(format!("Branch {branch} has its {count}, since the checkout cannot be fast-forwarded to them."))
    }
}
