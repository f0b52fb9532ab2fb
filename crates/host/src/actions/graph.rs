//! Writing to the work graph.

use std::path::Path;

use leftoff_ledger::{Access, Answer, NewBlobs, Record, Result, Scope, Tx, View};
use leftoff_work::checkpoint::CodeState;
use leftoff_work::codes::BAD_INPUT;
use leftoff_work::graph::edit::{self, Add, Decide, Edit, Setting};
use leftoff_work::graph::undo::{self, Undone};
use leftoff_work::graph::{self, Attachment, Link, LinkType, NodeKind, NodeSummary, Note};
use leftoff_work::snapshot::{Moment, Snapshot, Taken, Worktree};
use leftoff_work::text;
use leftoff_work::trace::Turn;

use crate::scan::{self, Extent};
use crate::site::Site;
use crate::{Workspace, Write, codes};

/// How many changed files a node is filed under.
const FILES_MAX: usize = 20;

impl Workspace {
    /// Whether hooks keep the latest snapshot current, so that it can stand in for a scan.
    fn is_watched(&self, view: &View<'_>) -> Result<bool> {
        let Some((site, session)) = self.site.as_ref().zip(self.author(view)?.session) else {
            return Ok(false);
        };
        Ok(Turn::latest(view, session)?.is_some()
            && view.get::<Worktree>(site.id)?.is_some_and(|worktree| !worktree.is_slow()))
    }

    /// An outcome records its tree. A decision or an action needs to know the changed files.
    fn scan_for(
        &mut self,
        kind: NodeKind,
        files: &[String],
    ) -> Result<Option<(Moment<'static>, Extent<'static>)>> {
        let scans = match kind {
            NodeKind::Outcome => true,
            NodeKind::Decision | NodeKind::Action if files.is_empty() => {
                // Outside a session the store need not be opened to know, and git can start before it is.
                let in_session = self.environment.session.is_some() || !self.environment.agents.is_empty();
                !(in_session && self.read(Self::is_watched)?)
            }
            _ => false,
        };
        Ok(scans.then_some((Moment::At("when a node was added"), Extent::default())))
    }

    pub(crate) fn setting(
        &self,
        tx: &mut Tx<'_>,
        kind: NodeKind,
        files: &[String],
        taken: Option<&Taken>,
    ) -> Result<Setting> {
        let site = self.site.as_ref();
        let mut code = CodeState {
            branch: site.and_then(Site::branch),
            commit: site.and_then(Site::commit),
            ..CodeState::default()
        };
        let snapshot = match (taken, site) {
            (Some(taken), _) => tx.get(taken.snapshot)?,
            (None, Some(site)) if files.is_empty() && self.is_watched(tx)? => Snapshot::latest(tx, site.id)?,
            _ => None,
        };
        if let Some(snapshot) =
            snapshot.filter(|snapshot: &Record<Snapshot>| snapshot.checkout.commit == code.commit)
        {
            if kind == NodeKind::Outcome {
                (code.snapshot, code.tree) = (Some(snapshot.id), Some(snapshot.digest));
            }
            let mut entries = if snapshot.changed > 0 { snapshot.tree(tx)?.entries } else { Vec::new() };
            entries.retain(|entry| entry.is_dirty());
            entries.sort_by_key(|entry| {
                (
                    entry.maker.is_none_or(|maker| Some(maker.session) != tx.author().session),
                    entry.base.is_none(),
                )
            });
            code.files = entries.iter().take(FILES_MAX).map(|entry| entry.name()).collect();
        }
        if !files.is_empty() {
            code.files = self.file_names(files)?;
        }
        Ok(Setting { lane_id: self.lane(tx)?.ensure(tx)?, code, by_agent: self.is_agent() })
    }

    pub fn add(&mut self, add: &Add, request_id: Option<String>) -> Result<Answer<NodeSummary>> {
        let scan = self.scan_for(add.kind, &add.files)?;
        self.write_on_tree(Write { verb: "add", request_id, fields: add }, scan, |workspace, tx, taken| {
            let setting = workspace.setting(tx, add.kind, &add.files, taken)?;
            edit::add(tx, add, &setting)
        })
    }

    pub fn decide(&mut self, decide: &Decide, request_id: Option<String>) -> Result<Answer<NodeSummary>> {
        let scan = self.scan_for(NodeKind::Decision, &decide.files)?;
        self.write_on_tree(
            Write { verb: "decide", request_id, fields: decide },
            scan,
            |workspace, tx, taken| {
                let setting = workspace.setting(tx, NodeKind::Decision, &decide.files, taken)?;
                edit::decide(tx, decide, &setting)
            },
        )
    }

