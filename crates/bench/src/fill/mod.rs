//! Filling a store with seeded, lifelike history, through the same code that hooks and commands use.

pub mod shapes;

use std::path::Path;
use std::time::Duration;

use leftoff_ledger::{Access, Author, Batch, Id, Ledger, Request, Result, Time, Tx};
use leftoff_work::checkpoint::{self, Answers, Closeout, CodeState, Timing, WorkOutcome};
use leftoff_work::graph::NodeKind;
use leftoff_work::graph::edit::{self, Add, Setting};
use leftoff_work::lane::LaneRef;
use leftoff_work::machine::Nowhere;
use leftoff_work::session::{AgentSession, Client};
use leftoff_work::shell::Impact;
use leftoff_work::task::{self, Caller, Finish};
use leftoff_work::trace::{self, Action, CallKey, CallOutcome, Event, Happening, Observed, Report};

use crate::stage::source_path;

const CALLS_PER_SESSION: usize = 150;
const NODES_PER_GOAL: usize = 200;
const WORDS: usize = 20_000;
/// A word that most nodes hold.
pub const COMMON_WORD: &str = "service";

/// The word of this rank. Lower ranks are commoner.
pub fn word(rank: usize) -> String {
    let syllables = ["ka", "lo", "mi", "ter", "van", "sul", "dro", "pek", "ni", "bor", "fa", "gru"];
    (0..4).map(|place| syllables[rank / syllables.len().pow(place) % syllables.len()]).collect()
}

pub fn sentence(random: &mut fastrand::Rng, words: usize) -> String {
    (0..words).map(|_| word((WORDS as f64).powf(random.f64()) as usize)).collect::<Vec<_>>().join(" ")
}

struct Filler {
    random: fastrand::Rng,
    now_us: i64,
    session: Option<Id>,
}

pub fn fill(content: &str, store: &Path, size: usize) -> anyhow::Result<()> {
    let mut ledger = Ledger::open(store, leftoff_work::SCHEMA, Access::Write, Duration::from_secs(60))?;
    let now_us = leftoff_host::now().micros() - (size as i64 + 1000) * 4_000_000;
    let mut filler = Filler { random: fastrand::Rng::with_seed(size as u64), now_us, session: None };
    let mut made = 0;
    if let Some(shape) = shapes::Shape::named(content) {
        ledger.write(|batch| filler.shape(batch, shape, size))?;
        made = size;
    }
    while made < size {
        made = ledger.write(|batch| {
            let (mut made, stop) = (made, size.min(made + 20_000));
            while made < stop {
                made = match content {
                    "nodes" => made + filler.goal(batch, (size - made).min(NODES_PER_GOAL))?,
                    _ => filler.session(batch, ((size - made) / 8).min(CALLS_PER_SESSION))?,
                };
            }
            Ok(made)
        })?;
    }
    Ok(ledger.write(|batch| filler.write(batch, "import", |tx| tx.tidy_search()))?)
}

impl Filler {
    fn author(&self) -> Author {
        Author { person: "bench".to_owned(), actor: "claude-code".to_owned(), session: self.session }
    }

