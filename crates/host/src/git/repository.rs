//! Finding a repository and its branch from its files, since a git process costs as much as a whole hook.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

#[derive(Clone, Debug)]
pub(crate) struct Repository {
    /// This worktree's own git directory.
    pub git_dir: PathBuf,
    /// The one that all its worktrees share.
    pub common_dir: PathBuf,
}

pub(crate) enum Head {
    Branch(String),
    Detached(String),
    /// The refs are not plain files, so git has to be asked.
    Opaque,
}

fn first_line(path: &Path) -> Option<Vec<u8>> {
    Some(std::fs::read(path).ok()?.lines().next()?.trim_ascii().to_vec())
}

fn branch_name(reference: &[u8]) -> Option<String> {
    Some(reference.strip_prefix(b"refs/heads/")?.to_str_lossy().into_owned())
}

impl Repository {
    /// The repository whose checkout has `root` as its top.
    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        if dot_git.metadata().ok()?.is_dir() {
            return dot_git
                .join("HEAD")
                .exists()
                .then(|| Self { common_dir: dot_git.clone(), git_dir: dot_git });
        }
        let follow = |from: &Path, path: &[u8]| from.join(path.to_path().ok()?).canonicalize().ok();
        let git_dir = follow(root, first_line(&dot_git)?.strip_prefix(b"gitdir: ")?)?;
        let common_dir = first_line(&git_dir.join("commondir")).and_then(|path| follow(&git_dir, &path));
        Some(Self { common_dir: common_dir.unwrap_or_else(|| git_dir.clone()), git_dir })
    }

    /// Where git has its linked worktrees now.
    pub fn worktrees(&self) -> impl Iterator<Item = PathBuf> {
        crate::files::children(&self.common_dir.join("worktrees")).filter_map(|git_dir| {
            let dot_git = git_dir.join(first_line(&git_dir.join("gitdir"))?.to_path().ok()?);
            dot_git.parent().map(Path::to_owned)
        })
    }

    pub fn head(&self) -> Head {
        let head = first_line(&self.git_dir.join("HEAD")).unwrap_or_default();
        match head.strip_prefix(b"ref: ").and_then(branch_name) {
            Some(branch) if branch == ".invalid" => Head::Opaque,
            Some(branch) => Head::Branch(branch),
            None => Head::Detached(head.to_str_lossy().into_owned()),
        }
    }

    /// What the branch's ref holds, loose or packed. `None` before its first commit.
    pub fn branch_tip(&self, branch: &str) -> Option<String> {
        let packed = || {
            let (refs, ending) =
                (std::fs::read(self.common_dir.join("packed-refs")).ok()?, format!(" refs/heads/{branch}"));
            refs.lines().find_map(|line| Some(line.strip_suffix(ending.as_bytes())?.to_vec()))
        };
        let tip = first_line(&self.common_dir.join("refs/heads").join(branch)).or_else(packed)?;
        Some(tip.to_str_lossy().into_owned())
    }

    /// The branch that a rebase is rewriting.
    pub fn rebased_branch(&self) -> Option<String> {
        ["rebase-merge/head-name", "rebase-apply/head-name"]
            .iter()
            .find_map(|file| branch_name(&first_line(&self.git_dir.join(file))?))
    }

    /// Each switch of this worktree as `(from, to)`, oldest first. Either may be a commit rather than a branch.
    pub fn switches(&self) -> Vec<(String, String)> {
        let log = std::fs::read(self.git_dir.join("logs/HEAD")).unwrap_or_default();
        let switch = |line: &[u8]| {
            let (from, to) = line.split_once_str("\tcheckout: moving from ")?.1.split_once_str(" to ")?;
            Some((from.to_str_lossy().into_owned(), to.to_str_lossy().into_owned()))
        };
        log.lines().filter_map(switch).collect()
    }

    /// What the branch was called before each `git branch -m`, the latest name first.
    pub fn former_names(&self, branch: &str) -> Vec<String> {
        let log = std::fs::read(self.common_dir.join("logs/refs/heads").join(branch)).unwrap_or_default();
        let former =
            |line: &[u8]| branch_name(line.split_once_str("\tBranch: renamed ")?.1.split_once_str(" to ")?.0);
        log.lines().rev().filter_map(former).collect()
    }

    /// The commit that a branch was created at, and what it was named by.
    pub fn branch_start(&self, branch: &str) -> Option<(String, String)> {
        let line = first_line(&self.common_dir.join("logs/refs/heads").join(branch))?;
        let (commit, name) = (line.fields().nth(1)?, line.split_once_str("\tbranch: Created from ")?.1);
        Some((commit.to_str_lossy().into_owned(), name.to_str_lossy().into_owned()))
    }

    pub fn operation(&self) -> Option<String> {
        let marks = [
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("BISECT_LOG", "bisect"),
        ];
        marks
            .iter()
            .find(|(file, _)| self.git_dir.join(file).exists())
            .map(|(_, operation)| (*operation).to_owned())
    }
}
