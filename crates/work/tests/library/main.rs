//! The features on a store in memory.

mod bounds;
mod rules;

use leftoff_ledger::{Author, Id, Ledger, Request, Result, Time, Tx, View};
use leftoff_work::SCHEMA;
use leftoff_work::checkpoint::CodeState;
use leftoff_work::graph::edit::{self, Add, Setting};
use leftoff_work::graph::{LinkType, NodeKind};
use leftoff_work::lane::LaneRef;
use leftoff_work::machine::Nowhere;
use leftoff_work::task::{self, Caller, Finish};

const PERSON: Caller<'_> = Caller { machine: &Nowhere, is_agent: false };

fn setting(lane_id: Id) -> Setting {
    Setting { lane_id, code: CodeState::default(), by_agent: false }
}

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
        // The reply is a mere flag, since not every answer can be stored.
        let decide = |tx: &mut Tx<'_>| decide(tx).map(|data| decided.replace(data).is_none());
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
            edit::add(tx, &add, &setting(lane_id))
        });
        added.unwrap().0.id.to_string()
    }

    fn block(&mut self, from: &str, to: &str) -> Result<u64> {
        Ok(self.write(|tx| edit::link(tx, from, to, LinkType::Blocks, None))?.1)
    }

    fn finish(&mut self, id: &str) {
        self.write(|tx| task::done(tx, &PERSON, &Finish { id: id.to_owned(), ..Finish::default() })).unwrap();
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
