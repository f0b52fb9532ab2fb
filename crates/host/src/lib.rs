//! What leftoff does on one machine: it finds the project, looks at git and at processes, and then
//! hands what it saw to the features. Observations are gathered before the writer lock is taken.

pub mod actions;
mod caller;
pub mod codes;
mod command;
pub mod crew;
pub mod doctor;
pub mod effect;
mod environment;
mod files;
pub mod flow;
mod git;
pub mod hook;
mod hosted;
pub mod http;
pub mod hub;
pub mod launch;
mod local;
mod paths;
pub mod process;
pub mod project;
pub mod repair;
mod scan;
pub mod setup;
mod site;
pub mod sync;
pub mod transcript;
pub mod update;
mod visitor;
mod workspace;
mod write;

pub use environment::{Environment, local_time, now};
pub use files::{read_text, replace_file};
pub use hosted::{Guest, overreach};
pub use visitor::Visitor;
pub use workspace::{Target, Workspace};
pub use write::Write;