    pub fn edit(&mut self, edit: &Edit, request_id: Option<String>) -> Result<Answer<NodeSummary>> {
        self.write(Write { verb: "edit", request_id, fields: edit }, |workspace, tx| {
            workspace.as_caller(|caller| edit::edit(tx, edit, caller))
        })
    }

    pub fn confirm(
        &mut self,
        id: &str,
        if_version: Option<&str>,
        request_id: Option<String>,
    ) -> Result<Answer<NodeSummary>> {
        self.require_person("confirm a decision")?;
        self.write(Write { verb: "confirm", request_id, fields: &(id, if_version) }, |_, tx| {
            edit::confirm(tx, id, if_version)
        })
    }

    pub fn remove(
        &mut self,
        id: &str,
        if_version: Option<&str>,
        request_id: Option<String>,
    ) -> Result<Answer<NodeSummary>> {
        self.write(Write { verb: "remove", request_id, fields: &(id, if_version) }, |workspace, tx| {
            let removed = edit::remove(tx, &workspace.machine(), id, if_version)?;
            if workspace.is_agent() {
                edit::disown_above(tx, removed.id)?;
            }
            Ok(removed)
        })
    }

    pub fn note(&mut self, id: &str, text: &str, request_id: Option<String>) -> Result<Answer<Record<Note>>> {
        self.write(Write { verb: "note", request_id, fields: &(id, text) }, |_, tx| edit::note(tx, id, text))
    }

    pub fn link(
        &mut self,
        from: &str,
        to: &str,
        link_type: LinkType,
        why: Option<&str>,
        request_id: Option<String>,
    ) -> Result<Answer<Record<Link>>> {
        self.write(
            Write { verb: "link", request_id, fields: &(from, to, link_type, why) },
            |workspace, tx| {
                let link = edit::link(tx, from, to, link_type, why)?;
                if workspace.is_agent() {
                    edit::disown_through(tx, &link)?;
                }
                Ok(link)
            },
        )
    }

    pub fn unlink(
        &mut self,
        from: &str,
        to: &str,
        link_type: Option<LinkType>,
        request_id: Option<String>,
    ) -> Result<Answer<Vec<Record<Link>>>> {
        self.write(Write { verb: "unlink", request_id, fields: &(from, to, link_type) }, |workspace, tx| {
            let links = edit::unlink(tx, from, to, link_type)?;
            if workspace.is_agent() {
                links.iter().try_for_each(|link| edit::disown_through(tx, link))?;
            }
            Ok(links)
        })
    }

    pub fn undo(&mut self, op: &str, request_id: Option<String>) -> Result<Answer<Undone>> {
        self.write(Write { verb: "undo", request_id, fields: &op }, |_, tx| undo::undo(tx, op))
    }

    /// Attachments are shared, so one that looks secret needs `even_if_secret`.
    pub fn attach(
        &mut self,
        id: &str,
        file: &Path,
        even_if_secret: bool,
        request_id: Option<String>,
    ) -> Result<Answer<Record<Attachment>>> {
        let path = self.path(file);
        let unreadable = |why: String| {
            codes::BAD_FILE
                .error(format!("cannot attach {}: {why}", file.display()))
                .hint("Give the path of a file.")
        };
        let size = match path.metadata() {
            Ok(metadata) if metadata.is_file() => metadata.len(),
            other => {
                return Err(unreadable(
                    other.map_or_else(|error| error.to_string(), |_| "it is not a regular file".to_owned()),
                ));
            }
        };
        if size > scan::FILE_BYTES_MAX {
            return Err(leftoff_ledger::codes::TOO_LARGE
                .error(format!(
                    "{} has {size} bytes, and an attachment can have {} MiB",
                    file.display(),
                    scan::FILE_BYTES_MAX >> 20
                ))
                .hint("Keep it elsewhere, and record where with `leftoff note`."));
        }
        let content = std::fs::read(&path).map_err(|error| unreadable(error.to_string()))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if !even_if_secret && scan::looks_secret(name.as_str().into(), &content) {
            return Err(BAD_INPUT
                .error(format!(
                    "{} looks like a credential, and attachments are shared",
                    text::code(&name, 200)
                ))
                .hint("Add --secret if everyone who gets this project may have it."));
        }
        self.read(|_, view| graph::find(view, id))?;
        self.connect(Access::Write)?;
        let mut blobs = NewBlobs::default();
        let blob = self.read(|_, view| blobs.add(view, &content))?;
        self.write(Write { verb: "attach", request_id, fields: &(id, &name, blob) }, |_, tx| {
            let (node, at, actor) = (graph::find(tx, id)?.id, tx.now(), tx.author().actor.clone());
            tx.attach(Scope::Shared, blobs.clone());
            tx.create(&Attachment { node, name: name.clone(), blob, size: content.len() as u64, at, actor })
        })
    }
}
