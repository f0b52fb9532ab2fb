//! What gates need a machine to look at, and what it saw.

use std::collections::{BTreeMap, BTreeSet};

use leftoff_ledger::{BlobId, Id, Kind, Record, Result, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::trace::Evidence;
use crate::{codes, text};

/// Starts a path that lies in the flow's own folder, rather than in the checkout.
pub const FOLDER_PREFIX: &str = "@/";
const FILES_KEPT_MAX: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Files, folders and globs whose content counts.
    pub hashed: BTreeSet<String>,
    /// Those where only the names count.
    pub listed: BTreeSet<String>,
    pub checks: BTreeSet<String>,
}

/// The answers to [`Needs`]. A gate whose question has no answer here is not met.
#[derive(Clone, Debug, Default)]
pub struct Sight {
    pub hashed: BTreeMap<String, Vec<FileHash>>,
    pub listed: BTreeMap<String, Vec<String>>,
    /// The latest run of each.
    pub checks: BTreeMap<String, Option<Evidence>>,
    /// With a hub: the ops of the approvals and waivers that it has accepted. No other opens a gate.
    pub accepted: Option<BTreeSet<Id>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct FileHash {
    pub path: String,
    /// Git's id of its content.
    pub hash: String,
}

/// Files as they were at one moment.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileSet {
    /// Of the sorted relative paths and their hashes.
    pub digest: BlobId,
    pub file_count: usize,
    /// The first 200, to tell which one changed.
    pub files: Vec<FileHash>,
}

pub(super) fn answer<'a, T>(answers: &'a BTreeMap<String, T>, question: &str) -> Result<&'a T> {
    answers.get(question).ok_or_else(|| {
        codes::GATES_UNMET
            .error(format!("a gate depends on {}, which was not looked at", text::code(question, 200)))
            .hint("Use `leftoff task done ID` in the project's checkout.")
    })
}

impl Needs {
    pub fn is_empty(&self) -> bool {
        self.hashed.is_empty() && self.listed.is_empty() && self.checks.is_empty()
    }
}

impl Sight {
    /// Leaves out the approvals or waivers that a hub has not accepted as they are.
    pub(super) fn counting<T: Kind>(
        sight: Option<&Self>,
        view: &View<'_>,
        all: Vec<Record<T>>,
    ) -> Result<Vec<Record<T>>> {
        let Some(accepted) = sight.and_then(|sight| sight.accepted.as_ref()) else { return Ok(all) };
        let mut counting = Vec::new();
        for record in all {
            let ops = view.history(T::NAME, record.id)?;
            counting.extend(ops.iter().all(|op| accepted.contains(&op.identity())).then_some(record));
        }
        Ok(counting)
    }

    pub fn files(&self, patterns: &[String]) -> Result<FileSet> {
        let mut files = BTreeSet::new();
        for pattern in patterns {
            files.extend(answer(&self.hashed, pattern)?);
        }
        Ok(FileSet {
            digest: BlobId::of(&serde_json::to_vec(&files)?),
            file_count: files.len(),
            files: files.into_iter().take(FILES_KEPT_MAX).cloned().collect(),
        })
    }
}

impl FileSet {
    /// "a.rs, b.rs changed", or `None` if nothing did.
    pub fn change_to(&self, now: &Self) -> Option<String> {
        if self.digest == now.digest {
            return None;
        }
        let (old, new): (BTreeSet<_>, BTreeSet<_>) =
            (self.files.iter().collect(), now.files.iter().collect());
        let paths: BTreeSet<String> = old.symmetric_difference(&new).map(|file| file.path.clone()).collect();
        let paths: Vec<String> = paths.into_iter().collect();
        let is_whole = self.file_count.max(now.file_count) <= FILES_KEPT_MAX;
        Some(format!(
            "{} changed",
            if is_whole { text::some_of(&paths, paths.len(), 3) } else { "files".to_owned() }
        ))
    }
}

/// A required check as `leftoff check --` takes it. `None` if its quotes do not close.
pub fn check_words(check: &str) -> Option<Vec<String>> {
    let words = shlex::split(check).filter(|words| !words.is_empty())?;
    let needs_shell =
        check.contains(|character| "|&;<>$`*?[()~!\n".contains(character)) || words[0].contains('=');
    Some(if needs_shell { ["sh", "-c", check].map(str::to_owned).into() } else { words })
}
