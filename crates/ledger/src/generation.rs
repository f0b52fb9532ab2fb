//! A project's folder holds generations, each a database with its mirror, and a link to the current one.

use std::fs::{DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::{Error, Id, IoContext, Result, codes, crash_point, mirror};

const CURRENT: &str = "current";
const PREFIX: &str = "gen-";
/// A generation that is being built, or whose builder died.
pub(crate) const NEXT_PREFIX: &str = "next-";
/// Shows that the project has had a store, even if all of it is gone.
const BEGUN: &str = "begun";
/// In a generation: its files still hold text that a purge has erased.
const UNSCRUBBED: &str = "unscrubbed";
pub(crate) const WRITER_LOCK: &str = "lock";
pub(crate) const REBUILD_LOCK: &str = "rebuild-lock";

/// `None` for a project that nothing was ever written to.
pub(crate) fn current(dir: &Path) -> Result<Option<PathBuf>> {
    let link = dir.join(CURRENT);
    let follow = || match std::fs::read_link(&link) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(_) if link.is_dir() => Err(codes::STORE_DAMAGED
            .error(format!("{} is a folder, as in a copy that followed links", link.display()))
            .hint("Nothing is lost. Beside it, run: mv current gen-copied && ln -s gen-copied current")),
        target => target.map(|target| Some(dir.join(target))).in_store("follow", &link),
    };
    if let Some(generation) = follow()? {
        return Ok(Some(generation));
    }
    if !dir.join(BEGUN).exists() && !all(dir).iter().any(|generation| generation.join(mirror::FILE).exists())
    {
        return Ok(None);
    }
    // The first writer may have made the link since we looked.
    let missing = || Error::damaged(format!("{} is missing, though the project had a store", link.display()));
    follow()?.map(Some).ok_or_else(missing)
}

pub(crate) fn named(dir: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    let ours = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    ours.map(|entry| entry.path()).filter(|path| path.is_dir() && !path.is_symlink()).collect()
}

/// The one with the longest mirror first.
pub(crate) fn all(dir: &Path) -> Vec<PathBuf> {
    let mut generations = named(dir, PREFIX);
    let length =
        |generation: &Path| generation.join(mirror::FILE).metadata().map_or(0, |mirror| mirror.len());
    generations.sort_by_cached_key(|generation| std::cmp::Reverse(length(generation)));
    generations
}

pub(crate) fn old(dir: &Path) -> Result<Vec<PathBuf>> {
    let current = current(dir)?;
    Ok(all(dir).into_iter().filter(|generation| Some(generation) != current.as_ref()).collect())
}

/// The caller holds the rebuild lock, so any other such folder was left by a builder that died.
pub(crate) fn begin_next(dir: &Path) -> Result<tempfile::TempDir> {
    named(dir, NEXT_PREFIX).iter().try_for_each(|abandoned| delete(abandoned))?;
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    tempfile::Builder::new()
        .prefix(NEXT_PREFIX)
        .permissions(private)
        .tempdir_in(dir)
        .in_store("write in", dir)
}

/// Gives a finished folder the name of a generation.
pub(crate) fn adopt(next: tempfile::TempDir) -> Result<PathBuf> {
    let generation = next.path().with_file_name(format!("{PREFIX}{}", Id::random().short()));
    std::fs::rename(next.path(), &generation).in_store("create", &generation)?;
    let _moved = next.keep();
    Ok(generation)
}

pub(crate) fn delete(generation: &Path) -> Result<()> {
    let remove = || {
        for entry in std::fs::read_dir(generation)? {
            let path = entry?.path();
            if path.is_file() && !path.ends_with(UNSCRUBBED) {
                std::fs::remove_file(path)?;
                crash_point("generation-deleting");
            }
        }
        std::fs::remove_dir_all(generation)
    };
    absent_is_fine(remove()).in_store("delete", generation)
}

pub(crate) fn absent_is_fine(removal: std::io::Result<()>) -> std::io::Result<()> {
    removal.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub(crate) fn mark_unscrubbed(generation: &Path) -> Result<()> {
    File::create(generation.join(UNSCRUBBED)).in_store("write in", generation)?;
    sync_dir(generation)
}

pub(crate) fn is_unscrubbed(generation: &Path) -> bool {
    generation.join(UNSCRUBBED).exists()
}

/// Makes an empty folder for a generation that is not yet current.
pub(crate) fn begin(dir: &Path) -> Result<PathBuf> {
    let generation = dir.join(format!("{PREFIX}{}", Id::random().short()));
    create_private_dir(&generation)?;
    Ok(generation)
}

/// Makes `generation` current in one step. The caller holds the writer lock.
pub(crate) fn switch(dir: &Path, generation: &Path) -> Result<()> {
    sync_dir(generation)?;
    let staged = generation.with_extension("link");
    let name = generation.file_name().unwrap_or_default();
    std::os::unix::fs::symlink(name, &staged).in_store("create", &staged)?;
    sync_dir(dir)?;
    crash_point("switch-staged");
    std::fs::rename(&staged, dir.join(CURRENT)).in_store("switch to", generation)?;
    crash_point("switch-done");
    // Without the mark, one kind of damage is noticed less surely, which is no reason to fail.
    let _ = File::create(dir.join(BEGUN));
    sync_dir(dir)
}

/// Creates a folder and its missing parents, readable by the user alone, so that they survive a power cut.
pub fn create_private_dir(dir: &Path) -> Result<()> {
    if dir.is_dir() {
        return Ok(());
    }
    let parent = dir.parent().unwrap_or(dir);
    if parent != dir {
        create_private_dir(parent)?;
    }
    DirBuilder::new().recursive(true).mode(0o700).create(dir).in_store("create", dir)?;
    sync_dir(parent)
}

pub fn sync_dir(dir: &Path) -> Result<()> {
    File::open(dir).and_then(|opened| opened.sync_all()).in_store("sync", dir)
}
