//! What the packet tells of other machines.

use leftoff_ledger::{Id, Record, Time};
use schemars::JsonSchema;
use serde::Serialize;

use crate::checkpoint::Checkpoint;
use crate::text::{self, line};

pub const PENDING_COUNTED_MAX: usize = 100;

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct SyncStanding {
    pub remotes: Vec<RemoteView>,
    /// Closeouts on this lane of which none has seen another. Empty unless there are several.
    pub fork: Vec<Record<Checkpoint>>,
    /// A snapshot of this lane from another checkout, whose work is not in this one.
    pub work_elsewhere: Option<Id>,
    /// It brings commits that this checkout lacks.
    pub commits_elsewhere: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RemoteView {
    pub name: String,
    /// When this machine last had all that the remote showed.
    pub pulled_at: Option<Time>,
    /// Ops that the remote has not confirmed, counted no further than 100.
    pub pending: usize,
    /// Why the last try stopped short.
    pub problem: Option<String>,
    /// The ops that a hub did not take, each with the reason.
    pub refused: Vec<String>,
}

impl SyncStanding {
    pub fn needs_attention(&self) -> bool {
        !self.fork.is_empty() || self.work_elsewhere.is_some()
    }

    /// For a session that gets only a few lines.
    pub fn warning(&self) -> Option<String> {
        let (name, why) =
            self.remotes.iter().find_map(|remote| Some((&remote.name, remote.problem.as_ref()?)))?;
        Some(format!("> Newer work may be on {name} (`leftoff sync`): {}", line(why, 200)))
    }

    /// The packet's items, most urgent first.
    pub fn lines(&self, when: impl Fn(Time) -> String, text_bytes: usize) -> Vec<String> {
        let mut lines = Vec::new();
        lines.extend(self.work_elsewhere.map(|id| {
            let command = super::work::restore_command(id, self.commits_elsewhere);
            format!("- Work from another checkout is not in this one: `{command}`")
        }));
        if !self.fork.is_empty() {
            let ends = self.fork.iter().map(|end| {
                let said = [("", &end.summary), ("Next: ", &end.next)].map(|(label, text)| {
                    text.as_ref()
                        .map(|text| format!("\n    > {label}{}", line(text, text_bytes / 4)))
                        .unwrap_or_default()
                });
                format!(
                    "\n  - {} by {}, {}{}",
                    end.id.short(),
                    line(&end.actor, 100),
                    when(end.at),
                    said.concat()
                )
            });
            lines.push(format!(
                "- This lane forked: none of these closeouts saw another. All stand, and the next closeout joins them.{}",
                ends.collect::<String>()
            ));
        }
        lines.extend(self.remotes.iter().map(|remote| {
            let age = remote.pulled_at.map_or("never synced".to_owned(), |at| format!("synced {}", when(at)));
            let local = match remote.pending {
                0 => "nothing is waiting to be sent".to_owned(),
                PENDING_COUNTED_MAX => {
                    format!("{PENDING_COUNTED_MAX} or more ops only local (`leftoff sync`)")
                }
                count => format!("{} only local (`leftoff sync`)", text::count(count, "op")),
            };
            let problem = remote
                .problem
                .as_ref()
                .map(|why| format!("\n  > The last try stopped short: {}", line(why, 200)));
            let refused = remote.refused.first().map(|first| {
                let count = text::count(remote.refused.len(), "op");
                format!("\n  > It refused {count} (`leftoff remote list`): {}", line(first, 200))
            });
            format!(
                "- {}: {age}; {local}{}{}",
                remote.name,
                problem.unwrap_or_default(),
                refused.unwrap_or_default()
            )
        }));
        lines
    }
}
