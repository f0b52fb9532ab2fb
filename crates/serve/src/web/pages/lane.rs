//! One lane: its packet, its timeline, and on a hub the requests that were retained for it.

use askama::Template;
use leftoff_host::Workspace;
use leftoff_ledger::{Record, Result};
use leftoff_work::Named;
use leftoff_work::checkpoint::{Checkpoint, Ending, Origin, Quality};
use leftoff_work::lane::LaneSummary;
use leftoff_work::session::Entry;
use leftoff_work::text;

use super::{Context, Page, first};
use crate::backend::Retained;
use crate::web::{address, html, packet};

const CHECKPOINTS_MAX: usize = 20;

#[derive(Template)]
#[template(path = "lane.html")]
struct Lane<'a> {
    at: &'a Context,
    name: String,
    /// What a link adds in order to stay on this lane.
    query: String,
    lanes: Vec<LaneSummary>,
    sections: Vec<packet::Section>,
    timeline: leftoff_ledger::Page<Entry>,
    retained: Vec<&'a Retained>,
}

/// How it came about and what it lacks, wherever a checkpoint is shown.
pub fn marks(checkpoint: &Checkpoint) -> Vec<&'static str> {
    let how = match (checkpoint.origin, checkpoint.ending) {
        (Origin::Live, _) => None,
        (Origin::Retroactive, _) => Some("retroactive"),
        (Origin::Recovered, Some(Ending::Finished)) => Some("no closeout"),
        (Origin::Recovered, _) => Some("interrupted"),
    };
    let recovered = (checkpoint.origin == Origin::Recovered).then_some("recovered");
    let degraded = (checkpoint.quality == Quality::Degraded).then_some("degraded");
    [checkpoint.outcome.map(Named::name), how, recovered, degraded].into_iter().flatten().collect()
}

fn copy_of(retained: &Retained) -> String {
    serde_json::to_string(retained).unwrap_or_default()
}

impl Lane<'_> {
    fn has_others(&self) -> bool {
        self.lanes.iter().any(|known| known.lane.name != self.name)
    }

    /// Those that can cover a retained request.
    fn written(&self) -> Vec<&Record<Checkpoint>> {
        let checkpoints = self.timeline.items.iter().filter_map(|entry| match entry {
            Entry::Checkpoint(checkpoint, _) => Some(&**checkpoint),
            Entry::Session(_) => None,
        });
        checkpoints.filter(|checkpoint| checkpoint.is_written()).collect()
    }
}

pub fn page(workspace: &mut Workspace, at: &Context) -> Result<Page> {
    let (name, can_be_named) = workspace.lane_name()?;
    let lanes = workspace.lanes(&first(100))?.items;
    // One whose lane is gone, or was never named, must still be found somewhere.
    let is_elsewhere = |other: &String| *other != name && lanes.iter().any(|known| known.lane.name == *other);
    let lane = Lane {
        at,
        query: if can_be_named { format!("?lane={}", address::escape(&name)) } else { String::new() },
        sections: packet::sections(&workspace.packet(false)?, &at.links),
        timeline: workspace.timeline(&at.asked.paging(CHECKPOINTS_MAX))?,
        retained: at
            .retained
            .iter()
            .filter(|retained| !retained.call.lane.as_ref().is_some_and(is_elsewhere))
            .collect(),
        lanes,
        name,
    };
    Ok(Page::new(&lane.name, "lane", &lane))
}
