//! Writing to the graph.

mod authorship;
mod change;
mod create;
mod fields;
mod links;

pub use authorship::{confirm, disown_above, disown_through};
pub use change::{Edit, edit, note, remove};
pub use create::{Add, Decide, Setting, add, decide};
pub use fields::TITLE_BYTES_MAX;
pub(crate) use links::store_link;
pub use links::{link, unlink};
