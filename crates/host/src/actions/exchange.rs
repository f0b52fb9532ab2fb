//! Importing another tool's file, and exporting the shared records.

use std::io::{Read, Write as _};
use std::path::Path;

use bstr::ByteSlice;
use leftoff_ledger::{Access, Answer, BlobId, Id, IoContext, Ledger, Result, Tx};
use leftoff_work::exchange::{self, Report, native};

use crate::{Workspace, Write, codes, now, read_text};

/// A million issues of a usual size fit.
const FILE_BYTES_MAX: u64 = 2 * 1024 * 1024 * 1024;

fn is_export_or_empty(path: &Path) -> bool {
    let mut start = Vec::new();
    // Reading a pipe would hang, and a device reads as empty.
    path.is_file()
        && std::fs::File::open(path).and_then(|old| old.take(32).read_to_end(&mut start)).is_ok()
        && (start.is_empty() || start.contains_str(native::MARK))
}

impl Workspace {
    /// All of the file or none of it. `-` is standard input.
    pub fn import(
        &mut self,
        file: &Path,
        dry_run: bool,
        request_id: Option<String>,
    ) -> Result<Answer<Report>> {
        let text = read_text(&self.input_path(file), FILE_BYTES_MAX)?;
        let (parsed, digest) = (exchange::parse(&text)?, BlobId::of(text.as_bytes()));
        drop(text);
        let write = Write { verb: exchange::VERB, request_id, fields: &digest };
        let import = |workspace: &Self, tx: &mut Tx<'_>, blobs| {
            let lane = if parsed.needs_lane() { workspace.lane(tx)?.ensure(tx)? } else { Id::default() };
            parsed.import(tx, lane, blobs)
        };
        if dry_run {
            let request = self.read(|workspace, view| workspace.request(view, &write, now()))?.aside();
            let mut ledger = match self.exists() {
                true => self.own_ledger(Access::Write)?,
                false => Ledger::in_memory(leftoff_work::SCHEMA)?,
            };
            let answer = ledger
                .rehearse(|batch| batch.request(&request, |tx| import(self, tx, Default::default())))?;
            return Ok(answer.map(|report| Report { dry_run, ..report }));
        }
        // The file has been read whole, so it is not tried on an empty store first: that would double the time.
        self.read(|workspace, view| workspace.lane(view)?.find(view))?;
        self.prepare().map_err(crate::write::unconfirmed)?;
        let blobs = self.read(|_, view| parsed.blobs(view))?;
        self.write(write, |workspace, tx| import(workspace, tx, blobs.clone()))
    }

    /// Returns how many records were written.
    pub fn export(&mut self, output: &mut dyn std::io::Write) -> Result<usize> {
        let exported =
            self.read(|workspace, view| native::export(view, workspace.project.id, now(), output))?;
        let warning =
            |name| format!("the bytes of attachment {name} were purged or lost, so the export lacks them");
        self.warnings.extend(exported.gone.iter().map(warning));
        Ok(exported.records)
    }

    /// The file appears whole or not at all, and only an earlier export is replaced.
    pub fn export_to(&mut self, file: &Path) -> Result<usize> {
        let path = self.path(file);
        // A link stays a link.
        let path = path.canonicalize().unwrap_or(path);
        if path.symlink_metadata().is_ok() && !is_export_or_empty(&path) {
            return Err(codes::IN_THE_WAY
                .error(format!("{} exists, and is not an export", file.display()))
                .hint("Give another file name, or leave out -o to print the export."));
        }
        let staged =
            tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&self.dir)).on_file("create", &path)?;
        let mut output = std::io::BufWriter::new(staged.as_file());
        let records = self.export(&mut output)?;
        output.flush().and_then(|()| staged.as_file().sync_all()).on_file("write", &path)?;
        drop(output);
        staged.persist(&path).map_err(std::io::Error::from).on_file("write", &path)?;
        Ok(records)
    }
}
