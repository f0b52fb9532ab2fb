//! Projects: which store a folder belongs to.
//!
//! A repository names its project in a marker in git's common directory. `places/` holds a link to
//! the project for each other way of finding it: its remote, its folder's identity and its path.

use std::path::{Path, PathBuf};
use std::time::Duration;

use leftoff_ledger::{Id, IoContext, Lock, Record, Result, create_private_dir};
use leftoff_work::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::files::{children, folder_identity, replace_file};
use crate::site::Site;

const MARKER: &str = "leftoff-project";
const DESCRIPTION: &str = "project.json";
const STAND_IN: &str = "plain.git";
const MAKING: &str = "being-made";
const DELETING: &str = "being-deleted";
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Project {
    pub id: Id,
    pub name: String,
    /// Where it was last seen.
    pub dir: String,
    /// A plain directory, with no repository.
    pub plain: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Description {
    pub name: String,
    pub dir: String,
    pub plain: bool,
}

impl Project {
    /// As a record, whose version changes with its name.
    pub fn shown(self) -> Record<Description> {
        let Self { id, name, dir, plain } = self;
        Record {
            id,
            version: id.child(&name),
            value: Description { name, dir, plain },
            conflicts: Vec::new(),
        }
    }
}

/// The projects in one `LEFTOFF_HOME`.
#[derive(Clone, Copy)]
pub struct Registry<'a>(pub &'a Path);

/// The id that a file or a folder in the home is named by.
pub(crate) fn id_of(path: &Path) -> Option<Id> {
    path.file_name()?.to_str()?.parse().ok()
}

fn link_target(project: Id) -> PathBuf {
    Path::new("../projects").join(project.to_string())
}

fn path_place(dir: &Path) -> Id {
    Id::derive(&[b"path", dir.as_os_str().as_encoded_bytes()])
}

pub(crate) fn remote_place(site: &Site) -> Option<Id> {
    site.repository.as_ref()?;
    Some(Id::derive(&[b"remote", remote_name(&site.config().remote_url()?, site.root()).as_bytes()]))
}

/// One spelling for the ssh, https and scp-like addresses of a repository, with no credentials.
pub(crate) fn remote_name(url: &str, from: &Path) -> String {
    let (scheme, address) = url.split_once("://").unwrap_or(("", url));
    let name = match address.split_once(if scheme.is_empty() { ':' } else { '/' }) {
        Some((authority, path)) if scheme != "file" && !authority.contains('/') => {
            let host =
                authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
            format!("{}/{}", host.to_lowercase(), path.trim_start_matches('/'))
        }
        _ => from
            .join(address)
            .canonicalize()
            .map_or(address.to_owned(), |path| path.to_string_lossy().into_owned()),
    };
    name.trim_end_matches('/').trim_end_matches(".git").to_owned()
}

fn marked_id(site: &Site) -> Option<Id> {
    std::fs::read_to_string(site.repository.as_ref()?.common_dir.join(MARKER)).ok()?.trim().parse().ok()
}

/// The folder that stands for the whole project: the main checkout, also when `site` is a linked one.
pub(crate) fn main_dir(site: &Site) -> &Path {
    let common_dir = site.repository.as_ref().map(|repository| repository.common_dir.as_path());
    common_dir.filter(|dir| dir.ends_with(".git")).and_then(Path::parent).unwrap_or(site.root())
}

fn describe(dir: &Path, project: &Project) -> Result<()> {
    replace_file(&dir.join(DESCRIPTION), &serde_json::to_vec_pretty(project)?)
        .map_err(|error| leftoff_ledger::codes::STORAGE.error(error.message))?;
    leftoff_ledger::sync_dir(dir)
}

/// Gives a folder what a project has before its first write.
fn furnish(dir: &Path, project: &Project) -> Result<()> {
    create_private_dir(dir)?;
    if project.plain {
        create_private_dir(&dir.join(STAND_IN).join("objects"))?;
        create_private_dir(&dir.join(STAND_IN).join("refs"))?;
        replace_file(&dir.join(STAND_IN).join("HEAD"), b"ref: refs/heads/main\n")?;
    }
    describe(dir, project)
}

