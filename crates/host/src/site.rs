//! A site: one checkout of a repository, or a plain directory, on this machine.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use leftoff_ledger::{Id, Result, View};
use leftoff_work::lane::LaneRef;
use leftoff_work::session::Seat;
use leftoff_work::snapshot::Snapshot;

use crate::files::{descend, folder_identity};
use crate::git::{Config, Git, Head, Repository, is_oid};

const GIT_PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Site {
    /// Stays the same when the folder moves.
    pub id: Id,
    pub git: Git,
    pub repository: Option<Repository>,
    /// The `LEFTOFF_HOME` whose excluded folders a scan leaves out.
    pub home: Option<PathBuf>,
    config: OnceCell<Config>,
}

impl Site {
    /// The checkout that holds `dir`, which must be canonical.
    pub fn in_repository(dir: &Path) -> Option<Self> {
        dir.ancestors().find_map(|root| Self::new(root, Some(Repository::at(root)?), None))
    }

    pub fn plain(root: &Path, stand_in: PathBuf) -> Option<Self> {
        Self::new(root, None, Some(stand_in))
    }

    fn new(root: &Path, repository: Option<Repository>, stand_in: Option<PathBuf>) -> Option<Self> {
        let git = Git { root: root.to_owned(), stand_in, patience: GIT_PATIENCE };
        Some(Self { id: folder_identity(root)?, git, repository, home: None, config: OnceCell::new() })
    }

    pub fn root(&self) -> &Path {
        &self.git.root
    }

    pub fn config(&self) -> &Config {
        self.config.get_or_init(|| Config::read(self.repository.as_ref()))
    }

    pub fn is_recording_off(&self) -> bool {
        self.config().flag("leftoff.enabled") == Some(false)
    }

    pub fn seat(&self) -> Seat {
        Seat { worktree: self.id, dir: self.root().to_string_lossy().into_owned() }
    }

    /// Mid-rebase or on a detached HEAD, the checkout keeps the lane that it had.
    pub fn lane(&self, view: &View<'_>) -> Result<LaneRef> {
        if let Some(branch) = self.branch() {
            return Ok(LaneRef::Branch(branch));
        }
        let Some(repository) = &self.repository else { return Ok(LaneRef::Default) };
        let left = repository.switches().into_iter().rev().map(|(from, _)| from).find(|from| !is_oid(from));
        Ok(match (left, Snapshot::latest(view, self.id)?) {
            (Some(branch), _) => LaneRef::Branch(branch),
            (None, Some(snapshot)) => LaneRef::Id(snapshot.lane_id),
            (None, None) => self
                .git
                .branches(&["--contains=HEAD"])
                .into_iter()
                .next()
                .map_or(LaneRef::Default, LaneRef::Branch),
        })
    }

    pub fn branch(&self) -> Option<String> {
        let repository = self.repository.as_ref()?;
        let branch = match repository.head() {
            Head::Branch(branch) => Some(branch),
            Head::Opaque => self.git.lines(&["branch", "--show-current"]).pop(),
            Head::Detached(_) => None,
        };
        branch.or_else(|| repository.rebased_branch())
    }

    /// HEAD's commit. Git is asked only where its files do not say, since a process costs as much as a whole write.
    pub fn commit(&self) -> Option<String> {
        let repository = self.repository.as_ref()?;
        let named = match repository.head() {
            Head::Branch(branch) => Some(repository.branch_tip(&branch)?),
            Head::Detached(commit) => Some(commit),
            Head::Opaque => None,
        };
        named
            .filter(|named| is_oid(named))
            .or_else(|| self.git.lines(&["rev-parse", "--verify", "--quiet", "HEAD"]).pop())
    }

    /// `path` as git names it, or `None` if it lies outside. It is empty for the top itself.
    ///
    /// Symlinks among its folders are followed, as they are when it is written. The path need not exist.
    pub fn relative(&self, from: &Path, path: &Path) -> Option<PathBuf> {
        let path = from.join(path);
        let existing = if path.is_dir() && !path.is_symlink() {
            path.ancestors().next()
        } else {
            path.ancestors().skip(1).find(|dir| dir.is_dir())
        }?;
        let resolved = descend(existing.canonicalize().ok()?, path.strip_prefix(existing).ok()?);
        Some(resolved.strip_prefix(self.root()).ok()?.to_owned())
    }

    /// Where `dir` is within the checkout. `None` at its top.
    pub fn place(&self, dir: &Path) -> Option<String> {
        let place = dir.strip_prefix(self.root()).unwrap_or(dir).to_string_lossy();
        (!place.is_empty()).then(|| place.into_owned())
    }
}
