//! Saving, listing and showing snapshots.

use leftoff_ledger::{Access, Answer, Page, Paging, Record, Result, View};
use leftoff_work::lane::LaneNames;
use leftoff_work::snapshot::{self, Entry, FileStatus, Moment, SkipReason, Snapshot, SnapshotSummary, Work};
use leftoff_work::text;
use schemars::JsonSchema;
use serde::Serialize;

use crate::project::Registry;
use crate::scan::Extent;
use crate::{Environment, Target, Workspace, Write, codes};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SnapshotDetail {
    #[serde(flatten)]
    pub summary: SnapshotSummary,
    pub files: Vec<SnapshotFile>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SnapshotFile {
    pub path: String,
    pub status: FileStatus,
    /// In git's octal notation.
    pub mode: Option<String>,
    pub size: Option<u64>,
    pub secret: bool,
    /// The index held another version, which is saved too.
    pub staged: bool,
    /// Only unpushed commits hold the base's version.
    pub unpushed: bool,
    pub skipped: Option<SkipReason>,
}

fn describe(entry: &Entry) -> SnapshotFile {
    let saved = entry.saved();
    SnapshotFile {
        path: entry.name(),
        status: entry.status,
        mode: saved.map(|saved| format!("{:o}", saved.mode)),
        size: saved.map(|saved| saved.size),
        secret: saved.is_some_and(|saved| saved.secret),
        staged: entry.staged.is_some(),
        unpushed: entry.unpushed,
        skipped: if let Work::Skipped(reason) = entry.work { Some(reason) } else { None },
    }
}

pub(super) fn find(view: &View<'_>, id: &str) -> Result<Record<Snapshot>> {
    view.find(id, "leftoff snapshot list")
}

/// The workspace to read snapshot `id` in. The repository may be gone, so outside a project every project is searched.
pub fn workspace_of_snapshot(
    environment: Environment,
    target: &Target,
    id: &str,
    access: Access,
) -> Result<Workspace> {
    let here = Workspace::open(environment.clone(), target, access);
    if here.as_ref().map_or_else(|error| error.code != codes::NO_PROJECT, Workspace::exists) {
        return here;
    }
    let dir = target.dir()?;
    let mut holders = Vec::new();
    for project in Registry(&environment.home).all() {
        let mut workspace =
            Workspace::at(environment.clone(), None, Some(project), dir.clone(), Access::Read);
        if workspace.read(|_, view| find(view, id)).is_ok() {
            holders.push(workspace.project);
        }
    }
    match &holders[..] {
        [] => Err(leftoff_ledger::codes::NOT_FOUND
            .error(format!("no project has a snapshot {id}"))
            .hint("List them: leftoff -p NAME snapshot list")),
        [project] => Ok(Workspace::of_project(environment, project.clone(), dir, access)),
        several => {
            let names: Vec<String> = several.iter().map(|project| project.name.clone()).collect();
            Err(leftoff_ledger::codes::AMBIGUOUS_ID
                .error(format!(
                    "{id} fits snapshots of several projects: {}",
                    text::some_of(&names, names.len(), 10)
                ))
                .hint("Give more of the id, or name the project with -p."))
        }
    }
}

impl Workspace {
    /// An unchanged tree stores nothing, and gives the snapshot that already holds it.
    pub fn save_snapshot(
        &mut self,
        message: Option<&str>,
        request_id: Option<String>,
    ) -> Result<Answer<SnapshotSummary>> {
        self.require_site()?;
        let reason = text::field("message", message)?
            .map_or("saved by hand".to_owned(), |message| text::head(&message, 200));
        let scan = (Moment::At(&reason), Extent { recheck_unpushed: true, ..Extent::default() });
        let keep_receipt = request_id.is_some();
        let saved = self.write_on_tree(
            Write { verb: "snapshot save", request_id, fields: &message },
            Some(scan),
            |_, tx, taken| {
                if keep_receipt {
                    tx.keep_receipt(leftoff_ledger::Scope::Local);
                }
                Ok(taken.map(|taken| taken.snapshot))
            },
        )?;
        saved.try_map(|id| {
            let id = id.ok_or_else(|| {
                codes::GIT
                    .error(self.warnings.pop().unwrap_or_default())
                    .hint("Run `git status`, and fix what it reports.")
            })?;
            self.read(|_, view| SnapshotSummary::of(view, &mut LaneNames::default(), view.require(id)?))
        })
    }

    pub fn snapshots(&mut self, paging: &Paging) -> Result<Page<SnapshotSummary>> {
        self.read(|workspace, view| snapshot::list(view, workspace.lane_filter(view)?, paging))
    }

    pub fn snapshot(&mut self, id: &str) -> Result<SnapshotDetail> {
        self.read(|_, view| {
            let snapshot = find(view, id)?;
            let files = snapshot.tree(view)?.entries.iter().map(describe).collect();
            Ok(SnapshotDetail {
                files,
                summary: SnapshotSummary::of(view, &mut LaneNames::default(), snapshot)?,
            })
        })
    }

    /// Paths that the user typed, as git names them. Outside the checkout they are taken as from its top.
    pub(super) fn pathspecs(&self, paths: &[std::path::PathBuf]) -> Result<Pathspecs> {
        let site = self.site.as_ref().filter(|site| self.dir.starts_with(site.root()));
        let mut specs = Vec::new();
        for path in paths {
            let plain = || {
                path.components()
                    .filter(|part| *part != std::path::Component::CurDir)
                    .collect::<std::path::PathBuf>()
            };
            let relative = site
                .map_or_else(|| Some(plain()), |site| site.relative(&self.dir, path))
                .ok_or_else(|| {
                    leftoff_work::codes::BAD_INPUT
                        .error(format!("{} is outside the checkout", path.display()))
                        .hint("Give a path within it.")
                })?;
            specs.push(relative.into_os_string().into_encoded_bytes().into());
        }
        Ok(Pathspecs(specs))
    }
}

/// Files and folders to narrow to. None means everything.
pub(super) struct Pathspecs(pub Vec<bstr::BString>);

impl Pathspecs {
    pub fn covers(spec: &[u8], path: &[u8]) -> bool {
        spec.is_empty()
            || path.strip_prefix(spec).is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/"))
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        self.0.is_empty() || self.0.iter().any(|spec| Self::covers(spec, path))
    }
}
