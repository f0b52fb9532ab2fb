//! Runs real coding-agent clients against a scripted model on loopback, and a throwaway [`postgres`].
//!
//! This is test support, so whatever goes wrong is a panic that says why.
//!
//! ```no_run
//! use leftoff_drill::{Client, Home, Step};
//!
//! # let repository = std::path::Path::new("payments-api");
//! let home = Home::new();
//! let mut run = home
//!     .agent(Client::Claude, repository)
//!     .script([Step::write("NOTES.md", "Retry.\n"), Step::shell("touch began; sleep 600")])
//!     .start("Run the migration");
//! run.wait_for_file("began");
//! run.kill();
//!
//! let mut next = home.agent(Client::Codex, repository).start("Go on");
//! next.finish();
//! assert!(next.requests()[0].text().contains("Go on"));
//! ```

mod agent;
mod api;
mod client;
mod family;
mod home;
pub mod postgres;
mod request;
mod run;
mod script;
mod server;

pub use agent::{Agent, Served};
pub use client::Client;
pub use home::{Home, node_modules};
pub use request::ModelRequest;
pub use run::Run;
pub use script::Step;
