//! Asking a person before something that cannot be taken back.

use std::io::{IsTerminal, Write};

use leftoff_host::Environment;
use leftoff_ledger::Result;
use leftoff_work::text;

use crate::context::Context;

pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Only a typed yes counts.
pub fn agrees(preamble: &str, question: &str) -> bool {
    let mut answer = String::new();
    write!(std::io::stderr(), "{}{question} [y/N] ", text::inert(preamble)).is_ok()
        && std::io::stdin().read_line(&mut answer).is_ok()
        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

/// Asks a person before something is erased. With nobody to ask, the preview is all that happens.
pub fn confirm_erasing(
    context: &Context,
    act: &str,
    preview: &impl serde::Serialize,
    words: &str,
) -> Result<()> {
    Environment::read()?.require_person(act)?;
    if context.global.yes {
        return Ok(());
    }
    if !context.global.json {
        context.output.print(words)?;
    }
    let question = inquire::Confirm::new("Go on? It cannot be undone.").with_default(false);
    if context.can_prompt() && question.prompt().unwrap_or(false) {
        return Ok(());
    }
    let why = if context.can_prompt() { "that was not confirmed" } else { "that was a preview" };
    Err(leftoff_host::codes::NOT_CONFIRMED
        .error(format!("{why}, and nothing was changed"))
        .hint("To go ahead, run the same command with --yes.")
        .data(serde_json::to_value(preview)?))
}
