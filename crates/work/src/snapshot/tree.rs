//! What a checkout held at one moment. Entries are stored in this shape, so changing it changes the format.

use bstr::{BStr, BString, ByteSlice};
use leftoff_ledger::{BlobId, Id};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub checkout: Checkout,
    /// Sorted by path. A path that is not here is as the base commit has it.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Checkout {
    /// The base commit. Absent before the first commit, and in a plain directory.
    pub commit: Option<String>,
    pub branch: Option<String>,
    /// A merge, rebase or the like that is under way.
    pub operation: Option<String>,
    /// The newest commit below the base that a remote holds, where that is not the base itself.
    pub pushed: Option<String>,
    /// What is not saved. At most the first few are named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skip>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Skip {
    pub path: String,
    pub reason: SkipReason,
    /// How many files that stands for.
    pub files: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    TooLarge,
    OutOfTime,
    Unreadable,
    DirtySubmodule,
    NestedRepository,
    CrowdedFolder,
    UnpushedTooLarge,
    Excluded,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// From the top of the checkout, with `/` between the parts.
    pub path: BString,
    pub status: FileStatus,
    /// The base commit's version, for a path that `git status` lists.
    pub base: Option<GitFile>,
    pub work: Work,
    /// The index's version, where it is neither the base's nor the working file's.
    pub staged: Option<Staged>,
    /// The working file is what the index has.
    #[serde(default)]
    pub in_index: bool,
    /// A restore was about to change it, and undoing that restore puts it back.
    #[serde(default)]
    pub pinned: bool,
    /// The base commit's version is on no remote.
    pub unpushed: bool,
    pub stat: Option<Stat>,
    /// Who last changed it, if only one session could have.
    pub maker: Option<Maker>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Modified,
    Added,
    Untracked,
    Deleted,
    Conflicted,
    /// Git ignores it, but an agent edited it or a setting names it.
    Ignored,
    /// As the base has it. It is here because the base is unpushed, or a restore was about to replace it.
    Clean,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitFile {
    pub mode: u32,
    pub oid: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Work {
    Absent,
    Saved(Saved),
    Skipped(SkipReason),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saved {
    /// As git would record it.
    pub mode: u32,
    pub permissions: u32,
    /// Git's id for the content, after its filters. `None` if git could not give one.
    pub oid: Option<String>,
    /// The bytes as they were on disk. For a symlink, its target.
    pub blob: BlobId,
    pub size: u64,
    /// Its name or its content looks like a credential.
    pub secret: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staged {
    pub file: GitFile,
    /// `None` if it was too large to save.
    pub blob: Option<BlobId>,
}

/// Enough of a file's metadata to tell that it has not changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    pub size: u64,
    pub modified_ns: i64,
    pub changed_ns: i64,
    pub inode: u64,
    /// 0 where the filesystem does not keep it.
    pub born_ns: i64,
    /// The file was old enough when it was read that a further write would have moved its times.
    pub settled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Maker {
    pub session: Id,
    /// Written with an edit tool or an editing command, rather than produced by a program.
    pub edited: bool,
}

/// A path's content, as far as it is known, for comparing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(super) enum Content<'a> {
    Absent,
    Git {
        mode: u32,
        oid: &'a str,
    },
    Bytes {
        mode: u32,
        blob: BlobId,
    },
    /// Not read, and known only by its size and time.
    Unread {
        size: u64,
        modified_ns: i64,
    },
    Unseen,
}

impl<'a> Content<'a> {
    pub fn of(file: Option<&'a GitFile>) -> Self {
        file.map_or(Self::Absent, |file| Self::Git { mode: file.mode, oid: &file.oid })
    }
}

impl Skip {
    pub fn describe(&self) -> String {
        let files = if self.files > 1 { format!("{} files, ", self.files) } else { String::new() };
        format!("{} ({files}{})", crate::text::line(&self.path, 80), self.reason.describe())
    }
}

impl SkipReason {
    pub fn describe(self) -> &'static str {
        match self {
            Self::TooLarge => "too large",
            Self::OutOfTime => "not reached in time",
            Self::Unreadable => "unreadable",
            Self::DirtySubmodule => "a changed submodule",
            Self::Excluded => "excluded from recording",
            Self::NestedRepository => "a repository of its own",
            Self::CrowdedFolder => "too many untracked files",
            Self::UnpushedTooLarge => "too much in unpushed commits",
        }
    }
}

impl FileStatus {
    /// As `git status --short` has it, but with one letter.
    pub fn letter(self) -> char {
        match self {
            Self::Modified => 'M',
            Self::Added | Self::Untracked => 'A',
            Self::Deleted => 'D',
            Self::Conflicted => 'U',
            Self::Ignored => '!',
            Self::Clean => '=',
        }
    }
}

impl GitFile {
    pub const REGULAR: u32 = 0o100_644;
    pub const EXECUTABLE: u32 = 0o100_755;
    pub const SYMLINK: u32 = 0o120_000;
    pub const SUBMODULE: u32 = 0o160_000;
}

impl Stat {
    pub fn same_content(&self, other: &Self) -> bool {
        Self { settled: other.settled, ..*self } == *other
    }

    /// Editors and formatters mostly write into a file. Git always makes a new one.
    pub fn same_file(&self, other: &Self) -> bool {
        (self.inode, self.born_ns) == (other.inode, other.born_ns) && self.born_ns != 0
    }
}

impl Entry {
    pub fn name(&self) -> String {
        self.path.to_str_lossy().into_owned()
    }

    pub fn is_dirty(&self) -> bool {
        self.status != FileStatus::Clean
    }

    /// Whether `git status` lists it.
    pub fn is_seen_by_git(&self) -> bool {
        !matches!(self.status, FileStatus::Clean | FileStatus::Ignored)
    }

    pub fn saved(&self) -> Option<&Saved> {
        if let Work::Saved(saved) = &self.work { Some(saved) } else { None }
    }

    /// The stored bytes of the working file, and of the staged version.
    pub(crate) fn blobs(&self) -> impl Iterator<Item = BlobId> {
        let staged = self.staged.as_ref().and_then(|staged| staged.blob);
        self.saved().map(|saved| saved.blob).into_iter().chain(staged)
    }

    pub(super) fn content(&self) -> Content<'_> {
        match (&self.work, self.stat) {
            (Work::Absent, _) => Content::Absent,
            (Work::Saved(Saved { mode, oid: Some(oid), .. }), _) => Content::Git { mode: *mode, oid },
            (Work::Saved(saved), _) => Content::Bytes { mode: saved.mode, blob: saved.blob },
            (Work::Skipped(SkipReason::DirtySubmodule), _) | (Work::Skipped(_), None) => Content::Unseen,
            (Work::Skipped(_), Some(stat)) => {
                Content::Unread { size: stat.size, modified_ns: stat.modified_ns }
            }
        }
    }

    /// Whether the working file is the same in both, whatever happened to its times.
    pub fn same_work(&self, other: &Self) -> bool {
        self.work == other.work && (self.saved().is_some() || self.content() == other.content())
    }
}

