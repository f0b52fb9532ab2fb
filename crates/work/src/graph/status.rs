//! The kinds of node, and the statuses that they can have.

use leftoff_ledger::Result;

use crate::{Named, codes};

crate::named_enum! {
    pub enum NodeKind {
        Goal = "goal",
        Option = "option",
        Decision = "decision",
        Action = "action",
        Outcome = "outcome",
        Observation = "observation",
        Revisit = "revisit",
        Task = "task",
    }
}

crate::named_enum! {
    /// The first six are for reasoning, and the rest for tasks.
    pub enum Status {
        Pending = "pending",
        Active = "active",
        Completed = "completed",
        Rejected = "rejected",
        Superseded = "superseded",
        Abandoned = "abandoned",
        Open = "open",
        InProgress = "in_progress",
        Done = "done",
        Stale = "stale",
        Skipped = "skipped",
        Dropped = "dropped",
    }
}

impl NodeKind {
    /// "a goal", "an outcome".
    pub fn with_article(self) -> String {
        format!("{} {}", if self.name().starts_with(['a', 'o']) { "an" } else { "a" }, self.name())
    }

    pub(super) fn check_status(self, status: Status) -> Result<()> {
        let is_task = self == Self::Task;
        if status.is_for_tasks() == is_task {
            return Ok(());
        }
        let valid: Vec<&str> = Status::ALL
            .iter()
            .filter(|status| status.is_for_tasks() == is_task)
            .map(|status| status.name())
            .collect();
        Err(codes::BAD_INPUT
            .error(format!("{} is not a status of {}s", status.name(), self.name()))
            .hint(format!("Use one of: {}.", valid.join(", "))))
    }
}

impl Status {
    pub fn is_for_tasks(self) -> bool {
        self >= Self::Open
    }

    pub fn is_discarded(self) -> bool {
        matches!(self, Self::Rejected | Self::Superseded | Self::Abandoned | Self::Dropped | Self::Skipped)
    }
}
