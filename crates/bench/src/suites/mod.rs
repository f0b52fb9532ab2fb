//! The suites. Each prints its own section.

mod crews;
mod effects;
mod graph;
mod hub;
mod ledger;
mod mcp;
mod repair;
mod shapes;
mod snapshots;
mod sync;
mod transcripts;
mod waiting;
mod web;

use anyhow::Result;

use crate::Bench;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Suite {
    Ledger,
    Snapshots,
    Graph,
    Waiting,
    Mcp,
    Transcripts,
    Effects,
    Repair,
    Sync,
    Crews,
    Web,
    Hub,
    Shapes,
}

impl Suite {
    pub fn run(self, bench: &Bench) -> Result<()> {
        let (title, run): (_, fn(&Bench) -> Result<()>) = match self {
            Self::Ledger => ("Reads, writes and hooks", ledger::run),
            Self::Snapshots => ("Snapshots", snapshots::run),
            Self::Graph => ("The work graph", graph::run),
            Self::Waiting => ("Waiting for a task", waiting::run),
            Self::Mcp => ("MCP", mcp::run),
            Self::Transcripts => ("Transcripts", transcripts::run),
            Self::Effects => ("Effects", effects::run),
            Self::Repair => ("Doctor and repair", repair::run),
            Self::Sync => ("Sync", sync::run),
            Self::Crews => ("Crews", crews::run),
            Self::Web => ("The web app", web::run),
            Self::Hub => ("The hub", hub::run),
            Self::Shapes => ("Odd shapes", shapes::run),
        };
        println!("\n## {title}");
        run(bench)
    }
}
