//! Working on tasks.

use std::time::{Duration, Instant};

use leftoff_ledger::{Answer, Id, Page, Paging, Result, View};
use leftoff_work::codes;
use leftoff_work::flow::{self, Instance, Sight};
use leftoff_work::graph::{self, Node, NodeSummary};
use leftoff_work::task::{self, Attempt, Branch, ClaimTask, Claimed, Finish, Hold, Tree, Wanted};
use schemars::JsonSchema;
use serde::Serialize;

use super::stretch::{Stretch, limit_or};
use crate::{Workspace, Write};

/// A look costs some tens of microseconds, so waiting is idle, and a finish is still seen at once.
const WAIT_INTERVAL: Duration = Duration::from_millis(40);
const HUB_INTERVAL: Duration = Duration::from_secs(1);
const TREE_NODES_DEFAULT: usize = 200;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Claim {
    #[serde(flatten)]
    pub claimed: Claimed,
    pub body: Option<String>,
    /// What the task's last holder left.
    pub previous_attempt: Option<Attempt>,
}

/// How the work on a task ends.
#[derive(Clone, Copy, Debug)]
pub enum Ending {
    Done,
    Skip,
    Release,
}

impl Workspace {
    pub fn ready(&mut self, label: Option<String>, paging: &Paging) -> Result<Page<NodeSummary>> {
        self.read(|workspace, view| {
            task::ready(
                view,
                &workspace.machine(),
                &Wanted { lane: workspace.lane_filter(view)?, label },
                paging,
            )
        })
    }

    pub fn task_tree(&mut self, root: Option<&str>, limit: Option<usize>) -> Result<Tree> {
        self.read(|workspace, view| {
            let root = root.map(|root| graph::find(view, root)).transpose()?;
            task::tree(
                view,
                &workspace.machine(),
                root,
                workspace.lane_filter(view)?,
                limit_or(limit, TREE_NODES_DEFAULT),
            )
        })
    }

    /// As [`Self::task_tree`], a page at a time.
    pub fn task_tree_page(&mut self, root: Option<&str>, paging: &Paging) -> Result<Stretch<Branch>> {
        let walk = |limit| self.task_tree(root, Some(limit)).map(|tree| (tree.items, tree.truncated));
        Stretch::of(paging, TREE_NODES_DEFAULT, |branch: &Branch| branch.node.id, walk)
    }

    pub fn claim(&mut self, claim: &ClaimTask, request_id: Option<String>) -> Result<Answer<Claim>> {
        if claim.out_of_order.is_some() {
            self.require_person("start a task out of order")?;
        }
        self.consult_hub()?;
        let seen = self
            .step_to_claim(claim)?
            .map(|id| self.sight_of(&id.to_string()).map(|sight| (id, sight)))
            .transpose()?;
        let claimed = self.write(Write { verb: "task claim", request_id, fields: claim }, |workspace, tx| {
            let lane = workspace.lane_filter(tx)?;
            workspace.as_caller(|caller| task::claim_seeing(tx, caller, claim, lane, seen.as_ref()))
        });
        let claimed = claimed.map_err(|error| self.doubting_absence(error))?;
        // An attempt is told from the trace, which is local, so it is no part of the shared reply.
        claimed.try_map(|claimed| {
            self.read(|_, view| {
                let node = view.get::<Node>(claimed.task.id)?;
                let earlier = node.as_ref().and_then(|node| node.claim()?.after);
                let previous_attempt =
                    earlier.map(|session| Attempt::of(view, session)).transpose()?.flatten();
                Ok(Claim { claimed, body: node.and_then(|node| node.value.body), previous_attempt })
            })
        })
    }

    /// The task that the claim is about to take, if that is a step of a flow.
    fn step_to_claim(&mut self, claim: &ClaimTask) -> Result<Option<Id>> {
        self.read(|workspace, view| {
            let task = match &claim.id {
                _ if !flow::any_live(view)? => None,
                Some(id) => task::find(view, id).ok(),
                None => {
                    let wanted = Wanted { lane: workspace.lane_filter(view)?, label: claim.label.clone() };
                    task::ready_nodes(view, &workspace.machine(), &wanted, 1)?.pop()
                }
            };
            let Some(task) = task else { return Ok(None) };
            Ok(Instance::of_task(view, task.id)?.map(|_| task.id))
        })
    }

