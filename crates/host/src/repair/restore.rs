//! Restoring a backup, which is a union: it adds what is missing, and runs nothing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use leftoff_ledger::{Access, IoContext, Ledger, Progress, Result, Time, codes, crash_point};
use leftoff_work::SCHEMA;
use leftoff_work::codes::BAD_INPUT;
use serde::Serialize;

use super::archive::{Archive, SETTINGS};
use crate::project::Registry;
use crate::replace_file;

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Serialize)]
pub struct Restored {
    /// When the backup was made. Effects that ran later are not in it.
    pub at: Time,
    pub projects: Vec<RestoredProject>,
    pub settings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RestoredProject {
    pub name: String,
    pub added_ops: u64,
    pub ops: i64,
    #[serde(skip)]
    store: PathBuf,
}

/// `into` names a project to merge a backup of one project into, whatever that one was.
pub fn restore(home: &Path, file: &Path, into: Option<&str>, progress: &Progress) -> Result<Restored> {
    let (mut archive, registry) = (Archive::open_whole(file)?, Registry(home));
    let into = into.map(|name| registry.named(name)).transpose()?;
    if into.is_some() && archive.cover.projects != 1 {
        return Err(BAD_INPUT
            .error(format!("-p takes a backup of one project, and this one holds {}", archive.cover.projects))
            .hint("Leave out -p to restore each project to its own."));
    }
    let mut restored = Restored { at: archive.cover.at, projects: Vec::new(), settings: Vec::new() };
    // The limits on recording come first, so that no hook finds a project without them.
    for name in SETTINGS.into_iter().filter(|name| !home.join(name).exists()) {
        if let Some(text) = archive.cover.settings.get(name) {
            leftoff_ledger::create_private_dir(home)?;
            replace_file(&home.join(name), text.as_bytes())?;
            restored.settings.push(name.to_owned());
        }
    }
    for _ in 0..archive.cover.projects {
        let section = archive.section()?;
        let project = into
            .clone()
            .map_or_else(|| registry.adopt(section.project, section.remote, &section.places), Ok)?;
        let store = registry.store_dir(project.id);
        crash_point("restore-registered");
        let mut ledger = Ledger::open_any_format(&store, SCHEMA, Access::Write, PATIENCE).map_err(|error| {
            let name = leftoff_work::text::shell_word(&project.name);
            let salvage = format!("Salvage can draw on the backup: leftoff -p {name} store salvage --reason TEXT --from FILE");
            if error.code == codes::STORE_DAMAGED { error.hint(salvage) } else { error }
        })?;
        let added_ops =
            ledger.regenerate(progress, |rebuild| rebuild.ingest(&mut archive.input, section.ops))?;
        ledger.finish_purges(progress)?;
        let ops = ledger.read(|view| view.op_count())?;
        restored.projects.push(RestoredProject { name: project.name, added_ops, ops, store });
    }
    Ok(restored)
}

/// Restores into a temporary home, checks the result in depth, and deletes it.
pub fn rehearse(file: &Path, progress: &Progress) -> Result<Restored> {
    let scratch = tempfile::tempdir().on_file("write in", &std::env::temp_dir())?;
    let restored = restore(&scratch.path().join("home"), file, None, progress)?;
    for project in &restored.projects {
        let found = Ledger::inspect(&project.store, SCHEMA, progress)?;
        if !found.is_healthy() {
            let lost = leftoff_work::text::count(found.lost_blobs.len(), "stored file");
            return Err(crate::codes::BAD_BACKUP
                .error(format!("project {} restores, but fails a deep check, and lacks {lost}", project.name))
                .hint("Run `leftoff doctor --deep` on the original, and then make a new backup."));
        }
    }
    Ok(restored)
}
