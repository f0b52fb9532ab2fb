//! The workload: three to five machines that write, sync, crash, and are copied or restored.

use std::collections::BTreeSet;

use fastrand::Rng;
use leftoff_host::codes::REMOTE_UNREACHABLE;
use leftoff_host::sync::{Audience, Exchange, Limits, Report, State};
use leftoff_ledger::{Author, Id, Ledger, Op, Outcome, Request, Result, Time, bundle};
use leftoff_work::reconcile::{self, Choice};

use crate::remote::Remote;
use crate::scene::Scene;
use crate::writes::{WRITES, Write};

const STEPS: usize = 120;
const HOUR: i64 = 3_600_000_000;
pub const AUDIENCES: [Audience; 2] = [Audience::Personal, Audience::Team];

const RECONCILE: Write = Write {
    verb: reconcile::VERB,
    weight: 10,
    run: |scene| {
        scene.send(|tx, dice| {
            let dispute = dice.0.choice(reconcile::disputes(tx)?);
            let id = dispute.as_ref().map(|dispute| dispute.id).unwrap_or_default().to_string();
            let take =
                dispute.and_then(|dispute| dice.0.choice(dispute.sides)).map(|side| side.op.to_string());
            reconcile::resolve(tx, &dice.caller(), &Choice { id, take, ..Choice::default() })
        })
    },
};

pub struct Replica {
    pub ledger: Ledger,
    /// The identities of the ops up to a place in the log, so that each op is read for them once.
    listed: (i64, BTreeSet<Id>),
    /// One for each remote.
    states: [State; 2],
    /// What would be on disk if the latest sync had been killed just before its end.
    saved: [State; 2],
    skew_micros: i64,
    backup: Option<Home>,
}

/// All that a machine has on disk.
#[derive(Clone)]
struct Home {
    log: Vec<u8>,
    states: [State; 2],
}

impl Replica {
    pub fn new(skew_micros: i64) -> Self {
        let ledger = Ledger::in_memory(leftoff_work::SCHEMA).unwrap();
        let (listed, states, saved) = Default::default();
        Self { ledger, listed, states, saved, skew_micros, backup: None }
    }

    pub fn ops_after(&self, seq: i64) -> Vec<Op> {
        let mut ops = Vec::new();
        let collect = |logged: leftoff_ledger::LoggedOp| {
            ops.push(logged.op);
            Ok(())
        };
        self.ledger.read(|view| view.each_op_after(seq, collect)).unwrap();
        ops
    }

    /// Of the ops after `seq` that may leave the machine.
    fn identities_after(&self, seq: i64) -> BTreeSet<Id> {
        self.ops_after(seq).iter().filter(|op| Audience::Personal.gets(op)).map(Op::identity).collect()
    }

    pub fn identities(&self) -> BTreeSet<Id> {
        self.identities_after(0)
    }

    fn holdings(&mut self) -> &BTreeSet<Id> {
        self.listed.1.extend(self.identities_after(self.listed.0));
        self.listed.0 = self.ledger.read(|view| view.op_count()).unwrap();
        &self.listed.1
    }

    fn home(&self) -> Home {
        let mut log = Vec::new();
        self.ledger.read(|view| bundle::export(view, 0, |_| true, &mut log)).unwrap();
        Home { log, states: self.states.clone() }
    }

    fn put_back(&mut self, home: Home) {
        self.ledger = Ledger::in_memory(leftoff_work::SCHEMA).unwrap();
        self.ledger.write(|batch| bundle::ingest(batch, &home.log[..])).unwrap();
        (self.states, self.listed) = (home.states, Default::default());
    }

