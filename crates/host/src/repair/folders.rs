//! The folders that a project keeps beside its store: its flows' and its crew's worktrees. They hold people's work.

use std::path::PathBuf;

use leftoff_ledger::{Access, Id, Result};
use leftoff_work::flow::Flow;

use crate::Workspace;
use crate::files::children;
use crate::project::id_of;

impl Workspace {
    /// They are known by their place alone, so also when the store is damaged.
    pub(crate) fn crew_folders(&self) -> Vec<PathBuf> {
        children(&self.worktrees_dir()).collect()
    }

    pub(crate) fn flow_folders(&self) -> Result<Vec<PathBuf>> {
        let mut folders = Vec::new();
        self.own_ledger(Access::Read)?.read(|view| {
            for folder in children(&self.flow_folder(Id::default()).with_file_name("")) {
                folders.extend(view.follow::<Flow>(id_of(&folder))?.map(|_| folder));
            }
            Ok(())
        })?;
        Ok(folders)
    }

    /// All that can be told.
    pub(crate) fn work_folders(&self) -> Vec<PathBuf> {
        let mut folders = [self.crew_folders(), self.flow_folders().unwrap_or_default()].concat();
        folders.sort();
        folders
    }
}
