//! The part of the graph that the packet shows: the open goal, the decisions to keep, findings and tasks.

use std::collections::HashSet;

use leftoff_ledger::{Id, Record, Result, View};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Link, LinkType, Node, NodeKind, Status};
use crate::Machine;
use crate::lane::LaneRef;
use crate::snapshot::{Comparer, Comparison};
use crate::task::{self, Attempt, Hold};

const DECISIONS_MAX: usize = 10;
const FILES_LOOKED_AT_MAX: usize = 30;
const OPTIONS_MAX: usize = 4;
const FINDINGS_MAX: usize = 6;
const TASKS_MAX: usize = 6;
const CLAIMS_LOOKED_AT_MAX: usize = 30;
pub const COUNT_MAX: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Outline {
    pub goal: Option<Headline>,
    pub action: Option<Headline>,
    pub outcome: Option<Outcome>,
    pub decisions: Vec<Decision>,
    /// The lane's other current decisions, counted no further than 1,000.
    pub decisions_left_out: usize,
    pub findings: Vec<Finding>,
    /// Held tasks first, then stale ones, then those that are ready.
    pub tasks: Vec<TaskLine>,
    pub more_tasks: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Headline {
    pub id: Id,
    pub title: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outcome {
    #[serde(flatten)]
    pub headline: Headline,
    pub code_since: Comparison,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Decision {
    #[serde(flatten)]
    pub headline: Headline,
    pub chose: Vec<String>,
    pub rejected: Vec<String>,
    pub why: Option<String>,
    /// A person made or confirmed it.
    pub confirmed: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    #[serde(flatten)]
    pub headline: Headline,
    pub source: Id,
    /// Absent where the source is removed, or not in this store.
    pub source_status: Option<Status>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TaskLine {
    #[serde(flatten)]
    pub headline: Headline,
    pub status: Status,
    pub priority: Option<u8>,
    pub holder: Option<String>,
    /// The reader holds it.
    pub yours: bool,
    /// The attempt of a holder that is gone.
    pub dead_attempt: Option<Attempt>,
    pub stale_reason: Option<String>,
    pub blocked_by: Vec<Id>,
    /// Two machines have each claimed or finished it.
    pub claim_conflict: bool,
}

/// What the outline is fitted to.
pub struct Focus<'a> {
    /// The lane, then the one that it came from.
    pub lanes: &'a [Id],
    pub changed_files: &'a [&'a str],
    /// The reader's session, and that of the account which it takes up.
    pub reader: Option<Id>,
    pub account: Option<Id>,
}

fn headline(node: Record<Node>) -> Headline {
    Headline { id: node.id, title: node.value.title }
}

pub fn outline(
    view: &View<'_>,
    machine: &dyn Machine,
    comparer: &Comparer<'_>,
    focus: &Focus<'_>,
) -> Result<Outline> {
    if view.count(Node::everything().ascending(), 1)? == 0 {
        return Ok(Outline::default());
    }
    let latest = |kind: NodeKind| {
        let mut found = focus
            .lanes
            .iter()
            .filter_map(|lane| view.first::<Node>(Node::current(*lane, kind).descending()).transpose());
        found.next().transpose()
    };
    let outcome = latest(NodeKind::Outcome)?;
    // An action that an outcome has followed is no longer the current one, whatever its status says.
    let action = latest(NodeKind::Action)?
        .filter(|action| outcome.as_ref().is_none_or(|outcome| outcome.made.at < action.made.at));
    let (tasks, more_tasks) = tasks(view, machine, focus)?;
    let held: Vec<Id> = tasks
        .iter()
        .filter(|task| task.yours || task.dead_attempt.is_some())
        .map(|task| task.headline.id)
        .collect();
    let (decisions, decisions_left_out) = decisions(view, focus, &held)?;
    let outcome = outcome.map(|node| {
        comparer
            .code_with_present(&node.code)
            .map(|code_since| Outcome { code_since, headline: headline(node) })
    });
    Ok(Outline {
        goal: latest(NodeKind::Goal)?.map(headline),
        action: action.map(headline),
        outcome: outcome.transpose()?,
        decisions,
        decisions_left_out,
        findings: findings(view, focus)?,
        tasks,
        more_tasks,
    })
}

/// Those that touch the held task come first, then those on the changed files, then the newest.
fn decisions(view: &View<'_>, focus: &Focus<'_>, held: &[Id]) -> Result<(Vec<Decision>, usize)> {
    let mut nodes: Vec<Record<Node>> = Vec::new();
    for &task in held {
        for links in [Link::out_of(task), Link::into(task)] {
            for link in view.list::<Link>(links.ascending(), FILES_LOOKED_AT_MAX)? {
                let node = view.get::<Node>(link.other_end(task))?;
                nodes.extend(node.filter(|node| node.kind == NodeKind::Decision && node.is_current()));
            }
        }
    }
    let mut on_files = Vec::new();
    for path in focus.changed_files.iter().take(FILES_LOOKED_AT_MAX) {
        on_files.extend(view.list::<Node>(Node::decisions_on_file(path).descending(), 3)?);
    }
    on_files.sort_by_key(|node| std::cmp::Reverse(node.made.at));
    nodes.extend(on_files);
    // What was decided on the default lane holds on every branch.
    let mut lanes = focus.lanes.to_vec();
    lanes.extend(LaneRef::Default.find(view)?.map(|lane| lane.id).filter(|lane| !focus.lanes.contains(lane)));
    let mut total = 0;
    for &lane in &lanes {
        let current = Node::current(lane, NodeKind::Decision);
        nodes.extend(view.list(current.clone().descending(), DECISIONS_MAX)?);
        total += view.count(current.ascending(), COUNT_MAX + DECISIONS_MAX)?;
    }
    let mut seen = HashSet::new();
    nodes.retain(|node| seen.insert(node.id));
    nodes.truncate(DECISIONS_MAX);
    let left_out = total
        .saturating_sub(nodes.iter().filter(|node| lanes.contains(&node.lane_id)).count())
        .min(COUNT_MAX);

    let options = |decision: Id, link_type: LinkType| {
        let ids = Link::targets(view, decision, link_type, OPTIONS_MAX)?;
        ids.into_iter()
            .filter_map(|id| view.get::<Node>(id).transpose())
            .map(|node| Ok(node?.value.title))
            .collect::<Result<Vec<_>>>()
    };
    let decision = |mut node: Record<Node>| {
        let (chose, rejected) = (options(node.id, LinkType::Chosen)?, options(node.id, LinkType::Rejected)?);
        Ok(Decision {
            chose,
            rejected,
            confirmed: node.is_by_person(),
            why: node.body.take(),
            headline: headline(node),
        })
    };
    Ok((nodes.into_iter().map(decision).collect::<Result<_>>()?, left_out))
}

fn findings(view: &View<'_>, focus: &Focus<'_>) -> Result<Vec<Finding>> {
    let Some(&lane) = focus.lanes.first() else { return Ok(Vec::new()) };
    view.pick(Link::borrowed_on(lane).descending(), FINDINGS_MAX, |link: Record<Link>| {
        let stands = |node: &Record<Node>| !node.shown_status().is_discarded();
        let source_status = view.get::<Node>(link.to)?.map(|source| source.shown_status());
        Ok(view.get::<Node>(link.from)?.filter(stands).map(|node| Finding {
            headline: headline(node),
            source: link.to,
            source_status,
        }))
    })
}

fn tasks(view: &View<'_>, machine: &dyn Machine, focus: &Focus<'_>) -> Result<(Vec<TaskLine>, bool)> {
    let session_of = |node: &Node| node.claim().and_then(|claim| claim.session);
    let is_ours = |node: &Node| {
        session_of(node).is_some_and(|session| [focus.reader, focus.account].contains(&Some(session)))
    };
    let mut nodes: Vec<Record<Node>> = Vec::new();
    for session in [focus.reader, focus.account].into_iter().flatten() {
        nodes.extend(view.list(Node::held_by(session).descending(), CLAIMS_LOOKED_AT_MAX)?);
    }
    nodes.extend(view.list(Node::with_status(Status::InProgress).descending(), CLAIMS_LOOKED_AT_MAX)?);
    nodes.extend(view.list(Node::with_status(Status::Stale).ascending(), CLAIMS_LOOKED_AT_MAX)?);
    nodes.retain(|node| is_ours(node) || focus.lanes.contains(&node.lane_id) || !node.conflicts.is_empty());
    let mut seen = HashSet::new();
    nodes.retain(|node| seen.insert(node.id));
    nodes.sort_by_key(|node| !is_ours(node));
    let mut more = nodes.len() > 2 * TASKS_MAX;
    nodes.truncate(2 * TASKS_MAX);
    let ready = task::ready_nodes(view, machine, &task::Wanted::default(), TASKS_MAX + 1)?;
    more |= ready.len() > TASKS_MAX;
    nodes.extend(ready.into_iter().take(TASKS_MAX));
    seen.clear();
    nodes.retain(|node| seen.insert(node.id));

    let line = |node: Record<Node>| {
        let is_dead = matches!(Hold::on(view, machine, &node)?, Hold::Dead(_));
        let blockers = if node.derived.waiting_for > 0 { task::blockers(view, &node)? } else { Vec::new() };
        let yours = focus.reader.is_some() && session_of(&node) == focus.reader && !is_dead;
        let attempt = node
            .claim()
            .and_then(|claim| if is_dead { claim.session } else { claim.after.filter(|_| yours) });
        Ok(TaskLine {
            status: node.shown_status(),
            priority: node.priority,
            holder: node.claim().filter(|_| !is_dead).map(|claim| claim.actor.clone()),
            yours,
            dead_attempt: attempt.map(|session| Attempt::of(view, session)).transpose()?.flatten(),
            stale_reason: task::stale_reason(view, &node)?,
            blocked_by: blockers.into_iter().take(OPTIONS_MAX).collect(),
            claim_conflict: Node::has_claim_conflict(&node),
            headline: headline(node),
        })
    };
    Ok((nodes.into_iter().map(line).collect::<Result<_>>()?, more))
}
