//! Review: everything in a project that needs attention, each with the command that deals with it.

use std::cell::LazyCell;

use leftoff_ledger::{Id, Kind, Record, Result, Time, Tx, View};
use schemars::JsonSchema;
use serde::Serialize;

use crate::checkpoint::{Checkpoint, Draft, Ending, WorkOutcome};
use crate::dismissal::Dismissal;
use crate::gap::Gap;
use crate::lane::{self, Lane, LaneStatus};
use crate::packet::{Account, Accounts, Reader, Standing};
use crate::session::{Run, Session, Status};
use crate::snapshot::{self, Snapshot};
use crate::text::{self, code, line};
use crate::trace::{self, Call};

const TEXT_BYTES: usize = 160;
const CONFLICTS_MAX: usize = 100;

/// Most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Concern {
    /// A project whose store cannot be read.
    Unreadable,
    UnknownEffect,
    LostWork,
    UnknownOutcome,
    Conflict,
    Interrupted,
    /// A session whose process cannot be seen from here.
    Unseen,
    Blocked,
    Unfinished,
    /// Finished work on a branch that the default branch lacks.
    Unmerged,
    Gap,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Item {
    /// What `review dismiss` takes.
    pub id: Id,
    pub project: String,
    pub lane: Option<String>,
    pub kind: Concern,
    pub at: Time,
    pub text: String,
    pub command: String,
}

/// `scope` is what each command needs in order to run from where the reader is, such as `-p NAME `.
pub fn review(view: &View<'_>, reader: &Reader<'_>, only_lane: Option<Id>, scope: &str) -> Result<Vec<Item>> {
    let machine = reader.machine;
    let lanes = lane::all(view)?;
    let mut items = Vec::new();
    let mut add =
        |id: Id, lane: Option<&Record<Lane>>, kind: Concern, at: Time, text: String, command: String| {
            if only_lane.is_none_or(|only| lane.is_some_and(|lane| lane.id == only)) {
                let (project, lane) = (reader.project.to_owned(), lane.map(|lane| lane.name.clone()));
                items.push(Item {
                    id,
                    project,
                    lane,
                    kind,
                    at,
                    text,
                    command: command.replacen("leftoff ", &format!("leftoff {scope}"), 1),
                });
            }
        };

    for (lane, effect) in crate::effect::unknown(view, machine, usize::MAX)? {
        if !effect.running {
            let (lane, text) = (lanes.iter().find(|known| known.id == lane), effect.describe_unknown(60));
            let command = crate::effect::show_command(&crate::effect::handle(&effect));
            add(effect.id, lane, Concern::UnknownEffect, effect.at, format!("effect {text}"), command);
        }
    }
    for report in snapshot::losses(view, machine, reader.present)? {
        let lane = lanes.iter().find(|lane| lane.id == report.loss.lane_id);
        add(
            report.loss.snapshot,
            lane,
            Concern::LostWork,
            report.loss.at,
            report.loss.describe(),
            report.command,
        );
    }
    for record in view.conflicts(CONFLICTS_MAX)? {
        let text = line(
            &format!(
                "{} {}: {}",
                record.value,
                record.id.short(),
                crate::reconcile::in_short(&record.conflicts)
            ),
            TEXT_BYTES,
        );
        add(record.id, None, Concern::Conflict, reader.now, text, crate::reconcile::command(record.id));
    }
    let gaps = Gap::since(view, view.last_time(Checkpoint::everywhere())?.unwrap_or_default())?;
    if let Some(gap) = gaps.first() {
        let text =
            format!("hooks missed {}: {}", text::count(gaps.len(), "event"), code(&gap.cause, TEXT_BYTES));
        add(gap.id, None, Concern::Gap, gap.at, text, format!("leftoff review dismiss {}", gap.id.short()));
    }

    let mut runs = Run::unsettled(view, usize::MAX, |_| true)?;
    let drafts = Draft::abandoned(view, machine)?;
    let unmerged = LazyCell::new(|| machine.unmerged_branches());
    for lane in lanes
        .iter()
        .filter(|lane| lane.status == LaneStatus::Open && only_lane.is_none_or(|only| only == lane.id))
    {
        let accounts = Accounts::of(
            view,
            machine,
            lane.id,
            runs.extract_if(.., |run| run.lane_id == lane.id).collect(),
            &drafts,
            None,
        )?;
        let resume = format!("leftoff resume --lane {}", text::shell_word(&lane.name));
        for call in trace::unknown_calls(view, machine, lane.id, &accounts.runs)? {
            let running = if call.pids.is_empty() { "" } else { ", and is still running" };
            add(
                call.id,
                Some(lane),
                Concern::UnknownOutcome,
                call.at,
                format!("{} gave no result{running}", code(&call.command, TEXT_BYTES)),
                resume.clone(),
            );
        }
        for account in &accounts.list {
            if accounts.is_open(view, account)? {
                let (kind, text) = cut_short(account);
                add(account.handle(), Some(lane), kind, account.at, text, resume.clone());
            }
        }
        // While someone is at work on the lane, its last account needs nobody else.
        let attended = accounts.runs.iter().any(|(run, status)| *status == Status::Live && run.worked);
        if attended {
            continue;
        }
        // Sessions that ran side by side do not take up each other's work, so each has its own last word.
        let is_last_word = |account: &Account| !accounts.list.iter().any(|later| later.follows(account));
        for (index, account) in accounts.list.iter().enumerate() {
            if account.is_cut_short() || (index > 0 && !is_last_word(account)) {
                continue;
            }
            let is_unmerged =
                || index == 0 && lane.branch.as_ref().is_some_and(|branch| unmerged.contains(branch));
            if let Some((kind, text)) = left_over(account, is_unmerged)
                && !account.is_dismissed(view)?
            {
                add(account.handle(), Some(lane), kind, account.at, text, resume.clone());
            }
        }
    }
    sort(&mut items);
    Ok(items)
}

