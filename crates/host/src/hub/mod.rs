//! This machine's side of a hub.

mod watch;
pub mod wire;
