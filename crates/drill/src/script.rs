//! What the model does, in words that fit every client.

use std::collections::VecDeque;
use std::path::PathBuf;

use serde_json::Value;

use crate::Client;
use crate::api::Reply;

/// One move of the scripted model. Paths are relative to the repository.
#[derive(Clone, Debug)]
pub enum Step {
    /// Creates or replaces a file. Codex always ends it with a newline.
    Write { path: String, content: String },
    /// Replaces `old`, which must occur exactly once.
    Edit { path: String, old: String, new: String },
    /// Runs a command. Codex waits 30 seconds for it at most, and then goes on to the next step.
    Shell(String),
    /// Calls a tool of an MCP server that the test has registered.
    Mcp { server: String, tool: String, arguments: Value },
    /// Ends the turn with this message. A script that runs out ends with "Done."
    Say(String),
    /// Answers this request, and every later one, with an API error.
    Refuse,
}

impl Step {
    pub fn write(path: &str, content: &str) -> Self {
        Self::Write { path: path.into(), content: content.into() }
    }

    pub fn edit(path: &str, old: &str, new: &str) -> Self {
        Self::Edit { path: path.into(), old: old.into(), new: new.into() }
    }

    pub fn shell(command: &str) -> Self {
        Self::Shell(command.into())
    }

    pub fn mcp(server: &str, tool: &str, arguments: Value) -> Self {
        Self::Mcp { server: server.into(), tool: tool.into(), arguments }
    }

    pub fn say(text: &str) -> Self {
        Self::Say(text.into())
    }
}

/// Plays steps as one client's tool calls.
pub(crate) struct Script {
    client: Client,
    repository: PathBuf,
    steps: VecDeque<Step>,
    rest_of_step: VecDeque<Reply>,
    /// The client also makes requests of its own, with no tools, such as for a title.
    pub is_interactive: bool,
}

impl Script {
    pub fn new(client: Client, repository: PathBuf, steps: Vec<Step>) -> Self {
        Self { client, repository, steps: steps.into(), rest_of_step: VecDeque::new(), is_interactive: false }
    }

    /// A step is translated only when it is due, because its calls can depend on the files as
    /// the steps before it left them. `None` is an API error.
    pub fn next_reply(&mut self) -> Option<Reply> {
        if self.rest_of_step.is_empty() && matches!(self.steps.front(), Some(Step::Refuse)) {
            return None;
        }
        if self.rest_of_step.is_empty()
            && let Some(step) = self.steps.pop_front()
        {
            self.rest_of_step = self.client.replies(step, &self.repository).into();
        }
        Some(self.rest_of_step.pop_front().unwrap_or_else(|| Reply::Text("Done.".into())))
    }
}
