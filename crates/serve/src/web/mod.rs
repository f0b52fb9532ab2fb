//! The web app: pages that are rendered here, and a little script that keeps them current.
//!
//! Every request goes through one handler, so none can miss a check.

mod address;
mod assets;
mod guard;
pub mod html;
mod layout;
mod packet;
mod pages;
mod sign_in;
mod writes;

use std::convert::Infallible;
use std::sync::Arc;

pub use address::entrance;
use address::{Asked, Links};
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use futures_util::StreamExt;
pub use guard::is_same_secret;
use leftoff_ledger::codes::NOT_FOUND;
use leftoff_ledger::{Error, Result};

use crate::api::http::{JSON_BYTES_MAX, Refusal, read_body};
use crate::backend::{Backend, Membership, Viewer, Visit};
use crate::codes;

/// The page of all projects reads this many at a time. Some of them wait for git.
pub const PROJECTS_AT_ONCE: usize = 8;
/// The page of all projects follows this many by their events, and the rest by the clock.
const FOLLOWED_MAX: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Host names to answer to, beside `localhost`, IP addresses and the public URL's. Ports do not count.
    pub hosts: Vec<String>,
    /// Where browsers reach a hub that is behind a proxy, such as `https://hub.example.com`.
    pub public_url: Option<String>,
    /// A path that all pages and the cookie lie under. A hub has none.
    pub prefix: String,
}

struct App {
    backend: Arc<dyn Backend>,
    options: Options,
    /// The path of the assets, which changes with their content.
    assets: String,
}

/// Someone whose secret is good.
struct Visitor {
    secret: String,
    viewer: Viewer,
}

impl Visitor {
    fn membership(&self, project: &str) -> Option<&Membership> {
        self.viewer.projects.iter().find(|known| known.name == project)
    }

    fn visit(&self, project: &str) -> Visit {
        let listed = self.membership(project).and_then(|known| known.listed.clone());
        Visit { secret: self.secret.clone(), project: project.to_owned(), listed }
    }
}

/// It takes every path that no other route does.
pub fn router(backend: Arc<dyn Backend>, options: Options) -> axum::Router {
    let app = Arc::new(App { backend, options, assets: assets::path() });
    axum::Router::new().route("/", any(handle)).route("/{*page}", any(handle)).with_state(app)
}

async fn handle(State(app): State<Arc<App>>, request: Request) -> Response {
    let (request, body) = request.into_parts();
    let mut response = match app.route(&request, body).await {
        Ok(response) => response,
        Err(error) if request.headers.contains_key(guard::CSRF_HEADER) => Refusal(error).into_response(),
        Err(error) => app.refusal(None, &error),
    };
    guard::harden(response.headers_mut());
    response
}

fn no_page() -> Error {
    NOT_FOUND.error("there is no such page").hint("Check the address.")
}

impl App {
    async fn route(&self, request: &Parts, body: Body) -> Result<Response> {
        guard::check_source(&self.options, request)?;
        let (path, is_post) = (request.uri.path(), request.method == Method::POST);
        if let Some(name) = path.strip_prefix(&self.assets) {
            return assets::serve(name).ok_or_else(no_page);
        }
        let inner = path.strip_prefix(&self.options.prefix).filter(|inner| inner.starts_with('/'));
        let asked = Asked::parse(inner.unwrap_or(path), request.uri.query().unwrap_or_default());
        match (asked.segments().as_slice(), asked.get("secret")) {
            (["-", "sign-in"], _) if is_post && self.backend.is_hub() => return self.sign_in(body).await,
            (_, Some(secret)) if !self.backend.is_hub() => return self.enter(secret, &asked).await,
            _ => {}
        }
        let visitor = match self.visitor(&request.headers).await {
            Err(error) if error.code == codes::UNAUTHORIZED && !is_post => {
                return Ok(self.sign_in_page(request.uri.to_string(), None));
            }
            visitor => visitor?,
        };
        inner.ok_or_else(no_page)?;
        if is_post {
            guard::check_token(&request.headers, &visitor.secret)?;
            return match asked.segments().as_slice() {
                ["-", "sign-out"] => self.sign_out(),
                [project, verb] => {
                    self.write(visitor.visit(project), verb, &read_body(body, JSON_BYTES_MAX).await?).await
                }
                _ => Err(no_page()),
            };
        }
        let projects = visitor.viewer.projects.iter().map(|project| project.name.as_str());
        let response = match asked.segments().as_slice() {
            [] => self.home(&visitor).await,
            ["-", "events"] => self.events(&visitor, projects.take(FOLLOWED_MAX).collect()).await,
            ["-", ..] => Err(no_page()),
            [project, "events"] => self.events(&visitor, vec![project]).await,
            [project, "files", id] => self.attachment(visitor.visit(project), (*id).to_owned()).await,
            [project, ..] => self.page(&visitor, project, &asked).await,
        };
        Ok(response.unwrap_or_else(|error| self.refusal(Some(&visitor), &error)))
    }

    fn links(&self, project: &str) -> Links {
        Links::new(&self.options.prefix, project)
    }

    /// Each event only says that something changed. The page then asks for itself again.
    async fn events(&self, visitor: &Visitor, projects: Vec<&str>) -> Result<Response> {
        let mut streams = Vec::new();
        for project in &projects {
            streams.push(self.backend.changes(visitor.visit(project)).await?);
        }
        if projects.is_empty() {
            streams.push(
                futures_util::stream::once(async { Default::default() })
                    .chain(futures_util::stream::pending())
                    .boxed(),
            );
        }
        let event = |op: leftoff_ledger::Id| Ok::<_, Infallible>(Event::default().data(op.to_string()));
        let events =
            Sse::new(futures_util::stream::select_all(streams).map(event)).keep_alive(KeepAlive::default());
        Ok(([("x-accel-buffering", "no")], events).into_response())
    }

    /// Always a download, whatever it holds, so that a browser never runs it.
    async fn attachment(&self, visit: Visit, id: String) -> Result<Response> {
        let (name, content) = self
            .backend
            .read(visit, None, move |workspace| match workspace.show(&id, &Default::default())? {
                leftoff_host::actions::Shown::Attachment(file) => {
                    Ok((file.value.name, workspace.attachment(&id)?))
                }
                _ => Err(no_page()),
            })
            .await?;
        let disposition = format!("attachment; filename*=UTF-8''{}", address::escape(&name));
        Ok(([(header::CONTENT_DISPOSITION, disposition)], content).into_response())
    }
}
