//! Remembering how new the imported files were, so that an older one takes nothing back.

use leftoff_ledger::{Id, Kind, Result, Scope, Time, Tx, View};
use serde::{Deserialize, Serialize};

/// The newest version of a file that was imported here. An older one only adds what is missing.
#[derive(Serialize, Deserialize)]
pub struct Source {
    at: Time,
}

impl Kind for Source {
    const NAME: &'static str = "source";
    const SCOPE: Scope = Scope::Local;
}

impl Source {
    pub(super) fn has_newer(view: &View<'_>, origin: Id, at: Time) -> Result<bool> {
        Ok(view.get::<Self>(origin.child(Self::NAME))?.is_some_and(|newest| newest.at > at))
    }

    pub(super) fn record(tx: &mut Tx<'_>, origin: Id, at: Time) -> Result<()> {
        tx.put(origin.child(Self::NAME), &Self { at })
    }
}
