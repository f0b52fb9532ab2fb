//! Files and folders: reading, replacing, measuring and telling them apart.

use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use leftoff_ledger::{Id, IoContext, Result};

use crate::codes;

/// A UTF-8 file without its byte-order mark. `-` is standard input.
pub fn read_text(path: &Path, bytes_max: u64) -> Result<String> {
    let bad = |why: String| codes::BAD_FILE.error(format!("cannot read {}: {why}", path.display()));
    let too_large = || {
        leftoff_ledger::codes::TOO_LARGE
            .error(format!("{} is larger than the limit of {} MiB", path.display(), bytes_max >> 20))
            .hint("Check that it is the right file, or split it.")
    };
    let input: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => {
            let file =
                std::fs::File::open(path).map_err(|error| bad(error.to_string()).hint("Check the path."))?;
            // Only a pipe has to be read to be measured.
            if file.metadata().is_ok_and(|metadata| metadata.len() > bytes_max) {
                return Err(too_large());
            }
            Box::new(file)
        }
    };
    let mut bytes = Vec::new();
    input
        .take(bytes_max + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| bad(error.to_string()).hint("Give the path of a file."))?;
    if bytes.len() as u64 > bytes_max {
        return Err(too_large());
    }
    let mut text =
        String::from_utf8(bytes).map_err(|error| bad(error.to_string()).hint("Save it as UTF-8."))?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

/// Replaces a file in one step, through any symlink to it, and keeps its permissions.
pub fn replace_file(path: &Path, content: &[u8]) -> Result<()> {
    let path = &path.canonicalize().or_else(|_| std::path::absolute(path)).on_file("find", path)?;
    let write = || {
        let dir = path.parent().unwrap_or(path);
        std::fs::create_dir_all(dir)?;
        let mut file =
            tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(dir)?;
        if let Ok(old) = std::fs::metadata(path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(content)?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().on_file("write", path)
}

/// When a file was made, or 0 where the filesystem does not say.
pub(crate) fn born_ns(metadata: &std::fs::Metadata) -> i64 {
    metadata
        .created()
        .ok()
        .and_then(|born| born.duration_since(UNIX_EPOCH).ok())
        .map_or(0, |born| born.as_nanos() as i64)
}

/// Names a folder so that it is still known after a move, and a copy or a successor is not taken for it.
pub(crate) fn folder_identity(dir: &Path) -> Option<Id> {
    let metadata = std::fs::metadata(dir).ok()?;
    Some(match born_ns(&metadata) {
        // An inode number alone is reused too soon to be trusted in another place.
        0 => Id::derive(&[dir.as_os_str().as_encoded_bytes(), &metadata.ino().to_le_bytes()]),
        born_ns => Id::derive(&[&born_ns.to_le_bytes(), &metadata.ino().to_le_bytes()]),
    })
}

/// What a folder holds. One that cannot be read holds nothing.
pub(crate) fn children(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The size of a file, or of all that a folder holds.
pub(crate) fn bytes_under(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => children(path).map(|child| bytes_under(&child)).sum(),
        found => found.map_or(0, |file| file.len()),
    }
}

/// Where `rest`, which need not exist, leads from a folder whose links are resolved.
pub(crate) fn descend(mut dir: PathBuf, rest: &Path) -> PathBuf {
    for part in rest.components() {
        match part {
            Component::ParentDir => drop(dir.pop()),
            part => dir.push(part),
        }
    }
    dir
}
