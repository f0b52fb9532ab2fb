//! A folder as a remote. Files appear whole, under names that no two contents share, and never change.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use leftoff_ledger::{Error, Result};

use super::{Audience, Transport};
use crate::codes;

/// Readers pass over any name that is not a chunk's, so they never see half of one from here.
const UNFINISHED_PREFIX: &str = ".~leftoff-";
/// An unfinished file that is older than this was left by a sync that was killed.
const WRITING_TIME_MAX: Duration = Duration::from_hours(24);

pub(super) struct Folder {
    dir: PathBuf,
    audience: Audience,
    /// As last listed.
    unfinished: Vec<String>,
}

impl Folder {
    pub fn new(dir: PathBuf, audience: Audience) -> Self {
        Self { dir, audience, unfinished: Vec::new() }
    }
}

fn unreachable(path: &Path, error: &std::io::Error) -> Error {
    codes::REMOTE_UNREACHABLE
        .error(format!("cannot use {}: {error}", path.display()))
        .hint("Nothing here is lost. Check that the folder is mounted and writable, then run `leftoff sync`.")
}

impl Transport for Folder {
    fn list(&mut self) -> Result<Vec<(String, u64)>> {
        let entries = match std::fs::read_dir(&self.dir) {
            // A folder that was deleted is an emptied remote. One whose parent has gone too is not mounted.
            Err(error)
                if error.kind() == ErrorKind::NotFound && self.dir.parent().is_some_and(Path::is_dir) =>
            {
                return Ok(Vec::new());
            }
            entries => entries.map_err(|error| unreachable(&self.dir, &error))?,
        };
        // Links and pipes are not ours, and reading one could lead anywhere or never end.
        let file = |entry: std::fs::DirEntry| {
            let metadata = entry.metadata().ok().filter(std::fs::Metadata::is_file)?;
            Some((entry.file_name().into_string().ok()?, metadata.len()))
        };
        let files = Vec::from_iter(entries.flatten().filter_map(file));
        let names = files.iter().map(|(name, _)| name);
        self.unfinished = names.filter(|name| name.starts_with(UNFINISHED_PREFIX)).cloned().collect();
        Ok(files)
    }

    fn get(&mut self, name: &str, bytes_max: u64) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        File::open(self.dir.join(name))
            .and_then(|file| file.take(bytes_max).read_to_end(&mut content))
            .map_err(|error| {
                leftoff_ledger::codes::BAD_BUNDLE.error(format!("it cannot be read: {error}"))
            })?;
        Ok(content)
    }

    fn put(&mut self, name: &str, content: &[u8]) -> Result<()> {
        let write = || {
            if !self.dir.is_dir() {
                std::fs::create_dir(&self.dir)?;
            }
            let mode = if self.audience == Audience::Personal { 0o600 } else { 0o666 };
            let mut file = tempfile::Builder::new()
                .prefix(UNFINISHED_PREFIX)
                .permissions(PermissionsExt::from_mode(mode))
                .tempfile_in(&self.dir)?;
            file.write_all(content)?;
            file.as_file().sync_all()?;
            file.persist(self.dir.join(name))?;
            File::open(&self.dir)?.sync_all()
        };
        write().map_err(|error| unreachable(&self.dir, &error))
    }

    fn remove(&mut self, names: &[String]) -> Result<()> {
        names.iter().map(|name| self.dir.join(name)).try_for_each(|path| match std::fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(unreachable(&path, &error)),
            _ => Ok(()),
        })
    }

    fn sweep(&mut self, all: bool) -> Result<()> {
        let age = |name: &String| self.dir.join(name).metadata().ok()?.modified().ok()?.elapsed().ok();
        let mut names = self.unfinished.clone();
        names.retain(|name| all || age(name).is_some_and(|age| age > WRITING_TIME_MAX));
        self.remove(&names)
    }
}
