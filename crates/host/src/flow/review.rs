//! Reviewing and approving a task's work.

use std::path::Path;

use leftoff_ledger::{Answer, Id, Record, Result, View};

use leftoff_work::flow::approval::{self, Approval, Approve, Proposal, Waiver};
use leftoff_work::flow::gate::Gate;
use leftoff_work::flow::review::{self, FinishReview, NO_PERMISSION, Review, StartReview};
use leftoff_work::flow::submission::{self, Submission};
use leftoff_work::flow::{FOLDER_PREFIX, Instance, Needs, Sight};
use leftoff_work::{task, text};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Workspace, Write, codes};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Reviewed {
    #[serde(flatten)]
    pub review: Record<Review>,
    /// That a review grants no permission.
    pub notice: &'static str,
}

fn reviewed(review: Record<Review>) -> Reviewed {
    Reviewed { review, notice: NO_PERMISSION }
}

impl Workspace {
    fn hash_inputs(&self, view: &View<'_>, task: Id, inputs: &[String]) -> Result<Sight> {
        let flow = Instance::of_task(view, task)?.map(|(instance, _)| instance.flow.id);
        self.observe(
            view,
            &Needs { hashed: inputs.iter().cloned().collect(), ..Needs::default() },
            flow,
            None,
        )
    }

    pub fn start_review(
        &mut self,
        start: &StartReview,
        request_id: Option<String>,
    ) -> Result<Answer<Reviewed>> {
        let (task, inputs, sight) = self.read(|workspace, view| {
            let (task, typed) = (task::find(view, &start.id)?.id, text::fields("--input", &start.inputs)?);
            let input = |typed: &String| {
                if typed.starts_with(FOLDER_PREFIX) { Ok(typed.clone()) } else { workspace.pattern(typed) }
            };
            let given = typed.iter().map(input).collect::<Result<_>>()?;
            let inputs = review::inputs(view, task, given)?;
            workspace.hash_inputs(view, task, &inputs).map(|sight| (task, inputs, sight))
        })?;
        let write = Write { verb: "task review start", request_id, fields: start };
        Ok(self.write(write, |_, tx| review::start(tx, task, &inputs, &sight))?.map(reviewed))
    }

    pub fn finish_review(
        &mut self,
        finish: &FinishReview,
        request_id: Option<String>,
    ) -> Result<Answer<Reviewed>> {
        let sight = self.read(|workspace, view| {
            let review = review::find(view, &finish.id)?;
            workspace.hash_inputs(view, review.task, &review.inputs)
        })?;
        let write = Write { verb: "task review finish", request_id, fields: finish };
        Ok(self.write(write, |_, tx| review::finish(tx, finish, &sight))?.map(reviewed))
    }

    pub fn waive_review(
        &mut self,
        id: &str,
        why: &str,
        request_id: Option<String>,
    ) -> Result<Answer<Record<Waiver>>> {
        self.require_person("waive a review")?;
        self.write(Write { verb: "task review waive", request_id, fields: &(id, why) }, |_, tx| {
            approval::waive(tx, task::find(tx, id)?.id, Gate::Review, why)
        })
    }

    /// `ask` shows a person the proposal and where `@/` is, and fails unless they say yes.
    pub fn approve(
        &mut self,
        id: &str,
        request_id: Option<String>,
        ask: impl FnOnce(&Proposal, &Path) -> Result<()>,
    ) -> Result<Answer<Record<Approval>>> {
        self.require_person("approve")?;
        let sight = self.sight_to_approve(id)?;
        let (shown, folder) = self.read(|workspace, view| {
            let shown = approval::proposal(view, &task::find(view, id)?, sight.as_ref())?;
            let flow = Needs::of_task(view, shown.task)?.1;
            Ok((shown, workspace.flow_folder(flow.unwrap_or_default())))
        })?;
        ask(&shown, &folder)?;
        self.approve_shown(&shown.as_shown(), request_id)
    }

    /// Refuses unless the step's files still have the digest that the person saw.
    pub fn approve_shown(
        &mut self,
        shown: &Approve,
        request_id: Option<String>,
    ) -> Result<Answer<Record<Approval>>> {
        self.require_person("approve")?;
        let sight = self.sight_to_approve(&shown.id)?;
        let write = Write { verb: "task approve", request_id, fields: shown };
        self.write(write, |_, tx| approval::approve(tx, shown, sight.as_ref()))
    }

    /// `None` where the files are out of reach.
    fn sight_to_approve(&mut self, id: &str) -> Result<Option<Sight>> {
        match self.sight_of(id) {
            Err(error) if error.code == codes::NO_CHECKOUT => Ok(None),
            sight => sight.map(Some),
        }
    }

    /// Records what awaits approval, for someone who has no checkout.
    pub fn submit(&mut self, id: &str, request_id: Option<String>) -> Result<Answer<Record<Submission>>> {
        let sight = self.sight_of(id)?;
        self.write(Write { verb: "task submit", request_id, fields: &id }, |_, tx| {
            submission::submit(tx, task::find(tx, id)?.id, &sight)
        })
    }
}
