//! Listing and editing lanes.

use leftoff_ledger::{Answer, Page, Paging, Record, Result};
use leftoff_work::lane::{self, Lane, LaneSummary};

use crate::{Workspace, Write};

impl Workspace {
    pub fn lanes(&mut self, paging: &Paging) -> Result<Page<LaneSummary>> {
        self.read(|workspace, view| lane::list(view, workspace.lane_id(view)?, paging))
    }

    pub fn create_lane(&mut self, name: &str, request_id: Option<String>) -> Result<Answer<Record<Lane>>> {
        self.write(Write { verb: "lane create", request_id, fields: &name }, |_, tx| lane::create(tx, name))
    }

    /// With no `lane`, the current one.
    pub fn rename_lane(
        &mut self,
        lane: Option<&str>,
        name: &str,
        if_version: Option<&str>,
        request_id: Option<String>,
    ) -> Result<Answer<Record<Lane>>> {
        self.write(
            Write { verb: "lane rename", request_id, fields: &(lane, name, if_version) },
            |workspace, tx| {
                let lane = workspace.lane_or_current(tx, lane)?;
                lane::rename(tx, &lane, name, if_version)
            },
        )
    }

    pub fn close_lane(
        &mut self,
        lane: Option<&str>,
        if_version: Option<&str>,
        request_id: Option<String>,
    ) -> Result<Answer<Record<Lane>>> {
        self.write(Write { verb: "lane close", request_id, fields: &(lane, if_version) }, |workspace, tx| {
            let lane = workspace.lane_or_current(tx, lane)?;
            lane::close(tx, &lane, if_version)
        })
    }
}
