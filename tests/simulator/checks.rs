//! What must hold once the faults stop.

use std::collections::{BTreeMap, BTreeSet};

use leftoff_host::sync::Comparison;
use leftoff_ledger::{Id, Kind, Op, Scope, View};
use leftoff_work::crew::Member;

use crate::world::{AUDIENCES, Replica, World};

const CHUNK_BYTES: u64 = 1 << 16;
/// One to send, one to receive, and one to pass on from one remote to the other.
const ROUNDS: usize = 3;

fn dump(replica: &Replica) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    replica.ledger.read(|view| view.dump(|line| _ = lines.insert(line))).unwrap();
    lines
}

/// An agent of a crew is whole only on the machine that enlisted it, so its record, its entries in the index
/// `ag` and its conflicts are left out. No other machine may show such a conflict.
fn common_state(replica: &Replica) -> BTreeSet<String> {
    let mut lines = dump(replica);
    let read = |view: &View<'_>| {
        lines.retain(|line| !line.starts_with("agent ") && !line.starts_with("entry 6167"));
        for agent in view.conflicts(usize::MAX)?.iter().filter(|record| record.value == Member::NAME) {
            assert!(view.get::<Member>(agent.id)?.is_some(), "another machine's agent is in conflict here");
            let id: String = agent.id.as_bytes().iter().map(|byte| format!("{byte:02X}")).collect();
            assert!(lines.remove(&format!("entry 2100{id}")));
        }
        Ok(())
    };
    replica.ledger.read(read).unwrap();
    lines
}

pub fn all(world: &mut World) {
    world.remotes.iter_mut().for_each(|remote| remote.is_faulty = false);
    for round in 0..=ROUNDS {
        for replica in &mut world.replicas {
            for (which, remote) in world.remotes.iter_mut().enumerate() {
                let report = replica.sync(which, remote, CHUNK_BYTES).unwrap();
                assert!(round < ROUNDS || report.sent + report.received == 0, "it never settles: {report:?}");
            }
        }
    }
    let first = &world.replicas[0];
    let (identities, state) = (first.identities(), common_state(first));
    assert_eq!(world.owed.difference(&identities).count(), 0, "acknowledged ops are gone");
    for replica in &world.replicas[1..] {
        let odd = &replica.identities() ^ &identities;
        let odd_ones = |replica: &Replica| {
            let ops = replica.ops_after(0).into_iter().filter(|op| odd.contains(&op.identity()));
            ops.map(|op| op.header).collect::<Vec<_>>()
        };
        assert!(
            odd.is_empty(),
            "the sets of ops differ: {:?} against {:?}",
            odd_ones(replica),
            odd_ones(first)
        );
        let differences: Vec<_> =
            common_state(replica).symmetric_difference(&state).take(6).cloned().collect();
        assert!(differences.is_empty(), "the states differ: {differences:#?}");
    }
    let ops = first.ops_after(0);
    every_value_stands_or_was_replaced(&ops, &dump(first));

    for (remote, audience) in world.remotes.iter_mut().zip(AUDIENCES) {
        assert!(
            first
                .ledger
                .read(|view| Comparison::of(
                    view,
                    |take| leftoff_host::sync::each_bundle(remote, take),
                    audience,
                    &[],
                    0
                ))
                .unwrap()
                .in_sync
        );
    }
    let mut teammate = Replica::new(0);
    let report = teammate.sync(1, &mut world.remotes[1], CHUNK_BYTES).unwrap();
    let shared: BTreeSet<Id> =
        ops.iter().filter(|op| op.header.scope == Scope::Shared).map(Op::identity).collect();
    assert!(
        teammate.identities() == shared && report.passed_over == 0,
        "the team's remote holds other than the shared ops"
    );
}

/// Worked out from the ops alone. Of two ops for one request, either stands for both.
fn every_value_stands_or_was_replaced(ops: &[Op], state: &BTreeSet<String>) {
    let (mut replaced, mut twins) = (BTreeSet::new(), BTreeMap::<Id, usize>::new());
    let cell = |write: &leftoff_ledger::Write<'_>| {
        format!("{} {} {} ", write.change.kind, write.change.record, write.field.name)
    };
    for op in ops {
        *twins.entry(op.header.key).or_default() += 1;
        op.writes()
            .for_each(|write| replaced.extend(write.field.replaces.iter().map(|key| (cell(&write), *key))));
    }
    for op in ops.iter().filter(|op| twins[&op.header.key] == 1) {
        let stands = |write: &leftoff_ledger::Write<'_>| !replaced.contains(&(cell(write), op.header.key));
        for write in op.writes().filter(stands) {
            let (cell, live) = (cell(&write), format!("key: {}, value: {:?}", op.header.key, write.value));
            let line = state.range(cell.clone()..).next().filter(|line| line.starts_with(&cell));
            assert!(line.is_some_and(|line| line.contains(&live)), "{cell}lost {live}");
        }
    }
}
