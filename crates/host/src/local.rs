//! This machine's answers to the questions that the features ask.

use std::path::Path;

use bstr::{BStr, ByteSlice};
use leftoff_ledger::{Record, Time};
use leftoff_work::machine::{Ancestry, BaseChange, Deciding, Kept, Liveness, Nowhere, Orphan, Process};
use leftoff_work::snapshot::{Stat, Worktree};
use leftoff_work::{Machine, text};

use crate::files::folder_identity;
use crate::git::{Git, Repository};
use crate::process;
use crate::project::main_dir;
use crate::site::Site;

#[derive(Clone, Copy, Default)]
pub(crate) struct Local<'a>(pub Option<&'a Site>, pub Deciding);

impl Local<'_> {
    fn git(&self) -> Option<&Git> {
        self.0.filter(|site| site.repository.is_some()).map(|site| &site.git)
    }
}

impl Machine for Local<'_> {
    fn liveness(&self, process: &Process) -> Liveness {
        process::liveness(process)
    }

    fn deciding(&self) -> Deciding {
        self.1
    }

    fn survivors(&self, orphan: &Orphan<'_>) -> Vec<u32> {
        process::survivors(orphan)
    }

    fn base_changes(&self, from: Option<&str>, to: Option<&str>) -> Option<Vec<BaseChange>> {
        self.git()?.base_changes(from, to)
    }

    fn ancestry(&self, recorded: &str, present: &str) -> Ancestry {
        self.git().map_or(Ancestry::Missing, |git| git.ancestry(recorded, present))
    }

    fn kept_since(&self, base: Option<&str>, since: Time) -> Vec<Kept> {
        self.git().map(|git| git.kept_since(base, since)).unwrap_or_default()
    }

    fn stashes(&self) -> Vec<String> {
        self.git().map(Git::stashes).unwrap_or_default()
    }

    fn stat(&self, path: &BStr) -> Option<Stat> {
        let metadata = self.0?.root().join(path.to_path_lossy()).symlink_metadata().ok();
        metadata.filter(|metadata| !metadata.is_dir()).map(|metadata| crate::scan::stat(&metadata))
    }

    fn is_gone(&self, worktree: &Record<Worktree>) -> bool {
        let is_at = |dir: &Path| folder_identity(dir) == Some(worktree.id);
        let has_moved = |repository: &Repository| repository.worktrees().any(|dir| is_at(&dir));
        !is_at(Path::new(&worktree.dir))
            && !self.0.and_then(|site| site.repository.as_ref()).is_some_and(has_moved)
    }

    fn outside_checkout(&self, name: &str) -> String {
        // A linked worktree may lie inside the main one.
        let beside = self.0.and_then(|site| main_dir(site).parent()?.to_str());
        beside.map_or_else(
            || Nowhere.outside_checkout(name),
            |dir| text::shell_word(&format!("{}/{name}", dir.trim_end_matches('/'))),
        )
    }

    fn parent_branches(&self, branch: &str) -> Vec<String> {
        let Some((git, repository)) = self.git().zip(self.0.and_then(|site| site.repository.as_ref())) else {
            return Vec::new();
        };
        let mut parents = repository.former_names(branch);
        let Some((commit, named)) = repository.branch_start(branch) else { return parents };
        if named != "HEAD" && !commit.starts_with(&named) {
            parents.push(named.trim_start_matches("refs/heads/").to_owned());
            parents.extend(named.split_once('/').map(|(_remote, branch)| branch.to_owned()));
            return parents;
        }
        match repository.switches().into_iter().find(|(_, to)| to == branch) {
            Some((from, _)) if named == "HEAD" => parents.push(from),
            _ => parents.extend(git.branches(&[&format!("--contains={commit}")])),
        }
        parents
    }

    fn unmerged_branches(&self) -> Vec<String> {
        self.git().map(Git::unmerged_branches).unwrap_or_default()
    }
}
