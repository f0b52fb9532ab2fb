//! Lanes: lines of work, by default one for each branch.

use std::collections::HashMap;

use leftoff_ledger::redact::redact;
use leftoff_ledger::{Id, Key, Kind, Op, Page, Paging, Record, Result, Scope, Time, Tx, View, looks_purged};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::checkpoint::Checkpoint;
use crate::trace::Call;
use crate::{codes, text};

/// It holds no time or author, so two machines that each create `main` write the same values.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Lane {
    pub name: String,
    pub branch: Option<String>,
    pub status: LaneStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LaneStatus {
    Open,
    Closed,
}

impl Kind for Lane {
    const NAME: &'static str = "lane";
    const SCOPE: Scope = Scope::Shared;

    fn index(lane: &Record<Self>) -> Vec<Key> {
        let by_branch = lane.branch.as_ref().map(|branch| Key::new("lb").text(branch));
        [Key::new("ln").text(&lane.name)].into_iter().chain(by_branch).collect()
    }
}

/// Which lane a command means.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum LaneRef {
    /// Given with `--lane`. It must exist.
    Named(String),
    /// The checkout's branch. The first write creates its lane.
    Branch(String),
    /// The lane of a checkout that has no branches.
    Default,
    Id(Id),
}

const DEFAULT_NAME: &str = "main";

impl LaneRef {
    /// What to call the lane while it does not exist.
    pub fn label(&self) -> String {
        match self {
            Self::Named(name) | Self::Branch(name) => redact(name).into_owned(),
            Self::Default => DEFAULT_NAME.to_owned(),
            Self::Id(id) => id.short(),
        }
    }

    /// `None` for a branch that nothing was written on yet.
    pub fn find(&self, view: &View<'_>) -> Result<Option<Record<Lane>>> {
        let label = self.label();
        match self {
            Self::Id(id) => view.get(*id),
            Self::Default => view.get(first_id(DEFAULT_NAME)),
            Self::Branch(_) => match view.first(Key::new("lb").text(&label).ascending())? {
                Some(lane) => Ok(Some(lane)),
                None => match by_name(view, &label)? {
                    Some(lane) => Ok(Some(lane).filter(|lane| lane.branch.is_none())),
                    // No branch's name holds an asterisk, so a purge has been there.
                    None => Ok(view
                        .get::<Lane>(first_id(&label))?
                        .filter(|lane| lane.branch.as_deref().is_some_and(looks_purged))),
                },
            },
            Self::Named(_) => by_name(view, &label)?.map(Some).ok_or_else(|| {
                let word = text::shell_word(&label);
                leftoff_ledger::codes::NOT_FOUND.error(format!("there is no lane {word}")).hint(format!(
                    "See them with `leftoff lane list`, or make it with `leftoff lane create {word}`."
                ))
            }),
        }
    }

    /// The lane for a write, which creates it or opens it again.
    pub fn ensure(&self, tx: &mut Tx<'_>) -> Result<Id> {
        match self.find(tx)? {
            Some(lane) if lane.status == LaneStatus::Open => Ok(lane.id),
            Some(lane) => Ok(tx.update(lane.id, |lane: &mut Lane| lane.status = LaneStatus::Open)?.id),
            None => {
                let branch = matches!(self, Self::Branch(_)).then(|| self.label());
                let mut name = self.label();
                // Another branch's lane may have been renamed to this branch's name.
                while by_name(tx, &name)?.is_some() {
                    name.push('+');
                }
                Ok(insert(tx, name, branch)?.id)
            }
        }
    }

    fn require(&self, view: &View<'_>) -> Result<Record<Lane>> {
        self.find(view)?.ok_or_else(|| {
            leftoff_ledger::codes::NOT_FOUND
                .error(format!("nothing is recorded on lane {} yet", text::shell_word(&self.label())))
                .hint("See the lanes with `leftoff lane list`.")
        })
    }
}

fn by_name(view: &View<'_>, name: &str) -> Result<Option<Record<Lane>>> {
    view.first(Key::new("ln").text(name).ascending())
}

fn first_id(name: &str) -> Id {
    Id::derive(&[b"lane", name.as_bytes()])
}

/// The id follows from the name and from the lanes that held it before, so machines agree on it offline.
fn insert(tx: &mut Tx<'_>, name: String, branch: Option<String>) -> Result<Record<Lane>> {
    let mut id = first_id(&name);
    while tx.get::<Lane>(id)?.is_some() {
        id = id.child(&name);
    }
    tx.put(id, &Lane { name, branch, status: LaneStatus::Open })?;
    tx.require(id)
}

