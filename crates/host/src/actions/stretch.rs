//! Pages of a walk through the graph.

use std::collections::HashSet;

use leftoff_ledger::{Id, Page, Paging, Result};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Stretch<T> {
    #[serde(flatten)]
    pub page: Page<T>,
    /// There is more: on the next page, or past the depth that was asked for.
    pub truncated: bool,
}

/// A limit as it was given, where 0 means none.
pub(super) fn limit_or(limit: Option<usize>, default: usize) -> usize {
    Paging { limit: limit.or(Some(default)), cursor: None }.limit()
}

impl<T> Stretch<T> {
    /// `walk` gives at most so many items, and whether it stopped short. Which ones depends on that limit, so
    /// the first page is a bounded walk, and the others are cut from what the whole walk adds to it. A cursor
    /// is the first page's limit and a place in that rest.
    pub(super) fn of(
        paging: &Paging,
        limit_default: usize,
        id: impl Fn(&T) -> Id,
        mut walk: impl FnMut(usize) -> Result<(Vec<T>, bool)>,
    ) -> Result<Self> {
        let limit = limit_or(paging.limit, limit_default);
        let Some(cursor) = &paging.cursor else {
            let (items, truncated) = walk(limit)?;
            let next = (truncated && items.len() >= limit).then(|| format!("{limit}.0"));
            return Ok(Self { page: Page { items, next }, truncated });
        };
        let parts = cursor.split_once('.').and_then(|(first, place)| Some((first.parse().ok()?, place)));
        // With no place, slicing refuses the cursor.
        let (first_limit, place) = parts.unwrap_or((1, ""));
        let shown: HashSet<Id> = walk(first_limit)?.0.iter().map(&id).collect();
        let (mut rest, truncated) = walk(usize::MAX)?;
        rest.retain(|item| !shown.contains(&id(item)));
        let mut page = Paging { limit: Some(limit), cursor: Some(place.to_owned()) }.slice(rest)?;
        page.next = page.next.map(|place| format!("{first_limit}.{place}"));
        Ok(Self { truncated: truncated || page.next.is_some(), page })
    }
}
