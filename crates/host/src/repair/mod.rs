//! Looking after a store: rebuild, salvage, backup, restore, prune, purge and delete.

pub(crate) mod archive;
mod backup;
mod delete;
mod folders;
mod names;
mod prune;
mod purge;
mod rebuild;
mod restore;
mod salvage;
mod sql;

use std::path::PathBuf;

pub use archive::{Contents, ProjectContents, verify};
pub use backup::{BackedUp, backup, backup_of_hosted, write_backup_file};
pub use delete::Deletion;
use leftoff_ledger::{Access, Author, Error, Inspection, Ledger, Progress, Request, Result, codes};
use leftoff_work::{SCHEMA, text};
pub use names::NamedBlob;
pub(crate) use names::name_blobs;
pub(crate) use prune::KEEP_DAYS;
pub use prune::Pruned;
pub use purge::{PurgePreview, Purged};
pub use rebuild::{Migrated, Rebuilt};
pub use restore::{Restored, RestoredProject, RestoredRemote, rehearse, restore};
pub use salvage::SalvageReport;
pub use sql::Rows;

use crate::project::Registry;
use crate::{Environment, Target, Workspace, now};

/// The target's project, or every project.
pub fn workspaces(environment: &Environment, target: &Target, all: bool) -> Result<Vec<Workspace>> {
    Ok(if all {
        every_workspace(environment)
    } else {
        vec![Workspace::open(environment.clone(), target, Access::Read)?]
    })
}

pub(crate) fn every_workspace(environment: &Environment) -> Vec<Workspace> {
    let open =
        |project| Workspace::of_project(environment.clone(), project, PathBuf::from("/"), Access::Read);
    Registry(&environment.home).all().into_iter().map(open).collect()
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

    /// Says which project an error is about, for a command that works on several.
    fn blame(&self, mut error: Error) -> Error {
        error.message = format!("project {}: {}", self.project.name, error.message);
        match error.code == codes::STORE_DAMAGED {
            true => error.hint(format!("Salvage it first: {}", self.command("store salvage --reason TEXT"))),
            false => error,
        }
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
}
