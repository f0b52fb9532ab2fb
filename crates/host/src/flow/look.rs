//! Looking at what gates ask about: files, their content as git sees it, and checks.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use leftoff_ledger::{Id, IoContext, Result, Time, View};
use leftoff_work::flow::{FOLDER_PREFIX, FileHash, Needs, Sight, check_words};
use leftoff_work::snapshot::{self, Comparer, Present};
use leftoff_work::trace::{self, Evidence};

use crate::site::Site;
use crate::{Workspace, scan};

const PATHS_PER_COMMAND: usize = 200;

/// Finds the files that a pattern names. Each comes as its name in the record, and its place on disk.
struct Finder<'a> {
    site: &'a Site,
    folder: Option<PathBuf>,
    /// Listed at the first need: the files that git does not ignore, and the tops of what it does.
    listing: Option<[Vec<PathBuf>; 2]>,
}

/// Every file under `root/path`, relative to `root`.
fn walk(root: &Path, path: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    let full = root.join(path);
    match full.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => {
            for entry in std::fs::read_dir(&full).on_file("list", &full)? {
                let name = entry.on_file("list", &full)?.file_name();
                if name != ".git" {
                    walk(root, &path.join(name), found)?;
                }
            }
        }
        Ok(metadata) if metadata.is_file() || metadata.is_symlink() => found.push(path.to_owned()),
        _ => {}
    }
    Ok(())
}

impl Finder<'_> {
    fn listing(&mut self) -> Result<&[Vec<PathBuf>; 2]> {
        if self.listing.is_none() {
            let list = |flags: [&str; 2]| -> Result<Vec<PathBuf>> {
                let output = self
                    .site
                    .git
                    .run(["ls-files", "-z", "--exclude-standard", "--others"].iter().chain(&flags))?;
                let names = output.split(|byte| *byte == 0).filter(|name| !name.is_empty());
                Ok(names.map(|name| Path::new(OsStr::from_bytes(name)).components().collect()).collect())
            };
            self.listing = Some([list(["--cached", "--deduplicate"])?, list(["--ignored", "--directory"])?]);
        }
        Ok(self.listing.as_ref().expect("it was just listed"))
    }

    /// Ignored files count where `with_ignored`, or where the pattern finds nothing else.
    fn find(&mut self, pattern: &str, with_ignored: bool) -> Result<BTreeMap<String, PathBuf>> {
        let own = pattern.strip_prefix(FOLDER_PREFIX).zip(self.folder.clone());
        let prefix = if own.is_some() { FOLDER_PREFIX } else { "" };
        let (pattern, root) = own.unwrap_or((pattern, self.site.root().to_owned()));
        let (literal, mut found) = (Path::new(pattern), Vec::new());
        // A record may come from another machine, and must not point at other files of this one.
        if literal.has_root() || pattern.split('/').any(|part| part == "..") {
            return Ok(BTreeMap::new());
        }
        let is_there = root.join(literal).symlink_metadata().ok();
        let glob = snapshot::globs(&[pattern.to_owned()]).ok();
        let is_glob = is_there.is_none() && pattern.contains(['*', '?', '[', '{']);
        let fits = |path: &PathBuf| {
            if is_glob {
                glob.as_ref().is_some_and(|glob| glob.is_match(path))
            } else {
                path.starts_with(literal)
            }
        };
        let is_many = is_glob || is_there.is_some_and(|metadata| metadata.is_dir());
        if is_many && prefix.is_empty() {
            let [kept, ignored] = self.listing()?;
            kept.iter().filter(|path| fits(path)).try_for_each(|path| walk(&root, path, &mut found))?;
            if with_ignored || found.is_empty() {
                ignored
                    .iter()
                    .filter(|path| fits(path))
                    .try_for_each(|path| walk(&root, path, &mut found))?;
            }
        }
        if found.is_empty() {
            // The folders that the pattern spells out are searched even where git ignores them.
            let is_plain = |part: &&OsStr| !is_glob || !part.to_string_lossy().contains(['*', '?', '[', '{']);
            let start: PathBuf = literal.iter().take_while(is_plain).collect();
            if !start.as_os_str().is_empty() || !prefix.is_empty() {
                walk(&root, &start, &mut found)?;
                found.retain(fits);
            }
        }
        Ok(found.into_iter().map(|path| (format!("{prefix}{}", path.display()), root.join(path))).collect())
    }
}

