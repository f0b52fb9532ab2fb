//! The suites. Each prints its own section.

mod crews;
mod graph;
mod ledger;
mod mcp;
mod snapshots;
mod sync;

use anyhow::Result;

use crate::Bench;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Suite {
    Ledger,
    Snapshots,
    Graph,
    Mcp,
    Sync,
    Crews,
}

impl Suite {
    pub fn run(self, bench: &Bench) -> Result<()> {
        let (title, run): (_, fn(&Bench) -> Result<()>) = match self {
            Self::Ledger => ("Reads, writes and hooks", ledger::run),
            Self::Snapshots => ("Snapshots", snapshots::run),
            Self::Graph => ("The work graph", graph::run),
            Self::Mcp => ("MCP", mcp::run),
            Self::Sync => ("Sync", sync::run),
            Self::Crews => ("Crews", crews::run),
        };
        println!("\n## {title}");
        run(bench)
    }
}
