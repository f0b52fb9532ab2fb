//! The folders in which agents are recorded.

use std::path::{Path, PathBuf};

use leftoff_ledger::Result;
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::shell;
use leftoff_work::trace::Happening;
use serde::{Deserialize, Serialize};

use super::Request;
use super::edit::Edit;
use crate::files::descend;

const FILE: &str = "recording.json";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// With none, everywhere.
    pub only: Vec<PathBuf>,
    pub exclude: Vec<PathBuf>,
}

impl Limits {
    /// A file that cannot be read is an error, so that nothing is recorded against the user's wish.
    pub fn read(home: &Path) -> Result<Self> {
        Edit::open(home.join(FILE)).and_then(|file| Self::parse(&file)).map_err(|error| {
            error.hint(
                "Fix that file, or delete it to lift every limit. Until then no event or file is recorded.",
            )
        })
    }

    fn parse(file: &Edit) -> Result<Self> {
        if file.text().trim().is_empty() {
            return Ok(Self::default());
        }
        serde_json::from_str(file.text()).map_err(|error| file.unusable(error))
    }

    /// The limits with the request's folders added, or taken out.
    pub(super) fn edit(home: &Path, request: &Request) -> Result<(Self, Edit)> {
        let mut edit = Edit::open(home.join(FILE))?;
        let mut limits = Self::parse(&edit)?;
        for (flag, kept, given) in [
            ("--only", &mut limits.only, &request.limits.only),
            ("--exclude", &mut limits.exclude, &request.limits.exclude),
        ] {
            for dir in given.iter().map(|dir| resolve(&request.dir, dir)) {
                let (limit, is_set) = (format!("{flag} {}", dir.display()), kept.contains(&dir));
                if request.remove && is_set {
                    kept.retain(|other| *other != dir);
                    edit.note(format!("remove {limit}"));
                } else if request.remove {
                    return Err(BAD_INPUT
                        .error(format!("there is no limit {limit}"))
                        .hint("`leftoff setup --dry-run` shows the limits."));
                } else if !is_set {
                    // A mistyped folder would leave the real one recorded.
                    if !dir.is_dir() || dir.to_str().is_none() {
                        return Err(BAD_INPUT
                            .error(format!("{limit} names no folder"))
                            .hint("Check the path, or create the folder first."));
                    }
                    kept.push(dir);
                    edit.note(format!("add {limit}"));
                }
            }
        }
        let text =
            if limits.is_empty() { String::new() } else { serde_json::to_string_pretty(&limits)? + "\n" };
        Ok((limits, edit.finish(text)))
    }

    pub fn is_empty(&self) -> bool {
        self.only.is_empty() && self.exclude.is_empty()
    }

    /// Whether `path`, whose links must be resolved, is in an excluded folder.
    pub(crate) fn excludes(&self, path: &Path) -> bool {
        self.exclude.iter().any(|excluded| path.starts_with(excluded))
    }

    /// Whether work in `dir` is recorded.
    pub fn covers(&self, dir: &Path) -> bool {
        if self.is_empty() {
            return true;
        }
        let dir = resolve(dir, dir);
        !self.excludes(&dir) && (self.only.is_empty() || self.only.iter().any(|only| dir.starts_with(only)))
    }

    /// Whether to record what happened in `dir`.
    pub(crate) fn admit(&self, dir: &Path, happening: &mut Happening) -> bool {
        if !self.covers(dir) {
            return false;
        }
        let Some(action) = happening.action().filter(|_| !self.exclude.is_empty()) else { return true };
        let command = action.command.as_deref().unwrap_or_default();
        // The shell's words keep quoted spaces. The pieces add redirections, `--file=PATH` and inline scripts.
        let commands = shell::analyze(command).commands;
        let pieces = command.split(|c: char| c.is_whitespace() || "'\"`=<>|&;(),:".contains(c));
        let words = commands.iter().flatten().chain(&action.paths).map(String::as_str).chain(pieces);
        let mut dirs = vec![dir.to_owned()];
        for words in commands.iter().filter(|words| words.len() > 1 && words[0] == "cd") {
            dirs.push(resolve(&dirs[dirs.len() - 1], Path::new(&words[1])));
        }
        let is_excluded = |word: &str| dirs.iter().any(|dir| self.excludes(&resolve(dir, Path::new(word))));
        if words.filter(|word| !word.is_empty()).any(is_excluded) {
            return false;
        }
        // What was cut from a long command may have named one, so its output is not kept.
        if let (true, Happening::CallEnded { report, .. }) = (command.ends_with('…'), happening) {
            report.tail = None;
        }
        true
    }
}

/// `path` as a shell in `from` would reach it. It need not exist.
fn resolve(from: &Path, path: &Path) -> PathBuf {
    let under_home = ["~", "$HOME", "${HOME}"].iter().find_map(|home| path.strip_prefix(home).ok());
    let path = match under_home.zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => from.join(path),
    };
    let existing = |dir: &Path| Some((dir.canonicalize().ok()?, path.strip_prefix(dir).ok()?));
    path.ancestors().find_map(existing).map_or_else(|| path.clone(), |(dir, rest)| descend(dir, rest))
}
