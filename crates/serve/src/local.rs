//! `leftoff ui`: this machine's projects, served on loopback to whoever has the secret.

use std::any::Any;
use std::collections::HashMap;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{BoxFuture, ready};
use futures_util::stream::{self, BoxStream};
use leftoff_host::project::Registry;
use leftoff_host::{Environment, Target, Workspace};
use leftoff_ledger::codes::NOT_FOUND;
use leftoff_ledger::{Access, Id, IoContext, Result};
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::role::Role;
use tempfile::NamedTempFile;

use crate::api::{Call, Reply};
use crate::backend::{Backend, Disposal, Membership, Query, Retained, Viewer, Visit};
use crate::runtime::{self, blocking, cannot_listen, held};
use crate::{codes, web};

/// Browsers keep drafts by port, so the next run should get the same one.
const USUAL_PORT: u16 = 7533;
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Each costs up to 2 MB of cache.
const OPEN_MAX: u64 = 256;
/// An open project takes three, and the rest are left for browsers and git.
const FILES_PER_OPEN_PROJECT: u64 = 8;

/// The workspaces that nothing is reading now, kept only for their open databases.
struct Idle {
    by_project: Mutex<HashMap<Id, Workspace>>,
    count_max: usize,
}

impl Idle {
    fn new() -> Self {
        let count_max = OPEN_MAX.min(runtime::allow_open_files() / FILES_PER_OPEN_PROJECT) as usize;
        Self { by_project: Mutex::default(), count_max }
    }

    fn take(&self, project: Id) -> Option<Workspace> {
        held(&self.by_project).remove(&project)
    }

    /// Any other makes way. The page of all projects reads them in a circle, so the oldest is the next one wanted.
    fn keep(&self, workspace: Workspace) {
        let mut idle = held(&self.by_project);
        let spare = idle.keys().next().copied().filter(|_| idle.len() >= self.count_max);
        let closing =
            (spare.map(|project| idle.remove(&project)), idle.insert(workspace.project.id, workspace));
        drop(idle);
        drop(closing);
    }
}

#[derive(Clone)]
struct Local {
    environment: Environment,
    /// Where the command was given, which decides the current lane of the project there.
    target: Target,
    secret: String,
    person: String,
    idle: Arc<Idle>,
}

/// A port that is bound and not yet served.
pub struct Ui {
    listener: TcpListener,
    local: Local,
    /// It holds the secret.
    pub url: String,
}

impl Ui {
    pub fn bind(environment: Environment, target: Target, listen: Option<SocketAddr>) -> Result<Self> {
        if let Some(address) = listen.filter(|address| !address.ip().is_loopback()) {
            return Err(BAD_INPUT
                .error(format!("{address} is not a loopback address, and the pages show prompts and files"))
                .hint(
                    "Listen on 127.0.0.1, and reach it from elsewhere with `ssh -L`. For a team, run a hub.",
                ));
        }
        let usual = [USUAL_PORT, 0].map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
        let addresses = listen.as_ref().map_or(&usual[..], std::slice::from_ref);
        let listener = TcpListener::bind(addresses).map_err(cannot_listen)?;
        let here = match Workspace::open(environment.clone(), &target, Access::Read) {
            Err(error) if error.code == leftoff_host::codes::NO_PROJECT => None,
            here => Some(here?),
        };
        let project = here.as_ref().filter(|here| here.exists()).map(|here| here.project.name.as_str());
        let secret = format!("{}{}", Id::random(), Id::random());
        let address = listener.local_addr().map_err(cannot_listen)?;
        let url = format!("http://{address}{}", web::entrance(project, target.lane.as_deref(), &secret));
        let person = here.map(|here| here.whose()).unwrap_or_default();
        let target = Target { dir: Some(target.dir()?), ..Target::default() };
        Ok(Self {
            listener,
            local: Local { environment, target, secret, person, idle: Arc::new(Idle::new()) },
            url,
        })
    }

