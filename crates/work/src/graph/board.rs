//! Tasks by how they stand.

use leftoff_ledger::{Record, Result, View};

use super::{Node, NodeSummary, Status};
use crate::Machine;
use crate::lane::LaneNames;
use crate::task::{self, Hold, WaitingParents, Wanted};

const CARDS_MAX: usize = 25;
const OPEN_LOOKED_AT_MAX: usize = 100;

pub struct Card {
    pub task: NodeSummary,
    pub holder_gone: bool,
    pub stale_reason: Option<String>,
}

pub struct Column {
    pub title: &'static str,
    /// What its tasks have in common.
    pub status: Status,
    pub cards: Vec<Card>,
    /// There may be more than these.
    pub more: bool,
}

/// Ready tasks are by priority, and the others newest first.
pub fn board(view: &View<'_>, machine: &dyn Machine) -> Result<Vec<Column>> {
    let newest = |status, limit| view.list::<Node>(Node::with_status(status).descending(), limit);
    let mut ready = task::ready_nodes(view, machine, &Wanted::default(), OPEN_LOOKED_AT_MAX)?;
    let more_ready = ready.len() == OPEN_LOOKED_AT_MAX;
    ready.retain(|task| task.shown_status() == Status::Open);
    let open = newest(Status::Open, OPEN_LOOKED_AT_MAX)?;
    let (more_open, mut waiting) = (open.len() == OPEN_LOOKED_AT_MAX, Vec::new());
    let mut parents = WaitingParents::default();
    for task in open {
        if waiting.len() <= CARDS_MAX && (task.derived.waiting_for > 0 || parents.hold_up(view, &task)?) {
            waiting.push(task);
        }
    }
    let mut lanes = LaneNames::default();
    let mut column = |title, status, mut tasks: Vec<Record<Node>>, more: bool| {
        let more = more || tasks.len() > CARDS_MAX;
        tasks.truncate(CARDS_MAX);
        let card = |task: Record<Node>| {
            Ok(Card {
                holder_gone: matches!(Hold::on(view, machine, &task)?, Hold::Dead(_)),
                stale_reason: task::stale_reason(view, &task)?,
                task: lanes.summarize(view, task)?,
            })
        };
        Ok(Column { title, status, more, cards: tasks.into_iter().map(card).collect::<Result<_>>()? })
    };
    let columns = [
        column("Waiting", Status::Open, waiting, more_open),
        column("Ready", Status::Open, ready, more_ready),
        column("In progress", Status::InProgress, newest(Status::InProgress, CARDS_MAX + 1)?, false),
        column("Stale", Status::Stale, newest(Status::Stale, CARDS_MAX + 1)?, false),
        column("Done", Status::Done, newest(Status::Done, CARDS_MAX + 1)?, false),
    ];
    columns.into_iter().collect()
}