pub fn sort(items: &mut [Item]) {
    items.sort_by_key(|item| (item.kind, std::cmp::Reverse(item.at)));
}

/// What an account that was not cut short leaves to do.
fn left_over(account: &Account, is_unmerged: impl FnOnce() -> bool) -> Option<(Concern, String)> {
    let said = |text: Option<&String>| {
        text.or(account.summary.as_ref())
            .map(|text| format!(": {}", code(text, TEXT_BYTES)))
            .unwrap_or_default()
    };
    match account.outcome {
        Some(WorkOutcome::Abandoned) => None,
        Some(WorkOutcome::Blocked) => {
            Some((Concern::Blocked, format!("blocked{}", said(account.blockers.first()))))
        }
        _ if account.is_unfinished() => {
            Some((Concern::Unfinished, format!("unfinished{}", said(account.next.as_ref()))))
        }
        _ => is_unmerged().then(|| (Concern::Unmerged, "finished, and not merged".to_owned())),
    }
}

fn cut_short(account: &Account) -> (Concern, String) {
    let actor = line(&account.actor, TEXT_BYTES);
    match (account.standing, account.ending) {
        (Standing::Unseen, _) => (Concern::Unseen, format!("{actor} may still be running elsewhere")),
        (_, Some(Ending::Draft)) => (Concern::Interrupted, format!("{actor} did not finish a closeout")),
        _ => (Concern::Interrupted, format!("{actor} stopped with no closeout")),
    }
}

/// Silences the item whose id starts with `prefix`. Nothing is deleted.
pub fn dismiss(tx: &mut Tx<'_>, prefix: &str) -> Result<Record<Dismissal>> {
    let kinds = [Session::NAME, Checkpoint::NAME, Draft::NAME, Call::NAME, Snapshot::NAME, Gap::NAME];
    let (_, item) = tx.resolve(prefix, &kinds)?.ok_or_else(|| {
        leftoff_ledger::codes::NOT_FOUND
            .error(format!("nothing that can be dismissed has the id {prefix}"))
            .hint("`leftoff review` lists each item with its id. A conflict needs a choice and an effect needs settling, so neither can be dismissed.")
    })?;
    Dismissal::record(tx, item)
}
