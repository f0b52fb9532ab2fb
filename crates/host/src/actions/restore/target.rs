//! Writing restored files, and never outside the folder that they are restored to.

use std::collections::HashSet;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use bstr::{BStr, BString, ByteSlice};
use leftoff_ledger::{BlobId, IoContext, Result, View, codes};

use super::plan::{Change, Source};
use crate::scan;

pub(super) enum OnDisk {
    Nothing,
    /// A regular file or a symlink. `blob` is `None` if it is too large or unreadable.
    File {
        blob: Option<BlobId>,
        is_symlink: bool,
        permissions: u32,
    },
    Other,
}

pub(super) fn folders(path: &BStr) -> impl Iterator<Item = &BStr> {
    path.find_iter("/").map(|slash| path[..slash].as_bstr())
}

/// What is at `path`. Behind a symlink there is nothing: it is never followed.
pub(super) fn examine(root: &Path, path: &BStr) -> Result<OnDisk> {
    // A snapshot can come from another machine, so its paths are not trusted.
    if path
        .split_str("/")
        .any(|part| matches!(part, b"" | b"." | b"..") || part.eq_ignore_ascii_case(b".git"))
    {
        return Err(codes::STORE_DAMAGED
            .error(format!("the snapshot holds the unsafe path {path:?}"))
            .hint("Restore other paths by name."));
    }
    let at = |path: &BStr| root.join(path.to_os_str_lossy());
    if folders(path).any(|folder| !at(folder).symlink_metadata().is_ok_and(|metadata| metadata.is_dir())) {
        return Ok(OnDisk::Nothing);
    }
    Ok(match at(path).symlink_metadata() {
        Err(_) => OnDisk::Nothing,
        Ok(metadata) if !metadata.is_file() && !metadata.is_symlink() => OnDisk::Other,
        Ok(metadata) => {
            let is_symlink = metadata.is_symlink();
            let content = (metadata.len() <= scan::FILE_BYTES_MAX)
                .then(|| scan::read(&at(path), is_symlink).ok())
                .flatten();
            OnDisk::File {
                blob: content.map(|content| BlobId::of(&content)),
                is_symlink,
                permissions: metadata.mode() & 0o777,
            }
        }
    })
}

/// The first thing on disk that the changes would have to destroy or write through.
pub(super) fn first_blocked(root: &Path, changes: &[Change], may_replace: bool) -> Result<Option<BString>> {
    let paths = |writes: bool| {
        changes
            .iter()
            .filter(move |change| change.file.is_some() == writes)
            .map(|change| change.path.as_bstr())
    };
    let (deleted, written): (HashSet<&BStr>, HashSet<&BStr>) =
        (paths(false).collect(), paths(true).collect());
    let metadata = |path: &BStr| root.join(path.to_os_str_lossy()).symlink_metadata().ok();
    for change in changes.iter().filter(|change| change.file.is_some()) {
        let path = change.path.as_bstr();
        let is_no_folder = |folder: &&BStr| {
            written.contains(folder)
                || (!deleted.contains(folder) && metadata(folder).is_some_and(|found| !found.is_dir()))
        };
        let is_taken = match examine(root, path)? {
            OnDisk::Nothing => false,
            OnDisk::File { .. } => !may_replace,
            OnDisk::Other => !is_emptied(root, path, &deleted),
        };
        if let Some(blocked) = folders(path).find(is_no_folder).or(is_taken.then_some(path)) {
            return Ok(Some(blocked.to_owned()));
        }
    }
    Ok(None)
}

/// Whether `folder` holds no file but those that are being deleted.
fn is_emptied(root: &Path, folder: &BStr, deleted: &HashSet<&BStr>) -> bool {
    std::fs::read_dir(root.join(folder.to_os_str_lossy())).is_ok_and(|entries| {
        entries.flatten().all(|entry| {
            let path =
                BString::from([folder.as_bytes(), b"/", entry.file_name().as_encoded_bytes()].concat());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                is_emptied(root, path.as_ref(), deleted)
            } else {
                deleted.contains(path.as_bstr())
            }
        })
    })
}

/// A file is replaced in one step, so a kill leaves the old one or the new one.
pub(super) fn apply(view: &View<'_>, root: &Path, change: &Change) -> Result<()> {
    let path = root.join(change.path.to_os_str_lossy());
    let Some(file) = &change.file else {
        std::fs::remove_file(&path).on_file("delete", &path)?;
        // As with git, a folder goes with its last file, unless the user is in it.
        let here = std::env::current_dir().unwrap_or_default();
        let mut emptied = path.ancestors().skip(1).take_while(|folder| *folder != root && *folder != here);
        let _ = emptied.try_for_each(std::fs::remove_dir);
        return Ok(());
    };
    let content = match &file.content {
        Source::Stored(blob) => &view.blob(*blob)?,
        Source::Made(content) => content,
    };
    let write = || {
        let dir = path.parent().unwrap_or(root);
        std::fs::create_dir_all(dir)?;
        if path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            // The plan found only empty folders in it.
            std::fs::remove_dir_all(&path)?;
        }
        let staged = if file.is_symlink {
            tempfile::Builder::new()
                .make_in(dir, |link| std::os::unix::fs::symlink(content.to_os_str_lossy(), link))?
                .into_temp_path()
        } else {
            let mut staged = tempfile::NamedTempFile::new_in(dir)?;
            staged.write_all(content)?;
            staged.as_file().set_permissions(PermissionsExt::from_mode(file.permissions & 0o777))?;
            staged.into_temp_path()
        };
        Ok(staged.persist(&path)?)
    };
    write().on_file("restore", &path)
}
