//! Another tool's graph, in the shape that every such format is read into, and how it is stored.

use std::collections::{BTreeMap, HashMap, HashSet};

use leftoff_ledger::{Id, Kind, Merged, Record, Result, Time, Tx};

use super::{Report, Source};
use crate::checkpoint::CodeState;
use crate::graph::edit::TITLE_BYTES_MAX;
use crate::graph::{Imported, Label, Link, LinkType, Made, Node, NodeKind, Note, Status, depths};
use crate::task::{Claim, Progress};
use crate::text;

pub struct Graph {
    pub(super) nodes: Vec<Entry>,
    pub(super) links: Vec<Edge>,
    pub(super) report: Report,
}

pub(super) struct Entry {
    pub id: Id,
    pub kind: NodeKind,
    pub title: String,
    pub body: Option<String>,
    pub status: Status,
    pub deleted: bool,
    pub created_at: Option<Time>,
    pub actor: Option<String>,
    pub code: CodeState,
    pub priority: Option<u8>,
    pub parent: Option<Id>,
    pub labels: Vec<String>,
    pub notes: Vec<(Id, Note)>,
    /// For a task that has left `open`.
    pub moved_at: Option<Time>,
    pub assignee: Option<String>,
    pub result: Option<String>,
    pub imported: Imported,
}

pub(super) struct Edge {
    pub link: Link,
    /// Its ends as the file names them.
    pub names: (String, String),
    pub deleted: bool,
}

impl Entry {
    /// `alias` is what the file calls it.
    pub fn new(format: &str, id: Id, alias: Option<String>, kind: NodeKind, title: String) -> Self {
        Self {
            id,
            kind,
            title,
            body: None,
            status: if kind == NodeKind::Task { Status::Open } else { Status::Pending },
            deleted: false,
            created_at: None,
            actor: None,
            code: CodeState::default(),
            priority: None,
            parent: None,
            labels: Vec::new(),
            notes: Vec::new(),
            moved_at: None,
            assignee: None,
            result: None,
            imported: Imported {
                format: format.to_owned(),
                aliases: alias.into_iter().collect(),
                updated_at: None,
                extra: None,
            },
        }
    }

    /// It holds nothing of the moment of the import, so two machines that import one file agree.
    fn node(&self, lane_id: Id, rank: i64, fallback_at: Time) -> Node {
        let actor = self.actor.clone().unwrap_or_else(|| self.imported.format.clone());
        let at = self.created_at.or(self.imported.updated_at).unwrap_or(fallback_at);
        let title = text::clip(&self.title, TITLE_BYTES_MAX).into_owned();
        let overflow = (title != self.title).then(|| self.title.clone());
        let mut node = Node::new(
            self.kind,
            title,
            lane_id,
            Made { at, actor: actor.clone(), session: None, by_agent: true },
        );
        node.body =
            overflow.into_iter().chain(self.body.clone()).reduce(|title, body| format!("{title}\n\n{body}"));
        node.status = node.status.and(Some(self.status));
        node.priority = node.priority.and(self.priority).or(node.priority);
        (node.code, node.parent, node.imported) =
            (self.code.clone(), self.parent, Some(self.imported.clone()));
        if node.is_task() && self.status != Status::Open {
            let (at, actor) = (self.moved_at.unwrap_or(at), self.assignee.clone().unwrap_or(actor));
            let claim = (self.status == Status::InProgress).then(|| Claim {
                offline: false,
                leased: false,
                fence: self.id.child("fence"),
                session: None,
                actor: actor.clone(),
                at,
                after: None,
            });
            node.progress = Some(Progress {
                state: self.status,
                at,
                actor,
                note: self.result.clone(),
                claim,
                rank,
                epoch: None,
                basis: Vec::new(),
            });
        }
        node
    }
}

impl Graph {
    pub(super) fn new(format: &str) -> Self {
        Self {
            nodes: Vec::new(),
            links: Vec::new(),
            report: Report { format: format.to_owned(), ..Report::default() },
        }
    }

    /// Of two records with one id, the one that was updated last stands.
    fn distinct(&self, report: &mut Report) -> Vec<&Entry> {
        let (mut entries, mut places) = (Vec::<&Entry>::new(), HashMap::new());
        let mut twice = Vec::new();
        for entry in &self.nodes {
            let place = *places.entry(entry.id).or_insert(entries.len());
            let Some(earlier) = entries.get_mut(place) else {
                entries.push(entry);
                continue;
            };
            twice.push(entry.imported.aliases.first().unwrap_or(&entry.title).clone());
            if entry.imported.updated_at >= earlier.imported.updated_at {
                *earlier = entry;
            }
        }
        report.warn_of("these stand twice, and the version that was updated last is taken", &twice);
        entries
    }

    /// What tells one tracker's files from another's, which is its first node, and the last time in the file.
    fn version(&self) -> Option<(Id, Time)> {
        let first =
            self.nodes.iter().min_by_key(|entry| (entry.created_at.is_none(), entry.created_at, entry.id))?;
        let times = self.nodes.iter().flat_map(|entry| [entry.created_at, entry.imported.updated_at]);
        let latest = times.chain(self.links.iter().map(|edge| edge.link.at)).max()??;
        Some((first.id, latest))
    }

