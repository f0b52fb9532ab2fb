//! `task review`, `task submit` and `task approve`.

use leftoff_host::codes::PERSON_ONLY;
use leftoff_ledger::Result;
use leftoff_work::codes::GATES_UNMET;
use leftoff_work::flow::FOLDER_PREFIX;
use leftoff_work::flow::review::{FinishReview, ReviewOutcome, StartReview, finish_command};
use leftoff_work::{Named, text};

use crate::cli::named;
use crate::context::Context;
use crate::prompt::{agrees, has_terminal};

const FILES_SHOWN_MAX: usize = 30;

#[derive(clap::Subcommand)]
pub enum Review {
    /// Begin a review, bound to its inputs as they are now
    Start {
        /// The task
        id: String,
        /// Files, folders or globs that are read; a step's artifacts are always among them
        #[arg(long, value_name = "PATH", num_args = 1..)]
        input: Vec<String>,
    },
    /// Record its outcome; refused if an input has changed meanwhile
    Finish {
        /// The task, or the review
        id: String,
        /// The verdict
        #[arg(long, value_parser = named::<ReviewOutcome>(), ignore_case = true)]
        outcome: ReviewOutcome,
        /// A remark that blocks nothing (repeatable)
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        finding: Vec<String>,
        /// A finding that blocks the task until the same inputs are reviewed again (repeatable)
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        must_fix: Vec<String>,
    },
    /// Let a step go on with no review; a failed or stale one still blocks
    Waive {
        /// The task
        id: String,
        /// The reason, which is recorded
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        why: String,
    },
}

pub fn review(review: Review, context: &mut Context) -> Result<()> {
    let (output, request_id) = (context.output, context.request_id());
    let workspace = context.writer()?;
    let answer = match review {
        Review::Start { id, input } => {
            workspace.start_review(&StartReview { id, inputs: input }, request_id)?
        }
        Review::Finish { id, outcome, finding, must_fix } => {
            workspace.finish_review(&FinishReview { id, outcome, findings: finding, must_fix }, request_id)?
        }
        Review::Waive { id, why } => {
            return output.answer(&workspace.waive_review(&id, &why, request_id)?, |waiver| {
                format!("Waived the review of task {}", waiver.task.short())
            });
        }
    };
    output.answer(&answer, |reviewed| {
        let review = &reviewed.review;
        let (id, files) = (review.id.short(), text::count(review.content.file_count, "file"));
        match &review.result {
            None => format!("Began review {id} of {files}\nWhen it is over: {}", finish_command(review.task)),
            Some(result) => format!(
                "Finished review {id} of {files}: {}, with {}\n{}",
                result.outcome.name(),
                text::count(result.must_fix.len(), "must-fix finding"),
                reviewed.notice
            ),
        }
    })
}

pub fn submit(id: &str, context: &mut Context) -> Result<()> {
    let (output, request_id) = (context.output, context.request_id());
    output.answer(&context.writer()?.submit(id, request_id)?, |submission| {
        let (files, digest) =
            (text::count(submission.content.file_count, "file"), submission.content.digest.to_string());
        format!("Submitted {files} of task {} for approval (digest {digest:.12})", submission.task.short())
    })
}

pub fn approve(id: &str, context: &mut Context) -> Result<()> {
    let (output, request_id) = (context.output, context.request_id());
    let approval = context.writer()?.approve(id, request_id, |proposal, folder| {
        if !has_terminal() {
            return Err(PERSON_ONLY
                .error("an approval needs a person at a terminal, and --yes does not stand in for one")
                .hint(format!(
                    "Run this in your own terminal: leftoff task approve {}",
                    proposal.task.short()
                )));
        }
        let content = &proposal.content;
        let mut lines = vec![text::line(&proposal.title, 300)];
        lines.extend(content.files.iter().take(FILES_SHOWN_MAX).map(|file| {
            let own =
                file.path.strip_prefix(FOLDER_PREFIX).map(|path| folder.join(path).display().to_string());
            format!("  {}", text::line(own.as_ref().unwrap_or(&file.path), 1000))
        }));
        lines.extend(
            (content.file_count > FILES_SHOWN_MAX)
                .then(|| format!("  and {} more", content.file_count - FILES_SHOWN_MAX)),
        );
        lines.push(match content.file_count {
            0 => "The approval is bound to no file.\n".to_owned(),
            count => format!(
                "The approval holds while nothing changes in {} (digest {:.12}).\n",
                text::count(count, "file"),
                content.digest.to_string()
            ),
        });
        agrees(&lines.join("\n"), "Approve?")
            .then_some(())
            .ok_or_else(|| GATES_UNMET.error("nothing was approved").hint("Answer y to approve."))
    })?;
    output.answer(&approval, |approval| {
        format!("Approved task {} as {}", approval.task.short(), text::line(&approval.person, 200))
    })
}
