//! Replaying the log into a new generation: to check the tables, to replace them, or to change their format.

use std::path::PathBuf;

use leftoff_ledger::{Access, Drifts, Ledger, Progress, Result};
use leftoff_work::SCHEMA;
use serde::Serialize;

use crate::Workspace;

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

impl Workspace {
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
        let ledger = Ledger::open_any_format(&self.store_dir(), SCHEMA, Access::Write, self.patience);
        let from_format =
            ledger.and_then(|mut ledger| ledger.migrate(progress)).map_err(|error| self.blame(error))?;
        Ok(Migrated { project: self.project.name.clone(), from_format, format: leftoff_ledger::format() })
    }
}
