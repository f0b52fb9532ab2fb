//! Effects, and flows with their gates, reviews and approvals.

mod effects;

use std::time::{Duration, Instant};

#[track_caller]
fn wait_for(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}
