//! What must not grow with the graph, counted in SQLite's instructions.

use leftoff_ledger::{Author, Ledger, Paging, Request, Result, Time, Tx, View};
use leftoff_work::checkpoint::CodeState;
use leftoff_work::graph::activity::activity;
use leftoff_work::graph::edit::{self, Add, Edit, Setting};
use leftoff_work::graph::{self, LinkType, NodeKind, board};
use leftoff_work::lane::{self, LaneRef};
use leftoff_work::machine::Nowhere;
use leftoff_work::reconcile::all_cycles;
use leftoff_work::task::{self, Caller};
use leftoff_work::{SCHEMA, codes};

struct Store(Ledger);

impl Store {
    fn new() -> Self {
        Self(Ledger::in_memory(SCHEMA).unwrap())
    }

    /// Also gives the effort.
    fn write<R>(&mut self, decide: impl FnOnce(&mut Tx<'_>) -> Result<R>) -> Result<(R, u64)> {
        let author = Author { person: "tester".into(), actor: "tester".into(), session: None };
        let request = Request::new("test", None, &(), author, Time::from_micros(1))?;
        let mut decided = None;
        let decide = |tx: &mut Tx<'_>| decide(tx).map(|data| decided = Some(data));
        let (answer, effort) =
            self.0.effort(|ledger| ledger.write(|batch| batch.request(&request, decide)))?;
        answer.map(|_| (decided.unwrap(), effort))
    }

    fn read<R>(&mut self, query: impl FnOnce(&View<'_>) -> Result<R>) -> (R, u64) {
        self.0.effort(|ledger| ledger.read(query).unwrap()).unwrap()
    }

    fn task(&mut self, after: Option<&String>, parent: Option<&String>) -> String {
        let add = Add {
            after: Vec::from_iter(after.cloned()),
            parent: parent.cloned(),
            ..Add::new(NodeKind::Task, "Task")
        };
        let added = self.write(|tx| {
            let lane_id = LaneRef::Default.ensure(tx)?;
            edit::add(tx, &add, &Setting { lane_id, code: CodeState::default(), by_agent: false })
        });
        added.unwrap().0.id.to_string()
    }

    fn block(&mut self, from: &str, to: &str) -> Result<u64> {
        Ok(self.write(|tx| edit::link(tx, from, to, LinkType::Blocks, None))?.1)
    }

    fn chain(&mut self, length: usize) -> Vec<String> {
        let mut chain = Vec::new();
        (0..length).for_each(|_| chain.push(self.task(chain.last(), None)));
        chain
    }

    /// A whole that waits for each of its parts, and those.
    fn epic(&mut self, parts: usize) -> (String, Vec<String>) {
        let whole = self.task(None, None);
        let parts: Vec<String> = (0..parts).map(|_| self.task(None, Some(&whole))).collect();
        parts.iter().for_each(|part| _ = self.block(part, &whole).unwrap());
        (whole, parts)
    }
}

#[test]
fn a_link_to_either_end_of_a_chain_costs_the_same_however_long_it_is() {
    let efforts = [10, 200].map(|length| {
        let mut store = Store::new();
        let (chain, before, after) = (store.chain(length), store.chain(3), store.chain(3));
        let effort =
            store.block(&before[2], &chain[0]).unwrap() + store.block(&chain[length - 1], &after[0]).unwrap();
        assert_eq!(store.block(&after[2], &before[0]).unwrap_err().code, codes::CYCLE);
        effort
    });
    assert!(efforts[1] < efforts[0] * 3 / 2, "{efforts:?}");
}

#[test]
fn what_a_task_waits_for_is_read_from_the_index_alone() {
    let mut store = Store::new();
    let (whole, mut parts) = store.epic(200);
    let (blockers, effort) = store.read(|view| task::blockers(view, &graph::find(view, &whole)?));
    parts.sort();
    assert_eq!(blockers.iter().map(ToString::to_string).collect::<Vec<_>>(), parts);
    assert!(effort < 200 * 8, "{effort}");
}

#[test]
fn parts_wait_for_what_their_whole_does_but_not_for_each_other() {
    let mut store = Store::new();
    let (whole, parts) = store.epic(200);
    let cards = |store: &mut Store| {
        let (columns, effort) = store.read(|view| board::board(view, &Nowhere));
        assert!(effort < 200 * 50, "{effort}");
        columns[1].cards.len()
    };
    assert_eq!(cards(&mut store), 25);
    let outside = store.task(None, None);
    store.block(&outside, &whole).unwrap();
    assert_eq!(cards(&mut store), 1);
    let (blockers, _) = store.read(|view| task::blockers(view, &graph::find(view, &parts[0])?));
    assert_eq!(blockers, [outside.parse().unwrap()]);
}

#[test]
fn the_search_for_cycles_reads_no_node_without_a_link() {
    let efforts = [0, 200].map(|others| {
        let mut store = Store::new();
        store.chain(5);
        (0..others).for_each(|_| drop(store.task(None, None)));
        store.read(all_cycles).1
    });
    assert!(efforts[1] < efforts[0] * 3 / 2, "{efforts:?}");
}

#[test]
fn a_young_lane_costs_no_walk_through_an_old_log() {
    let efforts = [10, 200].map(|earlier| {
        let mut store = Store::new();
        store.chain(earlier);
        let lane = store.write(|tx| lane::create(tx, "young")).unwrap().0.id;
        let setting = Setting { lane_id: lane, code: CodeState::default(), by_agent: false };
        store.write(|tx| edit::add(tx, &Add::new(NodeKind::Goal, "Young"), &setting)).unwrap();
        store.chain(3);
        let (found, effort) = store.read(|view| activity(view, &Nowhere, Some(lane), &Paging::default()));
        assert_eq!(found.page.items.iter().map(|deed| deed.title.as_str()).collect::<Vec<_>>(), ["Young"]);
        effort
    });
    assert!(efforts[1] < efforts[0] * 3 / 2, "{efforts:?}");
}

#[test]
fn no_link_or_parent_that_is_accepted_makes_a_cycle() {
    let mut refused = 0;
    for seed in 0..20 {
        let (mut store, mut random) = (Store::new(), fastrand::Rng::with_seed(seed));
        let tasks: Vec<String> = (0..8).map(|_| store.task(None, None)).collect();
        for _ in 0..16 {
            let [from, to] = [(); 2].map(|()| tasks[random.usize(..tasks.len())].clone());
            let result = match random.usize(..4) {
                0 if store.read(|view| graph::find(view, &from)).0.parent.is_none() => {
                    let edit = Edit { id: from, parent: Some(to), ..Edit::default() };
                    store
                        .write(|tx| edit::edit(tx, &edit, &Caller { machine: &Nowhere, is_agent: false }))
                        .map(drop)
                }
                1 => store.write(|tx| edit::link(tx, &from, &to, LinkType::Requires, None)).map(drop),
                _ => store.block(&from, &to).map(drop),
            };
            refused += usize::from(result.inspect_err(|error| assert_eq!(error.code, codes::CYCLE)).is_err());
            assert!(store.read(all_cycles).0.is_empty(), "seed {seed}");
        }
    }
    assert!(refused > 20, "{refused}");
}
