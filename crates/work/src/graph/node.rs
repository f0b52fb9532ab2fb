//! Nodes, as they are stored and as they are listed.

use leftoff_ledger::{Id, Key, Kind, Record, Result, Scope, Text, Time, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::checkpoint::CodeState;
use crate::lane::{LaneNames, OnLane};
use crate::task::{Claim, Progress, Reopening};
use crate::{Named, is_default, text};

crate::named_enum! {
    pub enum NodeKind {
        Goal = "goal",
        Option = "option",
        Decision = "decision",
        Action = "action",
        Outcome = "outcome",
        Observation = "observation",
        Revisit = "revisit",
        Task = "task",
    }
}

crate::named_enum! {
    /// The first six are for reasoning, and the rest for tasks.
    pub enum Status {
        Pending = "pending",
        Active = "active",
        Completed = "completed",
        Rejected = "rejected",
        Superseded = "superseded",
        Abandoned = "abandoned",
        Open = "open",
        InProgress = "in_progress",
        Done = "done",
        Stale = "stale",
        Skipped = "skipped",
        Dropped = "dropped",
    }
}

impl NodeKind {
    /// "a goal", "an outcome".
    pub fn with_article(self) -> String {
        format!("{} {}", if self.name().starts_with(['a', 'o']) { "an" } else { "a" }, self.name())
    }
}

impl Status {
    pub fn is_for_tasks(self) -> bool {
        self >= Self::Open
    }

    pub fn is_discarded(self) -> bool {
        matches!(self, Self::Rejected | Self::Superseded | Self::Abandoned | Self::Dropped | Self::Skipped)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub kind: NodeKind,
    pub title: String,
    pub body: Option<String>,
    /// For all but tasks.
    pub status: Option<Status>,
    pub lane_id: Id,
    pub made: Made,
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: CodeState,
    pub confirmed: Option<Confirmation>,
    /// For a task: 0 is the most urgent.
    pub priority: Option<u8>,
    /// For a task: the task or goal that it is part of.
    pub parent: Option<Id>,
    /// For a task that has left `open`. It is one value, so a claim here and a finish elsewhere conflict.
    pub progress: Option<Progress>,
    pub reopened: Option<Reopening>,
    pub imported: Option<Imported>,
    #[serde(default, skip_serializing)]
    pub derived: Derived,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Made {
    pub at: Time,
    pub actor: String,
    pub session: Option<Id>,
    /// An agent made it, or it was imported: no person is known to stand behind it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by_agent: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Confirmation {
    pub person: String,
    pub at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Imported {
    pub format: String,
    /// Its ids in that format. Each works wherever an id does.
    pub aliases: Vec<String>,
    pub updated_at: Option<Time>,
    /// The fields that leftoff does not model, as JSON text.
    pub extra: Option<String>,
}

/// What follows from a node's links and labels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Derived {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<Id>,
    /// How many of a task's prerequisites are unfinished, counted no further than 100.
    #[serde(skip_serializing_if = "is_default")]
    pub waiting_for: usize,
    /// The reopened task that made this one stale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale_from: Option<Id>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
}

impl Made {
    pub fn now(tx: &Tx<'_>, by_agent: bool) -> Self {
        Self { at: tx.now(), actor: tx.author().actor.clone(), session: tx.author().session, by_agent }
    }
}

impl Node {
    pub const DEFAULT_PRIORITY: u8 = 2;
    pub const PRIORITY_MAX: u8 = 4;

    pub fn new(kind: NodeKind, title: String, lane_id: Id, made: Made) -> Self {
        let is_task = kind == NodeKind::Task;
        Self {
            kind,
            title,
            body: None,
            status: (!is_task).then_some(Status::Pending),
            lane_id,
            made,
            code: CodeState::default(),
            confirmed: None,
            priority: is_task.then_some(Self::DEFAULT_PRIORITY),
            parent: None,
            progress: None,
            reopened: None,
            imported: None,
            derived: Derived::default(),
        }
    }

    pub fn is_task(&self) -> bool {
        self.kind == NodeKind::Task
    }

    /// The status that people see, with what follows from other nodes.
    pub fn shown_status(&self) -> Status {
        match &self.progress {
            _ if self.derived.stale_from.is_some() => Status::Stale,
            Some(progress) => progress.state,
            None if self.is_task() => Status::Open,
            None if self.derived.superseded_by.is_some() => Status::Superseded,
            None => self.status.unwrap_or(Status::Pending),
        }
    }

    /// Whether what depends on it may start.
    pub fn is_finished(&self) -> bool {
        match self.shown_status() {
            Status::Active => self.kind == NodeKind::Decision,
            status => !matches!(status, Status::Pending | Status::Open | Status::InProgress | Status::Stale),
        }
    }

    /// Whether the packet may offer it. Hardly anyone keeps statuses up, so `pending` counts.
    pub fn is_current(&self) -> bool {
        match (self.kind, self.shown_status()) {
            (NodeKind::Goal | NodeKind::Action, status) => matches!(status, Status::Pending | Status::Active),
            (NodeKind::Decision | NodeKind::Outcome, status) => {
                matches!(status, Status::Pending | Status::Active | Status::Completed)
            }
            _ => false,
        }
    }

    pub fn is_by_person(&self) -> bool {
        !self.made.by_agent || self.confirmed.is_some()
    }

    /// The hold on a task that is under way.
    pub fn claim(&self) -> Option<&Claim> {
        self.progress.as_ref().filter(|progress| progress.state == Status::InProgress)?.claim.as_ref()
    }

    /// "x4t9wb2c `Title`", for messages.
    pub fn mention(record: &Record<Self>) -> String {
        format!("{} {}", record.id.short(), text::code(&record.title, 80))
    }

    pub(super) fn everything() -> Key {
        Key::new("n")
    }

    pub(super) fn of_kind(kind: NodeKind) -> Key {
        Key::new("nk").text(kind.name())
    }

    pub(crate) fn with_status(status: Status) -> Key {
        Key::new("ns").text(status.name())
    }

    pub(crate) fn on_lane(lane: Id) -> Key {
        Key::new("nl").id(lane)
    }

    pub(super) fn on_branch(branch: &str) -> Key {
        Key::new("nb").text(branch)
    }

    pub(super) fn by_actor(actor: &str) -> Key {
        Key::new("nw").text(actor)
    }

    pub(super) fn on_file(path: &str) -> Key {
        Key::new("nf").text(path)
    }

    pub(crate) fn labelled(label: &str) -> Key {
        Key::new("nt").text(label)
    }

    pub(super) fn current(lane: Id, kind: NodeKind) -> Key {
        Key::new("nc").id(lane).text(kind.name())
    }

    pub(super) fn decisions_on_file(path: &str) -> Key {
        Key::new("nd").text(path)
    }

    pub(crate) fn held_by(session: Id) -> Key {
        Key::new("nh").id(session)
    }

    pub(crate) fn children(parent: Id) -> Key {
        Self::by_parent().id(parent)
    }

    fn by_parent() -> Key {
        Key::new("np")
    }

    /// Each node that has parts, once for each of them.
    pub(crate) fn wholes(view: &View<'_>) -> Result<Vec<Id>> {
        view.ids(Self::by_parent().ascending(), usize::MAX)
    }

    /// The tasks whose parent is `whole`, oldest first.
    pub(crate) fn parts(view: &View<'_>, whole: Id) -> Result<Vec<Id>> {
        view.record_ids(Self::children(whole).ascending())
    }

    /// Tasks that can be taken if nobody alive holds them, by priority and then oldest first.
    pub(crate) fn maybe_ready() -> Key {
        Key::new("nr")
    }

    fn aliased(alias: &str) -> Key {
        Key::new("na").text(alias)
    }
}

impl Kind for Node {
    const NAME: &'static str = "node";
    const SCOPE: Scope = Scope::Shared;

    fn index(node: &Record<Self>) -> Vec<Key> {
        let mut keys = vec![
            Self::everything(),
            Self::of_kind(node.kind),
            Self::with_status(node.shown_status()),
            Self::on_lane(node.lane_id),
            Self::by_actor(&node.made.actor),
        ];
        keys.extend(node.code.branch.as_deref().map(Self::on_branch));
        keys.extend(node.code.files.iter().map(|path| Self::on_file(path)));
        keys.extend(node.derived.labels.iter().map(|label| Self::labelled(label)));
        keys.extend(node.parent.map(Self::children));
        keys.extend(node.claim().and_then(|claim| claim.session).map(Self::held_by));
        if node.is_current() {
            keys.push(Self::current(node.lane_id, node.kind));
            let files = node.code.files.iter().filter(|_| node.kind == NodeKind::Decision);
            keys.extend(files.map(|path| Self::decisions_on_file(path)));
        }
        let can_be_freed = node.claim().is_none_or(Claim::can_lapse);
        if node.is_task() && !node.is_finished() && node.derived.waiting_for == 0 && can_be_freed {
            keys.push(Self::maybe_ready().byte(node.priority.unwrap_or(Self::DEFAULT_PRIORITY)));
        }
        let aliases =
            node.imported.iter().flat_map(|imported| &imported.aliases).map(|alias| Self::aliased(alias));
        keys.into_iter().map(|key| key.time(node.made.at)).chain(aliases).collect()
    }

    fn text(&self) -> Option<Text> {
        Some(Text { title: self.title.clone(), body: self.body.clone().unwrap_or_default() })
    }

    fn refresh(view: &View<'_>, node: &Record<Self>) -> Result<Option<serde_json::Value>> {
        let derived = super::derive::derive(view, node)?;
        Ok((derived != Derived::default()).then(|| serde_json::to_value(derived)).transpose()?)
    }

    fn dependents(
        view: &View<'_>,
        old: Option<&Record<Self>>,
        new: Option<&Record<Self>>,
    ) -> Result<Vec<(&'static str, Id)>> {
        super::derive::dependents(view, old, new)
    }
}

/// The node with this imported id, or whose id starts with it.
pub fn find(view: &View<'_>, id: &str) -> Result<Record<Node>> {
    match find_even_if_removed(view, id)? {
        Some((node, false)) => Ok(node),
        found => {
            let (what, hint) = match found {
                Some(_) => {
                    ("was removed", format!("`leftoff show {}` names the op to undo.", text::shell_word(id)))
                }
                None => {
                    ("does not exist", "Find it with `leftoff list` or `leftoff search TEXT`.".to_owned())
                }
            };
            Err(leftoff_ledger::codes::NOT_FOUND
                .error(format!("node {} {what}", text::line(id, 80)))
                .hint(hint))
        }
    }
}

/// The node that an imported file called `alias`.
pub fn aliased(view: &View<'_>, alias: &str) -> Result<Option<Id>> {
    leftoff_ledger::only(alias, view.ids(Node::aliased(alias).ascending(), 10)?, |id| *id)
}

fn find_even_if_removed(view: &View<'_>, id: &str) -> Result<Option<(Record<Node>, bool)>> {
    let id = match aliased(view, id)? {
        None if Id::bounds(id).is_ok() => view.resolve(id, &[Node::NAME])?.map(|(_, id)| id),
        found => found,
    };
    id.map_or(Ok(None), |id| get_even_if_removed(view, id))
}

/// Also says whether it is removed.
pub fn get_even_if_removed(view: &View<'_>, id: Id) -> Result<Option<(Record<Node>, bool)>> {
    match view.get(id)? {
        Some(node) => Ok(Some((node, false))),
        None => Ok(view.get_even_if_removed(id)?.map(|node| (node, true))),
    }
}

/// A node as lists and answers give it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NodeFacts {
    pub kind: NodeKind,
    pub title: String,
    pub status: Status,
    pub at: Time,
    pub actor: String,
    /// A person made or confirmed it.
    pub confirmed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<u8>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Id>,
    /// How many of a task's prerequisites are unfinished, counted no further than 100.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waiting_for: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holder: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
}

pub type NodeSummary = OnLane<Record<NodeFacts>>;

impl LaneNames {
    pub fn summarize(&mut self, view: &View<'_>, node: Record<Node>) -> Result<NodeSummary> {
        let lane = node.lane_id;
        let facts = node.map(|node| NodeFacts {
            status: node.shown_status(),
            confirmed: node.is_by_person(),
            holder: node.claim().map(|claim| claim.actor.clone()),
            kind: node.kind,
            title: node.title,
            at: node.made.at,
            actor: node.made.actor,
            priority: node.priority,
            labels: node.derived.labels,
            parent: node.parent,
            waiting_for: node.derived.waiting_for,
            aliases: node.imported.map(|imported| imported.aliases).unwrap_or_default(),
        });
        self.label(view, lane, facts)
    }
}

impl Node {
    /// The node as it now stands.
    pub fn summary(view: &View<'_>, id: Id) -> Result<NodeSummary> {
        LaneNames::default().summarize(view, view.require(id)?)
    }
}
