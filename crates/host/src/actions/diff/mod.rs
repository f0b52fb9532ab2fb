//! A snapshot's changes as a patch, in git's format.

mod binary;
mod patch;
mod renames;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use bstr::{BStr, BString, ByteSlice};
use leftoff_ledger::{Result, View};
use leftoff_work::Machine;
use leftoff_work::snapshot::{GitFile, Tree, Work};
use patch::{Pair, Style, Version};
use schemars::JsonSchema;
use serde::Serialize;

use super::snapshots::find;
use crate::site::Site;
use crate::{Workspace, scan};

/// What a snapshot is compared with.
#[derive(Clone, Copy)]
pub enum Against<'a> {
    /// From its base commit to it.
    Base,
    /// From it to the checkout as it is now.
    Checkout,
    /// From it to another snapshot.
    Snapshot(&'a str),
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FileDiff {
    pub path: String,
    pub renamed_from: Option<String>,
    pub patch: String,
    /// Something is left out or redacted, so applying the patch would not give the file.
    pub partial: bool,
}

struct Side<'a> {
    tree: &'a Tree,
    /// Its files are read from disk rather than from the store.
    on_disk: bool,
}

impl Side<'_> {
    fn version(
        &self,
        view: &View<'_>,
        site: Option<&Site>,
        path: &BStr,
        base: Option<&GitFile>,
    ) -> Result<Version> {
        let file = |mode, content: Option<Vec<u8>>, why| {
            content.map_or(Version::Withheld(why), |content| Version::File { mode, content })
        };
        Ok(match (self.tree.entry(path).map(|entry| &entry.work), base) {
            (Some(Work::Absent), _) | (None, None) => Version::Absent,
            (Some(Work::Skipped(reason)), _) => Version::Withheld(reason.describe()),
            (Some(Work::Saved(saved)), _) if self.on_disk => {
                let content = site.and_then(|site| {
                    scan::read(&site.root().join(path.to_os_str_lossy()), saved.mode == GitFile::SYMLINK).ok()
                });
                file(saved.mode, content, "unreadable")
            }
            (Some(Work::Saved(saved)), _) => match view.blob(saved.blob) {
                Err(error) if error.code == leftoff_ledger::codes::PURGED => {
                    Version::Withheld("it held a secret, and was purged")
                }
                content => Version::File { mode: saved.mode, content: content? },
            },
            (None, Some(base)) if base.mode == GitFile::SUBMODULE => Version::Withheld("a submodule"),
            (None, Some(base)) => file(
                base.mode,
                site.and_then(|site| site.git.checked_out(base, path).ok()),
                "its base commit is missing; `restore --to DIR` gives what is saved",
            ),
        })
    }
}

impl Workspace {
    /// Unless `reveal`, files that look secret are only named, and secrets in other files are redacted.
    /// With `binary`, the patch holds binary files too.
    pub fn diff(
        &mut self,
        id: &str,
        against: Against<'_>,
        paths: &[PathBuf],
        reveal: bool,
        binary: bool,
    ) -> Result<Vec<FileDiff>> {
        let paths = self.pathspecs(paths)?;
        self.read(|workspace, view| {
            let site = workspace.site.as_ref();
            let snapshot = find(view, id)?.tree(view)?;
            let (old, new) = match against {
                Against::Base => {
                    (Tree { checkout: snapshot.checkout.clone(), entries: Vec::new() }, snapshot)
                }
                Against::Snapshot(other) => (snapshot, find(view, other)?.tree(view)?),
                Against::Checkout => {
                    let site = workspace.require_site()?;
                    (snapshot, scan::look(site, view, scan::begin(site, &[])?)?.tree)
                }
            };
            let (from, to) = (old.checkout.commit.as_deref(), new.checkout.commit.as_deref());
            let moved = if from == to {
                Vec::new()
            } else {
                workspace.machine().base_changes(from, to).ok_or_else(missing_base)?
            };
            let moved: BTreeMap<&BString, _> = moved.iter().map(|change| (&change.path, change)).collect();
            let dirty = old
                .entries
                .iter()
                .chain(&new.entries)
                .filter(|entry| entry.is_dirty())
                .map(|entry| &entry.path);
            let style =
                Style { reveal, binary, sha256: from.or(to).is_some_and(|commit| commit.len() == 64) };
            let (mut diffs, mut one_sided) = (Vec::new(), Vec::new());
            for path in
                dirty.chain(moved.keys().copied()).filter(|path| paths.matches(path)).collect::<BTreeSet<_>>()
            {
                let entries = [old.entry(path.as_ref()), new.entry(path.as_ref())];
                if entries[0].zip(entries[1]).is_some_and(|(old, new)| old.same_work(new)) {
                    continue;
                }
                let listed_base = entries.into_iter().flatten().find_map(|entry| entry.base.as_ref());
                let (old_base, new_base) = moved
                    .get(path)
                    .map_or((listed_base, listed_base), |change| (change.old.as_ref(), change.new.as_ref()));
                let before =
                    Side { tree: &old, on_disk: false }.version(view, site, path.as_ref(), old_base)?;
                let after = Side { tree: &new, on_disk: matches!(against, Against::Checkout) }.version(
                    view,
                    site,
                    path.as_ref(),
                    new_base,
                )?;
                let pair = Pair { from: path.as_bstr(), to: path.as_bstr(), before, after, similarity: None };
                match (&pair.before, &pair.after) {
                    (Version::Absent, Version::File { .. }) | (Version::File { .. }, Version::Absent) => {
                        one_sided.push(pair)
                    }
                    (before, after) if before == after && !matches!(before, Version::Withheld(_)) => {}
                    _ => diffs.push(pair.diff(style)),
                }
            }
            diffs.extend(renames::paired(one_sided).into_iter().map(|pair| pair.diff(style)));
            diffs.sort_by(|a, b| a.path.cmp(&b.path));
            Ok(diffs)
        })
    }
}

fn missing_base() -> leftoff_ledger::Error {
    leftoff_ledger::codes::NOT_FOUND
        .error("the snapshot's base commit is not in this repository")
        .hint("Fetch it, or get the saved files with `leftoff snapshot restore ID --to DIR`.")
}
