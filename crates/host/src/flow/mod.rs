//! Flows on this machine: starting them, looking at their gates, and running their steps.

mod drive;
mod look;
mod review;

use std::path::{Path, PathBuf};

pub use drive::{Drive, Progress};
use leftoff_ledger::{Answer, Id, Page, Paging, Result, View};
use leftoff_work::flow::{self, FlowFile, FlowReport, FlowSummary, Instance, NewFlow, SHIPPED, Trust};
use leftoff_work::graph::NodeKind;
use leftoff_work::packet::Packet;
use leftoff_work::snapshot::Present;
use leftoff_work::text;
pub use review::Reviewed;

use crate::{Workspace, Write, process, read_text, scan};

const PACKET_FLOWS_MAX: usize = 3;

pub fn shipped(name: &str) -> Result<&'static str> {
    SHIPPED.iter().find(|(known, _)| *known == name).map(|(_, text)| *text).ok_or_else(|| {
        let names: Vec<&str> = SHIPPED.iter().map(|(name, _)| *name).collect();
        leftoff_ledger::codes::NOT_FOUND.error(format!("there is no flow {}", text::code(name, 200))).hint(
            format!(
                "The shipped flows are: {}. One of your own is started by the path of its TOML file.",
                names.join(", ")
            ),
        )
    })
}

impl Workspace {
    /// Beside the stores, so that it outlives the checkout and never shows in it.
    pub(crate) fn flow_folder(&self, flow: Id) -> PathBuf {
        self.environment.home.join("flows").join(flow.to_string())
    }

    /// A shipped flow's name always means that flow, so a repository cannot put its own commands under it.
    fn flow_text(&self, source: &str) -> Result<String> {
        let path = self.input_path(Path::new(source));
        match shipped(source) {
            Err(_) if source == "-" || path.is_file() => read_text(&path, flow::FILE_BYTES_MAX),
            text => text.map(str::to_owned),
        }
    }

    /// `source` is a file, or the name of a shipped flow.
    pub fn start_flow(
        &mut self,
        source: &str,
        new: &NewFlow,
        request_id: Option<String>,
    ) -> Result<Answer<FlowReport>> {
        let text = self.flow_text(source)?;
        self.start_from(source, &text, new, request_id)?.try_map(|id| self.flow_report(id))
    }

    fn start_from(
        &mut self,
        source: &str,
        text: &str,
        new: &NewFlow,
        request_id: Option<String>,
    ) -> Result<Answer<Id>> {
        let (file, machine) = (FlowFile::parse(source, text)?, process::current()?.machine);
        self.write(Write { verb: "flow start", request_id, fields: &(text, new) }, |workspace, tx| {
            let setting = workspace.setting(tx, NodeKind::Task, &[], None)?;
            let flow = flow::start(tx, &file, new, &setting)?;
            tx.put(Trust::id(&flow, machine)?, &Trust { flow: flow.id })?;
            Ok(flow.id)
        })
    }

    pub fn flows(&mut self, paging: &Paging) -> Result<Page<FlowSummary>> {
        self.read(|workspace, view| flow::list(view, workspace.lane_filter(view)?, paging))
    }

    /// With no `name`, the flow that is live.
    pub fn flow(&mut self, name: Option<&str>) -> Result<FlowReport> {
        self.read(|workspace, view| workspace.report(view, &workspace.find_flow(view, name)?, None))
    }

    pub fn cancel_flow(
        &mut self,
        name: Option<&str>,
        why: &str,
        request_id: Option<String>,
    ) -> Result<Answer<FlowReport>> {
        self.write(Write { verb: "flow cancel", request_id, fields: &(name, why) }, |workspace, tx| {
            let id = workspace.find_flow(tx, name)?.flow.id;
            flow::cancel(tx, id, why).map(|()| id)
        })?
        .try_map(|id| self.flow_report(id))
    }

    fn find_flow(&self, view: &View<'_>, name: Option<&str>) -> Result<Instance> {
        flow::find(view, name, self.lane_id(view)?)
    }

    fn flow_report(&mut self, id: Id) -> Result<FlowReport> {
        self.read(|workspace, view| workspace.report(view, &Instance::of(view, view.require(id)?)?, None))
    }

    pub(crate) fn report(
        &self,
        view: &View<'_>,
        instance: &Instance,
        present: Option<&Present>,
    ) -> Result<FlowReport> {
        let needs = instance.needs(view)?;
        let can_look = self.site.is_some() || needs.is_empty();
        let sight =
            can_look.then(|| self.observe(view, &needs, Some(instance.flow.id), present)).transpose()?;
        let folder = Some(self.flow_folder(instance.flow.id)).filter(|folder| folder.exists());
        let folder = folder.map(|folder| folder.to_string_lossy().into_owned());
        Ok(FlowReport { folder, ..instance.report(view, &self.machine(), sight.as_ref())? })
    }

    /// Adds the live flows, this lane's first, with their gates as they stand now.
    pub(crate) fn add_flows(
        &self,
        view: &View<'_>,
        present: Option<&Present>,
        packet: &mut Packet,
    ) -> Result<()> {
        let mut live = flow::live(view)?;
        if live.len() > 1 {
            let lane = self.lane_id(view)?;
            live.sort_by_key(|instance| Some(instance.flow.lane_id) != lane);
        }
        packet.flows_left_out = live.len().saturating_sub(PACKET_FLOWS_MAX);
        for instance in live.iter().take(PACKET_FLOWS_MAX) {
            match self.report(view, instance, present) {
                Ok(report) => {
                    if report.unseen {
                        packet.checkout_error.get_or_insert(
                            "there is none here, so a flow's files and checks are unseen".to_owned(),
                        );
                    }
                    packet.flows.push(report);
                }
                // Files that cannot be read must not cost the reader the rest of the packet.
                Err(error) if scan::cannot_look(&error) => {
                    packet.checkout_error.get_or_insert(error.message);
                    packet.flows_left_out += 1;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
