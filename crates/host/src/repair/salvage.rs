//! Salvage: a new generation from all that can still be read.

use std::path::PathBuf;

use leftoff_ledger::{Access, Ledger, Progress, Result, Salvage, Salvaged};
use leftoff_work::{SCHEMA, text};
use serde::Serialize;

use super::archive::Archive;
use super::{NamedBlob, name_blobs};
use crate::{Workspace, codes};

#[derive(Clone, Debug, Serialize)]
pub struct SalvageReport {
    #[serde(flatten)]
    pub salvaged: Salvaged,
    pub lost_files: Vec<NamedBlob>,
}

impl Workspace {
    /// `backups` may be damaged too: each is read as far as it is whole.
    pub fn salvage(
        &mut self,
        reason: &str,
        backups: &[PathBuf],
        remotes: &[String],
        progress: &Progress,
    ) -> Result<SalvageReport> {
        let mut archives =
            backups.iter().map(|path| Archive::open(&self.path(path))).collect::<Result<Vec<_>>>()?;
        let (project, remote) =
            (self.project.clone(), self.site.as_ref().and_then(crate::project::remote_place));
        let sources = remotes.iter().map(|name| self.source(name)).collect::<Result<Vec<_>>>()?;
        let mut warnings = Vec::new();
        let report = self.salvage_with(reason, progress, |salvage| {
            for archive in &mut archives {
                archive.skip_to(&project, remote)?;
                let stopped = salvage.draw_on(&mut archive.input)?;
                warnings.extend(
                    stopped.map(|error| format!("{} was used only in part: {error}", archive.path.display())),
                );
            }
            for (source, name) in sources.into_iter().zip(remotes) {
                let unread = source.each_bundle(|bundle| salvage.draw_on(bundle)?.map_or(Ok(()), Err))?;
                warnings
                    .extend(unread.iter().map(|file| format!("{file} on {name} could not be used in full")));
                warnings.push(format!(
                    "{name} has only what was sent to it, so ops that were never sent may be missing"
                ));
            }
            Ok(())
        })?;
        self.warnings.extend(warnings);
        Ok(report)
    }

    /// `draw` offers further bundles, through [`Salvage::draw_on`].
    fn salvage_with(
        &mut self,
        reason: &str,
        progress: &Progress,
        draw: impl FnOnce(&mut Salvage) -> Result<()>,
    ) -> Result<SalvageReport> {
        self.environment.require_person("salvage a store")?;
        self.require_project()?;
        let (reason, dir) = (text::required("--reason", reason)?, self.store_dir());
        if Ledger::inspect(&dir, SCHEMA, progress)?.is_healthy() {
            return Err(codes::STORE_HEALTHY
                .error("the store is healthy, so there is nothing to salvage")
                .hint(format!("To add what a backup holds: {}", self.command("store restore FILE"))));
        }
        let mut salvage = Salvage::begin(&dir, SCHEMA, self.patience, progress)?;
        draw(&mut salvage)?;
        let salvaged = salvage.finish(&self.audit_request("store salvage")?, &reason)?;
        let mut ledger = self.own_ledger(Access::Write)?;
        if ledger.finish_purges(progress)? {
            self.warnings.push(
                "the old generations held text that a purge had erased, so they were deleted".to_owned(),
            );
        }
        let lost_files = ledger.read(|view| Ok(name_blobs(Some(view), &salvaged.lost_blobs)))?;
        self.follow_generation();
        Ok(SalvageReport { salvaged, lost_files })
    }
}
