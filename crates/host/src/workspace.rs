//! A workspace: one project's ledger, the checkout at hand, and who is asking.

use std::path::{Path, PathBuf};
use std::time::Duration;

use leftoff_ledger::{
    Access, Answer, Author, Batch, Error, Id, Ledger, Outcome, Request, Result, Spool, Time, Tx, View,
};
use leftoff_work::lane::LaneRef;
use leftoff_work::session::{self, AgentSession, Arrival, Run, Session};
use leftoff_work::snapshot::{self, Moment, Taken};
use leftoff_work::{SCHEMA, text};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::environment::variable;
use crate::git::Config;
use crate::local::Local;
use crate::project::{Project, Registry};
use crate::scan::{self, Extent};
use crate::site::Site;
use crate::{Environment, codes, hook, now, process};

const PATIENCE: Duration = Duration::from_secs(30);

/// Where a command is aimed.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub dir: Option<PathBuf>,
    pub project: Option<String>,
    pub lane: Option<String>,
}

/// One write, as it was asked for.
pub struct Write<'a, F> {
    pub verb: &'static str,
    pub request_id: Option<String>,
    pub fields: &'a F,
}

pub struct Workspace {
    pub(crate) environment: Environment,
    pub project: Project,
    /// False until the first write has created the project.
    born: bool,
    pub(crate) site: Option<Site>,
    /// Where the command was given. Relative paths start here.
    pub(crate) dir: PathBuf,
    pub(crate) named_lane: Option<String>,
    /// On a hub, where the environment is the server's and says nothing of who is asking.
    pub(crate) is_hosted: bool,
    /// Opened at the first use, and opened again for the first write.
    pub(crate) ledger: Option<(Ledger, Access)>,
    access: Access,
    pub(crate) patience: Duration,
    /// The name of an agent that calls through a server, where no session says who it is.
    pub visiting_agent: Option<String>,
    /// The account on a hub that is asking, which outranks every other name for the person.
    pub account: Option<String>,
    /// What went wrong without stopping the command.
    pub warnings: Vec<String>,
}

impl Target {
    pub fn dir(&self) -> Result<PathBuf> {
        let dir = self.dir.as_deref().unwrap_or(Path::new("."));
        let found = dir.canonicalize().and_then(|dir| {
            if dir.is_dir() { Ok(dir) } else { Err(std::io::ErrorKind::NotADirectory.into()) }
        });
        found.map_err(|error| {
            leftoff_work::codes::BAD_INPUT
                .error(format!("cannot work in {}: {error}", dir.display()))
                .hint("Give -C a folder that exists.")
        })
    }
}

impl Workspace {
    pub fn open(environment: Environment, target: &Target, access: Access) -> Result<Self> {
        let registry = Registry(&environment.home);
        let dir = target.dir()?;
        let mut workspace = match &target.project {
            Some(name) => {
                let project = registry.named(name)?;
                Self::of_project(environment, project, dir, access)
            }
            None => {
                let (site, project) = registry.locate(&dir).ok_or_else(|| {
                    codes::NO_PROJECT
                        .error(format!("{} is in no git repository and no project", dir.display()))
                        .hint("Make it a project with `leftoff init`, or name one with `-p NAME` (see `leftoff project list`).")
                })?;
                Self::at(environment, Some(site), project, dir, access)
            }
        };
        workspace.named_lane = target.lane.clone();
        Ok(workspace)
    }

    /// Its checkout is the one that holds `dir`, or else the one where it was last seen.
    pub(crate) fn of_project(
        environment: Environment,
        project: Project,
        dir: PathBuf,
        access: Access,
    ) -> Self {
        let checkout = |dir: &Path| {
            let (site, found) = Registry(&environment.home).locate(&dir.canonicalize().ok()?)?;
            (found?.id == project.id).then_some(site)
        };
        let site = checkout(&dir).or_else(|| checkout(Path::new(&project.dir)));
        Self::at(environment, site, Some(project), dir, access)
    }

