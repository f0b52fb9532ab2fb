//! State is a function of the set of ops: concurrent histories, applied in any order, give one state.
//!
//! `LEFTOFF_SEEDS=500` tries more histories, and `LEFTOFF_SEED=17` replays one. A feature adds its
//! writes to `writes.rs`.

mod flows;
mod history;
mod scene;
mod writes;

use std::collections::BTreeSet;

use history::{History, Replica};

const SEEDS: u64 = 8;
const SHUFFLES: usize = 2;

fn number(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|text| text.parse().expect("a number"))
}

/// Names the seed whatever it is that panics.
struct Seed(u64);

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("Replay it: LEFTOFF_SEED={} cargo test -p leftoff-work --test convergence", self.0);
        }
    }
}

#[track_caller]
fn assert_same(expected: &BTreeSet<String>, replica: &Replica, which: &str) {
    let actual = replica.dump();
    let lacks: Vec<_> = expected.difference(&actual).take(5).collect();
    let adds: Vec<_> = actual.difference(expected).take(5).collect();
    assert!(*expected == actual, "{which} differs.\nIt lacks {lacks:#?}\nIt adds {adds:#?}");
}

fn check(history: &mut History) {
    let History { replicas, ops, rng, .. } = history;
    let mut in_order = Replica::new();
    in_order.ingest(ops.iter());
    let expected = in_order.dump();

    let mut reversed = Replica::new();
    reversed.ingest(ops.iter().rev());
    assert_same(&expected, &reversed, "a replica that got the ops in reverse");

    let fresh = (0..SHUFFLES).map(|_| (Replica::new(), "a replica that got the ops shuffled"));
    let writers = replicas.drain(..).map(|replica| (replica, "a replica that wrote some of the ops"));
    for (mut replica, which) in fresh.chain(writers) {
        let mut order: Vec<_> = ops.iter().chain(ops.iter().filter(|_| rng.u8(..4) == 0)).collect();
        rng.shuffle(&mut order);
        replica.ingest(order.into_iter());
        assert_same(&expected, &replica, which);
    }
}

#[test]
fn any_order_of_any_history_gives_one_state() {
    let only = number("LEFTOFF_SEED");
    let seeds = only.map_or(0..number("LEFTOFF_SEEDS").unwrap_or(0).max(SEEDS), |seed| seed..seed + 1);
    let mut seen = BTreeSet::new();
    for seed in seeds {
        let _seed = Seed(seed);
        let mut history = History::make(seed);
        check(&mut history);
        seen.append(&mut history.seen);
    }
    // A write that is always refused, or a kind that nothing writes, would go untested in silence.
    let verbs = writes::WRITES.iter().map(|write| write.verb);
    let kinds = leftoff_work::SCHEMA.iter().map(|kind| kind.name);
    let unseen: Vec<_> = verbs.chain(kinds).filter(|name| !seen.contains(*name)).collect();
    assert!(only.is_some() || unseen.is_empty(), "no history holds these; see writes.rs: {unseen:?}");
}
