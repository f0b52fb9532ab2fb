//! The packet's section on live flows and unfinished reviews.

use super::layout::{Beyond, Section};
use super::writer::{NAME_BYTES, Writer};
use crate::Named;
use crate::flow::{FlowReport, StepReport, review};
use crate::graph::Status;
use crate::text::{self, code, line};

impl Writer<'_> {
    pub fn flows(&self) -> Section {
        let mut items = Vec::new();
        for flow in &self.packet.flows {
            items.push(format!("- {}", self.flow_line(flow)));
            items.extend(flow.steps.iter().filter_map(|step| self.step(step)));
        }
        Section::new("Flows", "flow line", "leftoff flow show", items)
            .essential(4)
            .beyond(Beyond::Count(self.packet.flows_left_out))
    }

    pub fn flow_line(&self, flow: &FlowReport) -> String {
        let flow = &flow.summary;
        let (finished, count, id) = (flow.steps_finished, flow.step_count, flow.id.short());
        format!("Flow {}: {finished} of {count} steps finished (`leftoff flow show {id}`)", flow.mention())
    }

    fn step(&self, step: &StepReport) -> Option<String> {
        let state = match step.status {
            None => "its task was removed".to_owned(),
            Some(Status::Stale) => {
                format!("STALE, {}", code(step.stale_reason.as_ref()?, self.text_bytes / 2))
            }
            Some(Status::Done) if !step.unmet.is_empty() => "done, but this NO LONGER HOLDS".to_owned(),
            Some(Status::InProgress) => match &step.holder {
                Some(holder) => format!("held by {}", line(holder, NAME_BYTES)),
                None => "its holder is gone".to_owned(),
            },
            Some(status @ Status::Open) if step.waiting_for.is_empty() => status.name().to_owned(),
            Some(_) => return None,
        };
        let unmet: String = step.unmet.iter().map(|unmet| format!("\n    - {}", unmet.describe())).collect();
        Some(format!("  - {} {}: {state}{unmet}", step.id.short(), code(&step.plan.name, NAME_BYTES)))
    }

    pub fn reviews(&self) -> Section {
        let items = self.packet.reviews.iter().map(|review| {
            format!(
                "- {} began a review of {} {}: `{}`",
                line(&review.actor, NAME_BYTES),
                code(&text::some_of(&review.inputs, review.inputs.len(), 3), 2 * NAME_BYTES),
                self.when(review.at),
                review::finish_command(review.task)
            )
        });
        Section::new("Unfinished reviews", "unfinished review", "leftoff handoff", items.collect())
    }
}