fn free_name(view: &View<'_>, name: &str) -> Result<String> {
    let name = text::name("lane", name)?;
    match by_name(view, &name)? {
        None => Ok(name),
        Some(_) => {
            let word = text::shell_word(&name);
            Err(codes::NAME_TAKEN
                .error(format!("there is already a lane {word}"))
                .hint(format!("Write to it with `--lane {word}`, or choose another name.")))
        }
    }
}

pub fn create(tx: &mut Tx<'_>, name: &str) -> Result<Record<Lane>> {
    let name = free_name(tx, name)?;
    insert(tx, name, None)
}

pub fn rename(tx: &mut Tx<'_>, lane: &LaneRef, name: &str, if_version: Option<&str>) -> Result<Record<Lane>> {
    let lane = lane.require(tx)?;
    lane.expect_version(if_version)?;
    let name = if lane.name == name { name.to_owned() } else { free_name(tx, name)? };
    tx.update(lane.id, |lane: &mut Lane| lane.name = name)
}

/// A closed lane keeps its history and leaves `review`. The next write to it opens it again.
pub fn close(tx: &mut Tx<'_>, lane: &LaneRef, if_version: Option<&str>) -> Result<Record<Lane>> {
    let lane = lane.require(tx)?;
    lane.expect_version(if_version)?;
    tx.update(lane.id, |lane: &mut Lane| lane.status = LaneStatus::Closed)
}

/// The lowest clock that an op on the lane can have, so that a young lane costs no walk through an old log.
pub fn first_clock(view: &View<'_>, lane: Option<Id>) -> Result<u64> {
    lane.map_or(Ok(0), |lane| view.clock_before::<Lane>(lane))
}

/// Whether an op wrote the lane itself, or a record that is on it.
pub fn is_touched_by(view: &View<'_>, lane: Id, op: &Op) -> Result<bool> {
    let lane_text = lane.to_string();
    let mut writes = op.writes();
    for change in &op.header.changes {
        let field = if change.kind == Call::NAME { "start" } else { "lane_id" };
        let own = writes.by_ref().take(change.fields.len()).filter(|write| write.field.name == field).last();
        // Most ops name the lane themselves, and then their record is not read.
        let is_on_lane = match own.and_then(|write| write.value) {
            Some(json) => json.contains(&lane_text),
            None => {
                view.field(&change.kind, change.record, field)?.is_some_and(|json| json.contains(&lane_text))
            }
        };
        if is_on_lane || change.record == lane {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn all(view: &View<'_>) -> Result<Vec<Record<Lane>>> {
    view.all(Key::new("ln").ascending())
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LaneSummary {
    #[serde(flatten)]
    pub lane: Record<Lane>,
    pub current: bool,
    pub last_checkpoint_at: Option<Time>,
    pub next: Option<String>,
}

/// The lanes with the newest checkpoints first.
pub fn list(view: &View<'_>, current: Option<Id>, paging: &Paging) -> Result<Page<LaneSummary>> {
    let mut lanes = Vec::new();
    for lane in all(view)? {
        lanes.push((view.last_time(Checkpoint::on_lane(lane.id))?, lane));
    }
    lanes.sort_by_key(|(at, lane)| (lane.status == LaneStatus::Closed, std::cmp::Reverse(*at)));
    paging.slice(lanes)?.try_map(|(last_checkpoint_at, lane)| {
        let next =
            Checkpoint::stating_next(view, lane.id, 1)?.pop().and_then(|checkpoint| checkpoint.value.next);
        Ok(LaneSummary { current: Some(lane.id) == current, last_checkpoint_at, next, lane })
    })
}

/// A record with the name of its lane.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OnLane<T> {
    #[serde(flatten)]
    pub item: T,
    pub lane: String,
}

impl<T> std::ops::Deref for OnLane<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.item
    }
}

/// Looks each lane's name up once for a whole list.
#[derive(Default)]
pub struct LaneNames(HashMap<Id, String>);

impl LaneNames {
    pub fn label<T>(&mut self, view: &View<'_>, lane: Id, item: T) -> Result<OnLane<T>> {
        if let std::collections::hash_map::Entry::Vacant(slot) = self.0.entry(lane) {
            slot.insert(view.get::<Lane>(lane)?.map_or_else(|| lane.short(), |lane| lane.value.name));
        }
        Ok(OnLane { item, lane: self.0[&lane].clone() })
    }
}
