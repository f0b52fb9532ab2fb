//! Where transcripts are, and whose they are.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use leftoff_ledger::Result;
use leftoff_work::session::Client;

use crate::Workspace;
use crate::environment::path_variable;
use crate::files::children;
use crate::setup::config_dir;
use crate::site::Site;

/// The folder is named in the first row, or for Claude Code after some rows that can hold a long prompt.
const HEAD_BYTES: [u64; 2] = [4096, 4 * 1024 * 1024];

/// The folder in which the transcript's session began.
pub(crate) fn started_in(client: Client, transcript: &Path) -> Option<PathBuf> {
    if client == Client::Gemini {
        let root = std::fs::read_to_string(transcript.parent()?.parent()?.join(".project_root")).ok()?;
        return Some(root.trim().into());
    }
    let mut file = transcript.is_file().then(|| File::open(transcript).ok())??;
    let mut head = Vec::with_capacity(HEAD_BYTES[0] as usize);
    HEAD_BYTES.into_iter().find_map(|bytes| {
        file.by_ref().take(bytes).read_to_end(&mut head).ok()?;
        // Within a string the quotes would be escaped, so this is a key.
        let (_, value) = head.split_once_str("\"cwd\":")?;
        serde_json::Deserializer::from_slice(value).into_iter().next()?.ok()
    })
}

/// Whose transcript a file is, from its first few kilobytes. They may end within a row.
pub fn recognise(first_bytes: &[u8]) -> Option<Client> {
    let text = first_bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(first_bytes);
    let row = text.trim_ascii_start().lines().next()?.replace(" ", "");
    let has = |keys: &[&str]| row.starts_with(b"{\"") && keys.iter().all(|key| row.contains_str(key));
    let claude_marks = ["\"sessionId\":", "\"leafUuid\":", "\"messageId\":"];
    if has(&["\"type\":\"session_meta\"", "\"payload\":"]) {
        Some(Client::Codex)
    } else if has(&["\"type\":\"session\"", "\"cwd\":"]) {
        Some(Client::Pi)
    } else if has(&["\"sessionId\":", "\"projectHash\":"]) {
        Some(Client::Gemini)
    } else {
        let is_typed = row.starts_with(b"{\"type\":") && claude_marks.iter().any(|mark| has(&[mark]));
        (is_typed || has(&["\"parentUuid\":"])).then_some(Client::Claude)
    }
}

/// The `.jsonl` files that lie exactly `depth` folders below `dir`, by name.
fn files(dir: &Path, depth: usize) -> Vec<PathBuf> {
    let entries = children(dir);
    let mut found: Vec<PathBuf> = match depth {
        0 => entries
            .filter(|path| path.extension().is_some_and(|it| it == "jsonl") && path.is_file())
            .collect(),
        _ => entries.flat_map(|dir| files(&dir, depth - 1)).collect(),
    };
    found.sort();
    found
}

pub(super) fn subagents(client: Client, transcript: &Path) -> Vec<PathBuf> {
    match client {
        Client::Claude => files(&transcript.with_extension("").join("subagents"), 0),
        _ => Vec::new(),
    }
}

impl Workspace {
    /// The transcripts of sessions that ran in this checkout and are not in its record.
    pub fn past_transcripts(&mut self, clients: &[Client]) -> Result<Vec<(Client, PathBuf)>> {
        let site = self.site.as_ref().filter(|site| !site.is_recording_off());
        let Some(root) = site.map(|site| site.root().to_owned()) else { return Ok(Vec::new()) };
        // A repository within this one has a record of its own.
        let is_here = |dir: PathBuf| {
            dir.starts_with(&root) && Site::in_repository(&dir).is_none_or(|site| site.root() == root)
        };
        let mut past = Vec::new();
        for &client in clients {
            let dir = config_dir(client)?;
            let found = match (client, path_variable("PI_CODING_AGENT_SESSION_DIR")) {
                (Client::Claude, _) => files(&dir.join("projects"), 1),
                (Client::Codex, _) => files(&dir.join("sessions"), 3),
                (Client::Gemini, _) => files(&dir.join("tmp"), 2),
                (Client::Pi, Some(moved)) => files(&moved, 0),
                (Client::Pi, None) => files(&dir.join("sessions"), 1),
            };
            for path in found.into_iter().filter(|path| started_in(client, path).is_some_and(is_here)) {
                if self.import_transcript(&path, client, true).is_ok_and(|would| would.sessions > 0) {
                    past.push((client, path));
                }
            }
        }
        Ok(past)
    }
}
