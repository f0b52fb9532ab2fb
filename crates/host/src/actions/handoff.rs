//! The packet as a Markdown file, which replaces only what leftoff wrote and nobody edited.

use std::path::Path;

use leftoff_ledger::{Id, Result};
use leftoff_work::packet::Packet;

use crate::{Workspace, codes, read_text, replace_file};

const SEAL_START: &str =
    "<!-- Written by `leftoff handoff`, which replaces this file only while it is unedited: ";
const FILE_BYTES_MAX: u64 = 64 * 1024 * 1024;

/// Ignores what editors and git change unasked: line ends, and blanks at the ends of lines.
fn seal(body: &str) -> String {
    let lines: Vec<&[u8]> = body.trim().lines().map(|line| line.trim_end().as_bytes()).collect();
    format!("{SEAL_START}{} -->", Id::derive(&lines))
}

fn is_unedited(text: &str) -> bool {
    text.rfind(SEAL_START).is_some_and(|at| text[at..].trim_end() == seal(&text[..at]))
}

impl Workspace {
    /// The handoff file is not part of the work that it describes.
    pub fn leave_out_file(&self, packet: &mut Packet, path: &Path) {
        let name = self.site.as_ref().and_then(|site| site.relative(&self.dir, path));
        if let Some((checkout, name)) = packet.checkout.as_mut().zip(name) {
            checkout.files.retain(|file| Path::new(&file.path) != name);
            checkout.since_account.take_if(|since| {
                let listed = since.changed.len();
                since.changed.retain(|path| Path::new(path) != name);
                since.changed_count -= listed - since.changed.len();
                listed > 0 && since.changed_count == 0
            });
        }
    }

    pub fn write_handoff(&self, path: &Path, markdown: &str) -> Result<()> {
        let path = self.path(path);
        let is_ours = || {
            // Reading a pipe would hang, and a device reads as empty.
            path.is_file()
                && read_text(&path, FILE_BYTES_MAX)
                    .is_ok_and(|text| text.trim().is_empty() || is_unedited(&text))
        };
        if path.symlink_metadata().is_ok() && !is_ours() {
            return Err(codes::IN_THE_WAY
                .error(format!(
                    "{} was not written by `leftoff handoff`, or has been edited since",
                    path.display()
                ))
                .hint("Give --write another file name, or move that file away first."));
        }
        replace_file(&path, format!("{markdown}\n{}\n", seal(markdown)).as_bytes())
    }
}
