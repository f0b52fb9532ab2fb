//! One file's change, written as git writes it.

use std::time::{Duration, Instant};

use bstr::{BStr, ByteSlice};
use leftoff_ledger::redact::redact;
use leftoff_work::snapshot::GitFile;
use similar::{Algorithm, DiffTag};

use super::{FileDiff, binary};
use crate::git::Git;
use crate::scan;

/// After this long a diff settles for a longer patch that is still right.
const DIFF_TIME_MAX: Duration = Duration::from_secs(1);
const CONTEXT_LINES: usize = 3;

/// One side of a file's diff.
#[derive(PartialEq)]
pub(super) enum Version {
    Absent,
    File {
        mode: u32,
        content: Vec<u8>,
    },
    /// Its content is not to be had, for this reason.
    Withheld(&'static str),
}

pub(super) struct Pair<'a> {
    pub from: &'a BStr,
    pub to: &'a BStr,
    pub before: Version,
    pub after: Version,
    /// In percent, for a rename.
    pub similarity: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Style {
    pub reveal: bool,
    pub binary: bool,
    pub sha256: bool,
}

impl Version {
    pub fn mode(&self) -> Option<u32> {
        if let Self::File { mode, .. } = self { Some(*mode) } else { None }
    }

    pub fn content(&self) -> &[u8] {
        if let Self::File { content, .. } = self { content } else { &[] }
    }

    pub fn is_symlink(&self) -> bool {
        self.mode() == Some(GitFile::SYMLINK)
    }
}

impl Pair<'_> {
    pub fn diff(self, style: Style) -> FileDiff {
        let path = self.to.to_str_lossy().into_owned();
        let renamed_from = self.similarity.map(|_| self.from.to_str_lossy().into_owned());
        let (patch, partial) = match self.withheld(style) {
            // With a header, `git apply` would make an empty file of it.
            Some(why) => (format!("# Not shown: {} ({why})\n", patch_name("", self.to)), true),
            // Git has no header for a file that became a symlink.
            None if self.before.mode().and(self.after.mode()).is_some()
                && self.before.is_symlink() != self.after.is_symlink() =>
            {
                let (removed, partly) = self.patch(&self.before, &Version::Absent, style);
                let (added, partial) = self.patch(&Version::Absent, &self.after, style);
                (removed + &added, partly || partial)
            }
            None => self.patch(&self.before, &self.after, style),
        };
        FileDiff { path, renamed_from, patch, partial }
    }

    fn withheld(&self, style: Style) -> Option<&'static str> {
        [(self.from, &self.before), (self.to, &self.after)].into_iter().find_map(|(path, version)| {
            match version {
                Version::Withheld(why) => Some(*why),
                _ => (!style.reveal && scan::looks_secret(path, version.content()))
                    .then_some("it looks secret; --reveal prints it"),
            }
        })
    }

    /// Also returns whether something is left out.
    fn patch(&self, before: &Version, after: &Version, style: Style) -> (String, bool) {
        let (a, b) = (patch_name("a/", self.from), patch_name("b/", self.to));
        let mut patch = format!("diff --git {a} {b}\n");
        let mut same_mode = String::new();
        match (before.mode(), after.mode()) {
            (None, Some(mode)) => patch += &format!("new file mode {mode:o}\n"),
            (Some(mode), None) => patch += &format!("deleted file mode {mode:o}\n"),
            (Some(old), Some(new)) if old != new => patch += &format!("old mode {old:o}\nnew mode {new:o}\n"),
            (mode, _) => same_mode = format!(" {:o}", mode.unwrap_or_default()),
        }
        if let Some(percent) = self.similarity {
            let (from, to) = (patch_name("", self.from), patch_name("", self.to));
            patch += &format!("similarity index {percent}%\nrename from {from}\nrename to {to}\n");
        }
        let (old, new) = (before.content(), after.content());
        let as_text = |content| str::from_utf8(content).ok().filter(|text| !text.contains('\0'));
        let texts = as_text(old).zip(as_text(new));
        let [old_id, new_id] = [before, after].map(|version| {
            let id = Git::blob_id(version.content(), style.sha256);
            let digits = if style.binary && texts.is_none() { id.len() } else { 7 };
            version.mode().map_or("0".repeat(digits), |_| id[..digits].to_owned())
        });
        if old != new || before.mode().and(after.mode()).is_none() {
            patch += &format!("index {old_id}..{new_id}{same_mode}\n");
        }
        let [a, b] = [(a, before), (b, after)]
            .map(|(name, version)| version.mode().map_or("/dev/null".to_owned(), |_| name));
        match texts {
            _ if old == new => (patch, false),
            None if style.binary => (patch + &binary::patch(new), false),
            None => (format!("{patch}Binary files {a} and {b} differ\n"), true),
            Some((old, new)) => {
                let [a, b] = [a, b].map(|name| if name.contains(' ') { name + "\t" } else { name });
                let hunks = hunks(old, new);
                let shown = if style.reveal { hunks.as_str().into() } else { redact(&hunks) };
                (format!("{patch}--- {a}\n+++ {b}\n{shown}"), shown != hunks)
            }
        }
    }
}

/// A path as git writes it in a patch: quoted if it holds anything unusual.
fn patch_name(side: &str, path: &BStr) -> String {
    match path.to_str() {
        Ok(plain)
            if !plain
                .contains(|character: char| character.is_control() || matches!(character, '"' | '\\')) =>
        {
            format!("{side}{plain}")
        }
        _ => {
            let escape = |byte: &u8| {
                if byte.is_ascii_graphic() && !b"\"\\".contains(byte) {
                    char::from(*byte).to_string()
                } else {
                    format!("\\{byte:03o}")
                }
            };
            format!("\"{side}{}\"", path.iter().map(escape).collect::<String>())
        }
    }
}

/// The library's own writer ends a line at a lone carriage return, which git does not.
fn hunks(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let steps = similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        &old,
        &new,
        Some(Instant::now() + DIFF_TIME_MAX),
    );
    let range = |start: usize, count: usize| match count {
        0 => format!("{start},0"),
        1 => format!("{}", start + 1),
        _ => format!("{},{count}", start + 1),
    };
    let mut hunks = String::new();
    for group in similar::group_diff_ops(steps, CONTEXT_LINES) {
        let (old_count, new_count) = group
            .iter()
            .fold((0, 0), |(old, new), step| (old + step.old_range().len(), new + step.new_range().len()));
        // Only a hunk at the very top begins without context.
        let first = group.first().filter(|step| step.tag() == DiffTag::Equal);
        let (old_start, new_start) =
            first.map_or((0, 0), |step| (step.old_range().start, step.new_range().start));
        hunks += &format!("@@ -{} +{} @@\n", range(old_start, old_count), range(new_start, new_count));
        for step in group {
            let (removed, added) = (&old[step.old_range()], &new[step.new_range()]);
            let sides = if step.tag() == DiffTag::Equal {
                [(" ", removed), ("", &[])]
            } else {
                [("-", removed), ("+", added)]
            };
            for (sign, line) in
                sides.into_iter().flat_map(|(sign, lines)| lines.iter().map(move |line| (sign, *line)))
            {
                hunks.extend([
                    sign,
                    line,
                    if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" },
                ]);
            }
        }
    }
    hunks
}
