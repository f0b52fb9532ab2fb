//! Unpushed commits: what they hold, packing them into a git bundle, and taking one in.

use std::io::Write;

use bstr::{BString, ByteSlice};
use leftoff_ledger::{IoContext, Result};

use super::Git;

/// The commits below one that no git remote is known to hold.
pub(crate) struct Unpushed<'a> {
    pub git: &'a Git,
    pub tip: &'a str,
}

pub(crate) struct Object {
    pub oid: String,
    /// A file's path. A commit has none.
    pub path: Option<BString>,
    pub bytes: u64,
}

impl Unpushed<'_> {
    fn ask(&self, command: &[&str]) -> Result<Vec<u8>> {
        self.git.run(command.iter().chain(&[
            "--not",
            "--remotes",
            "--not",
            "--end-of-options",
            self.tip,
            "--",
        ]))
    }

    /// The commits, and every version of a file that only they hold.
    pub fn objects(&self) -> Result<Vec<Object>> {
        let listed = self.ask(&["rev-list", "--objects"])?;
        let format = "--batch-check=%(objecttype) %(objectname) %(objectsize) %(rest)";
        let described = self.git.start(["cat-file", format], Some(listed))?.finish()?;
        let object = |line: &[u8]| {
            let [kind, oid, bytes, path] = line.splitn_str(4, " ").collect::<Vec<_>>()[..] else {
                return None;
            };
            let (oid, bytes) = (oid.to_str().ok()?.to_owned(), bytes.to_str().ok()?.parse().ok()?);
            (kind != b"tree").then(|| Object { oid, path: (kind == b"blob").then(|| path.into()), bytes })
        };
        Ok(described.lines().filter_map(object).collect())
    }

    /// Each path that one of them writes. [`Self::objects`] gives only one name for equal files.
    pub fn paths(&self) -> Result<Vec<BString>> {
        let options = "log -z --format= --name-only --no-renames --root --diff-filter=d --diff-merges=combined --no-show-signature";
        let output = self.ask(&options.split(' ').collect::<Vec<_>>())?;
        Ok(output.split_str("\0").filter(|path| !path.is_empty()).map(Into::into).collect())
    }

    /// Git bundles only what a ref names, so it is `None` unless `branch` or HEAD is at the tip.
    pub fn bundle(&self, branch: Option<&str>) -> Result<Option<Vec<u8>>> {
        let mut names =
            branch.map(|name| format!("refs/heads/{name}")).into_iter().chain(["HEAD".to_owned()]);
        let name = names.find(|name| self.git.lines(&["rev-parse", "--verify", name]) == [self.tip]);
        name.map(|name| self.git.run(["bundle", "create", "--quiet", "-", &name, "--not", "--remotes"]))
            .transpose()
    }
}

impl Git {
    /// Adds the bundle's objects to the repository, and moves no ref.
    pub fn unbundle(&self, bundle: &[u8]) -> Result<()> {
        let staged =
            tempfile::NamedTempFile::new().and_then(|mut file| file.write_all(bundle).map(|()| file));
        let file = staged.on_file("write in", &std::env::temp_dir())?;
        self.run(["bundle".as_ref(), "unbundle".as_ref(), file.path().as_os_str()]).map(drop)
    }
}
