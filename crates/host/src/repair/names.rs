//! Saying which file a blob was.

use std::collections::{BTreeMap, BTreeSet};

use leftoff_ledger::{BlobId, Record, Result, View};
use leftoff_work::graph::Attachment;
use leftoff_work::retention;
use leftoff_work::snapshot::Snapshot;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct NamedBlob {
    pub id: BlobId,
    /// One of the places where it is used.
    pub name: String,
}

/// Damage can hide a name, but never a blob.
pub(crate) fn name_blobs(view: Option<&View<'_>>, blobs: &BTreeSet<BlobId>) -> Vec<NamedBlob> {
    let mut names = BTreeMap::new();
    if let Some(view) = view.filter(|_| !blobs.is_empty()) {
        let _ = each_use(view, |blob, name| names.extend(blobs.contains(&blob).then(|| (blob, name()))));
    }
    blobs
        .iter()
        .map(|&id| NamedBlob { id, name: names.remove(&id).unwrap_or_else(|| format!("blob {id}")) })
        .collect()
}

fn each_use(view: &View<'_>, mut visit: impl FnMut(BlobId, &dyn Fn() -> String)) -> Result<()> {
    view.each(|snapshot: Record<Snapshot>, _| {
        let id = snapshot.id.short();
        visit(snapshot.manifest, &|| format!("the list of files of snapshot {id}"));
        for (path, blob) in snapshot.tree(view).iter().flat_map(retention::contents) {
            visit(blob, &|| format!("{path} in snapshot {id}"));
        }
        Ok(())
    })?;
    view.each(|file: Record<Attachment>, _| {
        visit(file.blob, &|| format!("{}, attached to {}", file.name, file.node.short()));
        Ok(())
    })
}
