//! Reading how things stand: the packet, the review and the history.

use leftoff_ledger::{Answer, Page, Paging, Record, Result, View};
use leftoff_work::checkpoint::{self, Checkpoint};
use leftoff_work::dismissal::Dismissal;
use leftoff_work::lane::{LaneRef, OnLane};
use leftoff_work::packet::{self, Packet, Reader};
use leftoff_work::review::{self, Item};
use leftoff_work::snapshot::{Comparer, Moment};
use leftoff_work::trace::{PACKET_CLOSE, PACKET_OPEN};
use schemars::JsonSchema;
use serde::Serialize;

use crate::project::remote_name;
use crate::scan::{self, Extent};
use crate::{Workspace, Write, now};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Resumed {
    /// The packet in words, within its budget.
    pub text: String,
    #[serde(flatten)]
    pub packet: Packet,
}

impl Workspace {
    /// Runs `query` with the checkout as it is now. Git runs while the store is opened.
    pub(crate) fn read_present<R>(
        &mut self,
        query: impl FnOnce(&Self, &View<'_>, Reader<'_>) -> Result<R>,
    ) -> Result<R> {
        let begun = self.site.as_ref().map(|site| scan::begin(site, &[]));
        self.read(|workspace, view| {
            let person = workspace.person();
            let looked =
                workspace.site.as_ref().zip(begun).map(|(site, begun)| scan::look(site, view, begun?));
            let (present, blind) = match looked.transpose() {
                Err(error) if scan::cannot_look(&error) => (None, Some(error.message)),
                present => (present?, None),
            };
            let reader = Reader {
                project: &workspace.project.name,
                person: &person,
                session: workspace.author(view).ok().and_then(|author| author.session),
                own_account: false,
                now: now(),
                machine: &workspace.machine(),
                present: present.as_ref(),
                blind,
                spooled: workspace.spool().waiting().len(),
            };
            query(workspace, view, reader)
        })
    }

    /// Runs `query` with what tells whether a result still holds.
    pub(crate) fn read_comparing<R>(
        &mut self,
        query: impl FnOnce(&Self, &View<'_>, &Comparer<'_>) -> Result<R>,
    ) -> Result<R> {
        self.read_present(|workspace, view, reader| {
            query(
                workspace,
                view,
                &Comparer::new(view, reader.machine, reader.present.map(|present| &present.tree)),
            )
        })
    }

    /// The packet as it is put in a new agent's first prompt. With no `lane`, the current one's.
    pub(crate) fn packet_for_newcomer(&mut self, lane: Option<LaneRef>) -> Result<String> {
        let packet = self.read_present(|workspace, view, reader| {
            packet::build(
                view,
                &Reader { session: None, ..reader },
                &lane.map_or_else(|| workspace.lane(view), Ok)?,
            )
        })?;
        Ok(format!("{PACKET_OPEN}{}{PACKET_CLOSE}", packet.text(packet::budget_bytes(None)?).trim_end()))
    }

    /// With `own_account`, the asking session's own work comes first.
    pub fn packet(&mut self, own_account: bool) -> Result<Packet> {
        self.read_present(|workspace, view, reader| {
            let reader = Reader { own_account, ..reader };
            let mut packet = packet::build(view, &reader, &workspace.lane(view)?)?;
            workspace.add_flows(view, reader.present, &mut packet)?;
            workspace.add_sync_standing(view, reader.present, &mut packet)?;
            let remote = workspace
                .site
                .as_ref()
                .and_then(|site| Some(remote_name(&site.config().remote_url()?, site.root())));
            Ok(Packet { remote, ..packet })
        })
    }

    pub fn resume(&mut self, budget_tokens: Option<usize>) -> Result<Resumed> {
        let budget_bytes = packet::budget_bytes(budget_tokens)?;
        let packet = self.packet(false)?;
        Ok(Resumed { text: packet.text(budget_bytes), packet })
    }

    /// `scope` is put in each command, for a reader who is not inside the project.
    pub fn review(&mut self, scope: &str) -> Result<Vec<Item>> {
        self.read_present(|workspace, view, reader| {
            let lane = workspace.lane_filter(view)?;
            let mut items = review::review(view, &reader, lane, scope)?;
            if lane.is_none() {
                workspace.add_cycles(view, scope, &mut items)?;
            }
            Ok(items)
        })
    }

    pub fn dismiss(&mut self, id: &str, request_id: Option<String>) -> Result<Answer<Record<Dismissal>>> {
        // A loss that only a reader has seen so far is put on record, so that it stays dismissed.
        let scan = (Moment::At("at a dismissal"), Extent::default());
        self.write_on_tree(Write { verb: "dismiss", request_id, fields: &id }, Some(scan), |_, tx, _| {
            review::dismiss(tx, id)
        })
    }

    pub fn history(&mut self, paging: &Paging) -> Result<Page<OnLane<Record<Checkpoint>>>> {
        self.read(|workspace, view| checkpoint::history(view, workspace.lane_filter(view)?, paging))
    }
}
