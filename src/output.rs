//! Printing: data to standard output, all else to standard error, and one JSON object under `--json`.

use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use leftoff_ledger::{Answer, Envelope, Error, Outcome, Page, Result, Time, codes};
use leftoff_work::{text, when};
use serde::Serialize;

use crate::table::Table;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const ID: Style = AnsiColor::Cyan.on_default();

pub fn ago(at: Time) -> String {
    when::ago(at.millis(), leftoff_host::now().millis())
}

/// Lines that may hold recorded text.
pub fn inert_lines(lines: impl IntoIterator<Item = String>) -> String {
    text::inert(&lines.into_iter().collect::<Vec<_>>().join("\n")).into_owned()
}

#[derive(Clone, Copy)]
pub struct Output {
    json: bool,
}

/// A reader that has gone away wanted no more, which is no failure.
fn written(result: std::io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(codes::IO.error(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Prints text that may hold our own styles. Recorded text in it must already be inert.
    pub fn print(&self, styled: &str) -> Result<()> {
        let line_end = if styled.is_empty() || styled.ends_with('\n') { "" } else { "\n" };
        let is_plain = anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never;
        let text =
            if is_plain { anstream::adapter::strip_str(styled).to_string() } else { styled.to_owned() };
        self.print_bytes((text + line_end).as_bytes())
    }

    pub fn print_bytes(&self, bytes: &[u8]) -> Result<()> {
        written(std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush()))
    }

    fn print_json<T: Serialize>(&self, envelope: &Envelope<T>) -> Result<()> {
        self.print_bytes((text::json(envelope)? + "\n").as_bytes())
    }

    /// Prints the answer to a write. `words` say it to a person.
    pub fn answer<T: Serialize>(&self, answer: &Answer<T>, words: impl FnOnce(&T) -> String) -> Result<()> {
        self.answer_noting("Already done; nothing was changed.", answer, words)
    }

    /// As [`Self::answer`], for a command that ran now or earlier. Of an earlier run it prints the output's `tail`.
    pub fn receipt<T: Serialize>(&self, answer: &Answer<T>, tail: Option<&str>) -> Result<()> {
        let tail = tail.filter(|_| answer.outcome == Outcome::AlreadyApplied).unwrap_or_default();
        self.answer_noting("Not run again. This is the recorded result.", answer, |_| {
            text::inert(tail).into_owned()
        })
    }

    fn answer_noting<T: Serialize>(
        &self,
        when_repeated: &str,
        answer: &Answer<T>,
        words: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        if self.json {
            return self.print_json(&answer.into());
        }
        if answer.outcome == Outcome::AlreadyApplied {
            self.note(when_repeated);
        }
        self.print(&words(&answer.data))
    }

    pub fn data<T: Serialize>(&self, data: &T, words: impl FnOnce(&T) -> String) -> Result<()> {
        self.answer(&Answer::new(data), |data| words(data))
    }

    /// Prints a page as a table. `when_empty` says what would fill it.
    pub fn list<T: Serialize>(
        &self,
        page: &Page<T>,
        when_empty: &str,
        row: impl Fn(&mut Table, &T),
    ) -> Result<()> {
        self.list_within(page, page, when_empty, row)
    }

    /// As [`Self::list`], where the JSON answer holds more than the page.
    pub fn list_within<T>(
        &self,
        whole: &impl Serialize,
        page: &Page<T>,
        when_empty: &str,
        row: impl Fn(&mut Table, &T),
    ) -> Result<()> {
        self.data(whole, |_| {
            let mut table = Table::default();
            page.items.iter().for_each(|item| row(table.row(), item));
            table.fitted()
        })?;
        self.after_page(page, when_empty);
        Ok(())
    }

    /// Says how to get the rest of a list, or why there is nothing in it.
    pub fn after_page<T>(&self, page: &Page<T>, when_empty: &str) {
        match &page.next {
            Some(cursor) => self.note(&format!("More: --cursor {cursor}, or --limit 0 for all.")),
            None if page.items.is_empty() => self.note(when_empty),
            None => {}
        }
    }

    /// A remark for a person. A program that asked for JSON has it in the data.
    pub fn note(&self, text: &str) {
        if !self.json {
            let _ = writeln!(anstream::stderr(), "{DIM}{}{DIM:#}", text::inert(text));
        }
    }

    pub fn warn(&self, text: &str) {
        let _ = writeln!(anstream::stderr(), "{CAUTION}Warning:{CAUTION:#} {}", text::inert(text));
    }

    /// Prints the error, and returns its exit code.
    pub fn fail(&self, error: &Error) -> u8 {
        let (outcome, hint) = (error.outcome(), error.advice());
        if !self.json || self.print_json(&error.into()).is_err() {
            let mut stderr = anstream::stderr();
            let _ = writeln!(stderr, "{BAD}Error:{BAD:#} {}", text::inert(&error.message));
            if let Some(fields) = error.data.as_ref().filter(|_| outcome == Outcome::NotSaved) {
                let _ = writeln!(stderr, "{BOLD}Not saved:{BOLD:#} {}", text::inert(&fields.to_string()));
            }
            let _ = writeln!(stderr, "{BOLD}Hint:{BOLD:#} {}", text::inert(hint));
        }
        outcome.exit_code()
    }
}
