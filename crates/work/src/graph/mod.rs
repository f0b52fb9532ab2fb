//! The work graph: goals, options, decisions, actions, outcomes, observations and tasks, joined by typed links.

pub mod activity;
mod annotation;
pub mod board;
mod cycle;
mod depth;
mod derive;
pub mod draw;
pub mod edit;
mod find;
mod index;
mod link;
pub mod list;
pub mod neighbourhood;
mod node;
pub mod outline;
pub mod search;
pub mod show;
mod status;
mod summary;
pub mod undo;
pub mod walk;

pub use annotation::{Attachment, Label, Note};
pub(crate) use cycle::with_wholes;
pub(crate) use depth::depths;
pub use derive::WAITING_COUNTED_MAX;
pub(crate) use find::find_at;
pub use find::{aliased, find, get_even_if_removed};
pub use link::{Link, LinkType};
pub use node::{Confirmation, Derived, Imported, Made, Node};
pub use status::{NodeKind, Status};
pub use summary::NodeSummary;
