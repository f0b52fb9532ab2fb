//! What the call that changed a tree can have done to each file.

use std::collections::HashSet;

use bstr::ByteSlice;
use leftoff_ledger::Id;

use crate::shell::{self, Impact, Reach};
use crate::snapshot::{Entry, Tree};
use crate::trace::Action;

/// The session and call that changed the tree, if one is known to have.
pub(super) type Cause<'a> = Option<(Id, &'a Action)>;

/// A cause with its command line read, once for all files.
pub(super) struct Suspect {
    session: Option<Id>,
    pub impact: Option<Impact>,
    /// The last part of each word.
    names: HashSet<String>,
    reaches: Vec<Reach>,
    /// It can have put a stash back. So can whatever happened unseen.
    pub may_unstash: bool,
    /// It has git reset or restore the index.
    pub unstages: bool,
}

impl Suspect {
    pub fn of(cause: Cause<'_>) -> Self {
        let line = cause.and_then(|(_, action)| action.command.as_deref());
        let commands = shell::analyze(line.unwrap_or_default()).commands;
        let impact = cause.map(|(_, action)| action.impact);
        let mut reaches: Vec<Reach> = commands.iter().filter_map(|words| shell::reach(words)).collect();
        if reaches.is_empty() && impact == Some(Impact::Discards) {
            reaches.push(Reach::Everything);
        }
        let unstashes =
            |pair: &[String]| pair[0] == "stash" && matches!(&*pair[1], "pop" | "apply" | "branch");
        Self {
            session: cause.map(|(session, _)| session),
            impact,
            names: commands
                .iter()
                .flatten()
                .filter_map(|word| word.rsplit('/').next())
                .map(str::to_owned)
                .collect(),
            reaches,
            unstages: commands.iter().flatten().any(|word| word == "reset" || word == "restore"),
            may_unstash: matches!(impact, None | Some(Impact::Runs))
                || commands.iter().any(|words| words.windows(2).any(unstashes)),
        }
    }

    /// Whether it has git throw away what is in this file of `tree`.
    pub fn discards(&self, tree: &Tree, entry: &Entry) -> bool {
        self.reaches.iter().any(|reach| match reach {
            Reach::Everything => true,
            Reach::Untracked => entry.base.is_none(),
            Reach::Named(names) => {
                entry.path.split_str("/").any(|part| names.contains(&*part.to_str_lossy()))
            }
            Reach::Operation => tree.checkout.operation.is_some(),
            Reach::Elsewhere => false,
        })
    }

    /// A session deleting a new file of its own: one that it names, or one that a program of its produced.
    pub fn cleans_up(&self, entry: &Entry) -> bool {
        let name = entry.path.rsplit_str("/").next().unwrap_or_default().to_str_lossy();
        entry.base.is_none()
            && entry.maker.is_some_and(|maker| {
                Some(maker.session) == self.session && (!maker.edited || self.names.contains(&*name))
            })
    }
}
