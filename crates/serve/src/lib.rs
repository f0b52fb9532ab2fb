//! The interfaces that serve: thin adapters over the actions of a workspace.

pub mod mcp;
pub mod tools;
