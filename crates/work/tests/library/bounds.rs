//! What must not grow with the graph, counted in SQLite's instructions.

use leftoff_ledger::Paging;
use leftoff_work::codes;
use leftoff_work::graph::activity::activity;
use leftoff_work::graph::edit::{self, Add, Edit};
use leftoff_work::graph::{self, LinkType, NodeKind, board};
use leftoff_work::lane;
use leftoff_work::machine::Nowhere;
use leftoff_work::reconcile::all_cycles;
use leftoff_work::task;

use crate::{PERSON, Store, setting};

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
fn a_graph_with_no_cycle_is_cleared_by_its_index_alone() {
    let mut store = Store::new();
    store.chain(200);
    let (cycles, effort) = store.read(all_cycles);
    assert!(cycles.is_empty() && effort < 200 * 8, "{effort}");
}

#[test]
fn a_reopening_reaches_the_end_of_a_long_chain() {
    let mut store = Store::new();
    let chain = store.chain(150);
    chain.iter().for_each(|task| store.finish(task));
    store.write(|tx| task::reopen(tx, &chain[0], "it changed", None)).unwrap();
    assert_eq!(store.read(|view| graph::find(view, &chain[149])).0.shown_status(), graph::Status::Stale);
}

#[test]
fn a_young_lane_costs_no_walk_through_an_old_log() {
    let efforts = [10, 200].map(|earlier| {
        let mut store = Store::new();
        store.chain(earlier);
        let lane = store.write(|tx| lane::create(tx, "young")).unwrap().0.id;

        store.write(|tx| edit::add(tx, &Add::new(NodeKind::Goal, "Young"), &setting(lane))).unwrap();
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
                0 => {
                    let edit = Edit { id: from, parent: Some(to), ..Edit::default() };
                    store.write(|tx| edit::edit(tx, &edit, &PERSON)).map(drop)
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
