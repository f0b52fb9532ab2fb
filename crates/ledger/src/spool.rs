//! Events that could not be written promptly, kept as one file each until the next write takes them in.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::{Id, IoContext, Result, Time, create_private_dir};

/// Marks a file that is still being written, or whose writer died.
const UNFINISHED: &str = "part";

pub struct Spool {
    dir: PathBuf,
}

pub struct Spooled {
    /// Unique, so it serves as the request id that makes taking it in twice harmless.
    pub name: String,
    pub at: Time,
    /// False while its writer is at work, and for good if the writer died or the disk was full.
    pub whole: bool,
    path: PathBuf,
}

impl Spool {
    pub fn of(project_dir: &Path) -> Self {
        Self { dir: project_dir.join("spool") }
    }

    /// Needs no lock. `event` must already be redacted.
    pub fn put(&self, at: Time, event: &[u8]) -> Result<()> {
        create_private_dir(&self.dir)?;
        let path = self.dir.join(format!("{:020}-{}", at.micros(), Id::random()));
        let unfinished = path.with_extension(UNFINISHED);
        let write = || {
            let mut file = std::fs::File::create_new(&unfinished)?;
            file.write_all(event)?;
            file.sync_data()?;
            crate::crash_point("spool-written");
            std::fs::rename(&unfinished, &path)
        };
        write().in_store("write", &path)
    }

    /// Oldest first.
    pub fn waiting(&self) -> Vec<Spooled> {
        let entries = std::fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut waiting: Vec<Spooled> = entries
            .filter_map(|entry| {
                let path = entry.path();
                let name = path.file_stem()?.to_str()?.to_owned();
                let at = Time::from_micros(name.split_once('-')?.0.parse().ok()?);
                Some(Spooled { name, at, whole: path.extension().is_none(), path })
            })
            .collect();
        waiting.sort_by(|a, b| a.name.cmp(&b.name));
        waiting
    }
}

impl Spooled {
    /// `None` if another writer has taken it in.
    pub fn read(&self) -> Option<Vec<u8>> {
        std::fs::read(&self.path).ok()
    }

    /// Call it once the commit that took the event in is synced.
    pub fn discard(self) {
        // If this fails, the event's receipt keeps it from counting twice.
        let _ = std::fs::remove_file(self.path);
    }
}
