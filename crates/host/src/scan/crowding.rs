//! Keeping an unignored build folder from crowding out the edits that matter.

use std::collections::{BTreeMap, HashMap};

use bstr::{BString, ByteSlice};
use leftoff_work::snapshot::{FileStatus, Skip, SkipReason};

use crate::git::Listed;

/// How many untracked files one scan takes on.
const UNTRACKED_MAX: usize = 5000;

/// Drops the new untracked files of the fullest folders until the rest fit, and names those folders.
/// Tracked files, and those that `is_wanted` accepts, always stay.
pub(super) fn thin(files: &mut BTreeMap<BString, Listed>, is_wanted: impl Fn(&BString) -> bool) -> Vec<Skip> {
    let mut skips = Vec::new();
    if files.len() <= UNTRACKED_MAX {
        return skips;
    }
    let may_go = |path: &BString, listed: &Listed| {
        matches!(listed.status, FileStatus::Untracked | FileStatus::Ignored) && !is_wanted(path)
    };
    loop {
        let paths: Vec<&BString> =
            files.iter().filter(|(path, listed)| may_go(path, listed)).map(|(path, _)| path).collect();
        if paths.len() <= UNTRACKED_MAX {
            return skips;
        }
        let (folder, deep) = fullest(&paths);
        let before = files.len();
        files.retain(|path, listed| {
            !(path.strip_prefix(&folder[..]).is_some_and(|rest| deep || !rest.contains(&b'/'))
                && may_go(path, listed))
        });
        let path =
            if deep { folder.to_str_lossy().into_owned() } else { format!("{}*", folder.to_str_lossy()) };
        skips.push(Skip { path, reason: SkipReason::CrowdedFolder, files: before - files.len() });
    }
}

/// The folder to drop, with its trailing slash, and whether its subfolders go with it.
///
/// It is the fullest top folder, or a deeper one while that holds nearly all of it: `src/generated/`
/// rather than `src/`.
fn fullest(paths: &[&BString]) -> (Vec<u8>, bool) {
    let (mut folder, mut held) = (Vec::new(), 0);
    loop {
        let mut counts = HashMap::<&[u8], usize>::new();
        for rest in paths.iter().filter_map(|path| path.strip_prefix(&folder[..])) {
            *counts.entry(rest.find_byte(b'/').map_or(&[][..], |slash| &rest[..=slash])).or_default() += 1;
        }
        match counts.into_iter().max_by_key(|(child, count)| (*count, *child)) {
            Some((child, count)) if count * 10 >= held * 9 && !child.is_empty() => {
                folder.extend_from_slice(child);
                held = count;
            }
            Some((_, count)) => return (folder, count * 10 < held * 9),
            None => return (folder, true),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thinned(paths: impl Iterator<Item = String>) -> (Vec<String>, Vec<(String, usize)>) {
        let mut files = paths.map(|path| (path.into(), Listed::untracked(FileStatus::Untracked))).collect();
        let skips = thin(&mut files, |path| path.ends_with(b"edited"));
        (
            files.keys().map(ToString::to_string).collect(),
            skips.into_iter().map(|skip| (skip.path, skip.files)).collect(),
        )
    }

    #[test]
    fn the_crowded_folder_goes_and_its_neighbours_stay() {
        let generated = (0..6000).map(|number| format!("src/generated/{}/{number}", number % 7));
        let (kept, skips) =
            thinned(generated.chain(["src/new.rs", "src/generated/0/edited", "notes"].map(String::from)));
        assert_eq!(kept, ["notes", "src/generated/0/edited", "src/new.rs"]);
        assert_eq!(skips, [("src/generated/".to_owned(), 6000)]);
    }

    #[test]
    fn a_crowded_top_folder_keeps_its_subfolders() {
        let (kept, skips) =
            thinned((0..6000).map(|number| format!("{number}.log")).chain(["src/new.rs".to_owned()]));
        assert_eq!((kept, skips), (vec!["src/new.rs".to_owned()], vec![("*".to_owned(), 6000)]));
    }
}
