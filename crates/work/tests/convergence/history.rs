//! Replicas that write at once, and hear of each other's ops late, in part and out of order.

use std::collections::BTreeSet;

use fastrand::Rng;
use leftoff_ledger::{Author, Id, Ledger, Outcome, Request, Time, bundle};

use crate::scene::Scene;
use crate::writes::{WRITES, Write};

const REPLICAS: usize = 3;
const STEPS: usize = 150;
const SECOND: i64 = 1_000_000;

pub struct Replica(Ledger);

impl Replica {
    pub fn new() -> Self {
        Self(Ledger::in_memory(leftoff_work::SCHEMA).unwrap())
    }

    pub fn ingest<'a>(&mut self, mut ops: impl Iterator<Item = &'a Vec<u8>>) {
        self.0.write(|batch| ops.try_for_each(|op| bundle::ingest(batch, &op[..]).map(drop))).unwrap();
    }

    pub fn dump(&self) -> BTreeSet<String> {
        let mut lines = BTreeSet::new();
        self.0.read(|view| view.dump(|line| _ = lines.insert(line))).unwrap();
        lines
    }
}

pub struct History {
    pub replicas: Vec<Replica>,
    /// Each op as a bundle of its own, in the order of writing.
    pub ops: Vec<Vec<u8>>,
    /// The verbs that wrote something, and the kinds that they wrote.
    pub seen: BTreeSet<String>,
    pub rng: Rng,
    /// How many of `ops` each replica is sure to have.
    caught_up: [usize; REPLICAS],
}

impl History {
    pub fn make(seed: u64) -> Self {
        let mut history = Self {
            replicas: (0..REPLICAS).map(|_| Replica::new()).collect(),
            ops: Vec::new(),
            seen: BTreeSet::new(),
            rng: Rng::with_seed(seed),
            caught_up: [0; REPLICAS],
        };
        let weighted: Vec<&Write> =
            WRITES.iter().flat_map(|write| std::iter::repeat_n(write, write.weight)).collect();
        for step in 0..STEPS {
            let rng = &mut history.rng;
            let (replica, write, fields) =
                (rng.usize(..REPLICAS), *rng.choice(&weighted).unwrap(), rng.u64(..));
            let other = (replica + rng.usize(1..REPLICAS)) % REPLICAS;
            let (other_write, other_fields) = (*rng.choice(&weighted).unwrap(), rng.u64(..));
            history.send(replica, step, write, fields);
            // The same request id from another replica: a retry, or an id that was used again.
            match history.rng.u8(..20) {
                0 | 1 => history.send(other, step, write, fields),
                2 => history.send(other, step, write, other_fields),
                3 => history.send(other, step, other_write, other_fields),
                _ => {}
            }
            history.gossip();
        }
        history
    }

    fn gossip(&mut self) {
        let index = self.rng.usize(..REPLICAS);
        let news = self.ops[self.caught_up[index]..].iter();
        match self.rng.u8(..8) {
            0 | 1 => {
                self.replicas[index].ingest(news);
                self.caught_up[index] = self.ops.len();
            }
            2 => self.replicas[index].ingest(news.rev().filter(|_| self.rng.bool())),
            _ => {}
        }
    }

    /// `fields` seeds every choice that the write makes, and so stands for its arguments.
    fn send(&mut self, replica: usize, step: usize, write: &Write, fields: u64) {
        // The machines' clocks disagree by more than a step.
        let at =
            Time::from_micros((1_800_000_000 + step as i64 + 7 * replica as i64) * SECOND + replica as i64);
        let mut rng = Rng::with_seed(fields);
        let session = rng.bool().then(|| Id::derive(&[b"session", &[replica as u8, rng.u8(..2)]]));
        let author = Author { person: "tester".into(), actor: format!("machine {replica}"), session };
        let request = Request::new(write.verb, Some(format!("step {step}")), &fields, author, at).unwrap();
        let ledger = &mut self.replicas[replica].0;
        let count = |ledger: &Ledger| ledger.read(|view| view.op_count()).unwrap();
        let before = count(ledger);
        if let Err(error) = ledger.write(|batch| (write.run)(&mut Scene::new(batch, request, rng))) {
            let is_fault = matches!(error.outcome(), Outcome::Error | Outcome::RecoveryRequired);
            assert!(!is_fault, "{} failed: {error:?}", write.verb);
        }
        for seq in before..count(ledger) {
            let (mut bytes, mut first) = (Vec::new(), true);
            let only_first = |op: &leftoff_ledger::Op| {
                self.seen.insert(write.verb.to_owned());
                self.seen.extend(op.header.changes.iter().map(|change| change.kind.clone()));
                std::mem::take(&mut first)
            };
            assert_eq!(ledger.read(|view| bundle::export(view, seq, only_first, &mut bytes)).unwrap(), 1);
            self.ops.push(bytes);
        }
    }
}
