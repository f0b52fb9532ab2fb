//! What awaits approval, as a machine with the checkout saw it. A hub cannot hash files, so it approves this.

use leftoff_ledger::{Id, Key, Kind, Record, Result, Scope, Time, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::approval::{self, Approval};
use super::{FileSet, Sight};

/// It opens no gate: wherever the files are, an approval is still compared with them.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Submission {
    pub task: Id,
    #[serde(flatten)]
    pub content: FileSet,
    pub round: Option<Id>,
    pub actor: String,
    pub at: Time,
}

impl Kind for Submission {
    const NAME: &'static str = "submission";
    const SCOPE: Scope = Scope::Shared;

    fn index(submission: &Record<Self>) -> Vec<Key> {
        vec![Self::of_task(submission.task).time(submission.at)]
    }
}

impl Submission {
    fn of_task(task: Id) -> Key {
        Key::new("vs").id(task)
    }

    /// The latest one, unless a reopening or an approval has come after it.
    pub fn standing(view: &View<'_>, task: Id, round: Option<Id>) -> Result<Option<Record<Self>>> {
        let approved_at = Approval::of_task(view, task)?.first().map(|approval| approval.at);
        let latest = view.first::<Self>(Self::of_task(task).descending())?;
        Ok(latest.filter(|latest| latest.round == round && Some(latest.at) > approved_at))
    }
}

/// Content that is submitted already is not stored again.
pub fn submit(tx: &mut Tx<'_>, task: Id, sight: &Sight) -> Result<Record<Submission>> {
    let proposal = approval::proposal(tx, &tx.require(task)?, Some(sight))?;
    match Submission::standing(tx, task, proposal.round)? {
        Some(standing) if standing.content.digest == proposal.content.digest => Ok(standing),
        _ => {
            let (actor, at) = (tx.author().actor.clone(), tx.now());
            tx.create(&Submission { task, content: proposal.content, round: proposal.round, actor, at })
        }
    }
}
