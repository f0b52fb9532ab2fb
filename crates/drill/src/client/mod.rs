//! How each client is started, and what it calls its tools.
//!
//! The files that register hooks and MCP servers belong to the test, so a client is pointed at
//! the scripted model through arguments and variables wherever it allows that.

mod claude;
mod codex;
mod gemini;
mod pi;

use std::path::Path;
use std::process::Command;

use crate::api::Reply;
use crate::{Agent, Step};

pub(crate) const CODEX_TRUST: [&str; 3] = ["--sandbox", "workspace-write", "--dangerously-bypass-hook-trust"];
const MADE_UP_KEY: &str = "made-up-key-for-the-scripted-model";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    Claude,
    Codex,
    Gemini,
    Pi,
}

impl Client {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::Pi];

    /// The name of its program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Pi => "pi",
        }
    }

    /// Adds all that a headless run needs, up to the flag (if any) that takes the prompt.
    pub(crate) fn configure(self, command: &mut Command, agent: &Agent, model_url: &str) {
        match self {
            Self::Claude => claude::configure(command, agent, model_url),
            Self::Codex => codex::configure(command, agent, model_url),
            Self::Gemini => gemini::configure(command, agent, model_url),
            Self::Pi => pi::configure(command, agent, model_url),
        }
    }

    pub(crate) fn replies(self, step: Step, repository: &Path) -> Vec<Reply> {
        match self {
            Self::Claude => claude::replies(step, repository),
            Self::Codex => vec![codex::reply(step, repository)],
            Self::Gemini => vec![gemini::reply(step, repository)],
            Self::Pi => vec![pi::reply(step)],
        }
    }
}
