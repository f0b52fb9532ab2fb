//! Questions about commits, stashes and branches.

use bstr::ByteSlice;
use leftoff_ledger::Time;
use leftoff_work::machine::{Ancestry, BaseChange, Kept};

use super::Git;
use super::status::git_file;

/// Bounds the search for work in new commits after a large pull.
const RECENT_COMMITS_MAX: &str = "--max-count=200";
const STASHES_MAX: usize = 20;

/// Reads git's raw diff format, in which each `:modes ids status` is followed by a path. Any other
/// field is the header of the commit whose changes follow.
fn raw_changes(output: &[u8]) -> Vec<(&[u8], BaseChange)> {
    let mut fields = output.split_str("\0");
    let (mut header, mut changes) = (&[][..], Vec::new());
    while let Some(field) = fields.next() {
        match field
            .trim_ascii_start()
            .strip_prefix(b":")
            .map(|rest| rest.fields().collect::<Vec<_>>())
            .as_deref()
        {
            Some([old_mode, new_mode, old_oid, new_oid, _]) => {
                let path = fields.next().unwrap_or_default().into();
                changes.push((
                    header,
                    BaseChange { path, old: git_file(old_mode, old_oid), new: git_file(new_mode, new_oid) },
                ));
            }
            _ => header = field,
        }
    }
    changes
}

impl Git {
    pub fn base_changes(&self, from: Option<&str>, to: Option<&str>) -> Option<Vec<BaseChange>> {
        let changes = match (from, to) {
            (None, None) => Vec::new(),
            (Some(from), Some(to)) => {
                let output =
                    self.run(["diff-tree", "-r", "-z", "--no-renames", "--end-of-options", from, to]).ok()?;
                raw_changes(&output).into_iter().map(|(_, change)| change).collect()
            }
            (Some(commit), None) | (None, Some(commit)) => {
                let files = self.files_in(commit, &[]).ok()?.into_iter();
                files
                    .map(|(path, file)| BaseChange {
                        path,
                        old: from.map(|_| file.clone()),
                        new: to.map(|_| file),
                    })
                    .collect()
            }
        };
        Some(changes)
    }

    pub fn has_commit(&self, commit: &str) -> bool {
        self.run(["cat-file", "-e", "--end-of-options", commit]).is_ok()
    }

    pub fn ancestry(&self, recorded: &str, present: &str) -> Ancestry {
        let counts = self.lines(&[
            "rev-list",
            "--left-right",
            "--count",
            "--end-of-options",
            &format!("{recorded}...{present}"),
        ]);
        let counts: Vec<usize> =
            counts.iter().flat_map(|line| line.split('\t')).filter_map(|count| count.parse().ok()).collect();
        match counts[..] {
            [0, commits] => Ancestry::Ahead { commits },
            [commits, 0] => Ancestry::Behind { commits },
            [_, _] => Ancestry::Diverged,
            _ => Ancestry::Missing,
        }
    }

    /// `None` if a remote holds `commit`. Otherwise the newest commit below it that one holds, if any.
    pub fn pushed_base(&self, commit: &str) -> Option<Option<String>> {
        let commits = self.lines(&["rev-list", "--boundary", commit, "--not", "--remotes"]);
        (!commits.is_empty())
            .then(|| commits.iter().find_map(|line| line.strip_prefix('-')).map(str::to_owned))
    }

    pub fn stashes(&self) -> Vec<String> {
        self.lines(&["rev-list", "--walk-reflogs", "refs/stash", "--"])
    }

    pub fn kept_since(&self, base: Option<&str>, since: Time) -> Vec<Kept> {
        let since_s = since.millis() / 1000 - 1;
        let log = [
            "log",
            "-z",
            "--raw",
            "--no-abbrev",
            "--no-renames",
            "--root",
            "--diff-merges=first-parent",
            "--no-show-signature",
            "--format=%ct",
            "--ignore-missing",
        ];
        let mut kept = Vec::new();
        let mut add = |revisions: &[&str], stash: Option<&String>| {
            let output = self.run(log.iter().chain(revisions).chain(&["--"])).unwrap_or_default();
            kept.extend(raw_changes(&output).into_iter().filter_map(|(committed_s, change)| {
                let recent = committed_s.trim_ascii().to_str().ok()?.parse::<i64>().ok()? >= since_s;
                Some(Kept { path: change.path, oid: change.new?.oid, stash: stash.cloned(), recent })
            }));
        };
        let (not_base, max_age) = (base.map(|base| format!("^{base}")), format!("--max-age={since_s}"));
        add(
            &[RECENT_COMMITS_MAX, &max_age, "HEAD", "--branches"]
                .into_iter()
                .chain(not_base.as_deref())
                .collect::<Vec<_>>(),
            None,
        );
        for stash in self.stashes().iter().take(STASHES_MAX) {
            // A stash is a merge of the index and the untracked files onto the commit that it was made on.
            add(&[stash, &format!("^{stash}^")], Some(stash));
        }
        kept
    }

    pub fn branches(&self, filter: &[&str]) -> Vec<String> {
        self.lines(
            &[
                &["for-each-ref", "--sort=-committerdate", "--format=%(refname:lstrip=2)"],
                filter,
                &["refs/heads"],
            ]
            .concat(),
        )
    }

    /// The branches whose work is in no default branch, local or remote.
    pub fn unmerged_branches(&self) -> Vec<String> {
        let defaults =
            ["refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master", "refs/heads/trunk"];
        let defaults =
            self.lines(&[&["for-each-ref", "--format=--no-merged=%(refname)"][..], &defaults].concat());
        if defaults.is_empty() {
            return Vec::new();
        }
        // A branch whose upstream was deleted has usually been squash-merged on the forge.
        let format = "--format=%(if:equals=[gone])%(upstream:track)%(then)%(else)%(refname:lstrip=2)%(end)";
        self.branches(&defaults.iter().map(String::as_str).chain([format]).collect::<Vec<_>>())
    }
}