impl Tree {
    pub fn entry(&self, path: &BStr) -> Option<&Entry> {
        self.entries
            .binary_search_by(|entry| entry.path.as_bstr().cmp(path))
            .ok()
            .map(|index| &self.entries[index])
    }

    /// The files that differ from the base commit.
    pub(crate) fn dirty(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_dirty())
    }

    /// Whether storing `self` after `other` would add nothing.
    pub fn same_as(&self, other: &Self) -> bool {
        let same = |(a, b): (&Entry, &Entry)| {
            (&a.path, a.status, &a.staged, a.unpushed, a.pinned)
                == (&b.path, b.status, &b.staged, b.unpushed, b.pinned)
                && a.same_work(b)
        };
        self.checkout == other.checkout
            && self.entries.len() == other.entries.len()
            && self.entries.iter().zip(&other.entries).all(same)
    }

    /// Hashes paths, modes and git's blob ids. It is random where some content cannot be seen, so that
    /// such trees never pass for equal.
    pub fn digest(&self) -> Id {
        let differing = self
            .entries
            .iter()
            .filter(|entry| entry.is_seen_by_git() && entry.content() != Content::of(entry.base.as_ref()));
        let contents: Vec<_> = differing.map(|entry| (&entry.path, entry.content())).collect();
        match postcard::to_stdvec(&contents) {
            Ok(bytes) if contents.iter().all(|(_, content)| *content != Content::Unseen) => {
                Id::derive(&[&bytes])
            }
            _ => Id::random(),
        }
    }
}
