//! Making a project, and reviewing all of them.

use std::path::Path;

use leftoff_ledger::{Access, Answer, Id, Outcome, Result, Scope};
use leftoff_work::review::{self, Concern, Item};
use leftoff_work::text;

use crate::project::{Project, Registry};
use crate::{Environment, Target, Workspace, Write, codes};

const REVIEWS_AT_ONCE: usize = 8;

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
    workspace.review(&scope).unwrap_or_else(|error| {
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
