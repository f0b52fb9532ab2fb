//! The clients' own transcripts, read for sessions that no hook saw. Their formats are internal, so a row
//! that is torn or not understood is passed over.

mod claude;
mod codex;
mod finding;
mod gemini;
mod importing;
mod pi;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use finding::recognise;
pub(crate) use finding::started_in;
pub use importing::Imported;
use leftoff_ledger::Time;
use leftoff_work::session::Client;
use leftoff_work::trace::Happening;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::hook::payload::{Lossy, part};

/// What the rows so far have told.
#[derive(Default)]
struct Told {
    session_id: Option<String>,
    branch: Option<String>,
    /// The time and the folder of the latest row that gave them.
    at: Option<Time>,
    dir: Option<PathBuf>,
    /// Those of the latest row, each with its folder if it has one of its own.
    happenings: Vec<(Happening, Option<PathBuf>)>,
    /// What rows before it told, and was held back until now.
    overdue: Vec<Overdue>,
}

struct Overdue {
    at: Time,
    happening: Happening,
    /// It is the first of a turn whose prompt was never written.
    opens_turn: bool,
}

impl Told {
    fn push(&mut self, happening: Happening) {
        self.happenings.push((happening, None));
    }

    fn note_time(&mut self, at: Option<Time>) {
        self.at = at.or(self.at);
    }
}

trait Format {
    fn read(&mut self, row: &str, told: &mut Told) -> serde_json::Result<()>;

    /// Tells what was waiting for a row that never came.
    fn finish(&mut self, _: &mut Told) {}
}

fn format(client: Client) -> Box<dyn Format> {
    match client {
        Client::Claude => Box::<claude::Claude>::default(),
        Client::Codex => Box::<codex::Codex>::default(),
        Client::Gemini => Box::new(gemini::Gemini),
        Client::Pi => Box::new(pi::Pi),
    }
}

/// A message's content, which is a string or a list of blocks.
fn text_of(content: Option<&RawValue>) -> String {
    #[derive(Deserialize)]
    struct Block {
        text: Option<Lossy>,
    }
    if content.is_some_and(|content| content.get().starts_with('"')) {
        return part::<Lossy>(content).0;
    }
    let texts = part::<Vec<Block>>(content).into_iter().filter_map(|block| Some(block.text?.0));
    texts.collect::<Vec<_>>().join("\n")
}
