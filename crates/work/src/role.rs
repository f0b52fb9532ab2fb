//! Who may write what on a hub. It is judged by what an op changes, since its verb and actor are only labels.

use leftoff_ledger::{Kind, Op};

use crate::flow::approval::{Approval, Waiver};
use crate::graph::Node;

crate::named_enum! {
    /// Each role may do all that those before it may.
    pub enum Role {
        Reader = "reader",
        Writer = "writer",
        Approver = "approver",
        Owner = "owner",
    }
}

/// The people in whose name `op` approves, waives or confirms.
pub fn vouchers(op: &Op) -> impl Iterator<Item = String> {
    op.writes().filter_map(|write| {
        let pointer = match (write.change.kind.as_str(), write.field.name.as_str()) {
            (Approval::NAME | Waiver::NAME, "person") => "",
            (Node::NAME, "confirmed") => "/person",
            _ => return None,
        };
        Some(
            serde_json::from_str::<serde_json::Value>(write.value?)
                .ok()?
                .pointer(pointer)?
                .as_str()?
                .to_owned(),
        )
    })
}

impl Role {
    /// The least role that may write `op`. Kinds that this version does not know are a writer's.
    pub fn needed_for(op: &Op) -> Self {
        let vouches = op.writes().any(|write| match write.change.kind.as_str() {
            Approval::NAME | Waiver::NAME => true,
            // Anyone's edit of a decision withdraws its confirmation.
            Node::NAME => write.field.name == "confirmed" && write.value.is_some(),
            _ => false,
        });
        match op {
            _ if op.is_purge() => Self::Owner,
            _ if vouches => Self::Approver,
            _ => Self::Writer,
        }
    }
}
