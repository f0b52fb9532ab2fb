//! Looking after a store: rebuild, salvage, backup, restore, prune, purge and delete.

pub(crate) mod archive;
mod backup;
mod folders;
mod names;
mod prune;
mod purge;
mod restore;
mod salvage;

use std::path::{Path, PathBuf};

pub use archive::{Contents, ProjectContents, verify};
pub use backup::{BackedUp, backup, backup_of_hosted};
use leftoff_ledger::{Access, Author, Drifts, Inspection, Ledger, Progress, Request, Result, codes};
use leftoff_work::{SCHEMA, text};
pub use names::NamedBlob;
pub(crate) use names::name_blobs;
pub use prune::{KEEP_DAYS, Pruned};
pub use purge::{PurgePreview, Purged};
pub use restore::{Restored, RestoredProject, RestoredRemote, rehearse, restore};
pub use salvage::SalvageReport;
use serde::Serialize;

use crate::project::Registry;
use crate::{Environment, Target, Workspace, now};

#[derive(Clone, Debug, Serialize)]
pub struct Rebuilt {
    pub ops: i64,
    pub differences: Drifts,
    /// Faults in the database's pages and in the mirror. A swap leaves them behind.
    pub faults: Vec<String>,
    /// After a swap: the generation that was current before.
    pub kept: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Migrated {
    pub project: String,
    /// Absent if it was up to date.
    pub from_format: Option<i64>,
    pub format: i64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Deletion {
    pub name: String,
    pub store: PathBuf,
    pub bytes: u64,
    /// Absent if the store cannot be read.
    pub ops: Option<i64>,
    /// What `review` lists. It goes with the project.
    pub open_items: Vec<String>,
    /// Its flows' folders and its crew's worktrees. They stay, since they may hold the only copy of some work.
    pub kept_folders: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Rows {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<serde_json::Value>>,
    /// There were more rows than the limit.
    pub cut: bool,
}

/// The target's project, or every project.
pub fn workspaces(environment: &Environment, target: &Target, all: bool) -> Result<Vec<Workspace>> {
    if !all {
        return Ok(vec![Workspace::open(environment.clone(), target, Access::Read)?]);
    }
    let open =
        |project| Workspace::of_project(environment.clone(), project, PathBuf::from("/"), Access::Read);
    Ok(Registry(&environment.home).all().into_iter().map(open).collect())
}

/// The size of a file, or of all that a folder holds.
pub(crate) fn bytes_under(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            path.read_dir().into_iter().flatten().flatten().map(|entry| bytes_under(&entry.path())).sum()
        }
        found => found.map_or(0, |file| file.len()),
    }
}

impl Workspace {
    fn require_project(&self) -> Result<()> {
        if !self.exists() {
            return Err(codes::NOT_FOUND
                .error("nothing has been recorded in this repository yet")
                .hint("Name another project with -p NAME (see `leftoff project list`)."));
        }
        Ok(())
    }

    /// A ledger of its own, for work that replaces the generation.
    pub(crate) fn own_ledger(&self, access: Access) -> Result<Ledger> {
        self.require_project()?;
        Ledger::open(&self.store_dir(), SCHEMA, access, self.patience)
    }

    /// It does not look at the store, which may be damaged.
    fn audit_request(&self, verb: &'static str) -> Result<Request> {
        let author = Author { person: self.person(), actor: self.person(), session: None };
        Request::new(verb, None, &(), author, now())
    }

    /// A command for this project that works from any folder.
    pub fn command(&self, arguments: &str) -> String {
        format!("leftoff -p {} {arguments}", text::shell_word(&self.project.name))
    }

    /// Refuses a database that has lost something, before its mirror is left behind or deleted.
    fn require_sound_log(&self, progress: &Progress) -> Result<Inspection> {
        self.require_project()?;
        let found = Ledger::inspect(&self.store_dir(), SCHEMA, progress)?;
        if !found.can_be_replayed() {
            let cause = found.log.first().map_or("a stored file is lost", String::as_str);
            let salvage = self.command("store salvage --reason TEXT");
            return Err(codes::STORE_DAMAGED.error(format!("the store is damaged: {cause}")).hint(format!(
                "Nothing was changed. Salvage it first, which draws on the mirror too: {salvage}"
            )));
        }
        Ok(found)
    }

    pub fn rebuild(&mut self, swap: bool, progress: &Progress) -> Result<Rebuilt> {
        if swap {
            self.environment.require_person("swap in a rebuilt store")?;
        }
        let found = self.require_sound_log(progress)?;
        let mut kept = None;
        if swap {
            let mut ledger = self.own_ledger(Access::Write)?;
            kept = ledger.health()?.generation;
            ledger.regenerate(progress, |_| Ok(()))?;
        }
        let faults = [found.database, found.mirror].concat();
        Ok(Rebuilt {
            ops: found.ops,
            differences: found.drift,
            faults,
            kept: kept.filter(|old| old.exists()),
        })
    }

    pub fn migrate(&mut self, progress: &Progress) -> Result<Migrated> {
        self.require_project()?;
        let mut ledger = Ledger::open_any_format(&self.store_dir(), SCHEMA, Access::Write, self.patience)?;
        let from_format = ledger.migrate(progress)?;
        Ok(Migrated { project: self.project.name.clone(), from_format, format: leftoff_ledger::format() })
    }

    pub fn query_store(&mut self, sql: &str, limit: usize) -> Result<Rows> {
        let (mut rows, mut cut) = (Vec::new(), false);
        let ledger = Ledger::open(&self.store_dir(), SCHEMA, Access::Read, self.patience)?;
        let columns = ledger.query(sql, |row| {
            cut = rows.len() == limit;
            rows.extend((!cut).then_some(row));
            !cut
        })?;
        Ok(Rows { columns, rows, cut })
    }

    /// What deleting the project would erase. It works on a damaged store.
    pub fn preview_deletion(&mut self) -> Result<Deletion> {
        self.require_project()?;
        let (store, items) = (self.store_dir(), self.review("").unwrap_or_default());
        Ok(Deletion {
            name: self.project.name.clone(),
            bytes: bytes_under(&store),
            store,
            ops: self.read(|_, view| view.op_count()).ok(),
            open_items: items.into_iter().map(|item| item.text).collect(),
            kept_folders: self.work_folders(),
        })
    }

    pub fn delete_project(&mut self) -> Result<()> {
        self.environment.require_person("delete a project")?;
        let _writers = Ledger::exclude_everyone(&self.store_dir(), self.patience)?;
        Registry(&self.environment.home).delete(&self.project, self.site.as_ref())
    }
}