    /// With no project, the site's is created by the first write.
    pub(crate) fn at(
        environment: Environment,
        mut site: Option<Site>,
        project: Option<Project>,
        dir: PathBuf,
        access: Access,
    ) -> Self {
        site.iter_mut().for_each(|site| site.home = Some(environment.home.clone()));
        let born = project.is_some();
        let project = project
            .or_else(|| site.as_ref().map(Registry::unborn))
            .expect("a workspace has a site or a project");
        Self {
            environment,
            project,
            born,
            site,
            dir,
            named_lane: None,
            is_hosted: false,
            ledger: None,
            access,
            patience: PATIENCE,
            visiting_agent: None,
            account: None,
            warnings: Vec::new(),
        }
    }

    /// Whether anything was ever written to the project.
    pub fn exists(&self) -> bool {
        self.born
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// A path that the user typed.
    pub fn path(&self, path: &Path) -> PathBuf {
        self.dir.join(path)
    }

    pub(crate) fn store_dir(&self) -> PathBuf {
        Registry(&self.environment.home).store_dir(self.project.id)
    }

    pub(crate) fn spool(&self) -> Spool {
        Spool::of(&self.store_dir())
    }

    pub(crate) fn require_site(&self) -> Result<&Site> {
        self.site.as_ref().ok_or_else(|| {
            codes::NO_CHECKOUT
                .error(format!("project {} has no checkout here", text::shell_word(&self.project.name)))
                .hint("Run this inside one of its checkouts, or pass -C DIR.")
        })
    }

    /// Opens the ledger, unless it is open for at least `access`.
    pub(crate) fn connect(&mut self, access: Access) -> Result<()> {
        if self
            .ledger
            .as_ref()
            .is_none_or(|(_, open_for)| access == Access::Write && *open_for == Access::Read)
        {
            self.ledger = None;
            self.ledger = Some(match self.born {
                true => (Ledger::open(&self.store_dir(), SCHEMA, access, self.patience)?, access),
                false => (Ledger::in_memory(SCHEMA)?, Access::Read),
            });
        }
        Ok(())
    }

    /// For a process that lives long: lets go of a ledger that another generation has replaced.
    pub(crate) fn follow_generation(&mut self) {
        self.ledger.take_if(|(ledger, _)| !ledger.is_current());
    }

    /// Of the ledger that is open.
    pub(crate) fn generation_name(&self) -> Option<String> {
        self.ledger.as_ref()?.0.generation_name()
    }

    /// Takes over the open ledger of an earlier workspace of the same project.
    pub fn inherit(&mut self, earlier: Self) {
        if self.born
            && (&earlier.environment.home, earlier.project.id) == (&self.environment.home, self.project.id)
        {
            self.ledger = earlier.ledger;
            self.follow_generation();
        }
    }

    pub(crate) fn is_agent(&self) -> bool {
        self.visiting_agent.is_some() || (!self.is_hosted && self.environment.in_agent())
    }

    /// Runs `query` on one moment of the store. It changes nothing.
    pub(crate) fn read<R>(&mut self, query: impl FnOnce(&Self, &View<'_>) -> Result<R>) -> Result<R> {
        self.connect(self.access)?;
        let (ledger, _) = self.ledger.as_ref().expect("the ledger was just opened");
        ledger.read(|view| query(self, view))
    }

    pub(crate) fn machine(&self) -> Local<'_> {
        Local(self.site.as_ref())
    }

    /// The lane that a write goes to, and that the packet is about.
    pub(crate) fn lane(&self, view: &View<'_>) -> Result<LaneRef> {
        match (&self.named_lane, &self.site) {
            (Some(name), Some(site)) if site.branch().as_ref() == Some(name) => {
                Ok(LaneRef::Branch(name.clone()))
            }
            (Some(name), _) => Ok(LaneRef::Named(name.clone())),
            (None, Some(site)) => site.lane(view),
            (None, None) => Ok(snapshot::Snapshot::newest(view)?
                .map_or(LaneRef::Default, |snapshot| LaneRef::Id(snapshot.lane_id))),
        }
    }

    /// The lane that `--lane` narrows a list to. One with nothing on it yet matches nothing.
    pub(crate) fn lane_filter(&self, view: &View<'_>) -> Result<Option<Id>> {
        let find = || Ok(self.lane(view)?.find(view)?.map(|lane| lane.id).unwrap_or_default());
        self.named_lane.is_some().then(find).transpose()
    }

    pub(crate) fn person(&self) -> String {
        if let Some(account) = &self.account {
            return account.clone();
        }
        let outside_agent = self.environment.actor.clone().filter(|_| !self.is_agent());
        let from_git = |config: &Config| config.text("user.name").or_else(|| config.text("user.email"));
        let named = outside_agent.or_else(|| match &self.site {
            Some(site) => from_git(site.config()),
            None => from_git(&Config::read(None)),
        });
        text::head(&named.unwrap_or_else(Environment::login), text::NAME_BYTES_MAX)
    }

    /// The agent session that this process runs in. Of nested ones, it is the one that began last.
    pub(crate) fn agent(&self, view: &View<'_>) -> Result<Option<&AgentSession>> {
        if self.environment.session.is_some() || self.environment.agents.len() < 2 {
            return Ok(self.environment.agents.first().filter(|_| self.environment.session.is_none()));
        }
        let mut started = Vec::new();
        for agent in &self.environment.agents {
            started.push((view.get::<Session>(agent.id())?.map(|session| session.started_at), agent));
        }
        Ok(started.into_iter().max_by_key(|(at, _)| *at).map(|(_, agent)| agent))
    }

    pub(crate) fn author(&self, view: &View<'_>) -> Result<Author> {
        let person = self.person();
        let (session, actor) = match (&self.environment.session, self.agent(view)?) {
            (Some(prefix), _) => {
                let session = view.find::<Session>(prefix, "").map_err(|error| {
                    error.hint("LEFTOFF_SESSION must name a session of this project (`leftoff session list`). Or unset it.")
                })?;
                (Some(session.id), session.value.actor)
            }
            (None, Some(agent)) => (Some(agent.id()), agent.client.actor().to_owned()),
            (None, None) => (None, self.visiting_agent.clone().unwrap_or_else(|| person.clone())),
        };
        Ok(Author { actor: self.environment.actor.clone().unwrap_or(actor), person, session })
    }

    /// Creates the project if it is new, and opens it for writing.
    pub(crate) fn prepare(&mut self) -> Result<()> {
        self.register()?;
        self.connect(Access::Write)
    }

    pub(crate) fn register(&mut self) -> Result<()> {
        let registry = Registry(&self.environment.home);
        match &self.site {
            Some(site) if self.born => registry.remember(site, &mut self.project)?,
            Some(site) => {
                (self.project, self.born, self.ledger) =
                    (registry.create(site, self.project.clone())?, true, None)
            }
            None => {}
        }
        Ok(())
    }

    /// One commit, which first takes in whatever hooks have spooled. The project must be prepared.
    pub(crate) fn commit<R>(&mut self, work: impl FnOnce(&Self, &mut Batch<'_>) -> Result<R>) -> Result<R> {
        self.connect(Access::Write)?;
        let (mut ledger, access) = self.ledger.take().expect("the ledger was just opened");
        let mut taken_in = Vec::new();
        let result = ledger.write(|batch| {
            if !self.is_hosted {
                taken_in = hook::take_in(batch, &self.spool())?;
            }
            work(self, batch)
        });
        self.ledger = Some((ledger, access));
        result.inspect(|_| taken_in.into_iter().for_each(|spooled| spooled.discard()))
    }

    pub(crate) fn request<F: Serialize>(
        &self,
        view: &View<'_>,
        write: &Write<'_, F>,
        at: Time,
    ) -> Result<Request> {
        Request::new(
            write.verb,
            write.request_id.clone(),
            &(write.fields, &self.named_lane),
            self.author(view)?,
            at,
        )
    }

    /// The op that this person's request with that id made, if it was accepted.
    pub fn accepted(&mut self, request_id: &str) -> Result<Option<Id>> {
        let key = Request::key_of(&self.person(), request_id);
        Ok(self.read(|_, view| view.ops_with_key(key))?.first().map(|_| key))
    }

    /// Decides and stores one request.
    pub(crate) fn write<F: Serialize, R: Serialize + DeserializeOwned>(
        &mut self,
        write: Write<'_, F>,
        decide: impl Fn(&Self, &mut Tx<'_>) -> Result<R>,
    ) -> Result<Answer<R>> {
        self.write_on_tree(write, None, |workspace, tx, _| decide(workspace, tx))
    }

    /// As [`Self::write`], but with a snapshot of the checkout first if `scan` is given. A checkout that
    /// cannot be scanned does not stop the write: `decide` gets no snapshot.
    pub(crate) fn write_on_tree<F: Serialize, R: Serialize + DeserializeOwned>(
        &mut self,
        write: Write<'_, F>,
        scan: Option<(Moment<'_>, Extent<'_>)>,
        decide: impl Fn(&Self, &mut Tx<'_>, Option<&Taken>) -> Result<R>,
    ) -> Result<Answer<R>> {
        let mut request_id = write.request_id.clone();
        let mut attempt = || {
            let request = self.read(|workspace, view| workspace.request(view, &write, now()))?;
            request_id = Some(request.id.clone());
            if !self.born {
                // A request that is refused must not leave a project behind, so it is tried on nothing first.
                Ledger::in_memory(SCHEMA)?
                    .write(|batch| batch.request(&request, |tx| decide(self, tx, None)))?;
            }
            self.prepare()?;
            let capture = match scan.filter(|_| self.site.is_some()) {
                Some((moment, extent)) => match self.read(|workspace, view| {
                    scan::capture(workspace.require_site()?, view, request.author.session, moment, extent)
                }) {
                    Err(error) if error.code == codes::GIT => {
                        self.warnings.push(format!("no snapshot was taken: {error}"));
                        None
                    }
                    capture => Some(capture?),
                },
                None => None,
            };
            self.commit(|workspace, batch| {
                if let Some(answer) = batch.view().receipt(&request)? {
                    return Ok(answer);
                }
                let mut taken = None;
                batch.request(&request.aside(), |tx| {
                    workspace.ensure_agent_session(tx)?;
                    let store = |capture| {
                        let lane = workspace.require_site()?.lane(tx)?.ensure(tx)?;
                        snapshot::store(tx, lane, capture)
                    };
                    taken = capture.map(store).transpose()?;
                    Ok(())
                })?;
                batch.request(&request, |tx| decide(workspace, tx, taken.as_ref()))
            })
        };
        attempt().map_err(|error| not_saved(error, write.fields, request_id))
    }

    /// An agent's command may come before any hook, or from a client that has none set up.
    fn ensure_agent_session(&self, tx: &mut Tx<'_>) -> Result<()> {
        let Some(agent) = self.agent(tx)?.cloned() else { return Ok(()) };
        if Run::of(tx, agent.id())?.is_none() {
            let pid = variable("CLAUDE_PID")
                .filter(|_| agent.client == session::Client::Claude)
                .and_then(|pid| pid.parse().ok());
            let lane_id = self.lane(tx)?.ensure(tx)?;
            let (seat, process) = (self.site.as_ref().map(Site::seat), pid.and_then(process::identify));
            session::ensure(tx, Arrival { id: agent.id(), agent: Some(agent), lane_id, seat, process })?;
        }
        Ok(())
    }
}

/// For a write, a storage failure means that it was not saved.
pub(crate) fn unconfirmed(mut error: Error) -> Error {
    if error.code == leftoff_ledger::codes::STORAGE {
        error.code = leftoff_ledger::codes::NOT_SAVED;
    }
    error
}

/// Gives a write that storage did not confirm all that is needed to send it again.
fn not_saved(error: Error, fields: &impl Serialize, request_id: Option<String>) -> Error {
    let mut error = unconfirmed(error);
    if error.outcome() != Outcome::NotSaved {
        return error;
    }
    let request_id = request_id.unwrap_or_else(|| Id::random().to_string());
    let hint = format!(
        "{} Then send it again with --request-id {}",
        error.hint.as_deref().unwrap_or_default(),
        text::shell_word(&request_id)
    );
    error.message = format!("not saved: {}", error.message);
    error.hint(hint.trim_start()).data(serde_json::json!({ "request_id": request_id, "fields": fields }))
}
