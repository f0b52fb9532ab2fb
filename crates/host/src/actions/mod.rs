//! What can be done in a workspace. Each action is defined once, here; interfaces only adapt it.

pub mod check;
pub mod closeout;
mod diff;
mod exchange;
mod graph;
mod handoff;
mod lanes;
pub mod log;
pub mod overview;
mod projects;
mod query;
mod restore;
mod resume;
mod sessions;
mod snapshots;
mod stretch;
pub mod tasks;

pub use diff::{Against, FileDiff};
pub use projects::{init, review_all};
pub use query::{CheckpointDetail, Reach, Shown};
pub use restore::{Restore, Restored};
pub use resume::Resumed;
pub use sessions::SessionTrace;
pub(crate) use snapshots::is_unsaved;
pub use snapshots::{SnapshotDetail, SnapshotFile, workspace_of_snapshot};
pub use stretch::Stretch;
