//! Gaps: moments at which a hook could not record what it was told.

use leftoff_ledger::{Key, Kind, Record, Result, Scope, Time, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::dismissal::Dismissal;

const SHOWN_MAX: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    pub at: Time,
    pub cause: String,
}

impl Kind for Gap {
    const NAME: &'static str = "gap";
    const SCOPE: Scope = Scope::Local;

    fn index(gap: &Record<Self>) -> Vec<Key> {
        vec![Key::new("g").time(gap.at)]
    }
}

impl Gap {
    /// The gaps since `since`, newest first. Dismissing one dismisses those before it too.
    pub fn since(view: &View<'_>, since: Time) -> Result<Vec<Record<Self>>> {
        let mut gaps = Vec::new();
        for gap in view.list::<Self>(Key::new("g").descending().since(since), SHOWN_MAX)? {
            if Dismissal::covers(view, gap.id, gap.at)? {
                break;
            }
            gaps.push(gap);
        }
        Ok(gaps)
    }
}
