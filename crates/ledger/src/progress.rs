//! How long work says how far it has come.

use std::sync::Arc;

const STEPS_A_REPORT: u64 = 1024;

type Listener = dyn Fn(&'static str, u64, u64) + Send + Sync;

/// The default tells nobody.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<Listener>>);

impl Progress {
    /// `listener` gets the stage, the steps done and the steps in all, which is 0 where it is not known.
    pub fn to(listener: impl Fn(&'static str, u64, u64) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(listener)))
    }

    pub fn report(&self, stage: &'static str, done: u64, total: u64) {
        if let Some(listener) = &self.0 {
            listener(stage, done, total);
        }
    }

    /// Cheap enough to call for every op.
    pub fn step(&self, stage: &'static str, done: u64, total: u64) {
        if done.is_multiple_of(STEPS_A_REPORT) {
            self.report(stage, done, total);
        }
    }
}
