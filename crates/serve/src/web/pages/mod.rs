//! The pages. Each reads a workspace and fills a template, and the frame goes around it.

mod closeout;
mod conflicts;
mod effects;
mod flows;
mod graph;
mod home;
mod lane;
mod needs;
mod overview;
mod record;
mod search;
mod tasks;

use askama::{DynTemplate, Template};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use leftoff_host::Workspace;
use leftoff_host::actions::overview::Tally;
use leftoff_ledger::{Error, Paging, Result};
use leftoff_work::role::Role;

use super::address::{Asked, Links};
use super::{App, Visitor, guard, html, no_page};
use crate::api::http;
use crate::backend::Retained;

const TABS: &[(&str, &str)] = &[
    ("Overview", ""),
    ("Lane", "lane"),
    ("Graph", "graph"),
    ("Tasks", "tasks"),
    ("Flows", "flows"),
    ("Effects", "effects"),
    ("Conflicts", "conflicts"),
];

pub struct Page {
    title: String,
    /// The last part of its tab's address.
    tab: &'static str,
    body: String,
}

impl Page {
    pub fn new(title: &str, tab: &'static str, body: &dyn DynTemplate) -> Self {
        Self { title: title.to_owned(), tab, body: body.dyn_render().expect("a string takes any text") }
    }
}

fn first(limit: usize) -> Paging {
    Paging { limit: Some(limit), cursor: None }
}

/// What a page is given beside its workspace.
pub struct Context {
    links: Links,
    asked: Asked,
    role: Role,
    is_hub: bool,
    /// For a lane's page on a hub.
    retained: Vec<Retained>,
}

impl Context {
    fn can_write(&self) -> bool {
        self.role >= Role::Writer
    }

    fn can_approve(&self) -> bool {
        self.role >= Role::Approver
    }

    /// The id that ends the address.
    fn id(&self) -> &str {
        self.asked.segments().pop().unwrap_or_default()
    }
}

/// The project that a page is of.
pub struct Within<'a> {
    name: &'a str,
    tally: Tally,
    query: &'a str,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    app: &'a App,
    visitor: Option<&'a Visitor>,
    within: Option<Within<'a>>,
    /// Where the page hears of changes. One that shows an error does not listen.
    events: Option<String>,
    page: Page,
}

#[derive(Template)]
#[template(path = "refusal.html")]
struct Refusal<'a> {
    error: &'a Error,
}

impl App {
    pub(super) async fn page(&self, visitor: &Visitor, project: &str, asked: &Asked) -> Result<Response> {
        let segments = asked.segments();
        let fill: fn(&mut Workspace, &Context) -> Result<Page> = match &segments[1..] {
            [] => overview::page,
            ["lane"] => lane::page,
            ["closeout"] => closeout::page,
            ["graph"] => graph::page,
            ["tasks"] => tasks::board,
            ["nodes"] => tasks::list,
            ["flows"] => flows::list,
            ["flows", _] => flows::page,
            ["effects"] => effects::page,
            ["conflicts"] => conflicts::page,
            ["search"] => search::page,
            ["show", _] => record::page,
            _ => return Err(no_page()),
        };
        let visit = visitor.visit(project);
        // A hub has no current branch, so its tab leads to the lane with the newest checkpoint.
        if self.backend.is_hub() && segments[1..] == ["lane"] && asked.get("lane").is_none() {
            let newest = |workspace: &mut Workspace| workspace.lanes(&first(1));
            if let Some(newest) = self.backend.read(visit.clone(), None, newest).await?.items.pop() {
                return Ok(Redirect::to(&self.links(project).lane(&newest.lane.name)).into_response());
            }
        }
        let role = visitor.membership(project).map_or(Role::Reader, |membership| membership.role);
        let retained = match segments[1..] {
            ["lane"] => self.backend.retained(visit.clone()).await?,
            _ => Vec::new(),
        };
        let context = Context {
            links: self.links(project),
            asked: asked.clone(),
            role,
            is_hub: self.backend.is_hub(),
            retained,
        };
        let read = move |workspace: &mut Workspace| Ok((fill(workspace, &context)?, workspace.tally()?));
        let (page, tally) = self.backend.read(visit, asked.get("lane").map(str::to_owned), read).await?;
        let within = Within { name: project, tally, query: asked.get("q").unwrap_or_default() };
        Ok(self.frame(StatusCode::OK, Some(visitor), Some(within), page))
    }

    pub(super) fn frame(
        &self,
        status: StatusCode,
        visitor: Option<&Visitor>,
        within: Option<Within<'_>>,
        page: Page,
    ) -> Response {
        let events = status
            .is_success()
            .then(|| self.links(within.as_ref().map_or("-", |within| within.name)).to("events"));
        let frame = Frame { app: self, visitor, within, events, page };
        (status, Html(Page::new("", "", &frame).body)).into_response()
    }

    pub(super) fn refusal(&self, visitor: Option<&Visitor>, error: &Error) -> Response {
        let status = http::status(error);
        self.frame(
            status,
            visitor,
            None,
            Page::new(status.canonical_reason().unwrap_or("Error"), "", &Refusal { error }),
        )
    }
}

impl Within<'_> {
    fn count(&self, tab: &str) -> usize {
        match tab {
            "effects" => self.tally.unknown_effects,
            "conflicts" => self.tally.conflicts,
            _ => 0,
        }
    }
}
