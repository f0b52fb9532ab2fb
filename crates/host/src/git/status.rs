//! `git status`, in its second porcelain format.

use std::collections::BTreeMap;
use std::ffi::OsString;

use bstr::{BString, ByteSlice};
use leftoff_ledger::Result;
use leftoff_work::snapshot::{FileStatus, GitFile};

use super::{Git, Job};

#[derive(Default)]
pub(crate) struct Status {
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub files: BTreeMap<BString, Listed>,
}

#[derive(Clone)]
pub(crate) struct Listed {
    pub status: FileStatus,
    pub base: Option<GitFile>,
    /// The index's version, where it differs from the base's.
    pub index: Option<GitFile>,
    /// The working file is what the index has.
    pub is_staged: bool,
    /// The working file's mode as git sees it, for a tracked file. 0 if it is missing.
    pub mode: Option<u32>,
}

impl Listed {
    pub fn untracked(status: FileStatus) -> Self {
        Self { status, base: None, index: None, is_staged: false, mode: None }
    }
}

/// `None` for git's all-zero mode.
pub(super) fn git_file(mode: &[u8], oid: &[u8]) -> Option<GitFile> {
    Some(GitFile { mode: parse_mode(mode).filter(|mode| *mode != 0)?, oid: oid.to_str().ok()?.to_owned() })
}

fn parse_mode(mode: &[u8]) -> Option<u32> {
    u32::from_str_radix(mode.to_str().ok()?, 8).ok()
}

impl Git {
    /// With `pathspecs`, only those are looked at, and the ignored files among them are listed too.
    pub fn start_status(&self, pathspecs: &[String]) -> Result<Job> {
        let options = [
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
        ];
        let narrowing = if pathspecs.is_empty() { &[][..] } else { &["--ignored=traditional", "--"] };
        self.start(
            options.iter().chain(narrowing).map(OsString::from).chain(pathspecs.iter().map(OsString::from)),
            None,
        )
    }
}

impl Status {
    pub fn parse(output: &[u8]) -> Self {
        let mut status = Self::default();
        for line in output.split_str("\0") {
            status.add_line(line);
        }
        status
    }

    fn add_line(&mut self, line: &[u8]) -> Option<()> {
        let fields = |count: usize| line.splitn_str(count, " ").collect::<Vec<_>>();
        let (path, listed) = match *line.first()? {
            b'#' => {
                let named =
                    |value: &[u8], none: &[u8]| (value != none).then(|| value.to_str_lossy().into_owned());
                match fields(3)[..] {
                    [_, b"branch.oid", commit] => self.commit = named(commit, b"(initial)"),
                    [_, b"branch.head", branch] => self.branch = named(branch, b"(detached)"),
                    _ => {}
                }
                return None;
            }
            b'1' => {
                let [_, &[staged, unstaged], _, base_mode, index_mode, mode, base_oid, index_oid, path] =
                    fields(9)[..]
                else {
                    return None;
                };
                let (base, mode) = (git_file(base_mode, base_oid), parse_mode(mode));
                let status = match (&base, mode) {
                    (_, Some(0)) => FileStatus::Deleted,
                    (None, _) => FileStatus::Added,
                    _ => FileStatus::Modified,
                };
                let index = git_file(index_mode, index_oid).filter(|_| staged != b'.');
                (path, Listed { status, base, index, is_staged: unstaged == b'.', mode })
            }
            b'u' => {
                let [_, _, _, _, our_mode, _, mode, _, our_oid, _, path] = fields(11)[..] else {
                    return None;
                };
                (
                    path,
                    Listed {
                        base: git_file(our_mode, our_oid),
                        mode: parse_mode(mode),
                        ..Listed::untracked(FileStatus::Conflicted)
                    },
                )
            }
            b'?' => (line.get(2..)?, Listed::untracked(FileStatus::Untracked)),
            b'!' => (line.get(2..)?, Listed::untracked(FileStatus::Ignored)),
            _ => return None,
        };
        // After `git rm --cached` a path is listed twice: deleted, and then untracked.
        let base =
            self.files.get(path.as_bstr()).and_then(|earlier| earlier.base.clone()).or(listed.base.clone());
        self.files.insert(path.into(), Listed { base, ..listed });
        Some(())
    }
}