/// A link counts as what it leads to, or as its own text where that is no file.
fn hash(site: &Site, paths: BTreeSet<&PathBuf>) -> Result<BTreeMap<PathBuf, String>> {
    let (files, links): (Vec<&PathBuf>, Vec<&PathBuf>) = paths.into_iter().partition(|path| path.is_file());
    let mut hashes = BTreeMap::new();
    for link in links {
        let target = std::fs::read_link(link).on_file("read", link)?;
        hashes.insert(link.clone(), Id::derive(&[target.as_os_str().as_bytes()]).to_string());
    }
    for chunk in files.chunks(PATHS_PER_COMMAND) {
        let paths = chunk.iter().map(|path| path.strip_prefix(site.root()).unwrap_or(path).as_os_str());
        let output = site.git.run(["hash-object", "--"].map(OsStr::new).into_iter().chain(paths))?;
        let output = String::from_utf8_lossy(&output);
        hashes.extend(chunk.iter().map(|path| (*path).clone()).zip(output.lines().map(str::to_owned)));
    }
    Ok(hashes)
}

impl Workspace {
    /// What the gates of a task ask about, looked at now.
    pub(crate) fn sight_of(&mut self, task: &str) -> Result<Sight> {
        self.read(|workspace, view| {
            // The write that follows says what is wrong with the id, or answers from its receipt.
            let Ok(task) = leftoff_work::task::find(view, task) else { return Ok(Sight::default()) };
            let (needs, flow) = Needs::of_task(view, task.id)?;
            workspace.observe(view, &needs, flow, None)
        })
    }

    /// `present` saves a scan where the caller has made one.
    pub(super) fn observe(
        &self,
        view: &View<'_>,
        needs: &Needs,
        flow: Option<Id>,
        present: Option<&Present>,
    ) -> Result<Sight> {
        let mut sight = Sight { accepted: self.accepted_by_hub()?, ..Sight::default() };
        if needs.is_empty() {
            return Ok(sight);
        }
        let site = self.require_site()?;
        let mut finder = Finder { site, folder: flow.map(|flow| self.flow_folder(flow)), listing: None };
        for pattern in &needs.listed {
            sight.listed.insert(pattern.clone(), finder.find(pattern, true)?.into_keys().collect());
        }
        let found =
            needs.hashed.iter().map(|pattern| finder.find(pattern, false)).collect::<Result<Vec<_>>>()?;
        let hashes = hash(site, found.iter().flat_map(BTreeMap::values).collect())?;
        for (pattern, files) in needs.hashed.iter().zip(found) {
            let hashed = |(path, place): (String, PathBuf)| FileHash { path, hash: hashes[&place].clone() };
            sight.hashed.insert(pattern.clone(), files.into_iter().map(hashed).collect());
        }
        if needs.checks.is_empty() {
            return Ok(sight);
        }
        let scanned =
            present.is_none().then(|| scan::look(site, view, scan::begin(site, &[])?)).transpose()?;
        let machine = self.machine();
        let comparer =
            Comparer::new(view, &machine, present.or(scanned.as_ref()).map(|present| &present.tree));
        let everyone = Some((Id::default(), Time::default()));
        let (runs, _) =
            trace::latest_runs(view, self.lane_id(view)?.as_slice(), everyone, Time::default(), &[])?;
        for check in &needs.checks {
            let is_it = |command: &String| command == check || shlex::split(command) == check_words(check);
            let latest = runs
                .iter()
                .filter(|run| {
                    run.start.action.dir.is_none() && run.start.action.command.as_ref().is_some_and(is_it)
                })
                .max_by_key(|run| run.start.at);
            sight
                .checks
                .insert(check.clone(), latest.map(|run| Evidence::of(&comparer, run.clone())).transpose()?);
        }
        Ok(sight)
    }
}
