//! Effects on this machine: those that leftoff runs, and those that an agent performs itself.

mod run;

use leftoff_ledger::{Answer, Outcome, Page, Paging, Result};
use leftoff_work::effect::{self, Begin, EffectDetail, EffectReport, EffectStatus, Settle, Start};
pub(crate) use run::Job;
pub use run::RunEffect;

use crate::{Workspace, Write};

impl Workspace {
    /// Stores an effect that the caller is about to perform, and will then settle.
    ///
    /// Only the outcome `Ok` means "go ahead". `AlreadyApplied` comes with the result of an earlier try,
    /// and an earlier try with no result is an error. The key does the work of a request id.
    pub fn begin_effect(&mut self, begin: &Begin) -> Result<Answer<EffectReport>> {
        self.consult_hub()?;
        let write = Write { verb: "effect begin", request_id: None, fields: begin };
        let begun = self.write(write, |workspace, tx| {
            let (run, lane_id) = (tx.new_id(), workspace.lane(tx)?.ensure(tx)?);
            effect::begin(tx, &workspace.machine(), begin, Start { run, lane_id, task: None, witness: None })
        })?;
        self.effect_answer(&begin.key, begun.data)
    }

    pub fn settle_effect(
        &mut self,
        settle: &Settle,
        request_id: Option<String>,
    ) -> Result<Answer<EffectReport>> {
        let write = Write { verb: "effect settle", request_id, fields: settle };
        let Answer { data: (id, changed), outcome } =
            self.write(write, |workspace, tx| effect::settle(tx, &workspace.machine(), settle))?;
        self.effect_answer(&id.to_string(), changed && outcome == Outcome::Ok)
    }

    pub fn effects(&mut self, status: Option<EffectStatus>, paging: &Paging) -> Result<Page<EffectReport>> {
        self.read(|workspace, view| {
            effect::list(view, &workspace.machine(), workspace.lane_filter(view)?, status, paging)
        })
    }

    pub fn effect(&mut self, key: &str) -> Result<EffectDetail> {
        self.read(|workspace, view| effect::show(view, &workspace.machine(), key))
    }

    /// A report holds local facts, so it is not what a shared op keeps as its reply.
    fn effect_answer(&mut self, key: &str, is_new: bool) -> Result<Answer<EffectReport>> {
        let outcome = if is_new { Outcome::Ok } else { Outcome::AlreadyApplied };
        Ok(Answer { data: self.effect(key)?.effect, outcome })
    }
}
