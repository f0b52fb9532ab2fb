//! Rules that have to hold by whichever way a record is changed.

use leftoff_ledger::{Id, NewBlobs, Paging, Result, Scope, Time, Tx};
use leftoff_work::codes;
use leftoff_work::flow::review::{self, Review};
use leftoff_work::flow::{self, FlowFile, Instance, NewFlow, Sight};
use leftoff_work::graph::edit::{self, Add, Edit};
use leftoff_work::graph::{self, NodeKind, undo};
use leftoff_work::lane::LaneRef;
use leftoff_work::machine::Nowhere;
use leftoff_work::retention::{Plan, Rule};
use leftoff_work::snapshot::{Checkout, Snapshot};
use leftoff_work::task;

use crate::{PERSON, Store, setting};

impl Store {
    /// Starts a flow of one step, and gives that.
    fn step(&mut self) -> String {
        let file = FlowFile::parse("f", "name = 'f'\n[[step]]\nname = 'a'").unwrap();
        let started = self.write(|tx| {
            let lane = LaneRef::Default.ensure(tx)?;
            let flow = flow::start(tx, &file, &NewFlow::default(), &setting(lane))?;
            Ok(Instance::of(tx, flow)?.task_id(0))
        });
        started.unwrap().0.to_string()
    }
}

#[test]
fn a_part_cannot_leave_its_whole_where_that_would_make_a_cycle() {
    let mut store = Store::new();
    let whole = store.task(None, None);
    let (first, middle) = (store.task(None, Some(&whole)), store.task(None, Some(&whole)));
    let second = store.task(Some(&first), Some(&middle));
    store.block(&second, &whole).unwrap();
    let clear = Edit { id: second.clone(), parent: Some(String::new()), ..Edit::default() };
    let refusals = [
        store.write(|tx| edit::edit(tx, &clear, &PERSON)).map(drop),
        store.write(|tx| edit::unlink(tx, &whole, &middle, None)).map(drop),
        store.write(|tx| edit::remove(tx, &leftoff_work::machine::Nowhere, &middle, None)).map(drop),
    ];
    assert_eq!(refusals.map(|refusal| refusal.unwrap_err().code), [codes::CYCLE; 3]);
    store.write(|tx| edit::unlink(tx, &second, &whole, None)).unwrap();
    store.write(|tx| edit::edit(tx, &clear, &PERSON)).unwrap();
}

#[test]
fn what_a_task_and_its_whole_both_wait_for_is_named_once() {
    let mut store = Store::new();
    let first = store.task(None, None);
    let whole = store.task(Some(&first), None);
    let part = store.task(Some(&first), Some(&whole));
    let (blockers, _) = store.read(|view| task::blockers(view, &graph::find(view, &part)?));
    assert_eq!(blockers, [first.parse().unwrap()]);
}

#[test]
fn a_finished_flow_is_live_again_once_a_step_has_gone_stale() {
    let mut store = Store::new();
    let (outside, step) = (store.task(None, None), store.step());
    store.block(&outside, &step).unwrap();
    store.finish(&outside);
    store.finish(&step);
    assert!(!store.read(flow::any_live).0);
    store.write(|tx| task::reopen(tx, &outside, "it changed", None)).unwrap();
    assert_eq!(store.read(flow::live).0.len(), 1);
}

#[test]
fn the_reopening_of_a_step_cannot_be_undone() {
    let mut store = Store::new();
    let step = store.step();
    store.finish(&step);
    store.write(|tx| task::reopen(tx, &step, "it changed", None)).unwrap();
    let (log, _) = store.read(|view| view.log(&Paging::default(), 0, |op| Ok(Some(op.header.key))));
    let refusal = store.write(|tx| undo::undo(tx, &log.items[0].to_string())).unwrap_err();
    assert!(refusal.message.ends_with("it moved a step of a flow"), "{refusal}");
}

#[test]
fn reviews_of_finished_tasks_do_not_crowd_out_one_that_is_needed() {
    let mut store = Store::new();
    let tasks = [(); 3].map(|()| store.task(None, None));
    for (age, task) in (0..).zip(&tasks) {
        let review = Review {
            task: task.parse().unwrap(),
            inputs: Vec::new(),
            content: Sight::default().files(&[]).unwrap(),
            at: Time::from_micros(-age),
            actor: "tester".into(),
            result: None,
            abandoned: false,
        };
        store.write(|tx| tx.create(&review)).unwrap();
    }
    tasks[..2].iter().for_each(|task| store.finish(task));
    let (found, _) = store.read(|view| review::unfinished(view, 2));
    assert_eq!(found.iter().map(|review| review.task.to_string()).collect::<Vec<_>>(), tasks[2..]);
}

fn routine_snapshot(tx: &mut Tx<'_>, micros: i64, messages: &[&str]) -> Result<Id> {
    let mut blobs = NewBlobs::default();
    let manifest = blobs.add(tx, &postcard::to_stdvec(&Vec::<()>::new())?)?;
    tx.attach(Scope::Local, blobs);
    let snapshot = Snapshot {
        worktree: Id::default(),
        lane_id: Id::default(),
        session: None,
        at: Time::from_micros(micros),
        reason: "at the end of a turn".into(),
        before: None,
        messages: messages.iter().map(ToString::to_string).collect(),
        checkout: Checkout::default(),
        manifest,
        digest: Id::default(),
        changed: 0,
        commits: None,
    };
    Ok(tx.create(&snapshot)?.id)
}

#[test]
fn a_prune_spares_a_routine_snapshot_that_was_then_saved_by_hand() {
    let mut store = Store::new();
    let [routine, named, latest] = [(1, &[][..]), (2, &["before the rewrite"]), (3, &[])]
        .map(|(micros, messages)| store.write(|tx| routine_snapshot(tx, micros, messages)).unwrap().0);
    let rule = Rule { before: Time::from_micros(9), ..Rule::default() };
    let (plan, _) = store.read(|view| Plan::new(view, &Nowhere, &rule));
    assert_eq!(plan.spared.iter().map(|spared| spared.id).collect::<Vec<_>>(), [named, latest]);
    assert!(plan.pruning.records.contains(&routine));
}

#[test]
fn a_node_that_is_no_task_is_called_what_it_is() {
    let added = Store::new().write(|tx| {
        let lane = LaneRef::Default.ensure(tx)?;
        let outcome = edit::add(tx, &Add::new(NodeKind::Outcome, "Green"), &setting(lane))?;
        task::find(tx, &outcome.id.to_string())
    });
    assert!(added.unwrap_err().message.ends_with("is an outcome, not a task"));
}
