//! A crash-safe log of ops, and the records that follow from it.
//!
//! The set of ops is the truth. Records, indexes and caches are a function of that set, whatever
//! order its members arrived in. This crate knows no feature: a feature registers a [`Kind`].

mod apply;
mod batch;
mod blob;
pub mod bundle;
mod cell;
mod choose;
pub mod codes;
mod crash;
mod database;
mod error;
mod frame;
mod generation;
mod id;
mod index;
mod intake;
mod kind;
mod lock;
mod log;
mod mirror;
mod op;
mod progress;
mod prune;
mod purge;
mod rebuild;
mod record;
pub mod redact;
mod revise;
mod search;
mod spool;
mod store;
mod time;
mod transfer;
mod tx;
mod view;

pub use batch::{Answer, Author, Batch, Request};
pub use blob::{BlobId, NewBlobs};
pub use crash::crash_point;
pub use database::{FORMAT, format};
pub use error::{Code, Error, IoContext, Outcome, Result};
pub use generation::{create_private_dir, sync_dir};
pub use id::Id;
pub use index::{Key, Page, Paging, Range};
pub use intake::{Intake, Parcel};
pub use kind::{Kind, KindDef, Schema, Scope};
pub use lock::Lock;
pub use log::LoggedOp;
pub use mirror::Frames;
pub use op::{Body, Change, FieldWrite, Header, Op, Write};
pub use progress::Progress;
pub use prune::{Pruning, Tombstones};
pub use purge::Sightings;
pub use rebuild::Rebuild;
pub use record::{Conflict, Record, Side};
pub use revise::{Merged, Reverted};
pub use search::{Found, Matches, Text};
pub use spool::{Spool, Spooled};
pub use store::{Access, Ledger};
pub use time::Time;
pub use transfer::Received;
pub use tx::Tx;
pub use view::{View, only};
