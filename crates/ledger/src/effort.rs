//! Counting what a piece of work costs SQLite.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Ledger, Result};

impl Ledger {
    /// Runs `work`, and also gives about how many instructions SQLite ran for it. Unlike a time, that
    /// is the same on every run, so a test can hold a cost to its bound.
    pub fn effort<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> Result<(R, u64)> {
        let steps = Arc::new(AtomicU64::new(0));
        let counter = Arc::clone(&steps);
        let count = move || {
            counter.fetch_add(1, Ordering::Relaxed);
            false
        };
        self.connection.progress_handler(1, Some(count))?;
        let result = work(self);
        self.connection.progress_handler(0, None::<fn() -> bool>)?;
        Ok((result, steps.load(Ordering::Relaxed)))
    }
}
