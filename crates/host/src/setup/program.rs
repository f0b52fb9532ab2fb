//! How a client's settings name leftoff, and which entries are ours.

use std::path::Path;

use leftoff_ledger::Result;
use leftoff_work::Named;
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::session::Client;

pub(super) const NAME: &str = "leftoff";

pub(super) struct Program {
    /// Absolute, since a client's PATH need not be the shell's.
    pub path: String,
}

impl Program {
    pub fn current() -> Result<Self> {
        let running = crate::process::own_binary()?;
        // A package manager's link outlives the versioned file that it points to.
        let link = which::which(NAME)
            .ok()
            .filter(|link| link.is_absolute() && link.canonicalize().is_ok_and(|file| file == running));
        let path = link.unwrap_or(running).into_os_string().into_string().map_err(|path| {
            BAD_INPUT
                .error(format!("a settings file cannot name {}, which is not UTF-8", path.display()))
                .hint("Move leftoff to another folder.")
        })?;
        Ok(Self { path })
    }

    pub fn hook_command(&self, client: Client) -> String {
        format!("{} hook {}", shlex::try_quote(&self.path).unwrap_or_default(), client.name())
    }

    /// Also for a copy in another folder, so that a move replaces the entry.
    pub fn is(&self, program: &str) -> bool {
        program == self.path || Path::new(program).ends_with(NAME)
    }

    pub fn is_hook(&self, command: &str, client: Client) -> bool {
        matches!(shlex::split(command).as_deref(), Some([program, verb, name])
            if self.is(program) && verb == "hook" && name == client.name())
    }
}
