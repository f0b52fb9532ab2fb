//! Sync: the union of this store's ops and a remote's, through a folder, a git repository or a hub.
//!
//! [`Exchange`] is the protocol over any [`Transport`] of files, or over a hub's log. The rest finds remotes,
//! and says when to run it.

mod actions;
mod arbiter;
mod automatic;
mod chunk;
mod compare;
mod exchange;
mod folder;
mod git;
mod hub;
mod link;
mod merge;
mod pace;
mod places;
mod pull;
mod push;
mod receive;
mod remote;
mod renewal;
mod scrub;
mod source;
mod standing;
mod state;
mod work;

pub use actions::{Added, SyncRequest, Synced, clone};
pub(crate) use arbiter::Arbiter;
pub(crate) use automatic::Occasion;
pub use compare::{Comparison, Difference};
pub use exchange::{Audience, Exchange, Limits, Report, Transport};
pub use link::each_bundle;
pub use remote::{Medium, Remote};
pub use source::Source;
pub use state::State;
