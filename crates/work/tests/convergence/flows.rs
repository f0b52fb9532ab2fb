//! The writes of effects and flows, and what a merge makes of one key that was run twice.

use leftoff_ledger::{Author, Id, Ledger, Request, Result, Time, Tx, bundle};
use leftoff_work::effect::{self, Begin, EffectStatus, Output, Settle, Start, Witness};
use leftoff_work::flow::gate::Gate;
use leftoff_work::flow::review::{self, FinishReview};
use leftoff_work::flow::{
    self, FileHash, Flow, FlowFile, Instance, NewFlow, Sight, Trust, approval, submission,
};
use leftoff_work::graph::edit::Setting;

use crate::scene::{Computer, Dice};

const FILE: &str = "name = 'f'\n[[step]]\nname = 'a'\nartifacts = ['plan']\nreview = true\napproval = true\n\
                    [[step]]\nname = 'b'\noptional = true";

pub fn run_effect(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<()> {
    let (run, lane_id) = (tx.new_id(), dice.lane().ensure(tx)?);
    let witness = Some(Witness { runner: dice.process(), child: dice.process(), output: None });
    let begin = Begin { key: dice.word(), command: "deploy".to_owned(), retry: true };
    if effect::begin(tx, &Computer, &begin, Start { run, lane_id, task: None, witness })? {
        effect::end(tx, run, dice.maybe(|dice| dice.0.i32(0..2)), Output::default())?;
    }
    Ok(())
}

pub fn settle_effect(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<(Id, bool)> {
    effect::settle(tx, &Computer, &Settle { key: dice.word(), status: dice.one_of(), evidence: dice.word() })
}

pub fn start(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<Id> {
    let setting = Setting { lane_id: dice.lane().ensure(tx)?, code: Default::default(), by_agent: true };
    let flow = flow::start(tx, &FlowFile::parse("f", FILE)?, &NewFlow::default(), &setting)?;
    tx.put(Trust::id(&flow, Id::default())?, &Trust { flow: flow.id })?;
    Ok(flow.id)
}

pub fn cancel(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<()> {
    flow::cancel(tx, dice.record(tx, |_: &Flow| true), &dice.word())
}

/// Reviews, submits, approves or waives the first step of some flow.
pub fn consent(tx: &mut Tx<'_>, dice: &mut Dice) -> Result<()> {
    let flow = tx.require(dice.record(tx, |flow: &Flow| flow.cancelled.is_none()))?;
    let (task, plan, mut sight) = (Instance::of(tx, flow)?.task_id(0), "plan".to_owned(), Sight::default());
    sight.hashed.insert(plan.clone(), vec![FileHash { path: plan.clone(), hash: dice.word() }]);
    sight.listed.insert(plan.clone(), vec![plan.clone()]);
    match dice.0.u8(..4) {
        0 => approval::waive(tx, task, Gate::Review, &dice.word()).map(drop),
        1 => {
            let shown = approval::proposal(tx, &tx.require(task)?, Some(&sight))?.as_shown();
            approval::approve(tx, &shown, Some(&sight)).map(drop)
        }
        2 => submission::submit(tx, task, &sight).map(drop),
        _ => {
            let id = review::start(tx, task, &[plan], &sight)?.id.to_string();
            let finish =
                FinishReview { id, outcome: dice.one_of(), findings: Vec::new(), must_fix: Vec::new() };
            review::finish(tx, &finish, &sight).map(drop)
        }
    }
}

fn send(ledger: &mut Ledger, decide: impl FnOnce(&mut Tx<'_>) -> Result<()>) -> Result<()> {
    let author = Author { person: "tester".into(), actor: "tester".into(), session: None };
    let request = Request::new("effect", None, &(), author, Time::default())?;
    ledger.write(|batch| batch.request(&request, decide).map(drop))
}

#[test]
fn one_key_run_on_two_machines_is_a_conflict_that_keeps_both_runs() {
    let begin = |tx: &mut Tx<'_>| {
        let start = Start { run: tx.new_id(), lane_id: Id::default(), task: None, witness: None };
        effect::begin(
            tx,
            &Computer,
            &Begin { key: "k".into(), command: "deploy".into(), retry: false },
            start,
        )
        .map(drop)
    };
    let settle = |tx: &mut Tx<'_>| {
        let settle = Settle { key: "k".into(), status: EffectStatus::Succeeded, evidence: "seen".into() };
        effect::settle(tx, &Computer, &settle).map(drop)
    };
    let [mut ours, theirs] = [(); 2].map(|()| {
        let mut ledger = Ledger::in_memory(leftoff_work::SCHEMA).unwrap();
        send(&mut ledger, begin).and_then(|()| send(&mut ledger, settle)).unwrap();
        ledger
    });
    let mut bytes = Vec::new();
    theirs.read(|view| bundle::export(view, 0, |_| true, &mut bytes)).unwrap();
    ours.write(|batch| bundle::ingest(batch, &bytes[..])).unwrap();
    let counts = |ledger: &Ledger| {
        let shown = ledger.read(|view| effect::show(view, &Computer, "k")).unwrap();
        (shown.effect.conflicts.len(), shown.other_runs.len())
    };
    assert_eq!(counts(&ours), (1, 1));
    assert_eq!(send(&mut ours, begin).unwrap_err().code.name, "effect_conflict");
    send(&mut ours, settle).unwrap();
    assert_eq!(counts(&ours), (0, 1));
}
