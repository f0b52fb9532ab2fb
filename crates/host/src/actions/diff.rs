//! A snapshot's changes as a patch, in git's format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use bstr::{BStr, BString, ByteSlice};
use leftoff_ledger::redact::redact;
use leftoff_ledger::{Result, View};
use leftoff_work::Machine;
use leftoff_work::snapshot::{GitFile, Tree, Work};
use schemars::JsonSchema;
use serde::Serialize;

use super::snapshots::find;
use crate::site::Site;
use crate::{Workspace, scan};

/// After this long a diff settles for a longer patch that is still right.
const DIFF_TIME_MAX: Duration = Duration::from_secs(1);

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
    pub patch: String,
}

/// One side of a file's diff.
#[derive(PartialEq)]
enum Version {
    Absent,
    File {
        mode: u32,
        content: Vec<u8>,
    },
    /// Its content is not to be had, for this reason.
    Withheld(&'static str),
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
            (Some(Work::Saved(saved)), _) => {
                Version::File { mode: saved.mode, content: view.blob(saved.blob)? }
            }
            (None, Some(base)) => file(
                base.mode,
                site.and_then(|site| site.git.checked_out(base, path).ok()),
                "its base commit is missing",
            ),
        })
    }
}

impl Workspace {
    /// Unless `reveal`, files that look secret are only named, and secrets in other files are redacted.
    pub fn diff(
        &mut self,
        id: &str,
        against: Against<'_>,
        paths: &[PathBuf],
        reveal: bool,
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
            let mut diffs = Vec::new();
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
                if before != after || matches!(before, Version::Withheld(_)) {
                    diffs.push(FileDiff {
                        path: path.to_str_lossy().into_owned(),
                        patch: patch(path.as_ref(), &before, &after, reveal),
                    });
                }
            }
            Ok(diffs)
        })
    }
}

fn missing_base() -> leftoff_ledger::Error {
    leftoff_ledger::codes::NOT_FOUND
        .error("the snapshot's base commit is not in this repository")
        .hint("Fetch it, or get the saved files with `leftoff snapshot restore ID --to DIR`.")
}

/// A path as git writes it in a patch: quoted if it holds anything unusual.
fn patch_name(side: &str, path: &BStr) -> String {
    match path.to_str() {
        Ok(plain)
            if !plain
                .contains(|character: char| character.is_control() || matches!(character, '"' | '\\')) =>
        {
            format!("{side}/{plain}")
        }
        _ => {
            let escape = |byte: &u8| {
                if byte.is_ascii_graphic() && !b"\"\\".contains(byte) {
                    char::from(*byte).to_string()
                } else {
                    format!("\\{byte:03o}")
                }
            };
            format!("\"{side}/{}\"", path.iter().map(escape).collect::<String>())
        }
    }
}

fn patch(path: &BStr, before: &Version, after: &Version, reveal: bool) -> String {
    let (a, b) = (patch_name("a", path), patch_name("b", path));
    let mut patch = format!("diff --git {a} {b}\n");
    match (before, after) {
        (Version::Withheld(why), _) | (_, Version::Withheld(why)) => {
            return format!("{patch}Not shown: {why}\n");
        }
        (Version::Absent, Version::File { mode, .. }) => patch += &format!("new file mode {mode:o}\n"),
        (Version::File { mode, .. }, Version::Absent) => patch += &format!("deleted file mode {mode:o}\n"),
        (Version::File { mode: old, .. }, Version::File { mode: new, .. }) if old != new => {
            patch += &format!("old mode {old:o}\nnew mode {new:o}\n")
        }
        _ => {}
    }
    let [(old_name, old), (new_name, new)] =
        [(&a, before), (&b, after)].map(|(name, version)| match version {
            Version::File { content, .. } => (name.as_str(), &content[..]),
            _ => ("/dev/null", &[][..]),
        });
    if !reveal && [old, new].iter().any(|content| scan::looks_secret(path, content)) {
        return format!("{patch}Not shown: it looks secret (--reveal prints it)\n");
    }
    let as_text = |content| str::from_utf8(content).ok().filter(|text| !text.contains('\0'));
    match as_text(old).zip(as_text(new)) {
        _ if old == new => patch,
        None => format!("{patch}Binary files {old_name} and {new_name} differ\n"),
        Some((old, new)) => {
            let hunks = similar::TextDiff::configure()
                .timeout(DIFF_TIME_MAX)
                .diff_lines(old, new)
                .unified_diff()
                .header(old_name, new_name)
                .to_string();
            patch + &if reveal { hunks.as_str().into() } else { redact(&hunks) }
        }
    }
}
