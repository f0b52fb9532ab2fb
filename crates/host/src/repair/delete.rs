//! Deleting a project from this machine.

use std::path::PathBuf;

use leftoff_ledger::{Ledger, Result};
use serde::Serialize;

use crate::Workspace;
use crate::files::bytes_under;
use crate::project::Registry;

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

impl Workspace {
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
