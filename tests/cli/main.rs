//! The command line, used as people and agents use it. One binary, so that it links once.

mod agents;
mod core;
mod flows;
mod graph;
mod mcp;
mod snapshots;
mod support;
