//! Following a log as it grows.

use std::ops::ControlFlow;

use leftoff_ledger::Result;

use super::wire::{Cursor, Event};
use crate::Workspace;
use crate::actions::log::entry;

impl Workspace {
    /// The ops after `seq`, oldest first. Here an op's mark is its own identity.
    pub fn events_after(&mut self, seq: i64, limit: usize) -> Result<Vec<Event>> {
        self.read(|_, view| {
            let mut events = Vec::new();
            let _ =
                view.each_op_in(seq.saturating_add(1)..=seq.saturating_add(limit as i64), true, |logged| {
                    let cursor = Cursor { seq: logged.seq, mark: logged.op.identity() };
                    events.push(Event { seq: logged.seq, cursor, sender: None, op: entry(logged.op, false) });
                    Ok(ControlFlow::Continue(()))
                })?;
            Ok(events)
        })
    }
}
