//! Asking for a closeout on a terminal. Each answer is stored before the next question.

use inquire::{Confirm, InquireError, Select, Text};
use leftoff_host::Workspace;
use leftoff_host::actions::closeout::typed_time;
use leftoff_ledger::{Id, Result};
use leftoff_work::checkpoint::{Answers, Closeout, WorkOutcome};
use leftoff_work::codes::MISSING_ANSWERS;
use leftoff_work::packet::Packet;
use leftoff_work::session::PlanStatus;
use leftoff_work::snapshot::Freshness;
use leftoff_work::{Named, text};

use crate::output::{DIM, ago};

struct Interview<'a> {
    workspace: &'a mut Workspace,
    draft: Id,
    at: Option<leftoff_ledger::Time>,
    answers: Answers,
}

/// Fills in the closeout's answers, and returns the draft that holds them.
pub fn ask(workspace: &mut Workspace, closeout: &mut Closeout) -> Result<Id> {
    Closeout { degraded: true, ..closeout.clone() }.validate()?;
    let mut at = closeout.at.as_deref().map(typed_time).transpose()?;
    if let Some(session) = &closeout.session {
        at = at.or(Some(workspace.session(Some(session), &Default::default())?.summary.last_active_at));
    }
    // A draft with no time would be given today's checkout, which says nothing of earlier work.
    at = at.or(closeout.retroactive.then(leftoff_host::now));
    let observed = if closeout.retroactive { Packet::default() } else { workspace.packet(true)? };
    show(&observed);
    let earlier = workspace.abandoned_draft()?.filter(|_| !closeout.retroactive);
    let mut interview = Interview { workspace, draft: Id::random(), at, answers: Answers::default() };
    if let Some(draft) = earlier {
        let question = format!("Go on with the closeout that you began {}?", ago(draft.at));
        if interview.answered(Confirm::new(&question).with_default(true).prompt())? {
            (interview.draft, interview.answers) = (draft.id, draft.value.answers);
        }
    }
    interview.ask_all(&observed)?;
    let missing = interview.answers.missing();
    if !missing.is_empty() {
        let question = format!("Record it as degraded, with this missing: {}?", missing.join(", "));
        let agreed = Confirm::new(&question).with_default(false).prompt();
        let agreed = agreed.and_then(|agreed| agreed.then_some(true).ok_or(InquireError::OperationCanceled));
        closeout.degraded = interview.answered(agreed)?;
    }
    closeout.answers = interview.answers;
    Ok(interview.draft)
}

fn show(observed: &Packet) {
    let files: Vec<String> =
        observed.checkout.iter().flat_map(|checkout| &checkout.files).map(|file| file.path.clone()).collect();
    let changed = (!files.is_empty()).then(|| format!("Changed: {}", text::some_of(&files, files.len(), 8)));
    let ran = observed.commands.iter().take(5).map(|run| {
        format!("{}, {}: {}", run.describe_exit(), run.comparison.describe(), text::line(&run.command, 100))
    });
    let unknown = observed
        .unknown
        .iter()
        .take(3)
        .map(|call| format!("Outcome unknown: {}", text::line(&call.command, 100)));
    changed.into_iter().chain(ran).chain(unknown).for_each(|line| anstream::eprintln!("{DIM}{line}{DIM:#}"));
}

impl Interview<'_> {
    fn ask_all(&mut self, observed: &Packet) -> Result<()> {
        if self.answers.outcome.is_none() {
            let choice = Select::new(
                "How does the work stand?",
                WorkOutcome::ALL.iter().map(|outcome| outcome.name()).collect(),
            )
            .prompt();
            self.answers.outcome = WorkOutcome::parse(self.answered(choice)?);
            self.save()?;
        }
        if self.answers.summary.is_none() {
            self.answers.summary = self.text("What was done?", None)?;
            self.save()?;
        }
        if self.answers.next.is_none() {
            let planned =
                observed.plan.iter().find(|item| item.status != PlanStatus::Completed).map(|item| &item.text);
            self.answers.next =
                self.text("What comes next?", planned.or(observed.next.as_ref().map(|next| &next.text)))?;
            self.save()?;
        }
        while let Some(blocker) = self.text("A blocker? (Enter for none)", None)? {
            self.answers.blockers.push(blocker);
            self.save()?;
        }
        let doubtful = observed
            .commands
            .iter()
            .filter(|run| run.failed || (run.check && run.comparison.freshness != Freshness::Fresh));
        for command in doubtful.map(|run| &run.command).take(3) {
            let question = format!("Does {} still have to be run?", text::code(command, 100));
            if !self.answers.needs_check.contains(command)
                && self.answered(Confirm::new(&question).with_default(true).prompt())?
            {
                self.answers.needs_check.push(command.clone());
                self.save()?;
            }
        }
        Ok(())
    }

    /// `None` for a blank answer. Enter alone takes what is `offered`.
    fn text(&self, question: &str, offered: Option<&String>) -> Result<Option<String>> {
        let offered = offered.map(|offered| text::line(offered, text::FIELD_BYTES_MAX));
        let prompt = Text { default: offered.as_deref(), ..Text::new(question) };
        text::field("answer", Some(&self.answered(prompt.prompt())?))
    }

    fn save(&mut self) -> Result<()> {
        self.workspace.save_draft(self.draft, &self.answers, self.at)
    }

    fn answered<T>(&self, answer: Result<T, InquireError>) -> Result<T> {
        answer.map_err(|error| {
            let hint = match self.answers == Answers::default() {
                true => "Nothing was recorded. Run `leftoff closeout` again, or give the answers as flags.",
                false => "Your answers so far are saved. Go on with `leftoff closeout`, or keep them as they are with `leftoff recover`.",
            };
            let cause = match error {
                InquireError::OperationCanceled | InquireError::OperationInterrupted => String::new(),
                error => format!(": {error}"),
            };
            MISSING_ANSWERS.error(format!("the closeout was not finished{cause}")).hint(hint)
        })
    }
}