    fn write<R>(
        &mut self,
        batch: &mut Batch<'_>,
        verb: &'static str,
        decide: impl FnOnce(&mut Tx<'_>) -> Result<R>,
    ) -> Result<R>
    where
        R: serde::Serialize + serde::de::DeserializeOwned,
    {
        self.now_us += 1_000_000;
        Ok(batch
            .request(&Request::new(verb, None, &(), self.author(), Time::from_micros(self.now_us))?, decide)?
            .data)
    }

    /// One session, with reads, edits and commands as agents mix them. Returns the store's ops.
    fn session(&mut self, batch: &mut Batch<'_>, calls: usize) -> Result<usize> {
        let agent = AgentSession::new(Client::Claude, self.random.u128(..).to_string())?;
        let branch =
            if self.random.bool() { "main".to_owned() } else { format!("topic-{}", self.random.usize(..12)) };
        self.session_of(batch, &agent, &LaneRef::Branch(branch), calls)
    }

    fn session_of(
        &mut self,
        batch: &mut Batch<'_>,
        agent: &AgentSession,
        lane: &LaneRef,
        calls: usize,
    ) -> Result<usize> {
        self.session = Some(agent.id());
        let mut happenings = Vec::new();
        for number in 0..calls {
            if number % 30 == 0 {
                happenings.push(Happening::prompted(&sentence(&mut self.random, 40)));
            }
            let path = [source_path(self.random.usize(..1000))];
            let (action, report) = match self.random.usize(..10) {
                0..5 => (Action::tool("Read", Impact::ReadOnly, path), Report::bare(CallOutcome::Finished)),
                5..7 => (Action::tool("Edit", Impact::Edits, path), Report::bare(CallOutcome::Finished)),
                _ => {
                    let action =
                        Action::shell("Bash", &format!("cargo test -p {}", sentence(&mut self.random, 2)));
                    (
                        action,
                        Report::new(
                            CallOutcome::Finished,
                            Some(i32::from(self.random.usize(..5) == 0)),
                            &sentence(&mut self.random, 300),
                        ),
                    )
                }
            };
            let key = CallKey::id(&number.to_string());
            happenings.extend([
                Happening::CallBegan { key, action: action.clone() },
                Happening::CallEnded { key, action, report, plan: None },
            ]);
        }
        happenings.extend([
            Happening::turn_ended(Some(&sentence(&mut self.random, 80)), false),
            Happening::Ended { reason: "other".to_owned() },
        ]);
        for happening in happenings {
            let event = Event { agent: agent.clone(), process: None, transcript: None, happening };
            self.write(batch, "hook", |tx| {
                let lane_id = lane.ensure(tx)?;
                trace::record(tx, &event, Observed { lane_id, seat: None, snapshot: None, files: Vec::new() })
            })?;
        }
        let (summary, next) = (Some(sentence(&mut self.random, 25)), Some(sentence(&mut self.random, 10)));
        self.closeout(
            batch,
            lane,
            Answers { outcome: Some(WorkOutcome::Done), summary, next, ..Answers::default() },
        )?;
        checkpoint::recover(batch, &Nowhere, &self.author(), Time::from_micros(self.now_us))?;
        Ok(batch.view().op_count()? as usize)
    }

    fn closeout(&mut self, batch: &mut Batch<'_>, lane: &LaneRef, answers: Answers) -> Result<()> {
        let closeout = Closeout { answers, ..Closeout::default() };
        self.write(batch, "closeout", |tx| {
            checkpoint::closeout(tx, &closeout, lane, Timing::Live { snapshot: None })
        })
        .map(drop)
    }

    fn add(&mut self, batch: &mut Batch<'_>, add: &Add) -> Result<String> {
        let code = CodeState {
            branch: Some("main".to_owned()),
            files: vec![source_path(self.random.usize(..1000))],
            ..CodeState::default()
        };
        let node = self.write(batch, "add", |tx| {
            let lane_id = LaneRef::Branch("main".to_owned()).ensure(tx)?;
            edit::add(tx, add, &Setting { lane_id, code, by_agent: true })
        })?;
        Ok(node.id.to_string())
    }

    fn finish(&mut self, batch: &mut Batch<'_>, task: &str) -> Result<()> {
        let finish = Finish { id: task.to_owned(), ..Finish::default() };
        self.write(batch, "task done", |tx| {
            task::done(tx, &Caller { machine: &Nowhere, is_agent: true }, &finish)
        })
        .map(drop)
    }

    /// A goal with `nodes` nodes in a tree under it. A third are tasks, and most of those are done.
    fn goal(&mut self, batch: &mut Batch<'_>, nodes: usize) -> Result<usize> {
        let kinds = [
            NodeKind::Task,
            NodeKind::Task,
            NodeKind::Decision,
            NodeKind::Action,
            NodeKind::Observation,
            NodeKind::Outcome,
        ];
        let (mut ids, mut last_task) = (Vec::<String>::new(), None);
        for number in 0..nodes {
            let kind = if number == 0 { NodeKind::Goal } else { kinds[self.random.usize(..kinds.len())] };
            let common = if self.random.usize(..10) < 8 { COMMON_WORD } else { "" };
            let add = Add {
                body: Some(format!("{} {common}", sentence(&mut self.random, 20))),
                parent: if kind == NodeKind::Task {
                    ids.first().cloned()
                } else {
                    self.random.choice(&ids).cloned()
                },
                after: last_task
                    .clone()
                    .filter(|_| kind == NodeKind::Task && self.random.bool())
                    .into_iter()
                    .collect(),
                ..Add::new(kind, sentence(&mut self.random, 6))
            };
            let id = self.add(batch, &add)?;
            if kind == NodeKind::Task {
                if number < nodes / 3 {
                    self.finish(batch, &id)?;
                }
                last_task = Some(id.clone());
            }
            ids.push(id);
        }
        Ok(nodes)
    }
}
