//! This machine's side of a hub.

mod address;
mod client;
mod logins;
mod watch;
pub mod wire;

pub use address::{Address, is_loopback};
pub use client::Client;
pub(crate) use client::Fetched;
pub use logins::{login, logout};
pub use watch::Heard;
