//! A seeded simulation of sync: real ledgers and the real protocol, over remotes that misbehave.
//!
//! `LEFTOFF_SEEDS=10000` tries more histories, `LEFTOFF_FIRST_SEED` says where they start, and
//! `LEFTOFF_SEED=17` replays one. The writes are those of the convergence test: every kind that there is.

mod checks;
#[path = "../../crates/work/tests/convergence/flows.rs"]
mod flows;
mod remote;
#[path = "../../crates/work/tests/convergence/scene.rs"]
mod scene;
mod world;
#[path = "../../crates/work/tests/convergence/writes.rs"]
mod writes;

use std::collections::BTreeSet;

use world::World;

const SEEDS: u64 = 4;
const EVENTS: [&str; 10] = [
    "backup",
    "restore",
    "copy",
    "rollback",
    "emptied",
    "crash",
    "failed sync",
    "merge",
    "reconcile",
    "purge",
];

fn number(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|text| text.parse().expect("a number"))
}

#[test]
fn replicas_converge_and_lose_nothing() {
    let (only, first) = (number("LEFTOFF_SEED"), number("LEFTOFF_FIRST_SEED").unwrap_or(0));
    let seeds =
        only.map_or(first..first + number("LEFTOFF_SEEDS").unwrap_or(0).max(SEEDS), |seed| seed..seed + 1);
    let mut seen = BTreeSet::new();
    for seed in seeds {
        let events = std::panic::catch_unwind(|| {
            let mut world = World::run(seed);
            checks::all(&mut world);
            world.events
        });
        seen.extend(
            events.unwrap_or_else(|_| panic!("Replay it: LEFTOFF_SEED={seed} cargo test --test simulator")),
        );
    }
    let unseen: Vec<_> = EVENTS.iter().filter(|event| !seen.contains(*event)).collect();
    assert!(only.is_some() || unseen.is_empty(), "no history holds these: {unseen:?}");
}
