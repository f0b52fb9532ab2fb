//! Keeping an unignored build folder from crowding out the edits that matter.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};
use leftoff_work::snapshot::{FileStatus, Skip, SkipReason};

use super::SKIPS_NAMED_MAX;
use crate::git::Listed;

/// How many new untracked files one scan takes on.
const UNTRACKED_MAX: usize = 5000;
/// Where there are more, a folder with over this many is taken for a program's output.
const FOLDER_FILES_MAX: usize = 500;

/// Files that go together, and what to call them.
type Group<'a> = (String, Vec<&'a BString>);

/// Drops the new untracked files of crowded folders if there are too many, and names those folders.
/// Tracked files, and those that `is_wanted` accepts, always stay.
pub(super) fn thin(files: &mut BTreeMap<BString, Listed>, is_wanted: impl Fn(&BString) -> bool) -> Vec<Skip> {
    if files.len() <= UNTRACKED_MAX {
        return Vec::new();
    }
    let may_go = |(path, listed): &(&BString, &Listed)| {
        matches!(listed.status, FileStatus::Untracked | FileStatus::Ignored) && !is_wanted(path)
    };
    let paths: Vec<BString> = files.iter().filter(may_go).map(|(path, _)| path.clone()).collect();
    if paths.len() <= UNTRACKED_MAX {
        return Vec::new();
    }
    let (mut dropped, mut small) = split(&paths, 0);
    small.sort_by_key(|(_, paths)| paths.len());
    let mut left = count(&small);
    while let Some(fullest) = small.pop_if(|_| left > UNTRACKED_MAX) {
        left -= fullest.1.len();
        dropped.push(fullest);
    }
    for path in dropped.iter().flat_map(|(_, paths)| paths) {
        files.remove(*path);
    }
    dropped.sort_by_key(|(_, paths)| Reverse(paths.len()));
    if dropped.len() > SKIPS_NAMED_MAX {
        let others = dropped.split_off(SKIPS_NAMED_MAX);
        dropped.push(("other folders".to_owned(), joined(others)));
    }
    let skip =
        |(path, paths): Group<'_>| Skip { path, reason: SkipReason::CrowdedFolder, files: paths.len() };
    dropped.into_iter().map(skip).collect()
}

fn count(groups: &[Group<'_>]) -> usize {
    groups.iter().map(|(_, paths)| paths.len()).sum()
}

fn joined(groups: Vec<Group<'_>>) -> Vec<&BString> {
    groups.into_iter().flat_map(|(_, paths)| paths).collect()
}

/// Splits one folder's sorted paths, whose first `start` bytes name it, into crowded groups and small ones.
///
/// The deepest crowded folders go first, so `web/dist/` goes and `web/src/` stays.
fn split(paths: &[BString], start: usize) -> (Vec<Group<'_>>, Vec<Group<'_>>) {
    let child_end = |path: &BString| path[start..].find_byte(b'/').map(|slash| start + slash + 1);
    let same_child = |a: &BString, b: &BString| child_end(a).is_some_and(|end| b.starts_with(&a[..end]));
    let (mut crowded, mut small, mut loose) = (Vec::new(), Vec::new(), Vec::new());
    for child in paths.chunk_by(same_child) {
        let Some(end) = child_end(&child[0]) else {
            loose.extend(child);
            continue;
        };
        let name = child[0][..end].to_str_lossy().into_owned();
        if child.len() <= FOLDER_FILES_MAX {
            small.push((name, child.iter().collect()));
            continue;
        }
        let (inner, rest) = split(child, end);
        match count(&rest) {
            0 if inner.len() == 1 && !inner[0].0.ends_with('*') => crowded.extend(inner),
            1..=FOLDER_FILES_MAX => {
                crowded.extend(inner);
                small.push((name, joined(rest)));
            }
            _ => crowded.push((name, child.iter().collect())),
        }
    }
    if let Some(first) = loose.first() {
        let name = format!("{}*", first[..start].to_str_lossy());
        if loose.len() > FOLDER_FILES_MAX { &mut crowded } else { &mut small }.push((name, loose));
    }
    (crowded, small)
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
    fn source_files_between_several_build_folders_stay() {
        let built = (0..6000).map(|number| format!("packages/{}/dist/{number}.js", number % 2));
        let (kept, skips) = thinned(built.chain(["packages/0/src/new.ts".to_owned()]));
        assert_eq!(kept, ["packages/0/src/new.ts"]);
        assert_eq!(skips, [("packages/0/dist/".to_owned(), 3000), ("packages/1/dist/".to_owned(), 3000)]);
    }

    #[test]
    fn many_small_folders_are_cut_to_the_limit_and_counted() {
        let runs = (0..50_000).map(|number| format!("run-{}/{number}", number / 5));
        let (kept, skips) = thinned(runs.chain(["src/new.rs".to_owned()]));
        assert_eq!((kept.len(), kept.last().unwrap().as_str()), (4996, "src/new.rs"));
        assert_eq!((skips.len(), &skips[20]), (21, &("other folders".to_owned(), 44_905)));
    }

    #[test]
    fn a_crowded_top_folder_keeps_its_subfolders() {
        let (kept, skips) =
            thinned((0..6000).map(|number| format!("{number}.log")).chain(["src/new.rs".to_owned()]));
        assert_eq!((kept, skips), (vec!["src/new.rs".to_owned()], vec![("*".to_owned(), 6000)]));
    }
}
