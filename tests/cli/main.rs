//! The command line, used as people and agents use it. One binary, so that it links once.

mod agents;
mod core;
#[cfg(feature = "clients")]
mod crews;
mod flows;
mod fuzz;
mod graph;
mod hub;
mod manual;
mod mcp;
mod repair;
mod snapshots;
mod support;
mod sync;
mod web;
