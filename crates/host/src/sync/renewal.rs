//! Keeping the leases of the claims that are held on this machine.

use std::path::PathBuf;

use leftoff_ledger::{Id, Ledger, Result};
use leftoff_work::task;

use crate::hub::Client;
use crate::hub::wire::{Renewal, Renewed};
use crate::local::Local;
use crate::now;

/// So several tries can fail before a lease runs out.
const RENEWALS_PER_TERM: i64 = 12;
const RETRY_MICROS: i64 = 300_000_000;

/// The file that says when the next renewal is due. It is there only while claims are held here.
pub(super) struct Due(pub PathBuf);

impl Due {
    fn set(&self, in_micros: i64) {
        let _ = std::fs::write(&self.0, (now().micros() + in_micros).to_string());
    }

    /// A yes puts the next one off, so that a hub that is down holds up few hooks.
    pub fn has_come(&self) -> bool {
        let due = std::fs::read_to_string(&self.0).ok().map(|text| text.parse::<i64>().unwrap_or_default());
        due.filter(|due| *due <= now().micros()).map(|_| self.set(RETRY_MICROS)).is_some()
    }

    /// `asking` is the session whose activity this is.
    pub fn renew(&self, ledger: &Ledger, client: &Client, asking: Option<Id>) -> Result<()> {
        let fences = ledger.read(|view| task::fences_held_here(view, &Local::default(), asking))?;
        if fences.is_empty() {
            let _ = std::fs::remove_file(&self.0);
            return Ok(());
        }
        self.set(RETRY_MICROS);
        let renewed: Renewed = client.call("leases", &serde_json::json!(Renewal { fences }))?.data;
        self.set(renewed.lease_seconds.min(u32::MAX.into()) as i64 * 1_000_000 / RENEWALS_PER_TERM);
        Ok(())
    }
}
