//! The features of leftoff, and the packet that sums them up.
//!
//! Nothing here touches a terminal, the network, a process or the clock. What only a machine can
//! see comes in as an observation, or through [`Machine`].

pub mod checkpoint;
pub mod codes;
pub mod crew;
pub mod dismissal;
pub mod effect;
pub mod exchange;
pub mod flow;
pub mod gap;
pub mod graph;
pub mod lane;
pub mod machine;
mod named;
pub mod packet;
pub mod reconcile;
pub mod retention;
pub mod review;
pub mod role;
pub mod session;
pub mod shell;
pub mod snapshot;
pub mod task;
pub mod text;
pub mod trace;
pub mod when;

use leftoff_ledger::{KindDef, Schema};
pub use machine::Machine;
pub use named::Named;

pub const SCHEMA: Schema = &[
    KindDef::of::<checkpoint::Checkpoint>(),
    KindDef::of::<checkpoint::Draft>(),
    KindDef::of::<crew::Member>(),
    KindDef::of::<dismissal::Dismissal>(),
    KindDef::of::<effect::Effect>(),
    KindDef::of::<effect::EffectRun>(),
    KindDef::of::<effect::Witness>(),
    KindDef::of::<exchange::Source>(),
    KindDef::of::<flow::Flow>(),
    KindDef::of::<flow::Step>(),
    KindDef::of::<flow::Trust>(),
    KindDef::of::<flow::approval::Approval>(),
    KindDef::of::<flow::approval::Waiver>(),
    KindDef::of::<flow::review::Review>(),
    KindDef::of::<flow::submission::Submission>(),
    KindDef::of::<gap::Gap>(),
    KindDef::of::<graph::Attachment>(),
    KindDef::of::<graph::Label>(),
    KindDef::of::<graph::Link>(),
    KindDef::of::<graph::Node>(),
    KindDef::of::<graph::Note>(),
    KindDef::of::<lane::Lane>(),
    KindDef::of::<session::Run>(),
    KindDef::of::<session::Session>(),
    KindDef::of::<snapshot::Loss>(),
    KindDef::of::<snapshot::Snapshot>(),
    KindDef::of::<snapshot::Worktree>(),
    KindDef::of::<task::Lapse>(),
    KindDef::of::<trace::Call>(),
    KindDef::of::<trace::Turn>(),
];

/// For `skip_serializing_if`: a default value takes no room in the store.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
