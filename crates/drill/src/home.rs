//! A scratch home directory, and the clean environment that goes with it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, iter};

use tempfile::TempDir;

use crate::{Agent, Client};

/// Where the npm clients are installed: `$LEFTOFF_DRILL_NODE_MODULES`, or `clients/node_modules`.
pub fn node_modules() -> PathBuf {
    env::var_os("LEFTOFF_DRILL_NODE_MODULES").map_or_else(
        || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../clients/node_modules"),
        PathBuf::from,
    )
}

/// One made-up user. Nothing of the real user's environment gets in but `PATH`, on which the
/// pinned clients and their Node come first.
pub struct Home {
    path: PathBuf,
    variables: BTreeMap<OsString, OsString>,
    _scratch: TempDir,
}

impl Home {
    pub fn new() -> Self {
        let scratch = TempDir::with_prefix("leftoff-drill-").expect("cannot make a scratch directory");
        // Clients report resolved paths, and on macOS the temporary directory is behind a link.
        let root = scratch.path().canonicalize().unwrap();
        let mut home = Self { path: root.join("home"), variables: BTreeMap::new(), _scratch: scratch };
        for (variable, directory) in [("HOME", home.path.clone()), ("TMPDIR", root.join("tmp"))] {
            fs::create_dir(&directory).unwrap();
            home.set_env(variable, directory);
        }
        home.set_env("GIT_CONFIG_NOSYSTEM", "1")
            .set_env("PATH", env::var_os("PATH").expect("PATH is not set"))
            .prepend_path(node_modules().join(".bin"));
        home
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Sets a variable for all that is started afterwards.
    pub fn set_env(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> &mut Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    pub fn prepend_path(&mut self, directory: impl Into<PathBuf>) -> &mut Self {
        let rest = env::split_paths(&self.variables[OsStr::new("PATH")]);
        let path = env::join_paths(iter::once(directory.into()).chain(rest)).unwrap();
        self.set_env("PATH", path)
    }

    /// Writes a file under the home, with its folders, and returns its full path.
    pub fn write(&self, relative_path: &str, content: &str) -> PathBuf {
        let file = self.path.join(relative_path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, content).unwrap();
        file
    }

    /// Any program, in the environment that the agents get.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(&self.path);
        command
    }

    /// Prepares a headless run of `client` in a git repository.
    pub fn agent(&self, client: Client, repository: &Path) -> Agent<'_> {
        Agent::new(self, client, repository)
    }
}

impl Default for Home {
    fn default() -> Self {
        Self::new()
    }
}
