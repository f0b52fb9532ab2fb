//! What a write has at hand: one replica, one request, and seeded choices among few values, so that writes collide.

use fastrand::Rng;
use leftoff_ledger::{Batch, Id, Kind, Record, Request, Result, Tx, View};
use leftoff_work::graph::Node;
use leftoff_work::lane::LaneRef;
use leftoff_work::machine::{Liveness, Process};
use leftoff_work::task::Caller;
use leftoff_work::{Machine, Named};
use serde::Serialize;
use serde::de::DeserializeOwned;

const WORDS: &[&str] = &["main", "retry", "cache"];

pub struct Scene<'a, 'b> {
    pub batch: &'a mut Batch<'b>,
    pub request: Request,
    pub dice: Dice,
}

impl<'a, 'b> Scene<'a, 'b> {
    pub fn new(batch: &'a mut Batch<'b>, request: Request, rng: Rng) -> Self {
        Self { batch, request, dice: Dice(rng) }
    }

    /// Sends the request. A refusal is fine: it writes nothing.
    pub fn send<R: Serialize + DeserializeOwned>(
        &mut self,
        decide: impl FnOnce(&mut Tx<'_>, &mut Dice) -> Result<R>,
    ) -> Result<()> {
        self.batch.request(&self.request, |tx| decide(tx, &mut self.dice)).map(drop)
    }
}

/// A machine on which the processes with an odd pid have died.
pub struct Computer;

impl Machine for Computer {
    fn liveness(&self, process: &Process) -> Liveness {
        if process.pid % 2 == 1 { Liveness::Dead } else { Liveness::Alive }
    }
}

pub struct Dice(pub Rng);

impl Dice {
    pub fn word(&mut self) -> String {
        WORDS[self.0.usize(..WORDS.len())].to_owned()
    }

    pub fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.0.u8(..3) == 0).then(|| make(self))
    }

    pub fn one_of<T: Named>(&mut self) -> T {
        T::ALL[self.0.usize(..T::ALL.len())]
    }

    pub fn lane(&mut self) -> LaneRef {
        if self.0.bool() { LaneRef::Default } else { LaneRef::Branch(self.word()) }
    }

    pub fn process(&mut self) -> Process {
        let (machine, boot) = Default::default();
        Process { machine, boot, pid_namespace: 0, pid: self.0.u32(..4), started: 0 }
    }

    pub fn caller(&mut self) -> Caller<'static> {
        Caller { machine: &Computer, is_agent: self.0.bool() }
    }

    /// A record that `wanted` accepts. With none it is an id that nothing has, so the write is refused.
    pub fn record<T: Kind>(&mut self, view: &View<'_>, wanted: impl Fn(&T) -> bool) -> Id {
        let mut ids = Vec::new();
        let collect = |record: Record<T>, removed: bool| {
            ids.extend((!removed && wanted(&record)).then_some(record.id));
            Ok(())
        };
        view.each(collect).unwrap();
        self.0.choice(ids).unwrap_or_default()
    }

    pub fn node(&mut self, view: &View<'_>) -> String {
        self.record(view, |_: &Node| true).to_string()
    }

    pub fn task(&mut self, view: &View<'_>, wanted: impl Fn(&Node) -> bool) -> String {
        self.record(view, |node: &Node| node.is_task() && wanted(node)).to_string()
    }
}
