//! A workspace on a hub: a project's ledger with no checkout, asked by one guest after another.

use std::path::Path;

use leftoff_ledger::{Access, Id, Ledger, Op, Result, View};
use leftoff_work::Named;
use leftoff_work::role::{Role, vouchers};

use crate::project::Project;
use crate::{Environment, Workspace, codes};

/// Who is asking, and about which lane.
pub struct Guest {
    pub account: String,
    /// What the agent is called, if it is one.
    pub agent: Option<String>,
    pub lane: Option<String>,
    pub role: Role,
}

/// Why `account` may not write `op`, whether it was synced or made by a call.
pub fn overreach(op: &Op, account: &str, role: Role) -> Option<String> {
    let needed = Role::needed_for(op);
    if needed > role {
        return Some(format!("it needs the role {}, which this token lacks", needed.name()));
    }
    // An owner brings in others' approvals when publishing a history.
    let other = vouchers(op).find(|person| person != account).filter(|_| role < Role::Owner);
    other.map(|person| format!("it vouches in the name of {person}, and was sent by {account}"))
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
        self.guest_role = Some(guest.role);
        self.warnings.clear();
    }

    /// An action's own role is only the least: its fields can make it write more, such as a waiver.
    pub(crate) fn hold_guest_to_role(&self, view: &View<'_>, after: i64) -> Result<()> {
        let guest = self.account.as_ref().zip(self.guest_role).filter(|(_, role)| *role < Role::Owner);
        let Some((account, role)) = guest else { return Ok(()) };
        view.each_op_after(after, |logged| {
            overreach(&logged.op, account, role)
                .map_or(Ok(()), |why| Err(codes::FORBIDDEN.error(format!("the hub refused it: {why}"))))
        })
    }

    pub fn hosted_ledger(&mut self) -> &mut Ledger {
        &mut self.ledger.as_mut().expect("a hosted workspace keeps its ledger").0
    }
}
