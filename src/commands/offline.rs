//! The flag of each command that a project's hub has to decide.

use leftoff_host::Workspace;
use leftoff_ledger::Result;

use crate::context::Context;

#[derive(clap::Args)]
pub struct Offline {
    /// Go ahead, marked, if the project's hub cannot be asked. Someone else may do the same
    #[arg(long)]
    offline: bool,
}

impl Offline {
    pub fn writer(self, context: &mut Context) -> Result<&mut Workspace> {
        let workspace = context.writer()?;
        workspace.may_go_offline = self.offline;
        Ok(workspace)
    }
}
