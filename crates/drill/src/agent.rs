//! The choices for one run, and its launch.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::script::Script;
use crate::server::ModelServer;
use crate::{Client, Home, Run, Step, node_modules};

/// A run that has not started yet. See [`Home::agent`].
#[must_use]
pub struct Agent<'home> {
    pub(crate) home: &'home Home,
    client: Client,
    repository: PathBuf,
    steps: Vec<Step>,
    own_files: TempDir,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) approves: bool,
}

/// A scripted model, and what points an interactive Claude Code or pi at it.
pub struct Served {
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    server: ModelServer,
    _own_files: TempDir,
}

impl Served {
    pub fn requests(&self) -> Vec<crate::ModelRequest> {
        self.server.requests()
    }
}

impl<'home> Agent<'home> {
    pub(crate) fn new(home: &'home Home, client: Client, repository: &Path) -> Self {
        Self {
            home,
            client,
            repository: repository.canonicalize().expect("the repository does not exist"),
            steps: Vec::new(),
            own_files: TempDir::with_prefix("leftoff-drill-run-").expect("cannot make a scratch directory"),
            arguments: Vec::new(),
            approves: true,
        }
    }

    pub fn script(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.steps.extend(steps);
        self
    }

    /// Further arguments for the client, such as `--continue`.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Leaves permissions to the client's defaults and settings. Otherwise the run approves
    /// the script's steps and all registered hooks, as a user would.
    pub fn without_approvals(mut self) -> Self {
        self.approves = false;
        self
    }

    /// Approves no MCP tool, so that only the client's settings can allow one. Codex still gets its
    /// `workspace-write` sandbox and runs the registered hooks.
    pub fn with_default_permissions(self) -> Self {
        let arguments: &[&str] = if self.client == Client::Codex { &crate::client::CODEX_TRUST } else { &[] };
        self.without_approvals().args(arguments)
    }

    pub fn start(self, prompt: &str) -> Run {
        let program = node_modules().join(".bin").join(self.client.name());
        assert!(program.exists(), "{} is missing: run scripts/test, which installs it", program.display());

        let server =
            ModelServer::start(Script::new(self.client, self.repository.clone(), self.steps.clone()));
        let mut command = self.home.command(program);
        self.client.configure(&mut command, &self, &server.url());
        command.arg(prompt);
        Run::spawn(self.client, command, server, self.repository, self.own_files)
    }

    /// Starts only the model, for a test that starts the client itself, in a terminal.
    pub fn serve(self) -> Served {
        let mut script = Script::new(self.client, self.repository.clone(), self.steps.clone());
        script.is_interactive = true;
        let server = ModelServer::start(script);
        let mut command = std::process::Command::new(self.client.name());
        self.client.configure(&mut command, &self, &server.url());
        let text = |word: &std::ffi::OsStr| word.to_string_lossy().into_owned();
        Served {
            arguments: command.get_args().filter(|word| *word != "-p").map(text).collect(),
            variables: command
                .get_envs()
                .filter_map(|(name, value)| Some((text(name), text(value?))))
                .collect(),
            server,
            _own_files: self.own_files,
        }
    }

    pub(crate) fn mcp_servers(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Mcp { server, .. } => Some(server.as_str()),
            _ => None,
        })
    }

    /// Writes a file that only this run sees, and returns its path.
    pub(crate) fn write_own_file(&self, name: &str, content: &str) -> PathBuf {
        let file = self.own_files.path().join(name);
        fs::write(&file, content).unwrap();
        file
    }
}
