//! `sync --with-work`: a lane's files and unpushed commits, and the scan that they must pass.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use leftoff_ledger::{BlobId, Kind, Op, Request, Result, View};
use leftoff_work::reconcile::work::{self, Scanned, holds_secret};
use leftoff_work::snapshot::{Entry, GitFile, SkipReason, Snapshot};
use leftoff_work::text;

use super::SyncRequest;
use crate::git::Unpushed;
use crate::site::Site;
use crate::{Workspace, codes, now, scan};

/// All that the commits add, before compression.
const COMMITS_BYTES_MAX: u64 = 64 << 20;

impl Workspace {
    /// The lane's work as it is now. A dry run stores nothing.
    pub(super) fn scan_work(&mut self, request: &SyncRequest) -> Result<Scanned> {
        if !request.allow.is_empty() {
            self.environment.require_person("send a file that looks secret")?;
        }
        let is_here = self.read(|workspace, view| match &workspace.site {
            Some(site) => {
                let id = |lane: leftoff_work::lane::LaneRef| {
                    Ok::<_, leftoff_ledger::Error>(lane.find(view)?.map(|lane| lane.id))
                };
                Ok(id(workspace.lane(view)?)? == id(site.lane(view)?)?)
            }
            None => Ok(false),
        })?;
        let saved = (is_here && !request.dry_run).then(|| self.save_snapshot(None, None)).transpose()?;
        let mut scanned = self.read(|workspace, view| {
            let snapshot = match (&saved, &workspace.site) {
                (Some(saved), _) => view.get::<Snapshot>(saved.data.summary.snapshot.id)?,
                (None, Some(site)) if is_here => {
                    let content = |entry: &Entry, blob| match view.is_blob_purged(blob)? {
                        true => view.blob(blob),
                        false => unsaved_content(site, entry, blob),
                    };
                    return Scanned::of(None, scan::survey(site, view)?, &request.allow, content);
                }
                _ => {
                    workspace.lane(view)?.find(view)?.map_or(Ok(None), |lane| work::latest(view, lane.id))?
                }
            };
            let snapshot = snapshot.ok_or_else(|| {
                codes::NO_CHECKOUT
                    .error("this lane has no snapshot to send")
                    .hint("Run this in a checkout of its branch.")
            })?;
            let tree = snapshot.tree(view)?;
            Scanned::of(Some(snapshot), tree, &request.allow, |_, blob| view.blob(blob))
        })?;
        // With no git remote, every commit would count as unpushed.
        self.read(|workspace, view| {
            let site = workspace.site.as_ref().filter(|site| site.config().remote_url().is_some());
            site.map_or(Ok(()), |site| add_commits(view, site, &mut scanned, &request.allow))
        })?;
        Ok(scanned)
    }

    /// Returns the op to send.
    pub(super) fn store_work(&mut self, scanned: &mut Scanned) -> Result<Option<Op>> {
        self.commit(|workspace, batch| {
            let request = Request::new(work::VERB, None, &(), workspace.author(batch.view())?, now())?;
            scanned.work.snapshot = batch.request(&request, |tx| scanned.store(tx))?.data;
            let history = scanned.work.snapshot.map(|id| batch.view().history(Snapshot::NAME, id));
            Ok(history.transpose()?.into_iter().flatten().next())
        })
    }
}

/// The working or the staged version of a file, from the checkout.
fn unsaved_content(site: &Site, entry: &Entry, blob: BlobId) -> Result<Vec<u8>> {
    if let Some(saved) = entry.saved().filter(|saved| saved.blob == blob) {
        let path = site.root().join(entry.path.to_path_lossy());
        return leftoff_ledger::IoContext::on_file(
            scan::read(&path, saved.mode == GitFile::SYMLINK),
            "read",
            &path,
        );
    }
    let oids = Vec::from_iter(entry.staged.as_ref().map(|staged| staged.file.oid.as_str()));
    Ok(site.git.blobs(&oids, scan::FILE_BYTES_MAX)?.pop().flatten().unwrap_or_default())
}

/// Commits cannot be sent in part, so one secret anywhere in them keeps them all here.
fn add_commits(view: &View<'_>, site: &Site, scanned: &mut Scanned, allowed: &[String]) -> Result<()> {
    let checkout = scanned.checkout().clone();
    let Some(tip) = checkout.commit.as_deref().filter(|tip| site.git.has_commit(tip)) else { return Ok(()) };
    let unpushed = Unpushed { git: &site.git, tip };
    let objects = unpushed.objects()?;
    scanned.work.commits = objects.iter().filter(|object| object.path.is_none()).count();
    if scanned.work.commits == 0 {
        return Ok(());
    }
    if objects.iter().map(|object| object.bytes).sum::<u64>() > COMMITS_BYTES_MAX {
        scanned.work.commits_withheld =
            Some(format!("they are over the limit of {} MiB", COMMITS_BYTES_MAX >> 20));
        return Ok(());
    }

    let excluded = checkout.skipped.iter().filter(|skip| skip.reason == SkipReason::Excluded);
    let is_excluded = |path: &[u8]| excluded.clone().any(|skip| path.starts_with(skip.path.as_bytes()));
    let mut paths = unpushed.paths()?;
    paths.retain(|path| is_excluded(path) || scan::looks_secret(path.as_ref(), b""));
    let mut secrets = BTreeSet::new();
    let oids: Vec<&str> = objects.iter().map(|object| object.oid.as_str()).collect();
    for (object, content) in objects.iter().zip(site.git.blobs(&oids, COMMITS_BYTES_MAX)?) {
        if let Some((path, content)) = object.path.as_ref().zip(content.as_ref())
            && view.is_blob_purged(BlobId::of(content))?
        {
            secrets.insert(format!("{path} (purged)"));
        }
        if content.is_none_or(|content| holds_secret(&content) || scan::looks_secret("".into(), &content)) {
            match &object.path {
                Some(path) => paths.push(path.clone()),
                None => _ = secrets.insert(format!("the message of {}", &object.oid[..8])),
            }
        }
    }
    secrets.extend(paths.iter().map(ToString::to_string).filter(|path| !allowed.contains(path)));

    if !secrets.is_empty() {
        let secrets = Vec::from_iter(secrets);
        scanned.work.commits_withheld = Some(format!(
            "they hold what looks secret or is excluded: {}",
            text::some_of(&secrets, secrets.len(), 10)
        ));
        return Ok(());
    }
    scanned.bundle = unpushed.bundle(checkout.branch.as_deref())?;
    scanned.work.commits_withheld = scanned
        .bundle
        .is_none()
        .then(|| "their branch has moved since the lane's latest snapshot".to_owned());
    Ok(())
}
