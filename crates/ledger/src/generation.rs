//! A project's folder holds generations, each a database with its mirror, and a link to the current one.

use std::fs::{DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::{Error, Id, IoContext, Result, mirror};

const CURRENT: &str = "current";
const PREFIX: &str = "gen-";

/// `None` for a project that nothing was ever written to.
pub(crate) fn current(dir: &Path) -> Result<Option<PathBuf>> {
    let link = dir.join(CURRENT);
    let follow = || match std::fs::read_link(&link) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        target => target.map(|target| Some(dir.join(target))).in_store("follow", &link),
    };
    if let Some(generation) = follow()? {
        return Ok(Some(generation));
    }
    let mut entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    let Some(used) = entries.find(|entry| entry.path().join(mirror::FILE).exists()) else { return Ok(None) };
    // The first writer may have made the link since we looked.
    follow()?.map(Some).ok_or_else(|| {
        Error::damaged(format!("{} is missing, but {} holds a log", link.display(), used.path().display()))
    })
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
    std::fs::rename(&staged, dir.join(CURRENT)).in_store("switch to", generation)?;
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
