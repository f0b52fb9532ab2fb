//! Making a project, and reviewing all of them.

use std::path::Path;

use leftoff_ledger::{Access, Answer, Id, Outcome, Result, Scope, View};
use leftoff_work::packet::Reader;
use leftoff_work::review::{self, Concern, Item};
use leftoff_work::snapshot::{self, Snapshot, Worktree};
use leftoff_work::{lane, text};

use crate::local::Local;
use crate::project::{Project, Registry};
use crate::{Environment, Target, Workspace, Write, codes};

const REVIEWS_AT_ONCE: usize = 8;
/// Other branches are merged into these, so git never lists one of them as unmerged.
const TRUNKS: [&str; 3] = ["main", "master", "trunk"];

/// Makes the target's repository, or else its folder, a project. For one that exists, it only sets the name.
pub fn init(environment: Environment, target: &Target, name: Option<&str>) -> Result<Answer<Project>> {
    let home = environment.home.clone();
    let (registry, dir) = (Registry(&home), target.dir()?);
    let (site, existing) = match registry.locate(&dir) {
        // A name given below a plain project is for this folder, and must not rename the project above.
        Some((site, _)) if name.is_some() && site.repository.is_none() && site.root() != dir => (None, None),
        Some((site, project)) => (Some(site), project),
        None => (None, None),
    };
    let name = name
        .map(|name| registry.check_name(name, existing.as_ref().map(|project| project.id)))
        .transpose()?;
    if let Some(project) = existing {
        return match name.filter(|name| *name != project.name) {
            Some(name) => registry.rename(project, &name).map(Answer::new),
            None => Ok(Answer { data: project, outcome: Outcome::AlreadyApplied }),
        };
    }
    let id = Id::random();
    let site = site
        .or_else(|| registry.plain_site(&dir, id))
        .ok_or_else(|| codes::NO_PROJECT.error(format!("cannot read {}", dir.display())))?;
    let mut workspace = Workspace::at(environment, Some(site), None, dir, Access::Write);
    if workspace.project.plain {
        workspace.project.id = id;
    }
    workspace.project.name = name.unwrap_or(workspace.project.name);
    workspace.prepare().map_err(crate::write::unconfirmed)?;
    Ok(Answer::new(workspace.project))
}

impl Workspace {
    /// `typed` is the name that the request knew the project by, which a retry no longer finds.
    pub fn rename_project(
        &mut self,
        typed: Option<&str>,
        name: &str,
        if_version: Option<&str>,
        request_id: Option<String>,
    ) -> Result<Answer<Project>> {
        if !self.exists() {
            return Err(leftoff_ledger::codes::NOT_FOUND
                .error("this repository has no project yet")
                .hint("Name it with `leftoff init NAME`."));
        }
        let write = Write { verb: "project rename", request_id, fields: &(typed, name, if_version) };
        self.write(write, |workspace, tx| {
            let registry = Registry(&workspace.environment.home);
            // Read again under the writer lock, so that two guarded renames cannot both pass.
            let project = registry.named(typed.unwrap_or(&workspace.project.id.to_string()))?;
            project.clone().shown().expect_version(if_version)?;
            tx.keep_receipt(Scope::Local);
            registry.rename(project, name)
        })
    }
}

impl Workspace {
    /// For reading a project that the registry has just listed, which spares looking for it by its name.
    pub fn open_listed(environment: Environment, project: Project, target: &Target) -> Result<Self> {
        let mut workspace = Self::of_project(environment, project, target.dir()?, Access::Read);
        workspace.named_lane = target.lane.clone();
        Ok(workspace)
    }

    /// A review looks at the checkout only for lost work, and only work that was recorded can be lost.
    fn has_work_at_risk(&self, view: &View<'_>) -> Result<bool> {
        let Some(site) = &self.site else { return Ok(false) };
        let latest = Snapshot::latest(view, site.id)?.map(|snapshot| snapshot.tree(view)).transpose()?;
        Ok(latest.is_some_and(|tree| !tree.entries.is_empty())
            || view.get::<Worktree>(site.id)?.is_some_and(|worktree| !worktree.stashed.is_empty())
            // With no checkout and no git to find the work in, this gives every loss that might stand.
            || !snapshot::losses(view, &Local::default(), None)?.is_empty())
    }

    /// The same items as [`Self::review`], but git runs only where they depend on it. That is for many projects at
    /// once, since the one at hand is quicker if git starts before its store is open.
    pub fn review_sparingly(&mut self, scope: &str) -> Result<Vec<Item>> {
        if self.named_lane.is_some() || self.read(Self::has_work_at_risk)? {
            return self.review(scope);
        }
        let site = self.site.take();
        let items = self.read_present(|workspace, view, reader| {
            let is_side_branch = |branch: &str| !TRUNKS.contains(&branch);
            let may_be_unmerged =
                lane::all(view)?.iter().any(|lane| lane.branch.as_deref().is_some_and(is_side_branch));
            let machine = Local(site.as_ref().filter(|_| may_be_unmerged), workspace.machine().1);
            let mut items = review::review(view, &Reader { machine: &machine, ..reader }, None, scope)?;
            workspace.add_cycles(view, scope, &mut items).map(|()| items)
        });
        self.site = site;
        items
    }
}

/// What needs attention in every project. One that cannot be read is an item too.
pub fn review_all(environment: &Environment) -> Vec<Item> {
    let projects = Registry(&environment.home).all();
    let review_some =
        |some: &[Project]| Vec::from_iter(some.iter().flat_map(|project| review_of(environment, project)));
    // Most of a project's time is spent waiting for git.
    let mut items: Vec<Item> = std::thread::scope(|scope| {
        let shares = projects.chunks(projects.len().div_ceil(REVIEWS_AT_ONCE).max(1));
        let threads = Vec::from_iter(shares.map(|some| scope.spawn(move || review_some(some))));
        let finished = threads.into_iter().map(|thread| thread.join());
        finished.flat_map(|items| items.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    review::sort(&mut items);
    items
}

fn review_of(environment: &Environment, project: &Project) -> Vec<Item> {
    let scope = format!("-p {} ", text::shell_word(&project.name));
    let mut workspace =
        Workspace::of_project(environment.clone(), project.clone(), Path::new("/").to_owned(), Access::Read);
    workspace.review_sparingly(&scope).unwrap_or_else(|error| {
        vec![Item {
            id: project.id,
            project: project.name.clone(),
            lane: None,
            kind: Concern::Unreadable,
            at: crate::now(),
            text: text::line(&error.message, 300),
            command: format!("leftoff {scope}doctor"),
        }]
    })
}
