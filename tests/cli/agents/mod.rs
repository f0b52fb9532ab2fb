//! Agent clients: set-up, hooks, `continue` and transcripts.

mod buffered_rows;
mod canaries;
mod continuing;
mod hooks;
#[cfg(feature = "clients")]
mod real;
mod setup;
mod stand_in;