    pub fn sync(&mut self, which: usize, remote: &mut Remote, chunk_bytes: u64) -> Result<Report> {
        let mut report = Report::default();
        self.saved = self.states.clone();
        let mut exchange: Exchange<'_> = Exchange {
            ledger: &mut self.ledger,
            transport: remote,
            state: &mut self.states[which],
            audience: AUDIENCES[which],
            limits: Limits { chunk_bytes, deadline: None },
            progress: Default::default(),
            report: &mut report,
            save: &mut |_, state, _| {
                self.saved[which] = state.clone();
                Ok(())
            },
            is_elsewhere: |_| false,
        };
        exchange.sync(None).map(|()| report)
    }
}

pub struct World {
    pub replicas: Vec<Replica>,
    pub remotes: [Remote; 2],
    /// Acknowledged ops, but for those whose every copy the simulation itself destroyed.
    pub owed: BTreeSet<Id>,
    /// Ops that the personal remote has confirmed since it last lost anything.
    confirmed: BTreeSet<Id>,
    pub events: BTreeSet<&'static str>,
    rng: Rng,
}

impl World {
    pub fn run(seed: u64) -> Self {
        Id::seed_this_thread(seed);
        let mut rng = Rng::with_seed(seed);
        let mut world = Self {
            replicas: (0..rng.usize(3..=5)).map(|_| Replica::new(rng.i64(-48 * HOUR..48 * HOUR))).collect(),
            remotes: [Remote::new(rng.fork()), Remote::new(rng.fork())],
            owed: BTreeSet::new(),
            confirmed: BTreeSet::new(),
            events: BTreeSet::new(),
            rng,
        };
        let weighted: Vec<&Write> = WRITES
            .iter()
            .chain([&RECONCILE])
            .flat_map(|write| std::iter::repeat_n(write, write.weight))
            .collect();
        for step in 0..STEPS {
            let (write, fields) = (*world.rng.choice(&weighted).unwrap(), world.rng.u64(..));
            // Now and then the same request is sent again, from any machine.
            for _ in 0..1 + usize::from(world.rng.u8(..10) == 0) {
                world.write(step, write, fields);
            }
            match world.rng.u8(..100) {
                0..50 => world.sync(),
                50..58 => world.mishap(),
                58 | 59 => world.purge(),
                _ => {}
            }
        }
        world.events.extend(world.remotes.iter().any(|remote| !remote.removed.is_empty()).then_some("merge"));
        world
    }

    fn any_replica(&mut self) -> usize {
        self.rng.usize(..self.replicas.len())
    }

    fn write(&mut self, step: usize, write: &Write, fields: u64) {
        let (index, mut rng) = (self.any_replica(), Rng::with_seed(fields));
        let replica = &mut self.replicas[index];
        let at = Time::from_micros((1_700_000_000 + step as i64) * 1_000_000 + replica.skew_micros);
        let session = rng.bool().then(|| Id::derive(&[b"session", &[index as u8, rng.u8(..2)]]));
        let author = Author { person: "tester".into(), actor: format!("machine {index}"), session };
        let request = Request::new(write.verb, Some(format!("step {step}")), &fields, author, at).unwrap();
        let before = replica.ledger.read(|view| view.op_count()).unwrap();
        match replica.ledger.write(|batch| (write.run)(&mut Scene::new(batch, request, rng))) {
            Ok(()) => _ = self.events.insert(write.verb),
            Err(error) => assert!(
                !matches!(error.outcome(), Outcome::Error | Outcome::RecoveryRequired),
                "{}: {error:?}",
                write.verb
            ),
        }
        self.owed.extend(replica.identities_after(before));
    }

    fn sync(&mut self) {
        let (index, which) = (self.any_replica(), self.rng.usize(..2));
        let replica = &mut self.replicas[index];
        let before = replica.states.clone();
        match replica.sync(which, &mut self.remotes[which], 1 << self.rng.u8(10..16)) {
            Ok(_) if AUDIENCES[which] == Audience::Personal => self.confirmed.extend(replica.holdings()),
            Ok(_) => {}
            Err(error) => {
                assert_eq!(error.code, REMOTE_UNREACHABLE, "{error}");
                self.events.insert("failed sync");
            }
        }
        // It dies before it can note how far it came, which after a failed call is at any point on the way.
        if self.rng.u8(..8) == 0 {
            replica.states = if self.rng.bool() { before } else { replica.saved.clone() };
            self.events.insert("crash");
        }
    }

