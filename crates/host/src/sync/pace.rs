//! How often a personal remote is synced in the middle of a turn: as often as a tenth of the time pays for.
//!
//! Each sync puts a remote in debt for ten times as long as it took. So a quick one gets every change, and a slow
//! one holds the agent up little.

use std::path::PathBuf;
use std::time::Duration;

use leftoff_ledger::Time;

const COST_FACTOR: i64 = 10;
const CREDIT_MICROS: i64 = 60_000_000;
/// No sync runs up more, so it means that the clock was set back.
const DEBT_MICROS_MAX: i64 = 4 * CREDIT_MICROS;

/// The file that says when the debt is paid. It is safe to lose.
pub(super) struct Pace(pub PathBuf);

impl Pace {
    fn debt_micros(&self, now: Time) -> i64 {
        let paid_at = std::fs::read_to_string(&self.0).ok().and_then(|text| text.parse::<i64>().ok());
        let debt = paid_at.map(|at| at.saturating_sub(now.micros()));
        debt.filter(|debt| (0..=DEBT_MICROS_MAX).contains(debt)).unwrap_or(0)
    }

    pub fn allows(&self, now: Time) -> bool {
        self.debt_micros(now) < CREDIT_MICROS
    }

    /// A failure uses up the credit too, since the next try would most likely fail as well.
    pub fn charge(&self, now: Time, took: Duration, has_failed: bool) {
        let debt = self.debt_micros(now).max(if has_failed { CREDIT_MICROS } else { 0 });
        let paid_at = now.micros() + debt + COST_FACTOR * took.as_micros() as i64;
        let _ = std::fs::write(&self.0, paid_at.to_string());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_remote_gets_a_tenth_of_the_time_and_a_quick_one_every_change() {
        let syncs_in_an_hour = |took: Duration| {
            let dir = tempfile::tempdir().unwrap();
            let pace = Pace(dir.path().join("pace"));
            let calls = (0..720).map(|call| Time::from_micros(call * 5_000_000));
            calls
                .filter(|at| pace.allows(*at))
                .map(|at| pace.charge(at, took, false))
                .fold(0, |count, ()| count + 1)
        };
        assert_eq!(syncs_in_an_hour(Duration::from_millis(400)), 720);
        assert_eq!(syncs_in_an_hour(Duration::from_secs(2)), 183);
    }
}
