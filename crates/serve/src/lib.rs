//! The interfaces that serve: thin adapters over the actions of a workspace.

pub mod api;
pub mod backend;
pub mod codes;
pub mod hub;
pub mod local;
pub mod mcp;
mod runtime;
pub mod tools;
mod web;
