//! A progress bar for long work. It shows only on a terminal, and goes when its `Progress` is dropped.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use leftoff_ledger::Progress;

/// Quick work shows no bar.
const QUIET_FOR: Duration = Duration::from_millis(300);

/// Runs `work`, and takes the bar away before anything else is printed.
pub fn showing<R>(work: impl FnOnce(&Progress) -> R) -> R {
    let (bar, started) = (ProgressBar::no_length().with_finish(ProgressFinish::AndClear), Instant::now());
    work(&Progress::to(move |stage, done, total| {
        if started.elapsed() > QUIET_FOR {
            let template = if total == 0 { "{msg}…" } else { "{msg} {wide_bar} {human_pos}/{human_len}" };
            bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
            bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            });
            bar.set_message(stage);
        }
    }))
}
