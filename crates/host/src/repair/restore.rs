//! Restoring a backup, which is a union: it adds what is missing, and runs nothing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use leftoff_ledger::{Access, IoContext, Ledger, Progress, Result, Time, codes, crash_point};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::{SCHEMA, text};
use serde::Serialize;

use super::archive::{Archive, RemoteAddress, SETTINGS};
use crate::project::Registry;
use crate::{Environment, Workspace, replace_file};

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
    /// The backup's remotes that the project lacked.
    pub remotes: Vec<RestoredRemote>,
    #[serde(skip)]
    store: PathBuf,
}

#[derive(Clone, Debug, Serialize)]
pub struct RestoredRemote {
    #[serde(flatten)]
    pub remote: RemoteAddress,
    /// Set if it was not added: the command that adds it.
    pub command: Option<String>,
}

/// `into` names a project to merge a backup of one project into, whatever that one was.
pub fn restore(
    environment: &Environment,
    file: &Path,
    into: Option<&str>,
    progress: &Progress,
) -> Result<Restored> {
    let home = &environment.home;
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
    let known: Vec<_> = registry.all().into_iter().map(|project| project.id).collect();
    for _ in 0..archive.cover.projects {
        let section = archive.section()?;
        let project = into
            .clone()
            .map_or_else(|| registry.adopt(section.project, section.remote, &section.places), Ok)?;
        let store = registry.store_dir(project.id);
        crash_point("restore-registered");
        let mut ledger = Ledger::open_any_format(&store, SCHEMA, Access::Write, PATIENCE).map_err(|error| {
            let name = text::shell_word(&project.name);
            let salvage = format!("Salvage can draw on the backup: leftoff -p {name} store salvage --reason TEXT --from FILE");
            if error.code == codes::STORE_DAMAGED { error.hint(salvage) } else { error }
        })?;
        let added_ops =
            ledger.regenerate(progress, |rebuild| rebuild.ingest(&mut archive.input, section.ops))?;
        ledger.finish_purges(progress)?;
        let ops = ledger.read(|view| view.op_count())?;
        drop(ledger);
        let (name, is_new) = (project.name.clone(), !known.contains(&project.id));
        let mut workspace = Workspace::of_project(environment.clone(), project, "/".into(), Access::Read);
        let remotes = restore_remotes(&mut workspace, section.remotes, is_new);
        restored.projects.push(RestoredProject { name, added_ops, ops, remotes, store });
    }
    Ok(restored)
}

/// A closeout syncs unasked. So a project that was here already gets no remote, as it may have been removed on purpose.
fn restore_remotes(
    workspace: &mut Workspace,
    mut remotes: Vec<RemoteAddress>,
    is_new: bool,
) -> Vec<RestoredRemote> {
    let present = workspace.chosen_remotes(None).unwrap_or_default();
    remotes.retain(|remote| present.iter().all(|known| known.address != remote.address));
    let restore = |remote: RemoteAddress| {
        let is_added = is_new && workspace.add_remote(&remote.name, &remote.address, remote.personal).is_ok();
        let (name, address) = (text::shell_word(&remote.name), text::shell_word(&remote.address));
        let flag = if remote.personal { " --personal" } else { "" };
        let command = (!is_added).then(|| workspace.command(&format!("remote add {name} {address}{flag}")));
        RestoredRemote { remote, command }
    };
    remotes.into_iter().map(restore).collect()
}

/// Restores into a temporary home, checks the result in depth, and deletes it.
pub fn rehearse(environment: &Environment, file: &Path, progress: &Progress) -> Result<Restored> {
    let scratch = tempfile::tempdir().on_file("write in", &std::env::temp_dir())?;
    let environment = Environment { home: scratch.path().join("home"), ..environment.clone() };
    let restored = restore(&environment, file, None, progress)?;
    for project in &restored.projects {
        let found = Ledger::inspect(&project.store, SCHEMA, progress)?;
        if !found.is_healthy() {
            let lost = text::count(found.lost_blobs.len(), "stored file");
            return Err(crate::codes::BAD_BACKUP
                .error(format!("project {} restores, but fails a deep check, and lacks {lost}", project.name))
                .hint("Run `leftoff doctor --deep` on the original, and then make a new backup."));
        }
    }
    Ok(restored)
}
