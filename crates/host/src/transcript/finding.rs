//! Where transcripts are, and whose they are.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use leftoff_work::session::Client;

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