    pub fn finish(
        &mut self,
        ending: Ending,
        finish: &Finish,
        request_id: Option<String>,
    ) -> Result<Answer<NodeSummary>> {
        if finish.waive_review.is_some() {
            self.require_person("waive a review")?;
        }
        // A fence that the hub has replaced must not finish the task.
        self.consult_hub()?;
        let (verb, sight) = match ending {
            Ending::Done => ("task done", self.sight_of(&finish.id)?),
            Ending::Skip => ("task skip", Sight::default()),
            Ending::Release => ("task release", Sight::default()),
        };
        self.write(Write { verb, request_id, fields: finish }, |workspace, tx| {
            workspace.as_caller(|caller| match ending {
                Ending::Done => task::done_seeing(tx, caller, finish, &sight),
                Ending::Skip => task::skip(tx, caller, finish),
                Ending::Release => task::release(tx, caller, finish),
            })
        })
    }

    pub fn reopen(
        &mut self,
        id: &str,
        why: &str,
        if_version: Option<&str>,
        request_id: Option<String>,
    ) -> Result<Answer<NodeSummary>> {
        self.write(Write { verb: "task reopen", request_id, fields: &(id, why, if_version) }, |_, tx| {
            task::reopen(tx, id, why, if_version)
        })
    }

    /// Waits until every task is finished, or with `any`, one of them.
    pub fn wait(&mut self, ids: &[String], any: bool, timeout: Option<Duration>) -> Result<Vec<NodeSummary>> {
        self.consult_hub()?;
        let (started, mut consulted_at) = (Instant::now(), Instant::now());
        let ids: Vec<Id> =
            self.read(|_, view| ids.iter().map(|id| Ok(task::find(view, id)?.id)).collect())?;
        loop {
            if consulted_at.elapsed() > HUB_INTERVAL {
                consulted_at = self.consult_hub().map(|()| Instant::now())?;
            }
            self.follow_generation();
            let waiting = self.read(|workspace, view| workspace.unfinished(view, &ids, any))?;
            if waiting.is_empty() {
                return self.read(|_, view| ids.iter().map(|id| Node::summary(view, *id)).collect());
            }
            let left = timeout.map_or(WAIT_INTERVAL, |timeout| timeout.saturating_sub(started.elapsed()));
            if left.is_zero() {
                return Err(codes::TIMED_OUT
                    .error(format!(
                        "still waiting for {}",
                        leftoff_work::text::some_of(&waiting, waiting.len(), 5)
                    ))
                    .hint("Wait again, or see who holds what with `leftoff task tree`."));
            }
            std::thread::sleep(left.min(WAIT_INTERVAL));
        }
    }

    /// What is still awaited. It fails if the holder of one of those is gone.
    fn unfinished(&self, view: &View<'_>, ids: &[Id], any: bool) -> Result<Vec<String>> {
        let mut tasks = ids.iter().map(|id| view.require::<Node>(*id)).collect::<Result<Vec<_>>>()?;
        tasks.retain(|task| !task.is_finished());
        if any && tasks.len() < ids.len() {
            return Ok(Vec::new());
        }
        let mut waiting = Vec::new();
        for task in tasks {
            waiting.push(Node::mention(&task));
            // The holder may have finished the task and exited since this view began, so a second look decides.
            if let Hold::Dead(claim) = Hold::on(view, &self.machine(), &task)?
                && self.is_latest(view)?
            {
                return Err(codes::HOLDER_DIED
                    .error(format!("{} held task {}, and is gone", claim.holder(), Node::mention(&task)))
                    .hint(format!(
                        "Take it up, with what that attempt left: leftoff task claim {}",
                        task.id.short()
                    ))
                    .data(serde_json::json!({ "id": task.id })));
            }
        }
        Ok(waiting)
    }

    /// Whether nothing was committed after `view` began.
    fn is_latest(&self, view: &View<'_>) -> Result<bool> {
        let fresh = self.own_ledger(leftoff_ledger::Access::Read)?;
        Ok(fresh.read(|fresh| fresh.op_count())? == view.op_count()?)
    }
}
