//! A folder as a remote. Files appear whole, under names that no two contents share, and never change.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use leftoff_ledger::{Error, Result};

use super::{Audience, Transport};
use crate::codes;

pub(super) struct Folder {
    pub dir: PathBuf,
    pub audience: Audience,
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
        Ok(entries.flatten().filter_map(file).collect())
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
            // Readers pass over any name that is not a chunk's, so they never see half of one from here.
            let mut file = tempfile::Builder::new()
                .prefix(".~")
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
}
