//! The indexes under which a node is found.

use leftoff_ledger::{Id, Key, Kind, Record, Refreshed, Result, Scope, Text, View};

use super::{Node, NodeKind, Status};
use crate::Named;
use crate::task::Claim;

impl Node {
    pub(crate) fn everything() -> Key {
        Key::new("n")
    }

    pub(super) fn of_kind(kind: NodeKind) -> Key {
        Key::new("nk").text(kind.name())
    }

    pub(crate) fn with_status(status: Status) -> Key {
        Key::new("ns").text(status.name())
    }

    pub(crate) fn on_lane(lane: Id) -> Key {
        Key::new("nl").id(lane)
    }

    pub(super) fn on_branch(branch: &str) -> Key {
        Key::new("nb").text(branch)
    }

    pub(super) fn by_actor(actor: &str) -> Key {
        Key::new("nw").text(actor)
    }

    pub(super) fn on_file(path: &str) -> Key {
        Key::new("nf").text(path)
    }

    pub(crate) fn labelled(label: &str) -> Key {
        Key::new("nt").text(label)
    }

    pub(super) fn current(lane: Id, kind: NodeKind) -> Key {
        Key::new("nc").id(lane).text(kind.name())
    }

    pub(super) fn decisions_on_file(path: &str) -> Key {
        Key::new("nd").text(path)
    }

    pub(crate) fn held_by(session: Id) -> Key {
        Key::new("nh").id(session)
    }

    pub(crate) fn children(parent: Id) -> Key {
        Self::by_parent().id(parent)
    }

    fn by_parent() -> Key {
        Key::new("np")
    }

    /// Each whole with each of its parts, read from the index alone.
    pub(crate) fn wholes_and_parts(view: &View<'_>) -> Result<impl Iterator<Item = (Id, Id)>> {
        let all = || Self::by_parent().ascending();
        Ok(view.ids(all(), usize::MAX)?.into_iter().zip(view.record_ids(all())?))
    }

    pub(crate) fn has_parts(view: &View<'_>, whole: Id) -> Result<bool> {
        Ok(view.count(Self::children(whole).ascending(), 1)? > 0)
    }

    /// The tasks whose parent is `whole`, oldest first.
    pub(crate) fn parts(view: &View<'_>, whole: Id) -> Result<Vec<Id>> {
        view.record_ids(Self::children(whole).ascending())
    }

    /// Tasks that can be taken if nobody alive holds them, by priority and then oldest first.
    pub(crate) fn maybe_ready() -> Key {
        Key::new("nr")
    }

    pub(super) fn aliased(alias: &str) -> Key {
        Key::new("na").text(alias)
    }
}

impl Kind for Node {
    const NAME: &'static str = "node";
    const SCOPE: Scope = Scope::Shared;

    fn index(node: &Record<Self>) -> Vec<Key> {
        let mut keys = vec![
            Self::everything(),
            Self::of_kind(node.kind),
            Self::with_status(node.shown_status()),
            Self::on_lane(node.lane_id),
            Self::by_actor(&node.made.actor),
        ];
        keys.extend(node.code.branch.as_deref().map(Self::on_branch));
        keys.extend(node.code.files.iter().map(|path| Self::on_file(path)));
        keys.extend(node.derived.labels.iter().map(|label| Self::labelled(label)));
        keys.extend(node.parent.map(Self::children));
        keys.extend(node.claim().and_then(|claim| claim.session).map(Self::held_by));
        if node.is_current() {
            keys.push(Self::current(node.lane_id, node.kind));
            let files = node.code.files.iter().filter(|_| node.kind == NodeKind::Decision);
            keys.extend(files.map(|path| Self::decisions_on_file(path)));
        }
        let can_be_freed = node.claim().is_none_or(Claim::can_lapse);
        if node.is_task() && !node.is_finished() && node.derived.waiting_for == 0 && can_be_freed {
            keys.push(Self::maybe_ready().byte(node.priority.unwrap_or(Self::DEFAULT_PRIORITY)));
        }
        let aliases =
            node.imported.iter().flat_map(|imported| &imported.aliases).map(|alias| Self::aliased(alias));
        keys.into_iter().map(|key| key.time(node.made.at)).chain(aliases).collect()
    }

    fn text(&self) -> Option<Text> {
        Some(Text { title: self.title.clone(), body: self.body.clone().unwrap_or_default() })
    }

    fn refresh(view: &View<'_>, node: &Record<Self>) -> Result<Option<Refreshed<Self>>> {
        let derived = super::derive::derive(view, node)?;
        Refreshed::if_changed(&node.derived, derived, |derived| Self { derived, ..node.value.clone() })
    }

    fn dependents(
        view: &View<'_>,
        old: Option<&Record<Self>>,
        new: Option<&Record<Self>>,
    ) -> Result<Vec<(&'static str, Id)>> {
        super::derive::dependents(view, old, new)
    }
}
