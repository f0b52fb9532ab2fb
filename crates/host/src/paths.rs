//! Paths that the user typed, as places on disk and as git names them.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use bstr::{BString, ByteSlice};
use leftoff_ledger::{Error, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::text;

use crate::Workspace;
use crate::site::Site;

fn outside(path: &Path) -> Error {
    BAD_INPUT
        .error(format!("{} is outside the checkout", text::code(&path.to_string_lossy(), 300)))
        .hint("Give a path within it.")
}

impl Workspace {
    pub fn path(&self, path: &Path) -> PathBuf {
        self.dir.join(path)
    }

    /// A file for [`crate::read_text`], where `-` is standard input.
    pub fn input_path(&self, path: &Path) -> PathBuf {
        if path == Path::new("-") { path.to_owned() } else { self.path(path) }
    }

    /// The checkout, if the command was given inside it.
    fn site_around(&self) -> Option<&Site> {
        self.site.as_ref().filter(|site| self.dir.starts_with(site.root()))
    }

    /// Where the command was given, or else the top of the checkout.
    pub(crate) fn dir_in_checkout(&self) -> Result<&Path> {
        Ok(if self.site_around().is_some() { &self.dir } else { self.require_site()?.root() })
    }

    /// A file, a folder or a glob, from the top of the checkout.
    pub(crate) fn pattern(&self, typed: &str) -> Result<String> {
        let typed = Path::new(typed);
        let path =
            self.require_site()?.relative(self.dir_in_checkout()?, typed).ok_or_else(|| outside(typed))?;
        Ok(if path.as_os_str().is_empty() { "**".to_owned() } else { path.to_string_lossy().into_owned() })
    }

    /// A path outside the checkout stays as it was typed.
    pub(crate) fn file_names(&self, paths: &[String]) -> Result<Vec<String>> {
        let site = self.site_around();
        let name = |path: String| {
            site.and_then(|site| site.relative(&self.dir, Path::new(&path)))
                .map_or(path, |inside| inside.to_string_lossy().into_owned())
        };
        Ok(text::fields("--file", paths)?.into_iter().map(name).collect())
    }

    /// Where the command was given outside the checkout, they are taken as from its top.
    pub(crate) fn pathspecs(&self, paths: &[PathBuf]) -> Result<Pathspecs> {
        let spec = |path: &PathBuf| {
            let relative = match self.site_around() {
                Some(site) => site.relative(&self.dir, path).ok_or_else(|| outside(path))?,
                None => path.components().filter(|part| *part != Component::CurDir).collect(),
            };
            Ok(relative.into_os_string().into_encoded_bytes().into())
        };
        paths.iter().map(spec).collect::<Result<_>>().map(Pathspecs)
    }
}

/// Files and folders to narrow to. None means everything.
pub(crate) struct Pathspecs(pub HashSet<BString>);

impl Pathspecs {
    /// Those that name `path` or a folder of it.
    pub fn covering<'a>(&'a self, path: &'a [u8]) -> impl Iterator<Item = &'a BString> {
        let ends = [0].into_iter().chain(path.find_iter("/")).chain([path.len()]);
        ends.filter_map(|end| self.0.get(path[..end].as_bstr()))
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        self.0.is_empty() || self.covering(path).next().is_some()
    }
}
