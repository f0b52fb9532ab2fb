//! Git's configuration, read in this process.

use bstr::ByteSlice;
use gix_config::file::{Metadata, includes, init};
use gix_config::{File, Source};

use super::{Head, Repository};

/// An unreadable configuration counts as empty. Git itself will say what is wrong with it.
#[derive(Default)]
pub(crate) struct Config(File);

impl Config {
    /// The library's own loader starts git to find its installation's file, which holds nothing of ours.
    pub fn read(repository: Option<&Repository>) -> Self {
        let global = [Source::System, Source::Git, Source::User]
            .map(|source| (source, source.storage_location(&mut |name| std::env::var_os(name))));
        let local = (Source::Local, repository.map(|repository| repository.common_dir.join("config")));
        let worktree =
            (Source::Worktree, repository.map(|repository| repository.git_dir.join("config.worktree")));
        let files = global.into_iter().chain([local, worktree]).filter_map(|(source, path)| {
            Some(Metadata::from(source).at(path.filter(|path| path.is_file())?))
        });
        let branch = match repository.map(Repository::head) {
            Some(Head::Branch(name)) => Some(format!("refs/heads/{name}")),
            _ => None,
        };
        let home = std::env::home_dir();
        let includes = includes::Options::follow(
            gix_config::path::interpolate::Context { home_dir: home.as_deref(), ..Default::default() },
            includes::conditional::Context {
                git_dir: Some(repository.map_or("/".as_ref(), |repository| &repository.git_dir)),
                branch_name: branch.as_deref().and_then(|name| name.try_into().ok()),
            },
        );
        let options = init::Options { includes, lossy: true, ..Default::default() };
        Self(File::from_paths_metadata(files, options).ok().flatten().unwrap_or_default())
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.0
            .string(key)
            .map(|value| value.to_str_lossy().trim().to_owned())
            .filter(|value| !value.is_empty())
    }

    pub fn texts(&self, key: &str) -> Vec<String> {
        self.0.strings(key).into_iter().flatten().map(|value| value.to_str_lossy().into_owned()).collect()
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.0.boolean(key).ok().flatten()
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.0.integer(key).ok().flatten()?.try_into().ok()
    }

    /// The URL of `origin`, or else of the first remote.
    pub fn remote_url(&self) -> Option<String> {
        let first = || self.0.sections_by_name("remote")?.find_map(|section| section.value("url"));
        self.text("remote.origin.url").or_else(|| Some(first()?.to_str_lossy().into_owned()))
    }
}
