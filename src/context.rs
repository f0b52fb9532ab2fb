//! What every command gets: the flags that work everywhere, a workspace on demand, and the output.

use std::io::IsTerminal;

use leftoff_host::{Environment, Target, Workspace};
use leftoff_ledger::{Access, Result};

use crate::cli::Global;
use crate::output::Output;

pub struct Context {
    pub global: Global,
    pub output: Output,
    workspace: Option<Workspace>,
    /// Set by a command that passes on another program's exit code.
    pub exit_code: u8,
}

impl Context {
    pub fn new(global: Global) -> Self {
        Self { output: Output::new(global.json), global, workspace: None, exit_code: 0 }
    }

    pub fn target(&self) -> Target {
        Target {
            dir: self.global.dir.clone(),
            project: self.global.project.clone(),
            lane: self.global.lane.clone(),
        }
    }

    pub fn request_id(&self) -> Option<String> {
        self.global.request_id.clone()
    }

    /// A workspace that is opened read-only.
    pub fn reader(&mut self) -> Result<&mut Workspace> {
        self.open(Access::Read)
    }

    pub fn writer(&mut self) -> Result<&mut Workspace> {
        self.open(Access::Write)
    }

    fn open(&mut self, access: Access) -> Result<&mut Workspace> {
        let workspace = self
            .workspace
            .take()
            .map_or_else(|| Workspace::open(Environment::read()?, &self.target(), access), Ok)?;
        Ok(self.adopt(workspace))
    }

    pub fn adopt(&mut self, workspace: Workspace) -> &mut Workspace {
        self.workspace.insert(workspace)
    }

    /// Whether there is a person to ask.
    pub fn can_prompt(&self) -> bool {
        !self.global.json && std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    pub fn finish(self, result: Result<()>) -> u8 {
        self.workspace
            .iter()
            .flat_map(|workspace| &workspace.warnings)
            .for_each(|warning| self.output.warn(warning));
        // The process is about to end, and closing the database would only cost time.
        std::mem::forget(self.workspace);
        result.map_or_else(|error| self.output.fail(&error), |()| self.exit_code)
    }
}