    /// Erases a text that one machine holds, which others may hold in ops that it has not seen.
    fn purge(&mut self) {
        let (index, secret) = (self.any_replica(), format!("machine {}", self.any_replica()));
        let replica = &mut self.replicas[index];
        let author = Author { person: "tester".into(), actor: "tester".into(), session: None };
        let request = Request::new("store purge", None, &(), author, Time::from_micros(1)).unwrap();
        let before = replica.ledger.read(|view| view.op_count()).unwrap();
        let found =
            replica.ledger.read(|view| view.sightings(&secret, |_| None, &Default::default())).unwrap();
        match replica.ledger.write(|batch| batch.purge(&request, &found)) {
            Ok(keys) if keys.is_empty() => {}
            // On disk, a purge makes a new generation, which no earlier note fits.
            Ok(_) => (replica.states, _) = (Default::default(), self.events.insert("purge")),
            // Blanking one of two ops with one key can change which counts, and leave a record unreadable.
            Err(error) => assert_eq!(error.code, leftoff_ledger::codes::BAD_PURGE),
        }
        self.owed.extend(replica.identities_after(before));
    }

    fn mishap(&mut self) {
        let (index, other, which) = (self.any_replica(), self.any_replica(), self.rng.usize(..2));
        let event = match self.rng.u8(..10) {
            0..3 => {
                self.replicas.iter_mut().for_each(|replica| replica.backup = Some(replica.home()));
                self.remotes.iter_mut().for_each(|remote| remote.backup = remote.files.clone());
                "backup"
            }
            3..6 => {
                let replica = &mut self.replicas[index];
                let Some(mut home) = replica.backup.clone() else { return };
                // Only the log may be put back, under notes that are newer than it.
                if self.rng.bool() {
                    home.states = replica.states.clone();
                }
                replica.put_back(home);
                "restore"
            }
            6 | 7 => {
                let home = self.replicas[other].home();
                self.replicas[index].put_back(home);
                "copy"
            }
            8 => {
                self.remotes[which].files = self.remotes[which].backup.clone();
                self.confirmed.clear();
                "rollback"
            }
            _ => {
                self.remotes[which].files.clear();
                self.confirmed.clear();
                "emptied"
            }
        };
        self.events.insert(event);
        let held: BTreeSet<Id> = self.replicas.iter_mut().flat_map(Replica::holdings).copied().collect();
        self.owed.retain(|op| held.contains(op) || self.confirmed.contains(op));
    }
}

#[test]
fn a_log_that_was_put_back_and_ends_in_the_same_op_is_compared_again() {
    let note = |text: &str| {
        let (mut writer, author) =
            (Replica::new(0), Author { person: text.into(), actor: text.into(), session: None });
        let request = Request::new("lane create", None, &text, author, Time::from_micros(1)).unwrap();
        writer
            .ledger
            .write(|batch| batch.request(&request, |tx| leftoff_work::lane::create(tx, text)))
            .unwrap();
        writer.home().log
    };
    let [lost, other, last] = ["lost", "other", "last"].map(note);
    let (mut replica, mut remote) = (Replica::new(0), Remote::new(Rng::with_seed(0)));
    remote.is_faulty = false;
    let mut sync_holding = |first: &[u8]| {
        replica.put_back(Home { log: first.to_vec(), states: replica.states.clone() });
        replica.ledger.write(|batch| bundle::ingest(batch, &last[..])).unwrap();
        let report = replica.sync(1, &mut remote, 1 << 16).unwrap();
        (report.sent, report.received)
    };
    assert_eq!(sync_holding(&lost), (2, 0));
    assert_eq!(sync_holding(&other), (1, 1));
}
