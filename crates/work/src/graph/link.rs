//! Links. Each is a record of its own, so two machines can add links to one node without a conflict.

use leftoff_ledger::{Id, Key, Kind, Record, Refreshed, Result, Scope, Time, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Node;
use super::derive::Standing;
use crate::Named;

crate::named_enum! {
    /// Each reads as "FROM type TO".
    pub enum LinkType {
        LeadsTo = "leads_to",
        Requires = "requires",
        Chosen = "chosen",
        Rejected = "rejected",
        Blocks = "blocks",
        Enables = "enables",
        TookFrom = "took_from",
        Supersedes = "supersedes",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    pub from: Id,
    pub to: Id,
    #[serde(rename = "type")]
    pub link_type: LinkType,
    pub why: Option<String>,
    /// For a dependency: the prerequisite's epoch when the link was made. An earlier reopening is no news to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<Id>,
    /// For an imported link: when it was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Time>,
    /// For an imported link: the fields that leftoff does not model, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<String>,
    /// For a borrowed finding: the lane that borrowed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane_id: Option<Id>,
    /// For a dependency: how its prerequisite stands.
    #[serde(default, skip_serializing)]
    #[schemars(skip)]
    pub derived: Standing,
}

impl Kind for Link {
    const NAME: &'static str = "link";
    const SCOPE: Scope = Scope::Shared;

    fn index(link: &Record<Self>) -> Vec<Key> {
        let name = link.link_type.name();
        let mut keys = vec![
            Self::out_of(link.from).text(name).id(link.to),
            Self::into(link.to).text(name).id(link.from),
        ];
        keys.extend(link.lane_id.map(|lane| Self::borrowed_on(lane).time(link.at.unwrap_or_default())));
        if let Some((prerequisite, dependant)) = link.dependency() {
            let Standing { unfinished, epoch, stale } = link.derived;
            keys.extend(unfinished.then(|| Self::holding_up(dependant).id(prerequisite)));
            keys.extend(
                (epoch.is_some() || stale.is_some()).then(|| Self::disturbing(dependant).id(prerequisite)),
            );
        }
        keys
    }

    fn refresh(view: &View<'_>, link: &Record<Self>) -> Result<Option<Refreshed<Self>>> {
        let derived =
            Standing::of(view.follow(link.dependency().map(|(prerequisite, _)| prerequisite))?.as_ref());
        Refreshed::if_changed(&link.derived, derived, |derived| Self { derived, ..link.value.clone() })
    }

    fn dependents(
        _: &View<'_>,
        old: Option<&Record<Self>>,
        new: Option<&Record<Self>>,
    ) -> Result<Vec<(&'static str, Id)>> {
        Ok(old
            .into_iter()
            .chain(new)
            .filter_map(|link| link.ordering())
            .map(|(_, affected)| (Node::NAME, affected))
            .collect())
    }
}

impl Link {
    pub fn new(from: Id, link_type: LinkType, to: Id) -> Self {
        Self {
            from,
            to,
            link_type,
            why: None,
            epoch: None,
            at: None,
            extra: None,
            lane_id: None,
            derived: Standing::default(),
        }
    }

    pub fn id(&self) -> Id {
        Id::derive(&[self.from.as_bytes(), self.link_type.name().as_bytes(), self.to.as_bytes()])
    }

    fn everything() -> Key {
        Key::new("i>")
    }

    pub fn out_of(node: Id) -> Key {
        Self::everything().id(node)
    }

    pub fn into(node: Id) -> Key {
        Key::new("i<").id(node)
    }

    pub(super) fn borrowed_on(lane: Id) -> Key {
        Key::new("ib").id(lane)
    }

    /// The dependencies whose prerequisite is unfinished.
    fn holding_up(dependant: Id) -> Key {
        Key::new("iw").id(dependant)
    }

    /// The dependencies whose prerequisite is stale, or was ever reopened.
    pub(super) fn disturbing(dependant: Id) -> Key {
        Key::new("ix").id(dependant)
    }

    /// The nodes that `node` points at with this type.
    pub fn targets(view: &View<'_>, node: Id, link_type: LinkType, limit: usize) -> Result<Vec<Id>> {
        view.ids(Self::out_of(node).text(link_type.name()).ascending(), limit)
    }

    /// The nodes that point at `node` with this type.
    pub fn sources(view: &View<'_>, node: Id, link_type: LinkType, limit: usize) -> Result<Vec<Id>> {
        view.ids(Self::into(node).text(link_type.name()).ascending(), limit)
    }

    /// Where it leads from `node`, whichever way it points.
    pub(super) fn other_end(&self, node: Id) -> Id {
        if self.from == node { self.to } else { self.from }
    }

    /// The prerequisite and its dependant, if the link orders work.
    pub fn dependency(&self) -> Option<(Id, Id)> {
        match self.link_type {
            LinkType::Blocks => Some((self.from, self.to)),
            LinkType::Requires => Some((self.to, self.from)),
            _ => None,
        }
    }

    /// For a link that must not be part of a cycle: its ends, in the direction that a cycle would take.
    pub(crate) fn ordering(&self) -> Option<(Id, Id)> {
        self.dependency().or((self.link_type == LinkType::Supersedes).then_some((self.from, self.to)))
    }

    /// The [`Self::ordering`] of every link, read from the index alone.
    pub(crate) fn orderings(view: &View<'_>) -> Result<Vec<(Id, Id)>> {
        view.pick_keys(Self::everything(), |mut key| {
            let (from, name, to) = (key.id()?, key.text()?, key.id()?);
            Self::new(from, *LinkType::ALL.iter().find(|link_type| link_type.name() == name)?, to).ordering()
        })
    }

    /// What has to be finished before `node`, each with the link that says so. Removed nodes are left out.
    pub fn prerequisites(view: &View<'_>, node: Id) -> Result<Vec<(Record<Node>, Self)>> {
        let mut links = view.all::<Self>(Self::into(node).text(LinkType::Blocks.name()).ascending())?;
        links.extend(view.all(Self::out_of(node).text(LinkType::Requires.name()).ascending())?);
        let mut found = Vec::new();
        for link in links {
            found.extend(
                view.follow::<Node>(link.dependency().map(|(prerequisite, _)| prerequisite))?
                    .map(|node| (node, link.value)),
            );
        }
        found.sort_by_key(|(node, _)| node.id);
        found.dedup_by_key(|(node, _)| node.id);
        Ok(found)
    }

    /// The prerequisites of `node` that are unfinished, by id, read from the index alone.
    pub(crate) fn unfinished_prerequisites(view: &View<'_>, node: Id, limit: usize) -> Result<Vec<Id>> {
        let mut ids = view.ids(Self::holding_up(node).ascending(), limit)?;
        ids.dedup();
        Ok(ids)
    }

    /// What `node` waits for, finished or not, and removed or not.
    pub(super) fn awaited_by(view: &View<'_>, node: Id) -> Result<Vec<Id>> {
        let mut ids = Self::sources(view, node, LinkType::Blocks, usize::MAX)?;
        ids.extend(Self::targets(view, node, LinkType::Requires, usize::MAX)?);
        Ok(ids)
    }

    /// What waits for `node`.
    pub fn dependants(view: &View<'_>, node: Id) -> Result<Vec<Id>> {
        let mut ids = Self::targets(view, node, LinkType::Blocks, usize::MAX)?;
        ids.extend(Self::sources(view, node, LinkType::Requires, usize::MAX)?);
        Ok(ids)
    }
}
