//! A workspace on a hub: a project's ledger with no checkout, asked by one guest after another.

use std::path::Path;

use leftoff_ledger::{Access, Id, Ledger};

use crate::project::Project;
use crate::{Environment, Workspace};

/// Who is asking, and about which lane.
pub struct Guest {
    pub account: String,
    /// What the agent is called, if it is one.
    pub agent: Option<String>,
    pub lane: Option<String>,
}

impl Workspace {
    /// `dir` is the ledger's own folder, so that nothing else on this machine is ever looked at.
    pub fn hosted(ledger: Ledger, dir: &Path, id: Id, name: &str) -> Self {
        let environment =
            Environment { home: dir.to_owned(), actor: None, session: None, agents: Vec::new() };
        let project = Project { id, name: name.to_owned(), dir: String::new(), plain: false };
        let mut workspace = Self::at(environment, None, Some(project), dir.to_owned(), Access::Write);
        (workspace.ledger, workspace.is_hosted) = (Some((ledger, Access::Write)), true);
        workspace
    }

    pub fn receive(&mut self, guest: Guest) {
        (self.account, self.visiting_agent, self.named_lane) = (Some(guest.account), guest.agent, guest.lane);
        self.warnings.clear();
    }

    pub fn hosted_ledger(&mut self) -> &mut Ledger {
        &mut self.ledger.as_mut().expect("a hosted workspace keeps its ledger").0
    }
}
