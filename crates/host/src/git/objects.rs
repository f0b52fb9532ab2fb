//! Git's view of content: blob ids after its filters, and the blobs themselves.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::{BStr, ByteSlice};
use leftoff_ledger::Result;
use leftoff_work::snapshot::GitFile;
use sha2::Digest;

use super::status::git_file;
use super::{Git, Job};

pub(crate) fn is_oid(text: &str) -> bool {
    text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Git {
    /// Prints each file's blob id on a line, and stores nothing.
    pub fn start_hashing<'a>(&self, paths: impl IntoIterator<Item = &'a BStr>) -> Result<Job> {
        let options = ["hash-object", "--"].map(OsStr::new);
        self.start(options.into_iter().chain(paths.into_iter().map(|path| OsStr::from_bytes(path))), None)
    }

    /// The id of content that no filter applies to, such as a symlink's target.
    pub fn blob_id(content: &[u8], sha256: bool) -> String {
        let object = [format!("blob {}\0", content.len()).as_bytes(), content].concat();
        let digest =
            if sha256 { sha2::Sha256::digest(object).to_vec() } else { sha1::Sha1::digest(object).to_vec() };
        data_encoding::HEXLOWER.encode(&digest)
    }

    /// Each blob as git stores it. One that is missing or larger than `bytes_max` is `None`.
    pub fn blobs(&self, oids: &[&str], bytes_max: u64) -> Result<Vec<Option<Vec<u8>>>> {
        let ask = |mode: &str, oids: &[&str]| {
            self.start(["cat-file", mode], Some((oids.join("\n") + "\n").into_bytes()))?.finish()
        };
        let size = |line: &[u8]| {
            line.fields()
                .nth(2)?
                .to_str()
                .ok()?
                .parse::<usize>()
                .ok()
                .filter(|size| *size as u64 <= bytes_max)
        };
        let sizes: Vec<Option<usize>> = ask("--batch-check", oids)?.lines().map(size).collect();
        let wanted: Vec<&str> =
            oids.iter().zip(&sizes).filter_map(|(oid, size)| size.map(|_| *oid)).collect();
        let output = ask("--batch", &wanted)?;
        let mut rest = &output[..];
        let mut next = |size: usize| {
            let (content, after) = rest.split_once_str("\n")?.1.split_at_checked(size)?;
            rest = after.get(1..)?;
            Some(content.to_vec())
        };
        Ok(sizes.into_iter().map(|size| next(size?)).collect())
    }

    /// A blob as it would be checked out at `path`.
    pub fn checked_out(&self, file: &GitFile, path: &BStr) -> Result<Vec<u8>> {
        if file.mode == GitFile::SYMLINK {
            return self.run(["cat-file", "blob", &file.oid]);
        }
        let path = [b"--path=", path.as_bytes()].concat();
        self.run([OsStr::new("cat-file"), "--filters".as_ref(), OsStr::from_bytes(&path), file.oid.as_ref()])
    }

    /// The files that `commit` has at or under `paths`.
    pub fn files_in(&self, commit: &str, paths: &[&BStr]) -> Result<Vec<(bstr::BString, GitFile)>> {
        let options =
            ["--literal-pathspecs", "ls-tree", "-r", "-z", "--end-of-options", commit].map(OsStr::new);
        let output = self.run(options.into_iter().chain(paths.iter().map(|path| OsStr::from_bytes(path))))?;
        let file = |line: &[u8]| {
            let (fields, path) = line.split_once_str("\t")?;
            let [mode, _, oid] = fields.fields().collect::<Vec<_>>()[..] else { return None };
            Some((path.into(), git_file(mode, oid)?))
        };
        Ok(output.split_str("\0").filter_map(file).collect())
    }
}
