//! The work graph: goals, options, decisions, actions, outcomes, observations and tasks, joined by typed links.

pub mod activity;
mod annotation;
pub mod board;
mod cycle;
mod derive;
pub mod draw;
pub mod edit;
mod link;
pub mod list;
pub mod neighbourhood;
mod node;
pub mod outline;
pub mod search;
pub mod show;
pub mod undo;
pub mod walk;

pub use annotation::{Attachment, Label, Note};
pub(crate) use cycle::with_wholes;
pub use derive::WAITING_COUNTED_MAX;
pub use link::{Link, LinkType};
pub use node::{
    Confirmation, Derived, Imported, Made, Node, NodeKind, NodeSummary, Status, aliased, find,
    get_even_if_removed,
};
