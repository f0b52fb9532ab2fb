//! All projects, with the most urgent first.

use std::cmp::Reverse;

use askama::Template;
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::StreamExt;
use leftoff_host::Workspace;
use leftoff_ledger::Result;
use leftoff_work::graph::activity::Activity;
use leftoff_work::lane::{LaneStatus, LaneSummary};

use super::needs::{self, Needs};
use super::{Page, first};
use crate::web::address::Links;
use crate::web::{App, PROJECTS_AT_ONCE, Visitor, html};

const NEEDS_MAX: usize = 5;
const LANES_MAX: usize = 6;

struct Project {
    name: String,
    links: Links,
    /// Or why it cannot be read.
    standing: Result<(Needs, Activity, Vec<LaneSummary>)>,
}

#[derive(Template)]
#[template(path = "home.html")]
struct Home {
    is_hub: bool,
    projects: Vec<Project>,
}

impl App {
    pub(in crate::web) async fn home(&self, visitor: &Visitor) -> Result<Response> {
        let one = |name: String| async move {
            let links = self.links(&name);
            let own = links.clone();
            let read = move |workspace: &mut Workspace| {
                let flows = workspace.live_flows()?;
                let needs = needs::gather(workspace, &flows, &own, NEEDS_MAX)?;
                Ok((needs, workspace.activity(&first(1))?, workspace.lanes(&first(LANES_MAX))?.items))
            };
            Project { standing: self.backend.read(visitor.visit(&name), None, read).await, name, links }
        };
        let names: Vec<String> = visitor.viewer.projects.iter().map(|project| project.name.clone()).collect();
        let mut projects: Vec<Project> =
            futures_util::stream::iter(names).map(one).buffer_unordered(PROJECTS_AT_ONCE).collect().await;
        projects.sort_by(|one, other| one.name.cmp(&other.name));
        projects.sort_by_key(|project| match &project.standing {
            Ok((needs, activity, _)) => {
                (1 + u8::from(needs.is_empty()), Reverse(activity.page.items.first().map(|deed| deed.at)))
            }
            Err(_) => (0, Reverse(None)),
        });
        let home = Home { is_hub: self.backend.is_hub(), projects };
        Ok(self.frame(StatusCode::OK, Some(visitor), None, Page::new("Projects", "", &home)))
    }
}
