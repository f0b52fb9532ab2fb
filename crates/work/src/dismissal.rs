//! Dismissals: someone has seen an item, and it needs no more attention.

use leftoff_ledger::{Id, Key, Kind, Record, Result, Scope, Time, Tx, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Dismissal {
    pub item: Id,
    pub at: Time,
}

impl Kind for Dismissal {
    const NAME: &'static str = "dismissal";
    const SCOPE: Scope = Scope::Shared;

    fn index(dismissal: &Record<Self>) -> Vec<Key> {
        vec![key(dismissal.item).time(dismissal.at)]
    }
}

fn key(item: Id) -> Key {
    Key::new("x").id(item)
}

impl Dismissal {
    pub fn record(tx: &mut Tx<'_>, item: Id) -> Result<Record<Self>> {
        let at = tx.now();
        tx.create(&Self { item, at })
    }

    /// Whether `item` was dismissed after what happened `at`. A session that is resumed and killed
    /// again needs attention again.
    pub fn covers(view: &View<'_>, item: Id, at: Time) -> Result<bool> {
        Ok(view.last_time(key(item))?.is_some_and(|dismissed_at| dismissed_at >= at))
    }
}
