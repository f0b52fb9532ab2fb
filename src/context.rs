//! What every command gets: the flags that work everywhere, a workspace on demand, and the output.

use leftoff_host::{Environment, Target, Workspace};
use leftoff_ledger::{Access, Result};
use leftoff_work::text;

use crate::cli::Global;
use crate::help::aimed;
use crate::output::Output;
use crate::prompt::has_terminal;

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
        !self.global.json && has_terminal()
    }

    /// The flags that aim a command where this one was aimed, each with a space after it.
    pub fn scope(&self) -> String {
        let dir = self.global.dir.as_ref().map(|dir| ("-C", dir.to_string_lossy()));
        let project = self.global.project.as_ref().map(|name| ("-p", name.into()));
        dir.into_iter()
            .chain(project)
            .map(|(flag, value)| format!("{flag} {} ", text::shell_word(&value)))
            .collect()
    }

    /// Prints what went wrong without stopping the command.
    pub fn print_warnings(&mut self) {
        for warning in self.workspace.iter_mut().flat_map(|workspace| workspace.warnings.drain(..)) {
            self.output.warn(&warning);
        }
    }

    pub fn finish(mut self, result: Result<()>) -> u8 {
        self.print_warnings();
        // The process is about to end, and closing the database would only cost time.
        std::mem::forget(self.workspace.take());
        let Err(error) = result else { return self.exit_code };
        let hint = aimed(error.advice(), &self.scope());
        self.output.fail(&error.hint(hint))
    }
}
