//! Sync: the union of this store's ops and a remote's, through a folder or a git repository.
//!
//! [`Exchange`] is the whole protocol, over any [`Transport`]. The rest finds remotes, and says when to run it.

mod actions;
mod automatic;
mod chunk;
mod compare;
mod exchange;
mod folder;
mod git;
mod merge;
mod pace;
mod places;
mod pull;
mod push;
mod remote;
mod source;
mod standing;
mod state;
mod work;

pub use actions::{Added, SyncRequest, Synced, clone};
pub(crate) use automatic::Occasion;
pub use compare::{Comparison, Difference};
pub use exchange::{Audience, Exchange, Limits, Report, Transport};
pub use remote::{Medium, Remote};
pub use source::Source;
pub use state::State;
