//! Where each client keeps its settings, and what goes into them.

use std::path::{Path, PathBuf};

use leftoff_ledger::{IoContext, Result};
use leftoff_work::Named;
use leftoff_work::session::Client;

use super::edit::Edit;
use super::json::JsonFile;
use super::{Goal, toml};
use crate::codes;
use crate::environment::path_variable;

/// The tools of `leftoff mcp`. They read and write the record, and none runs a command.
const TOOLS: [&str; 12] = [
    "resume", "closeout", "record", "link", "query", "show", "trace", "search", "activity", "task", "lane",
    "effect",
];
/// Not all of `leftoff`: `check` and `effect run` would let any command through.
const SHELL_RULES: [&str; 2] = ["Bash(leftoff resume:*)", "Bash(leftoff closeout:*)"];
const PI_EXTENSION: &str = include_str!("leftoff.ts");
const PI_PROGRAM: &str = r#"const PROGRAM = "leftoff";"#;

fn home() -> Result<PathBuf> {
    std::env::home_dir().ok_or_else(|| codes::NO_HOME.error("there is no home folder").hint("Set HOME."))
}

/// The folder of the user's own settings and transcripts.
pub(crate) fn config_dir(client: Client) -> Result<PathBuf> {
    let (moved, usual) = match client {
        Client::Claude => (path_variable("CLAUDE_CONFIG_DIR"), ".claude"),
        Client::Codex => (path_variable("CODEX_HOME"), ".codex"),
        Client::Gemini => (path_variable("GEMINI_CLI_HOME").map(|home| home.join(".gemini")), ".gemini"),
        Client::Pi => (path_variable("PI_CODING_AGENT_DIR"), ".pi/agent"),
    };
    let dir = match moved {
        Some(dir) if client == Client::Pi && dir.starts_with("~") => {
            home()?.join(dir.iter().skip(1).collect::<PathBuf>())
        }
        Some(dir) => dir,
        None => home()?.join(usual),
    };
    std::path::absolute(&dir).on_file("find", &dir)
}

pub(crate) fn is_installed(client: Client) -> bool {
    which::which(client.name()).is_ok() || config_dir(client).is_ok_and(|dir| dir.is_dir())
}

/// Where Claude Code keeps its MCP servers and the folders that it trusts.
pub(crate) fn claude_state_file() -> Result<PathBuf> {
    let is_moved = path_variable("CLAUDE_CONFIG_DIR").is_some();
    Ok(if is_moved { config_dir(Client::Claude)? } else { home()? }.join(".claude.json"))
}

impl Goal<'_> {
    pub(super) fn edits(&self, notes: &mut Vec<String>) -> Result<Vec<Edit>> {
        let dir = match self.root {
            Some(root) => root.join(format!(".{}", self.client.name())),
            None => config_dir(self.client)?,
        };
        let (edits, has_server) = match self.client {
            Client::Claude => self.claude(&dir)?,
            Client::Codex => {
                let mut hooks = JsonFile::open(dir.join("hooks.json"), self)?;
                hooks.hooks()?;
                let server = toml::server(Edit::open(dir.join("config.toml"))?, self)?;
                let has_server = server.is_some();
                ([hooks.finish()].into_iter().chain(server).collect(), has_server)
            }
            Client::Gemini => {
                let mut settings = JsonFile::open(dir.join("settings.json"), self)?;
                settings.hooks()?;
                let has_server = settings.server(&["mcpServers"])?;
                (vec![settings.finish()], has_server)
            }
            Client::Pi => (vec![self.pi(&dir)?], true),
        };
        if !has_server {
            let name = self.client.name();
            notes.push(format!("{name} has another MCP server called `leftoff`, which was left as it is."));
        }
        notes.extend(self.trust_step(&edits).map(str::to_owned));
        Ok(edits)
    }

    fn claude(&self, dir: &Path) -> Result<(Vec<Edit>, bool)> {
        let mut state = JsonFile::open(claude_state_file()?, self)?;
        // The shared `settings.json` and `.mcp.json` are no place for a path on this machine.
        let has_server = match self.root {
            Some(root) => state.server(&["projects", &root.to_string_lossy(), "mcpServers"])?,
            None => state.server(&["mcpServers"])?,
        };
        let name = if self.root.is_some() { "settings.local.json" } else { "settings.json" };
        let mut settings = JsonFile::open(dir.join(name), self)?;
        settings.hooks()?;
        let tools = TOOLS.iter().filter(|_| has_server).map(|tool| format!("mcp__leftoff__{tool}"));
        settings.permissions(&tools.chain(SHELL_RULES.map(str::to_owned)).collect::<Vec<_>>())?;
        Ok((vec![settings.finish(), state.finish()], has_server))
    }

    fn pi(&self, dir: &Path) -> Result<Edit> {
        let mut edit = Edit::open(dir.join("extensions/leftoff.ts"))?;
        let is_ours = edit.text().lines().next() == PI_EXTENSION.lines().next();
        if self.remove {
            if is_ours {
                edit.note("remove the extension");
            }
            return Ok(edit.finish(String::new()));
        }
        if !is_ours && !edit.text().is_empty() {
            return Err(codes::IN_THE_WAY
                .error(format!("{} is not leftoff's extension", edit.path.display()))
                .hint("Nothing was changed. Rename that file, then run `leftoff setup` again."));
        }
        edit.note("add the extension, which records sessions and adds the MCP server `leftoff`");
        let program = format!("const PROGRAM = {};", serde_json::to_string(&self.program.path)?);
        Ok(edit.finish(PI_EXTENSION.replacen(PI_PROGRAM, &program, 1)))
    }

    /// Trust is the user's to give.
    fn trust_step(&self, edits: &[Edit]) -> Option<&'static str> {
        match (self.client, self.remove) {
            (Client::Codex, true) if edits[0].is_change() && !edits[0].deletes() => Some(
                "Codex trusts a hook by its position, so your other hooks may need approval again: /hooks in `codex`.",
            ),
            (_, true) => None,
            (Client::Codex, _) if self.root.is_some() => Some(
                "Codex skips hooks, with no warning, until you trust this folder and approve them: start `codex` and use /hooks.",
            ),
            (Client::Codex, _) => Some(
                "Codex skips hooks, with no warning, until you approve them: start `codex` and use /hooks.",
            ),
            (Client::Claude, _) => Some("Claude Code runs hooks once you have told it to trust the folder."),
            (Client::Gemini, _) => Some("Gemini CLI runs hooks once you have told it to trust the folder."),
            (Client::Pi, _) => {
                self.root.map(|_| "pi loads the extension once you trust this project (`pi --approve`).")
            }
        }
    }
}
