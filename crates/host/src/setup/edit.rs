//! One file's text before and after, kept as its owner saved it.

use std::fmt::Display;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use leftoff_ledger::redact::redact;
use leftoff_ledger::{Error, IoContext, Result};

use super::FileChange;
use crate::{codes, replace_file};

/// Claude Code's own file grows with its history.
const FILE_BYTES_MAX: u64 = 128 * 1024 * 1024;
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(super) struct Edit {
    pub path: PathBuf,
    /// `None` where there is no file.
    before: Option<String>,
    after: Option<String>,
    changes: Vec<String>,
}

impl Edit {
    pub fn open(path: PathBuf) -> Result<Self> {
        let mut edit = Self { path, before: None, after: None, changes: Vec::new() };
        match std::fs::metadata(&edit.path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(error) => return Err(edit.unusable(error)),
            Ok(found) if !found.is_file() => return Err(edit.unusable("it is not a file")),
            Ok(found) if found.len() > FILE_BYTES_MAX => {
                return Err(edit.unusable(format!("it is over {} MiB", FILE_BYTES_MAX >> 20)));
            }
            Ok(_) => {
                edit.before = Some(std::fs::read_to_string(&edit.path).map_err(|why| edit.unusable(why))?)
            }
        }
        edit.after.clone_from(&edit.before);
        Ok(edit)
    }

    pub fn text(&self) -> &str {
        self.before.as_deref().unwrap_or_default().trim_start_matches(BYTE_ORDER_MARK)
    }

    pub fn unusable(&self, why: impl Display) -> Error {
        codes::BAD_FILE
            .error(format!("cannot use {}: {why}", self.path.display()))
            .hint("Nothing was changed. Fix that file, then run `leftoff setup` again.")
    }

    /// Says what is changed. With no such note, the file is left alone.
    pub fn note(&mut self, change: impl Into<String>) {
        self.changes.push(change.into());
    }

    pub fn finish(mut self, text: String) -> Self {
        if !self.changes.is_empty() {
            let before = self.before.as_deref().unwrap_or_default();
            let mark = if before.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
            let has_crlf = before.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
            let text = if has_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text };
            let is_empty = matches!(text.split_whitespace().collect::<String>().as_str(), "" | "{}");
            self.after = (!is_empty || self.path.is_symlink()).then(|| [mark, &text].concat());
        }
        self
    }

    pub fn is_change(&self) -> bool {
        self.before != self.after
    }

    pub fn creates(&self) -> bool {
        self.before.is_none() && self.after.is_some()
    }

    pub fn deletes(&self) -> bool {
        self.before.is_some() && self.after.is_none()
    }

    pub fn shown(&self) -> FileChange {
        let [before, after] = [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default());
        // Settings hold keys, so no more of them is shown than has to be.
        let diff = similar::TextDiff::from_lines(before, after).unified_diff().context_radius(0).to_string();
        FileChange {
            path: self.path.clone(),
            changes: self.changes.clone(),
            diff: redact(&diff).into_owned(),
        }
    }

    pub fn apply(&self) -> Result<()> {
        // A running client may have saved its settings while the user was reading our question.
        if Self::open(self.path.clone())?.before != self.before {
            return Err(codes::IN_THE_WAY
                .error(format!("{} changed while it was being edited", self.path.display()))
                .hint("Run `leftoff setup` again."));
        }
        let Some(text) = &self.after else {
            return std::fs::remove_file(&self.path).on_file("remove", &self.path);
        };
        // A link whose file does not exist yet stays a link.
        let path = match std::fs::read_link(&self.path) {
            Ok(target) => self.path.with_file_name("").join(target),
            Err(_) => self.path.clone(),
        };
        replace_file(&path, text.as_bytes())?;
        if self.creates() {
            // Clients go on to keep credentials in these files.
            std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).on_file("protect", &path)?;
        }
        Ok(())
    }
}