    /// Other users can read a program's arguments, so the browser gets a private file that leads to the URL.
    fn open_browser(&self) -> Result<NamedTempFile> {
        let dir = std::env::temp_dir();
        let mut file = tempfile::Builder::new()
            .prefix("leftoff-")
            .suffix(".html")
            .tempfile()
            .on_file("write in", &dir)?;
        write!(file, r#"<!doctype html><meta http-equiv="refresh" content="0;url={}">"#, self.url)
            .on_file("write in", &dir)?;
        let path = file.path().to_string_lossy().into_owned();
        // With no browser, the URL that was printed still serves.
        std::thread::spawn(move || webbrowser::open(&path));
        Ok(file)
    }

    /// Returns at Ctrl-C or SIGTERM.
    pub fn serve(self, opens_browser: bool) -> Result<()> {
        let _launcher = opens_browser.then(|| self.open_browser()).transpose()?;
        // A cookie goes to every port of a host, but only to its own path. No other server knows this one.
        let options = web::Options { prefix: format!("/{}", Id::random()), ..web::Options::default() };
        let router = web::router(Arc::new(self.local), options);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(web::PROJECTS_AT_ONCE)
            .build()
            .map_err(cannot_listen)?;
        runtime.block_on(async {
            let (stop, listener) = (runtime::stop_signal()?, runtime::accepting(self.listener)?);
            tokio::select! {
                served = axum::serve(listener, router) => served.map_err(cannot_listen),
                () = stop => Ok(()),
            }
        })
    }
}

impl Local {
    fn admit(&self, secret: &str) -> Result<()> {
        if web::is_same_secret(secret, &self.secret) {
            return Ok(());
        }
        Err(codes::UNAUTHORIZED
            .error("this needs the secret of this run of `leftoff ui`")
            .hint("Open the URL that it printed."))
    }

    /// A lane is seen from the worktree that has its branch.
    fn open(&self, visit: Visit, lane: Option<String>) -> Result<Workspace> {
        let dir = self.target.dir.clone().filter(|dir| dir.is_dir()).unwrap_or("/".into());
        let target = Target { dir: Some(dir), project: Some(visit.project), lane };
        let open = |target: &Target| match visit.listed.clone() {
            Some(project) => Workspace::open_listed(self.environment.clone(), project, target),
            None => Workspace::open(self.environment.clone(), target, Access::Read),
        };
        let mut workspace = open(&target)?;
        if let Some(earlier) = self.idle.take(workspace.project.id) {
            workspace.inherit(earlier);
        }
        if let Some(dir) = target.lane.as_ref().map(|_| workspace.checkout_of_lane()).transpose()?.flatten() {
            let earlier = std::mem::replace(&mut workspace, open(&Target { dir: Some(dir), ..target })?);
            workspace.inherit(earlier);
        }
        Ok(workspace)
    }

    async fn run(self, visit: Visit, lane: Option<String>, query: Query) -> Result<Box<dyn Any + Send>> {
        self.admit(&visit.secret)?;
        blocking(move || {
            let mut workspace = self.open(visit, lane)?;
            let answer = query(&mut workspace);
            self.idle.keep(workspace);
            answer
        })
        .await
    }

    fn backend(&self) -> &(dyn Backend + 'static) {
        self
    }
}

impl Backend for Local {
    fn is_hub(&self) -> bool {
        false
    }

    fn viewer(&self, secret: String) -> BoxFuture<'_, Result<Viewer>> {
        Box::pin(ready(self.admit(&secret).map(|()| {
            let projects = Registry(&self.environment.home).all().into_iter();
            let projects = projects.map(|project| Membership {
                name: project.name.clone(),
                role: Role::Owner,
                listed: Some(project),
            });
            Viewer { name: self.person.clone(), projects: projects.collect() }
        })))
    }

    fn query(
        &self,
        visit: Visit,
        lane: Option<String>,
        query: Query,
    ) -> BoxFuture<'_, Result<Box<dyn Any + Send>>> {
        Box::pin(self.clone().run(visit, lane, query))
    }

    fn call(&self, visit: Visit, call: Call) -> BoxFuture<'_, Result<Reply>> {
        Box::pin(self.backend().read(visit, call.lane.clone(), move |workspace| call.reply(workspace)))
    }

    fn changes(&self, visit: Visit) -> BoxFuture<'_, Result<BoxStream<'static, Id>>> {
        let next = |(local, visit, last): (Self, Visit, Option<Id>)| async move {
            loop {
                let newest = local.backend().read(visit.clone(), None, Workspace::newest_op).await.ok()?;
                if last != Some(newest) {
                    return Some((newest, (local, visit, Some(newest))));
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        };
        let admitted = self.admit(&visit.secret);
        Box::pin(ready(admitted.map(|()| Box::pin(stream::unfold((self.clone(), visit, None), next)) as _)))
    }

    fn retained(&self, visit: Visit) -> BoxFuture<'_, Result<Vec<Retained>>> {
        Box::pin(ready(self.admit(&visit.secret).map(|()| Vec::new())))
    }

    fn dispose(&self, visit: Visit, _: String, _: Disposal) -> BoxFuture<'_, Result<Reply>> {
        Box::pin(ready(self.admit(&visit.secret).and(Err(NOT_FOUND.error("only a hub retains requests")))))
    }
}