impl Registry<'_> {
    pub(crate) fn store_dir(&self, project: Id) -> PathBuf {
        self.0.join("projects").join(project.to_string())
    }

    fn place_link(&self, place: Id) -> PathBuf {
        self.0.join("places").join(place.to_string())
    }

    fn load(&self, id: Id) -> Option<Project> {
        let dir = self.store_dir(id);
        let described =
            std::fs::read(dir.join(DESCRIPTION)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        // A lost description must not turn a store with history into a new, empty project.
        let is_stored = || {
            std::fs::read_dir(&dir).map_or_else(
                |error| error.kind() != std::io::ErrorKind::NotFound,
                |mut entries| entries.next().is_some(),
            )
        };
        described.or_else(|| {
            is_stored().then(|| Project {
                id,
                name: id.short(),
                dir: String::new(),
                plain: dir.join(STAND_IN).exists(),
            })
        })
    }

    fn at(&self, place: Id) -> Option<Project> {
        self.load(id_of(&self.place_link(place).read_link().ok()?)?)
    }

    /// By name.
    pub fn all(&self) -> Vec<Project> {
        let mut projects: Vec<Project> =
            children(&self.0.join("projects")).filter_map(|dir| self.load(id_of(&dir)?)).collect();
        projects.sort_by(|a, b| a.name.cmp(&b.name));
        projects
    }

    pub fn named(&self, name: &str) -> Result<Project> {
        let found =
            self.all().into_iter().find(|project| project.name == name || project.id.to_string() == name);
        found.ok_or_else(|| {
            leftoff_ledger::codes::NOT_FOUND
                .error(format!("there is no project {}", text::shell_word(name)))
                .hint("List them: leftoff project list")
        })
    }

    /// The checkout that holds `dir`, and its project if it has one yet.
    pub(crate) fn locate(&self, dir: &Path) -> Option<(Site, Option<Project>)> {
        if let Some(site) = Site::in_repository(dir) {
            let marked = marked_id(&site).and_then(|id| self.load(id));
            let project = marked
                .or_else(|| self.at(remote_place(&site)?))
                .or_else(|| self.at(folder_identity(main_dir(&site))?));
            return Some((site, project));
        }
        dir.ancestors().find_map(|root| {
            let project = self
                .at(folder_identity(root)?)
                .or_else(|| self.at(path_place(root)))
                .filter(|project| project.plain)?;
            Some((self.plain_site(root, project.id)?, Some(project)))
        })
    }

    /// The project whose checkout was at or above `dir`, which may no longer exist.
    pub(crate) fn once_at(&self, dir: &Path) -> Option<Project> {
        dir.ancestors().find_map(|root| self.at(path_place(root)))
    }

    pub(crate) fn plain_site(&self, root: &Path, project: Id) -> Option<Site> {
        Site::plain(root, self.store_dir(project).join(STAND_IN))
    }

    /// What the site's project will be called and known by, once something is written.
    pub(crate) fn unborn(site: &Site) -> Project {
        let dir = main_dir(site);
        let name = dir
            .file_name()
            .and_then(|name| text::name("project", name.to_string_lossy().trim_start_matches('-')).ok());
        Project {
            // A marker that names no project here came with a repository from another home.
            id: marked_id(site).unwrap_or_else(Id::random),
            name: name.unwrap_or_else(|| "project".to_owned()),
            dir: dir.to_string_lossy().into_owned(),
            plain: site.repository.is_none(),
        }
    }

    fn lock(&self) -> Result<Lock> {
        create_private_dir(self.0)?;
        Lock::acquire(&self.0.join("lock"), PATIENCE)
    }

    /// Registers `project` for `site`, unless another process has just made one.
    pub(crate) fn create(&self, site: &Site, mut project: Project) -> Result<Project> {
        let _lock = self.lock()?;
        if let Some((_, Some(existing))) =
            self.locate(site.root()).filter(|(found, _)| found.root() == site.root())
        {
            return Ok(existing);
        }
        // The way to it comes first, so that a crash leaves no project that nothing finds.
        folder_identity(main_dir(site)).map_or(Ok(()), |folder| self.link(folder, project.id))?;
        self.insert(&mut project)?;
        leftoff_ledger::crash_point("project-made");
        self.remember(site, &mut project)?;
        Ok(project)
    }

    /// The project that a backup's one is here: it has the same id or the same git remote, or is made now.
    pub(crate) fn adopt(&self, mut project: Project, remote: Option<Id>, places: &[Id]) -> Result<Project> {
        let _lock = self.lock()?;
        match self.load(project.id).or_else(|| self.at(remote?)) {
            // One with no folder has lost its description.
            Some(existing) if !existing.dir.is_empty() => project = existing,
            found => {
                project.id = found.map_or(project.id, |found| found.id);
                project.name = text::name("project", &project.name)?;
                self.insert(&mut project)?;
            }
        }
        for &place in places.iter().filter(|place| self.at(**place).is_none()) {
            self.link(place, project.id)?;
        }
        Ok(project)
    }

    /// The ways of finding a project.
    pub(crate) fn places_of(&self, project: Id) -> Vec<Id> {
        let is_ours = |link: &PathBuf| link.read_link().is_ok_and(|to| to == link_target(project));
        children(&self.0.join("places")).filter(is_ours).filter_map(|link| id_of(&link)).collect()
    }

    /// The project goes in one step, so a crash leaves only a folder that nothing reads.
    pub(crate) fn delete(&self, project: &Project, site: Option<&Site>) -> Result<()> {
        let _lock = self.lock()?;
        let (dir, doomed) = (self.store_dir(project.id), self.0.join("projects").join(DELETING));
        let remove = || {
            if doomed.exists() {
                std::fs::remove_dir_all(&doomed)?;
            }
            std::fs::rename(&dir, &doomed)?;
            leftoff_ledger::crash_point("project-deleting");
            self.places_of(project.id)
                .into_iter()
                .try_for_each(|place| std::fs::remove_file(self.place_link(place)))?;
            std::fs::remove_dir_all(&doomed)
        };
        remove().in_store("delete", &dir)?;
        if let Some(repository) =
            site.filter(|site| marked_id(site) == Some(project.id)).and_then(|site| site.repository.as_ref())
        {
            // A marker that stays names nothing, and does no harm.
            let _ = std::fs::remove_file(repository.common_dir.join(MARKER));
        }
        Ok(())
    }

    fn link(&self, place: Id, project: Id) -> Result<()> {
        let link = self.place_link(place);
        let dir = link.parent().unwrap_or(self.0);
        create_private_dir(dir)?;
        let staged = link.with_extension(Id::random().short());
        std::os::unix::fs::symlink(link_target(project), &staged)
            .and_then(|()| std::fs::rename(&staged, &link))
            .in_store("create", &link)?;
        leftoff_ledger::sync_dir(dir)
    }

    /// Makes the project's folder, under a name that is free. The caller holds the lock.
    fn insert(&self, project: &mut Project) -> Result<()> {
        let taken: Vec<String> = self.all().into_iter().map(|project| project.name).collect();
        let numbered = (2..).map(|number| format!("{}-{number}", project.name));
        project.name = [project.name.clone()]
            .into_iter()
            .chain(numbered)
            .find(|name| !taken.contains(name))
            .unwrap_or_default();
        let dir = self.store_dir(project.id);
        if dir.exists() {
            return furnish(&dir, project);
        }
        // Half a folder would count as a project that has lost its name.
        let staged = dir.with_file_name(MAKING);
        if staged.exists() {
            std::fs::remove_dir_all(&staged).in_store("delete", &staged)?;
        }
        furnish(&staged, project)?;
        leftoff_ledger::crash_point("project-staged");
        std::fs::rename(&staged, &dir).in_store("create", &dir)?;
        leftoff_ledger::sync_dir(&self.0.join("projects"))
    }

    fn save(&self, project: &Project) -> Result<()> {
        describe(&self.store_dir(project.id), project)
    }

    /// Brings the ways of finding `project` up to date with where `site` now is. Mostly there is nothing to do.
    pub(crate) fn remember(&self, site: &Site, project: &mut Project) -> Result<()> {
        let target = link_target(project.id);
        let (remote, main) = (remote_place(site), main_dir(site));
        let folder = if main == site.root() { Some(site.id) } else { folder_identity(main) };
        for place in [remote, folder, Some(path_place(site.root()))].into_iter().flatten() {
            // A remote stays with the project that had it first. A folder goes to its newest.
            let stays = |old: PathBuf| old == target || (Some(place) == remote && self.at(place).is_some());
            if !self.place_link(place).read_link().is_ok_and(stays) {
                self.link(place, project.id)?;
            }
        }
        if let Some(repository) = site.repository.as_ref().filter(|_| marked_id(site) != Some(project.id)) {
            // Where git's directory is read-only, the folder's identity finds the project instead.
            let _ = replace_file(&repository.common_dir.join(MARKER), format!("{}\n", project.id).as_bytes());
        }
        if Path::new(&project.dir) != main_dir(site) && !Path::new(&project.dir).exists() {
            project.dir = main_dir(site).to_string_lossy().into_owned();
            self.save(project)?;
        }
        Ok(())
    }

    pub fn check_name(&self, name: &str, project: Option<Id>) -> Result<String> {
        let name = text::name("project", name)?;
        if self.all().iter().any(|other| other.name == name && Some(other.id) != project) {
            return Err(leftoff_work::codes::NAME_TAKEN
                .error(format!("there is already a project {}", text::shell_word(&name)))
                .hint("Choose another name. `leftoff project list` shows those in use."));
        }
        Ok(name)
    }

    pub fn rename(&self, mut project: Project, name: &str) -> Result<Project> {
        let _lock = self.lock()?;
        project.name = self.check_name(name, Some(project.id))?;
        self.save(&project)?;
        Ok(project)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_of_a_remote_has_one_name() {
        for url in [
            "git@Example.com:team/api.git",
            "ssh://git@example.com:22/team/api",
            "https://user:pass@example.com/team/api.git/",
        ] {
            assert_eq!(remote_name(url, Path::new("/")), "example.com/team/api", "{url}");
        }
        assert_eq!(
            remote_name("file:///srv/api.git", Path::new("/")),
            remote_name("/srv/api", Path::new("/"))
        );
    }
}
