use std::io::{BufWriter, ErrorKind, Write};
use std::path::PathBuf;

use leftoff_ledger::{Page, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::text;

use crate::context::Context;

#[derive(clap::Args)]
#[command(
    after_help = "It writes lanes, checkpoints and the graph, which `leftoff import` reads back. Traces and snapshots stay here."
)]
pub struct Arguments {
    /// Write to this file; only an earlier export is replaced
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// Standard output, which remembers whether its reader has gone away.
struct Pipe {
    closed: bool,
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        std::io::stdout()
            .write(bytes)
            .inspect_err(|error| self.closed = error.kind() == ErrorKind::BrokenPipe)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        std::io::stdout().flush()
    }
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    // Whoever means to share one lane must not hand over all of them.
    if context.global.lane.is_some() {
        return Err(BAD_INPUT
            .error("an export holds every lane, since links join them")
            .hint("Leave out --lane. For one lane's account: leftoff handoff --lane NAME"));
    }
    let output = context.output;
    if let Some(file) = arguments.output.filter(|file| file != "-") {
        let records = context.reader()?.export_to(&file)?;
        let file = file.to_string_lossy();
        return output.data(&serde_json::json!({ "file": file, "records": records }), |_| {
            format!("Wrote {} to {}", text::count(records, "record"), text::line(&file, 4096))
        });
    }
    if context.global.json {
        let mut lines = Vec::new();
        context.reader()?.export(&mut lines)?;
        let items = serde_json::Deserializer::from_slice(&lines)
            .into_iter::<serde_json::Value>()
            .collect::<Result<_, _>>()?;
        return output.data(&Page { items, next: None }, |_| String::new());
    }
    let mut pipe = BufWriter::new(Pipe { closed: false });
    match context.reader()?.export(&mut pipe) {
        Err(_) if pipe.get_ref().closed => Ok(()),
        exported => exported.and_then(|_| output.print_bytes(&pipe.into_parts().1.unwrap_or_default())),
    }
}
