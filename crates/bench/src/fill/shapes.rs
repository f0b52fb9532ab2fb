//! Stores that are large in one way only. Each also holds a session, a graph and tasks, so that every command has work.

use leftoff_ledger::{Batch, Result};
use leftoff_work::checkpoint::{Answers, WorkOutcome};
use leftoff_work::graph::edit::{self, Add};
use leftoff_work::graph::{LinkType, NodeKind};
use leftoff_work::lane::LaneRef;
use leftoff_work::session::{AgentSession, Client};

use super::{Filler, sentence};

/// The client's id for the session that every shape holds.
pub const SESSION: &str = "measured";
/// The label of a finished task, on which the others depend.
pub const ROOT: &str = "root";
/// The label of the task that comes last.
pub const LEAF: &str = "leaf";
pub const FOREIGN_WORD: &str = "再試行";
const FOREIGN_PHRASES: [&str; 6] = [
    "返金は三回まで再試行され、その後は担当者に通知されます。",
    "支付网关在高峰期经常超时，需要指数退避。",
    "Шлюз платежей отвечает слишком медленно. ",
    "تتم إعادة محاولة الاسترداد ثلاث مرات. ",
    "ระบบจะลองคืนเงินใหม่สามครั้ง ",
    "भुगतान फिर से आज़माया जाता है 👩‍💻 ",
];
pub const FOREIGN_BYTES: usize = 15_000;
const SMALL: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Small,
    Checkpoints,
    Lanes,
    Calls,
    Chain,
    Dependants,
    Foreign,
    Projects,
}

impl Shape {
    /// Each with its name, which is also the unit of its size.
    pub const ALL: [(Self, &str, usize); 8] = [
        (Self::Small, "small", SMALL),
        (Self::Checkpoints, "checkpoints", 10_000),
        (Self::Lanes, "lanes", 1000),
        (Self::Calls, "calls", 50_000),
        (Self::Chain, "chained", 10_000),
        (Self::Dependants, "dependants", 5000),
        (Self::Foreign, "texts", 200),
        (Self::Projects, "projects", 200),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, known, _)| *known == name).map(|(shape, ..)| *shape)
    }
}

/// About `bytes` of text in several scripts, with no character that a shell or JSON would have to escape.
pub fn foreign(random: &mut fastrand::Rng, bytes: usize) -> String {
    let mut text = String::new();
    while text.len() < bytes {
        text.push_str(FOREIGN_PHRASES[random.usize(..FOREIGN_PHRASES.len())]);
    }
    text
}

impl Filler {
    pub(super) fn shape(&mut self, batch: &mut Batch<'_>, shape: Shape, size: usize) -> Result<()> {
        let main = LaneRef::Branch("main".to_owned());
        let size_for = |wanted: Shape, otherwise: usize| if shape == wanted { size } else { otherwise };
        self.goal(batch, SMALL)?;
        let root = self.task(batch, None, Some(ROOT))?;
        self.finish(batch, &root)?;
        let mut last = root.clone();
        for _ in 0..size_for(Shape::Chain, 3) {
            last = self.task(batch, Some(&last), None)?;
            self.finish(batch, &last)?;
        }
        let leaf = self.task(batch, Some(&last), Some(LEAF))?;
        for _ in 0..size_for(Shape::Dependants, 3) {
            let dependant = self.task(batch, Some(&root), None)?;
            self.write(batch, "link", |tx| edit::link(tx, &dependant, &leaf, LinkType::Blocks, None))?;
        }
        for number in 0..size_for(Shape::Lanes, 3) {
            let summary = sentence(&mut self.random, 25);
            self.leave_unfinished(batch, &LaneRef::Branch(format!("topic-{number}")), summary)?;
        }
        for _ in 0..size_for(Shape::Checkpoints, 3) {
            let summary = sentence(&mut self.random, 25);
            self.leave_unfinished(batch, &main, summary)?;
        }
        let agent = AgentSession::new(Client::Claude, SESSION.to_owned())?;
        self.session_of(batch, &agent, &main, size_for(Shape::Calls, SMALL))?;
        for number in 0..size_for(Shape::Foreign, 0) {
            let kind = [NodeKind::Decision, NodeKind::Task, NodeKind::Goal, NodeKind::Outcome][number % 4];
            let (title, body) = (foreign(&mut self.random, 1500), foreign(&mut self.random, FOREIGN_BYTES));
            self.add(
                batch,
                &Add { body: Some(body.clone()), parent: Some(root.clone()), ..Add::new(kind, title) },
            )?;
            self.leave_unfinished(batch, &main, body)?;
        }
        Ok(())
    }

    fn task(&mut self, batch: &mut Batch<'_>, after: Option<&str>, label: Option<&str>) -> Result<String> {
        let add = Add {
            after: after.into_iter().map(str::to_owned).collect(),
            labels: label.into_iter().map(str::to_owned).collect(),
            ..Add::new(NodeKind::Task, sentence(&mut self.random, 6))
        };
        self.add(batch, &add)
    }

    fn leave_unfinished(&mut self, batch: &mut Batch<'_>, lane: &LaneRef, summary: String) -> Result<()> {
        let (summary, next) = (Some(summary), Some(sentence(&mut self.random, 10)));
        self.closeout(
            batch,
            lane,
            Answers { outcome: Some(WorkOutcome::Partial), summary, next, ..Answers::default() },
        )
    }
}
