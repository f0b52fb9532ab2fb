//! Writing a backup. Each project is read at one moment, and no writer waits.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use leftoff_ledger::{Access, IoContext, Ledger, Outcome, Progress, Result, bundle, crash_point, sync_dir};
use leftoff_work::SCHEMA;
use serde::Serialize;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::archive::{Cover, Hashing, MAGIC, RemoteAddress, SETTINGS, Section, write_json};
use super::{Contents, NamedBlob, ProjectContents, name_blobs};
use crate::project::{Project, Registry, remote_place};
use crate::{Environment, Workspace, codes, now};

const ZSTD_LEVEL: i32 = 1;

#[derive(Clone, Debug, Serialize)]
pub struct BackedUp {
    pub file: PathBuf,
    #[serde(flatten)]
    pub contents: Contents,
    /// What the store had already lost.
    pub lost_files: Vec<NamedBlob>,
}

/// The file appears whole or not at all. `-` is standard output.
pub fn backup(
    environment: &Environment,
    workspaces: &[Workspace],
    file: &Path,
    progress: &Progress,
) -> Result<BackedUp> {
    workspaces.iter().try_for_each(Workspace::require_project)?;
    if file == Path::new("-") {
        return stream(environment, workspaces, std::io::stdout().lock(), file, progress);
    }
    write_backup_file(file, |staged| stream(environment, workspaces, staged.as_file(), file, progress))
}

/// Makes a new, private file of what `write` puts in a temporary one.
pub fn write_backup_file<R>(file: &Path, write: impl FnOnce(&NamedTempFile) -> Result<R>) -> Result<R> {
    if file.symlink_metadata().is_ok() {
        return Err(codes::IN_THE_WAY
            .error(format!("{} exists", file.display()))
            .hint("A backup never replaces a file. Give a new name, such as one with today's date."));
    }
    let dir = file.parent().unwrap_or(file);
    let staged =
        tempfile::Builder::new().prefix(".leftoff-backup").tempfile_in(dir).on_file("write in", dir)?;
    let written = write(&staged)?;
    staged.as_file().sync_all().on_file("write", file)?;
    crash_point("backup-written");
    staged.persist_noclobber(file).map_err(|error| error.error).on_file("write", file)?;
    sync_dir(dir).map(|()| written)
}

/// A hub's project, as it stands in its projection in `dir`.
pub fn backup_of_hosted(dir: &Path, project: &Project, output: impl Write) -> Result<()> {
    let workspace = Workspace::hosted(Ledger::in_memory(SCHEMA)?, dir, project.id, &project.name);
    stream(
        &workspace.environment.clone(),
        &[workspace],
        output,
        Path::new("the response"),
        &Progress::default(),
    )
    .map(drop)
}

fn stream(
    environment: &Environment,
    workspaces: &[Workspace],
    output: impl Write,
    file: &Path,
    progress: &Progress,
) -> Result<BackedUp> {
    let setting =
        |name: &str| Some((name.to_owned(), std::fs::read_to_string(environment.home.join(name)).ok()?));
    let cover = Cover {
        at: now(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        format: leftoff_ledger::format(),
        projects: workspaces.len(),
        settings: SETTINGS.into_iter().filter_map(setting).collect(),
    };
    let begin = || {
        let mut hashing = Hashing(BufWriter::new(output), Sha256::new());
        hashing.write_all(MAGIC)?;
        let mut encoder = zstd::Encoder::new(hashing, ZSTD_LEVEL)?;
        write_json(&mut encoder, &cover).map(|()| encoder)
    };
    let mut encoder = begin().on_file("write", file)?;
    let (mut projects, mut lost_files) = (Vec::new(), Vec::new());
    for workspace in workspaces {
        let ledger = match workspace.is_hosted {
            true => Ledger::projection(&workspace.dir, SCHEMA, Access::Read),
            false => {
                Ledger::open_any_format(&workspace.store_dir(), SCHEMA, Access::Read, workspace.patience)
            }
        };
        let written = ledger.and_then(|ledger| {
            ledger.read(|view| {
                let section = Section {
                    project: workspace.project.clone(),
                    places: Registry(&environment.home).places_of(workspace.project.id),
                    remote: workspace.site.as_ref().and_then(remote_place),
                    ops: view.op_count()? as u64,
                    remotes: remotes(workspace)?,
                };
                write_json(&mut encoder, &section).on_file("write", file)?;
                let mut writer = bundle::Writer::new(view, &mut encoder)?.checking_blobs();
                view.each_op_after(0, |logged| {
                    progress.step("backing up", logged.seq as u64, section.ops);
                    writer.add(logged)
                })?;
                let written = writer.finish()?;
                lost_files.extend(name_blobs(Some(view), &written.lost_blobs.into_iter().collect()));
                Ok(written.ops)
            })
        });
        let ops = written.map_err(|error| workspace.blame(error))?;
        projects.push(ProjectContents { name: workspace.project.name.clone(), ops });
    }
    let end = || {
        let Hashing(mut output, digest) = encoder.finish()?;
        output.write_all(&digest.finalize())?;
        output.flush()
    };
    end().on_file("write", file)?;
    Ok(BackedUp { file: file.to_owned(), contents: Contents { at: cover.at, projects }, lost_files })
}

fn remotes(workspace: &Workspace) -> Result<Vec<RemoteAddress>> {
    let remotes = match workspace.chosen_remotes(None) {
        Err(error) if error.outcome() == Outcome::NotFound => Vec::new(),
        found => found?,
    };
    Ok(remotes
        .into_iter()
        .map(|it| RemoteAddress { name: it.name, address: it.address, personal: it.personal })
        .collect())
}