    pub(super) fn import(&self, tx: &mut Tx<'_>, lane: Id) -> Result<Report> {
        let mut report = self.report.clone();
        let mut entries = self.distinct(&mut report);
        let dependencies =
            self.links.iter().filter(|edge| !edge.deleted).filter_map(|edge| edge.link.dependency());
        let ranks = depths(entries.iter().map(|entry| entry.id), dependencies);
        let in_cycles: Vec<String> = entries
            .iter()
            .filter(|entry| !ranks.contains_key(&entry.id))
            .filter_map(|entry| entry.imported.aliases.first().cloned())
            .collect();
        report.warn_of(
            "these are in or behind a cycle of dependencies, which is kept (`leftoff unlink` breaks it)",
            &in_cycles,
        );
        // Prerequisites first, and links before nodes, so that each node's cache is worked out once.
        entries.sort_by_key(|entry| ranks.get(&entry.id).copied().unwrap_or(i64::MAX));

        let version = self.version();
        let is_older = version.map_or(Ok(false), |(origin, at)| Source::has_newer(tx, origin, at))?;
        if is_older {
            report.warn(
                "a newer version of this file was imported before, so this one takes nothing back".to_owned(),
            );
        } else if let Some((origin, at)) = version {
            Source::record(tx, origin, at)?;
        }
        let (mut known, mut outdated) = (HashMap::<Id, Record<Node>>::new(), HashSet::new());
        for entry in &entries {
            let Some(old) = tx.get_even_if_removed::<Node>(entry.id)? else { continue };
            // A deletion leaves no time on the node, so only the file's age can tell that it came later.
            let would_revive = is_older && !entry.deleted && tx.get::<Node>(entry.id)?.is_none();
            if would_revive
                || old.imported.as_ref().is_some_and(|old| old.updated_at > entry.imported.updated_at)
            {
                outdated.insert(entry.id);
            }
            known.insert(entry.id, old);
        }
        let live: HashSet<Id> = entries.iter().filter(|entry| !entry.deleted).map(|entry| entry.id).collect();
        // What a newer file said of a link stands, even if it said so by leaving the link out.
        let is_settled = |link: &Link| {
            (is_older || outdated.contains(&link.to))
                && known.contains_key(&link.from)
                && known.contains_key(&link.to)
        };
        let links = self.import_links(tx, &mut report, &live, is_settled, lane)?;

        for entry in entries {
            let old = known.get(&entry.id);
            let merged = match entry.deleted {
                _ if outdated.contains(&entry.id) => Merged::KeptOurs,
                true => tx.merge_removal::<Node>(entry.id)?,
                false => {
                    import_annotations(tx, &mut report, entry, old)?;
                    if old.is_some() && !is_older {
                        drop_missing_links(tx, &mut report, entry.id, &links, &live)?;
                    }
                    let (lane, at) = old.map_or((lane, tx.now()), |old| (old.lane_id, old.made.at));
                    tx.merge(
                        entry.id,
                        &entry.node(lane, ranks.get(&entry.id).copied().unwrap_or_default(), at),
                    )?
                }
            };
            report.count(Node::NAME, merged);
            report.nodes += usize::from(!entry.deleted);
            report.notes += entry.notes.len();
        }
        Ok(report)
    }

    /// Returns the ids of the file's links.
    fn import_links(
        &self,
        tx: &mut Tx<'_>,
        report: &mut Report,
        live: &HashSet<Id>,
        is_settled: impl Fn(&Link) -> bool,
        lane: Id,
    ) -> Result<HashSet<Id>> {
        let (mut links, mut twice) = (BTreeMap::new(), Vec::new());
        for edge in &self.links {
            let (from, to) = &edge.names;
            for (end, name) in [(edge.link.from, from), (edge.link.to, to)] {
                if !edge.deleted && !live.contains(&end) && tx.get::<Node>(end)?.is_none() {
                    report
                        .warn(format!("the link from {from} to {to} is kept, but {name} is not in the file"));
                }
            }
            twice.extend(links.insert(edge.link.id(), edge).map(|_| format!("{from} to {to}")));
        }
        report.warn_of("these links stand twice, and are kept once", &twice);
        for (id, edge) in &links {
            let mut link = edge.link.clone();
            if link.link_type == LinkType::TookFrom {
                link.lane_id = tx.get::<Link>(*id)?.and_then(|old| old.lane_id).or(Some(lane));
            }
            let merged = match edge.deleted {
                _ if is_settled(&link) => match tx.get::<Link>(*id)?.is_none() == edge.deleted {
                    true => Merged::Unchanged,
                    false => Merged::KeptOurs,
                },
                true => tx.merge_removal::<Link>(*id)?,
                false => tx.merge(*id, &link)?,
            };
            report.count(Link::NAME, merged);
            report.links += usize::from(!edge.deleted);
        }
        Ok(links.into_keys().collect())
    }
}

fn import_annotations(
    tx: &mut Tx<'_>,
    report: &mut Report,
    entry: &Entry,
    old: Option<&Record<Node>>,
) -> Result<()> {
    let label = |name: &String| Label { node: entry.id, name: text::head(name, text::NAME_BYTES_MAX) };
    let labels: Vec<Label> = entry.labels.iter().map(label).collect();
    for gone in old
        .iter()
        .flat_map(|old| &old.derived.labels)
        .filter(|name| labels.iter().all(|label| label.name != **name))
    {
        tx.merge_removal::<Label>(label(gone).id())?;
    }
    for label in labels {
        report.count(Label::NAME, tx.merge(label.id(), &label)?);
    }
    for (id, note) in &entry.notes {
        report.count(Note::NAME, tx.merge(*id, note)?);
    }
    Ok(())
}

/// Removes the links into `node` that an earlier file had and this one lacks.
fn drop_missing_links(
    tx: &mut Tx<'_>,
    report: &mut Report,
    node: Id,
    in_file: &HashSet<Id>,
    live: &HashSet<Id>,
) -> Result<()> {
    for link in tx.all::<Link>(Link::into(node).ascending())? {
        if !in_file.contains(&link.id)
            && live.contains(&link.from)
            && tx.merge_removal::<Link>(link.id)? == Merged::Updated
        {
            report.count(Link::NAME, Merged::Updated);
        }
    }
    Ok(())
}
