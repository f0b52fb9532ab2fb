//! A workspace: one project's ledger, the checkout at hand, and who is asking.

use std::path::{Path, PathBuf};
use std::time::Duration;

use leftoff_ledger::{Access, Id, Ledger, Result, Spool, View};
use leftoff_work::lane::LaneRef;
use leftoff_work::machine::Deciding;

use leftoff_work::{SCHEMA, snapshot, text};

use crate::local::Local;
use crate::project::{Project, Registry};
use crate::site::Site;
use crate::sync::Arbiter;
use crate::{Environment, codes};

const PATIENCE: Duration = Duration::from_secs(30);

/// Where a command is aimed.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub dir: Option<PathBuf>,
    pub project: Option<String>,
    pub lane: Option<String>,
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
    /// Claims and effects go ahead, marked, if the project's hub cannot be asked.
    pub may_go_offline: bool,
    /// On a hub: the role of whoever is asking.
    pub(crate) guest_role: Option<leftoff_work::role::Role>,
    pub(crate) arbiter: Arbiter,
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
            may_go_offline: false,
            guest_role: None,
            arbiter: Arbiter::default(),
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

    /// For a process that lives long: finds the project once another has created it.
    pub(crate) fn follow_birth(&mut self) {
        if !self.born
            && let Some((_, Some(project))) = Registry(&self.environment.home).locate(&self.dir)
        {
            (self.project, self.born, self.ledger) = (project, true, None);
        }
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

    /// Runs `query` on one moment of the store. It changes nothing.
    pub(crate) fn read<R>(&mut self, query: impl FnOnce(&Self, &View<'_>) -> Result<R>) -> Result<R> {
        self.connect(self.access)?;
        let (ledger, _) = self.ledger.as_ref().expect("the ledger was just opened");
        ledger.read(|view| query(self, view))
    }

    pub(crate) fn machine(&self) -> Local<'_> {
        let deciding = match (self.is_hosted, self.is_offline()) {
            (true, _) => Deciding::OnHub,
            (_, true) => Deciding::Offline,
            _ => Deciding::Here,
        };
        Local(self.site.as_ref(), deciding)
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

    /// `None` while nothing is recorded on it.
    pub(crate) fn lane_id(&self, view: &View<'_>) -> Result<Option<Id>> {
        Ok(self.lane(view)?.find(view)?.map(|lane| lane.id))
    }

    pub(crate) fn lane_or_current(&self, view: &View<'_>, name: Option<&str>) -> Result<LaneRef> {
        name.map_or_else(|| self.lane(view), |name| Ok(LaneRef::Named(name.to_owned())))
    }

    /// The lane that `--lane` narrows a list to. One with nothing on it yet matches nothing.
    pub(crate) fn lane_filter(&self, view: &View<'_>) -> Result<Option<Id>> {
        self.named_lane.as_ref().map(|_| Ok(self.lane_id(view)?.unwrap_or_default())).transpose()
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
}
