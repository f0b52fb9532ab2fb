//! What takes up the space.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use leftoff_ledger::{Access, Record, Result, View};
use leftoff_work::snapshot::{Snapshot, Worktree};
use serde::Serialize;

use crate::files::{bytes_under, children};
use crate::project::id_of;
use crate::{Environment, Workspace, repair};

#[derive(Clone, Debug, Serialize)]
pub struct Usage {
    pub bytes: u64,
    pub projects: Vec<ProjectUsage>,
    /// What no store uses, with its size: old generations, half-done work, copies, and the folders
    /// of deleted projects.
    pub leftovers: BTreeMap<PathBuf, u64>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ProjectUsage {
    pub name: String,
    pub bytes: u64,
    /// Of one copy of the log. Empty if the store cannot be read.
    pub by_kind: BTreeMap<String, u64>,
    /// The distinct file contents in each checkout's snapshots, before compression.
    pub by_worktree: BTreeMap<String, u64>,
    /// Its flows' folders and its crew's worktrees, which `bytes` includes.
    pub folders: BTreeMap<PathBuf, u64>,
}

pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{} kB", bytes / 1_000),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl Usage {
    pub(super) fn of(environment: &Environment, workspaces: &[Workspace]) -> Self {
        let home = &environment.home;
        let is_foreign = |dir: &PathBuf| id_of(dir).is_none();
        let mut leftovers: Vec<_> = children(&home.join("projects")).filter(is_foreign).collect();
        // Another home: the default one where LEFTOFF_HOME is set, or a copy beside this one.
        let beside = children(home.parent().unwrap_or(home)).filter(|dir| name(dir).starts_with(&name(home)));
        let homes = beside.chain(dirs::data_dir().map(|dir| dir.join("leftoff")));
        leftovers.extend(homes.filter(|dir| dir != home && dir.join("projects").is_dir()));
        leftovers.extend(ownerless_folders(environment));
        let mut projects = Vec::new();
        for workspace in workspaces.iter().filter(|workspace| workspace.exists()) {
            let (dir, name) = (workspace.store_dir(), workspace.project.name.clone());
            let folders = sized(workspace.work_folders());
            let bytes = bytes_under(&dir) + folders.values().sum::<u64>();
            let mut usage = ProjectUsage { name, bytes, folders, ..Default::default() };
            // The store's own row says why, if it cannot be read.
            let _ = workspace.own_ledger(Access::Read).and_then(|ledger| {
                leftovers.extend(ledger.leftovers()?);
                (usage.by_kind, usage.by_worktree) =
                    ledger.read(|view| Ok((view.bytes_by_kind()?, by_worktree(view)?)))?;
                Ok(())
            });
            projects.push(usage);
        }
        projects.sort_by_key(|project| std::cmp::Reverse(project.bytes));
        Self { bytes: bytes_under(home), projects, leftovers: sized(leftovers) }
    }
}

fn sized(paths: impl IntoIterator<Item = PathBuf>) -> BTreeMap<PathBuf, u64> {
    paths.into_iter().map(|path| (path.clone(), bytes_under(&path))).collect()
}

/// The flows' folders and the worktrees that no project here has.
fn ownerless_folders(environment: &Environment) -> impl Iterator<Item = PathBuf> + use<> {
    let home = &environment.home;
    let worktrees = children(&home.canonicalize().unwrap_or(home.clone()).join("worktrees"));
    let mut worktrees: BTreeSet<_> = worktrees.flat_map(|project| children(&project)).collect();
    let mut flows: BTreeSet<_> = children(&home.join("flows")).collect();
    for workspace in repair::every_workspace(environment) {
        workspace.crew_folders().iter().for_each(|folder| _ = worktrees.remove(folder));
        match workspace.flow_folders() {
            Ok(folders) => folders.iter().for_each(|folder| _ = flows.remove(folder)),
            // Any of them may be this project's.
            Err(_) => flows.clear(),
        }
    }
    worktrees.into_iter().chain(flows)
}

fn by_worktree(view: &View<'_>) -> Result<BTreeMap<String, u64>> {
    let (mut bytes, mut seen) = (BTreeMap::new(), HashSet::new());
    view.each(|snapshot: Record<Snapshot>, _| {
        let dir =
            view.get::<Worktree>(snapshot.worktree)?.map(|worktree| worktree.value.dir).unwrap_or_default();
        let tree = snapshot.tree(view)?;
        let saved = tree.entries.iter().filter_map(|entry| entry.saved());
        let new = saved.filter(|saved| seen.insert((snapshot.worktree, saved.blob)));
        *bytes.entry(dir).or_default() += new.map(|saved| saved.size).sum::<u64>();
        Ok(())
    })?;
    Ok(bytes)
}
