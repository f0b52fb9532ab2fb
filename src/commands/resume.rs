use leftoff_ledger::Result;

use crate::context::Context;
use crate::output::{BAD, BOLD, DIM};

#[derive(clap::Args, Default)]
pub struct Arguments {
    /// The most to print, in tokens of 3 bytes [default: 2000]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
}

pub fn run(arguments: Arguments, context: &mut Context) -> Result<()> {
    let resumed = context.reader()?.resume(arguments.budget)?;
    context.output.data(&resumed, |resumed| highlighted(&resumed.text))
}

/// Recorded text is always quoted or indented, so a line's start tells whose it is.
pub fn highlighted(packet: &str) -> String {
    let line = |line: &str| match line.split_once(':') {
        _ if line.starts_with('#') => format!("{BOLD}{line}{BOLD:#}\n"),
        Some((mark @ ("INTERRUPTED" | "UNKNOWN"), rest)) => format!("{BAD}{mark}{BAD:#}:{rest}\n"),
        Some(("Left out", _)) => format!("{DIM}{line}{DIM:#}\n"),
        _ => format!("{line}\n"),
    };
    packet.lines().map(line).collect()
}
