//! The packet's sections on the work graph.

use super::layout::{Beyond, Section};
use super::writer::Writer;
use crate::Named;

use crate::graph::outline::{COUNT_MAX, Decision, Finding, Headline, TaskLine};
use crate::snapshot::Freshness;
use crate::text::{self, code, line};

const TITLE_BYTES: usize = 200;

impl Writer<'_> {
    fn named(&self, headline: &Headline) -> String {
        format!("{} {}", headline.id.short(), code(&headline.title, self.text_bytes.min(2 * TITLE_BYTES)))
    }

    pub fn goal_line(&self) -> Option<String> {
        self.packet.graph.goal.as_ref().map(|goal| format!("Open goal: {}", self.named(goal)))
    }

    pub fn goal(&self) -> Section {
        let graph = &self.packet.graph;
        let action = graph.action.as_ref().map(|action| format!("Current action: {}", self.named(action)));
        let outcome = graph.outcome.as_ref().map(|outcome| {
            let since = if outcome.code_since.freshness == Freshness::Fresh {
                "on this code".to_owned()
            } else {
                outcome.code_since.describe()
            };
            format!("Latest outcome: {}, {since}", self.named(&outcome.headline))
        });
        let items = [self.goal_line(), action, outcome].into_iter().flatten().map(|item| format!("- {item}"));
        Section::new("Goal", "goal line", "leftoff list", items.collect()).essential(2)
    }

    pub fn decisions(&self) -> Section {
        let graph = &self.packet.graph;
        let beyond = if graph.decisions_left_out < COUNT_MAX {
            Beyond::Count(graph.decisions_left_out)
        } else {
            Beyond::Some
        };
        let items = graph.decisions.iter().map(|decision| self.decision(decision)).collect();
        Section::new("Decisions to keep", "decision", "leftoff list decision", items)
            .essential(4)
            .beyond(beyond)
    }

    fn decision(&self, decision: &Decision) -> String {
        let options = |options: &[String]| {
            options
                .iter()
                .map(|option| code(option, self.text_bytes.min(TITLE_BYTES)))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let chose =
            if decision.chose.is_empty() { String::new() } else { format!(": {}", options(&decision.chose)) };
        let rejected = if decision.rejected.is_empty() {
            String::new()
        } else {
            format!(" (rejected: {})", options(&decision.rejected))
        };
        let whose = if decision.confirmed { "a person's" } else { "an agent's, unconfirmed" };
        let why = decision
            .why
            .as_ref()
            .map(|why| format!("\n  > {}", line(why, self.text_bytes / 4)))
            .unwrap_or_default();
        format!("- {}{chose}{rejected} [{whose}]{why}", self.named(&decision.headline))
    }

    pub fn findings(&self) -> Section {
        let finding = |finding: &Finding| {
            let doubt = match finding.source_status {
                Some(status) if status.is_discarded() => {
                    format!(", which is now {}: CHECK IT", status.name())
                }
                Some(_) => String::new(),
                None => ", which is no longer here: CHECK IT".to_owned(),
            };
            format!("- {}, from {}{doubt}", self.named(&finding.headline), finding.source.short())
        };
        Section::new(
            "Borrowed findings",
            "finding",
            "leftoff list observation",
            self.packet.graph.findings.iter().map(finding).collect(),
        )
    }

    pub fn tasks(&self) -> Section {
        let graph = &self.packet.graph;
        let urgent = graph.tasks.iter().filter(|task| task.needs_attention()).count();
        Section::new(
            "Tasks",
            "task",
            "leftoff task tree",
            graph.tasks.iter().map(|task| self.task(task)).collect(),
        )
        .essential(urgent.clamp(2, 5))
        .beyond(if graph.more_tasks { Beyond::Some } else { Beyond::Count(0) })
    }

    pub fn task(&self, task: &TaskLine) -> String {
        let state = match &task.holder {
            _ if task.claim_conflict => "CLAIM CONFLICT between two machines".to_owned(),
            _ if task.yours => "held by you".to_owned(),
            Some(holder) => format!("held by {}", line(holder, 100)),
            None if task.dead_attempt.is_some() => "ready again, its holder is gone".to_owned(),
            None if task.blocked_by.is_empty() => "ready".to_owned(),
            None => "waiting".to_owned(),
        };
        let blockers: Vec<String> = task.blocked_by.iter().map(|id| id.short()).collect();
        let blocked = if blockers.is_empty() {
            String::new()
        } else {
            format!(" (blocked by {})", blockers.join(", "))
        };
        let stale = task
            .stale_reason
            .as_ref()
            .map(|reason| format!(", STALE\n  > {}", line(reason, self.text_bytes / 2)))
            .unwrap_or_default();
        let attempt = task.dead_attempt.as_ref().map(|attempt| {
            let saved = attempt.snapshot.filter(|_| !attempt.files.is_empty()).map(|snapshot| {
                format!(
                    "; it changed {} (snapshot {})",
                    text::some_of(&attempt.files, attempt.files.len(), 3),
                    snapshot.short()
                )
            });
            format!(
                "\n  Earlier attempt: {}, session {}, {}{}",
                line(&attempt.actor, 100),
                attempt.session.short(),
                self.when(attempt.at),
                saved.unwrap_or_default()
            )
        });
        format!(
            "- {} P{}: {state}{blocked}{stale}{}",
            self.named(&task.headline),
            task.priority.unwrap_or_default(),
            attempt.unwrap_or_default()
        )
    }
}

impl TaskLine {
    pub(super) fn needs_attention(&self) -> bool {
        self.yours || self.claim_conflict || self.dead_attempt.is_some() || self.stale_reason.is_some()
    }
}
